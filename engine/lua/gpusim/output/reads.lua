-- The files that a session has read: the model, its modules and its data. A run's output must
-- neither replace nor remove them.
local filesystem = require "gpusim.filesystem"

---@class gpusim.Read
---@field path string as it was given
---@field is_for_update boolean the model looked for it among its own output, and may write it again
---@field time? integer of a file's last change before it was read

---@class gpusim.Reads
---@field known table<string, gpusim.Read>
---@field in_order gpusim.Read[] also pipes and devices
---@field variables table<string, string> of the environment, as first read
local Reads = {}
Reads.__index = Reads

---@return gpusim.Reads
function Reads.new() return setmetatable({ known = {}, in_order = {}, variables = {} }, Reads) end

---A file is known by its path, and by its inode in case its folder is mounted in two places. Inodes
---are used again, hence the time.
---@param path string
---@return string[]
local function keys_of(path)
  local facts = filesystem.facts(path)
  if not facts or facts.kind ~= "file" then return {} end
  return { ("%d %d %d"):format(facts.device, facts.inode, facts.time), filesystem.real_path(path) }
end

---@param path string
---@param is_for_update boolean
function Reads:add(path, is_for_update)
  local facts = filesystem.facts(path)
  local read = { path = path, is_for_update = is_for_update,
    time = facts and facts.kind == "file" and facts.time or nil }
  local before = self:find(path)
  if facts and not (before and before.path == path and before.time == read.time) then
    table.insert(self.in_order, read)
  end
  for _, key in ipairs(keys_of(path)) do
    if not self.known[key] or self.known[key].is_for_update then self.known[key] = read end
  end
end

---@param path string
---@return gpusim.Read?
function Reads:find(path)
  for _, key in ipairs(keys_of(path)) do
    if self.known[key] then return self.known[key] end
  end
end

return Reads
