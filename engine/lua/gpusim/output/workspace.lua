-- A run's hidden folder within the output folder. It holds new files until they are published, the
-- files that they have displaced, and a log by which the moves can be undone, if need be by the run
-- after a killed one.
local filesystem = require "gpusim.filesystem"
local plain = require("gpusim.file_hooks").plain

local PREFIX = ".gpusim-run-"

---@class gpusim.Workspace
---@field root string the output folder's real path, with a slash at its end
---@field path string
---@field count integer of the paths given out
local Workspace = {}
Workspace.__index = Workspace

---@param root string
---@return gpusim.Workspace?
---@return string? problem
function Workspace.new(root)
  local path, problem = filesystem.make_private_folder(root .. PREFIX)
  return path and setmetatable({ root = root, path = path, count = 0 }, Workspace), problem
end

---@return string path that no file has had
function Workspace:new_path()
  self.count = self.count + 1
  return ("%s/%d"):format(self.path, self.count)
end

---The log's paths are relative, since a killed run's folder may be moved.
---@param path string
---@return string
function Workspace:relative(path)
  return path:sub(1, #self.root) == self.root and path:sub(#self.root + 1) or path
end

---Takes absolute paths. Nothing may be at `to`.
---@param from string
---@param to string
---@return true?
---@return string? problem
function Workspace:move(from, to)
  local log <close>, problem = plain.open(self.path .. "/log", "ab")
  if not log then return nil, problem end
  log:setvbuf("no")
  local is_logged, cause = log:write(("zz"):pack(self:relative(from), self:relative(to)))
  if not is_logged then return nil, cause end
  return plain.rename(from, to)
end

---@param path string which need not exist
---@return true?
---@return string? problem
function Workspace:set_aside(path)
  if not filesystem.facts(path) then return true end
  return self:move(path, self:new_path())
end

---Makes the moves so far final.
function Workspace:commit() plain.remove(self.path .. "/log") end

---The log may end with a move that never took place, and an earlier undoing may have been killed.
---@return boolean has_worked
function Workspace:undo()
  local log <close> = plain.open(self.path .. "/log", "rb")
  local paths = {}
  for path in (log and log:read("a") or ""):gmatch("([^\0]*)\0") do
    table.insert(paths, path:sub(1, 1) == "/" and path or self.root .. path)
  end
  for i = #paths // 2, 1, -1 do
    local from, to = paths[2 * i - 1], paths[2 * i]
    if filesystem.facts(to) and not filesystem.facts(from) and not plain.rename(to, from) then
      return false
    end
  end
  self:commit()
  return true
end

---@param path string
local function remove_tree(path)
  local facts = filesystem.facts(path)
  if facts and facts.kind == "folder" and not facts.is_link then
    for _, name in ipairs(filesystem.list(path)) do remove_tree(path .. "/" .. name) end
  end
  plain.remove(path)
end

---Undoes what was not committed, and removes the workspace unless it still holds displaced files.
function Workspace:discard()
  if self:undo() then remove_tree(self.path) end
end

---Discards the workspaces of killed runs. Only the holder of the folder's lock may call it.
---@param root string
function Workspace.recover(root)
  for _, name in ipairs(filesystem.list(root)) do
    local facts = name:sub(1, -7) == PREFIX and filesystem.facts(root .. name)
    if facts and facts.kind == "folder" and facts.is_own and not facts.is_link then
      setmetatable({ root = root, path = root .. name }, Workspace):discard()
    end
  end
end

return Workspace
