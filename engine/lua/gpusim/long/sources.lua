-- What the user gave a run besides its options: code, data files, inputs and environment
-- variables. Their hashes are the same in every gpusim, so they tell whose a checkpoint is.
local filesystem = require "gpusim.filesystem"
local fingerprint = require "gpusim.long.fingerprint"
local identity = require "gpusim.native.identity"
local plain = require("gpusim.file_hooks").plain
local system = require "gpusim.native.system"

local BYTES_A_PIECE = 1 << 20
local DESCRIPTIONS = { code = "the file %s", data = "the data file %s", input = "the input '%s'",
  variable = "the environment variable %s" }

---@class gpusim.Source.Entry
---@field kind "code"|"data"|"input"|"variable"
---@field name string of a file: its path, from the model's folder if it lies there
---@field hash string
---@field launch integer the first that began after it was read

---@class gpusim.Sources
---@field session gpusim.Session
---@field entries gpusim.Source.Entry[]
---@field by_name table<string, gpusim.Source.Entry>
---@field reads_seen integer
local Sources = {}
Sources.__index = Sources

---@param session gpusim.Session
---@return gpusim.Sources
function Sources.new(session)
  return setmetatable({ session = session, entries = {}, by_name = {}, reads_seen = 0 }, Sources)
end

---@param chunk_name string
---@return string? hash nil unless the user's code was loaded under this name
local function hash_code(chunk_name)
  local tokens = identity.tokens(chunk_name)
  return tokens and system.hash(tokens)
end

---@param read gpusim.Read
---@return string? hash nil for a pipe or a device, which cannot be read again
local function hash_data(read)
  if not read.time then return nil end
  local facts = filesystem.facts(read.path)
  local file <close> = facts and facts.time == read.time and plain.open(read.path, "rb") or nil
  if not file then return "changed since it was read" end
  local hash = ""
  for piece in file:lines(BYTES_A_PIECE) do hash = system.hash(hash .. system.hash(piece)) end
  return hash
end

---Notes all that is new since the launch before.
---@param launch integer
---@param model gpusim.Model whose functions may come from text that no file holds
function Sources:update(launch, model)
  local session = self.session
  local function add(kind, name, hash_of, subject)
    local key = kind .. " " .. name
    local hash = not self.by_name[key] and hash_of(subject)
    if hash then
      self.by_name[key] = { kind = kind, name = name, hash = hash, launch = launch }
      table.insert(self.entries, self.by_name[key])
    end
    return self.by_name[key] ~= nil
  end
  local reads, folder = session.reads, session.folder or ""
  local function name_of(path)
    return path:sub(1, #folder) == folder and path:sub(#folder + 1) or path
  end
  for i = self.reads_seen + 1, #reads.in_order do
    local read = reads.in_order[i]
    local is_code = add("code", name_of(read.path), hash_code, "@" .. read.path)
    if not (is_code or read.is_for_update) then add("data", name_of(read.path), hash_data, read) end
  end
  self.reads_seen = #reads.in_order
  for _, key in ipairs { "source", "step", "integrand", "drive" } do
    local info = type(model[key]) == "function" and debug.getinfo(model[key], "S")
    if info then
      add("code", name_of(info.source:match("^[@=](.*)") or info.short_src), hash_code, info.source)
    end
  end
  for name, input in pairs(session.inputs) do
    add("input", name, fingerprint.of_array, input.array)
  end
  for name, value in pairs(reads.variables) do add("variable", name, system.hash, value) end
end

---Says which of a checkpoint's sources differ now. A file may have moved. One that has not been
---read at all counts only if an unknown one has been, since a library may need it no longer.
---@param stored gpusim.Source.Entry[]
---@param launch integer leaves out those that were first read after this one
---@return string? changes
function Sources:compare(stored, launch)
  local is_stored, is_present, has_unknown, changed = {}, {}, {}, {}
  for _, old in ipairs(stored) do
    is_stored[old.hash], is_stored[old.kind .. " " .. old.name] = true, true
  end
  for key, entry in next, self.by_name do
    is_present[entry.hash] = true
    if not (is_stored[key] or is_stored[entry.hash]) then has_unknown[entry.kind] = true end
  end
  for _, old in ipairs(stored) do
    local entry = self.by_name[old.kind .. " " .. old.name]
    local is_replaced = not entry and not is_present[old.hash] and has_unknown[old.kind]
    if old.launch <= launch and (is_replaced or entry and entry.hash ~= old.hash) then
      table.insert(changed, DESCRIPTIONS[old.kind]:format(old.name))
    end
  end
  if #changed == 0 then return nil end
  return table.concat(changed, " and ") .. (#changed > 1 and " have changed" or " has changed")
end

return Sources
