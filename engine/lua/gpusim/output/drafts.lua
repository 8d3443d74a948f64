-- What a run has done to the output folder so far. A file that it writes there is a draft in its
-- workspace, which it can read back by the same path, and a file that it removes is only marked.
local check = require "gpusim.check"
local filesystem = require "gpusim.filesystem"
local plain = require("gpusim.file_hooks").plain

local NO_SUCH_FILE = 2

---Files are named by their path within the folder.
---@class gpusim.Drafts
---@field session gpusim.Session
---@field settings gpusim.Settings
---@field workspace gpusim.Workspace
---@field root string
---@field checkpoint? string its real path
---@field holds_current_folder boolean
---@field paths table<string, string> where each draft is, or would be if it was removed
---@field removed table<string, true>
---@field shown table<string, true> drafts that have been put in place early
---@field origins table<string, string> the checksum of the earlier file that a draft began as
---@field open_files table<file*, string>
local Drafts = {}
Drafts.__index = Drafts

---@param text string
---@param start string
---@return boolean
local function starts_with(text, start) return text:sub(1, #start) == start end

---The real path of a file's folder, with the file's own name.
---@param path string
---@return string?
---@return string? folder
local function locate(path)
  local folder, name = path:match("^(.-)([^/]*)$")
  folder = name ~= "" and filesystem.real_path(folder .. ".") or nil
  return folder and folder:gsub("/?$", "/", 1) .. name, folder
end

---@param session gpusim.Session
---@param settings gpusim.Settings
---@param workspace gpusim.Workspace
---@return gpusim.Drafts
function Drafts.new(session, settings, workspace)
  local root, checkpoint = workspace.root, settings.checkpoint
  return setmetatable({
    session = session, settings = settings, workspace = workspace, root = root,
    checkpoint = checkpoint and (filesystem.real_path(checkpoint) or locate(checkpoint)),
    holds_current_folder = starts_with((filesystem.real_path(".") or "") .. "/", root),
    paths = {}, removed = {}, shown = {}, origins = {},
    open_files = setmetatable({}, { __mode = "k" }),
  }, Drafts)
end

---@param path any
---@return string? name nil outside the folder, and for what a plain file cannot stand in for
function Drafts:name_of(path)
  if type(path) ~= "string" then return nil end
  local located, folder = locate(path)
  if not (located and folder and starts_with(located, self.root)) then return nil end
  local facts, parent = filesystem.facts(located), filesystem.facts(folder)
  local own = assert(filesystem.facts(self.root))
  if facts and facts.kind ~= "file" or not parent or parent.device ~= own.device then return nil end
  return located:sub(#self.root + 1)
end

---Whether the model has made this path from gs.output_folder().
---@param path string
---@param name string
---@return boolean
function Drafts:is_from_output_folder(path, name)
  for _, text in pairs(self.settings.defines) do
    if text == path then return false end
  end
  local ending = self.settings.output_folder .. "/" .. name
  return self.session.options.has_read_output_folder and path:sub(-#ending) == ending
end

---Under `-o .` every relative path leads into the folder, but few are meant as the run's output.
---@param path any
---@return string? name
function Drafts:name_of_output(path)
  local name = self:name_of(path)
  local is_output = name and (self.paths[name] or not self.holds_current_folder
    or self:is_from_output_folder(path, name))
  return is_output and name or nil
end

---Why the file with this name must stay as it is.
---@param name string
---@param may_update? boolean
---@return string?
function Drafts:reason_to_keep(name, may_update)
  local path = self.root .. name
  if (filesystem.real_path(path) or path) == self.checkpoint then
    return "it is this run's checkpoint. Choose another folder for -o, or another checkpoint"
  end
  local read = self.session.reads:find(path)
  if not read or may_update and read.is_for_update then return nil end
  return ("it would replace %s, which is an input of this run. Choose another folder for -o, or "
    .. "move that file"):format(read.path)
end

---@param path string
---@return string? draft
function Drafts:to_read(path)
  local name = self:name_of(path)
  if name and (self.paths[name] or self.shown[name]) then return self.paths[name] end
  self.session.reads:add(path, name ~= nil and self:is_from_output_folder(path, name))
end

---@param name string
---@return string draft where the file is to be written
function Drafts:begin(name)
  self.paths[name], self.removed[name] = self.paths[name] or self.workspace:new_path(), nil
  return self.paths[name]
end

---For the model's own writes.
---@param path any
---@param mode string as for io.open
---@return string? draft
function Drafts:to_write(path, mode)
  local name = self:name_of_output(path)
  if not name then return nil end
  local earlier = self.root .. name
  local is_harmless = mode:find("^a") and earlier ~= self.checkpoint
  local problem = not is_harmless and self:reason_to_keep(name, true)
  if problem then check.fail("cannot write %s: %s", path, problem) end
  if mode:find("^w") then
    self.origins[name] = nil
  elseif not self.paths[name] and filesystem.facts(earlier) then
    local draft = self.workspace:new_path()
    local is_copied, cause = filesystem.copy(earlier, draft)
    if not is_copied then check.fail("cannot write %s: %s", path, cause) end
    self.paths[name] = draft
    if not self.shown[name] then self.origins[name] = filesystem.checksum(draft) end
  end
  return self:begin(name)
end

---@param file file*
---@param path string
---@return file*
function Drafts:watch(file, path)
  self.open_files[file] = path
  return file
end

---A model need not close its files.
---@return string? problem
function Drafts:flush()
  for file, path in next, self.open_files do
    if io.type(file) == "file" then
      local is_flushed, cause = file:flush()
      if not is_flushed then return ("cannot write %s: %s"):format(path, cause) end
    end
  end
end

---@param name string
function Drafts:mark_removed(name)
  self.paths[name], self.removed[name], self.origins[name] = self.workspace:new_path(), true, nil
end

---As os.remove, but returns nothing if the path is none of its business.
---@param path any
---@return any ...
function Drafts:remove(path)
  local name = self:name_of_output(path)
  if not name then return end
  if not filesystem.facts(self.paths[name] or path) then
    return nil, path .. ": No such file or directory", NO_SUCH_FILE
  end
  self:mark_removed(name)
  return true
end

---As os.rename, likewise.
---@param from any
---@param to any
---@return any ...
function Drafts:rename(from, to)
  local from_name, to_name = self:name_of_output(from), self:name_of_output(to)
  local draft = from_name and self.paths[from_name]
  if not (draft or to_name) or type(from) ~= "string" or from_name == to_name and not draft then
    return
  end
  local facts = filesystem.facts(draft or from)
  if not facts then return nil, "No such file or directory", NO_SUCH_FILE end
  if facts.kind ~= "file" then return end
  if from_name == to_name then return true end
  local problem = to_name and self:reason_to_keep(to_name, true)
  if problem then check.fail("cannot write %s: %s", to, problem) end
  if not to_name then
    local is_moved, cause, code = plain.rename(draft, to)
    if not is_moved then return nil, cause, code end
  elseif draft then
    self.paths[to_name], self.origins[to_name] = draft, self.origins[from_name]
  else -- a failed run gives the file back
    local target = self.workspace:new_path()
    local is_moved, cause = self.workspace:move(assert(locate(from)), target)
    if not is_moved then return nil, cause end
    self.paths[to_name], self.origins[to_name] = target, filesystem.checksum(target)
  end
  if to_name then self.removed[to_name] = nil end
  if from_name and draft then self:mark_removed(from_name) end
  return true
end

return Drafts
