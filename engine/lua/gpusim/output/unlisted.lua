-- Recognises the files of a run whose result.json lists none, as version 0.1.0 wrote it. A file
-- counts only if both its name and its contents agree with the results.
local filesystem = require "gpusim.filesystem"
local json = require "gpusim.json"
local native_arrays = require "gpusim.native.arrays"
local plain = require("gpusim.file_hooks").plain
local stem_of = filesystem.stem_of

local HEAD_BYTES, NIFTI_HEADER_BYTES = 1024, 352

---@class gpusim.UnlistedSearch
---@field root string
---@field time integer of result.json, which was written after all but the pictures
---@field found table<string, string>
local Search = {}
Search.__index = Search

---@param name string
---@param matches fun(file: file*, facts: gpusim.FileFacts): any may fail on a foreign file
function Search:try(name, matches)
  local path = self.root .. name
  local facts = filesystem.facts(path)
  if not facts or facts.kind ~= "file" then return end
  local file <close> = plain.open(path, "rb")
  if not file then return end
  local has_finished, is_match = pcall(matches, file, facts)
  if has_finished and is_match then self.found[name] = filesystem.checksum(path) end
end

---@param cells any
---@param listed any
---@return boolean
local function are_equal(cells, listed)
  if listed == json.null then return cells * 0 ~= 0 end
  if type(listed) ~= "table" then return cells == listed end
  for i, item in ipairs(listed) do
    if not are_equal(cells[i], item) then return false end
  end
  return #cells == #listed
end

---The JSON has only the shape of a large array.
---@param name string
---@param shape integer[]
function Search:try_large(name, shape)
  self:try(name, function(file, facts)
    local extents = file:read(HEAD_BYTES):match("^\x93NUMPY.-'shape': %((.-),?%)")
    return facts.time <= self.time and extents == table.concat(shape, ", ")
  end)
end

---@param stem string
---@param value any
function Search:visit(stem, value)
  if type(value) ~= "table" then return end
  self:try(stem .. ".npy", function(file)
    return are_equal(native_arrays.read_npy(file, stem):tolist(), value)
  end)
  local files = type(value.file) == "string" and { value.file } or value.file
  if type(files) == "table" then
    for _, name in pairs(files) do self:try_large(tostring(name), value.shape) end
    if not value.stderr then self:try_large(stem .. ".stderr.npy", value.shape) end
  end
  for key, member in pairs(value) do
    if type(key) == "string" then
      if key == "value" then self:visit(stem, member) end
      self:visit(stem .. "." .. stem_of(key), member)
    elseif type(member) == "table" and not self.found[stem .. ".npy"] then
      self:visit(stem .. "." .. key, member)
    end
  end
end

---A picture carries its title, which begins with the model's name and the result's.
---@param model string
---@param name string
function Search:try_pictures(model, name)
  local start = stem_of(name) .. "."
  for _, file_name in ipairs(filesystem.list(self.root)) do
    if file_name:sub(1, #start) == start and file_name:find("%.png$") then
      local kind = file_name:sub(#start + 1, -5)
      self:try(file_name, function(file)
        local text = file:read(HEAD_BYTES):match("^\x89PNG.-iTXtDescription\0\0\0\0\0(.*)")
        local title = ("%s: %s"):format(model, name)
        if kind ~= "" and kind ~= "stderr" and kind ~= "frames" then
          title = title .. "." .. kind:gsub("%.stderr$", ""):gsub("%.frames$", "")
        end
        return text:find(title, 1, true)
      end)
    end
  end
end

---@param model string
---@param name string
---@param result table
function Search:try_library_files(model, name, result)
  local function try(file_name, matches)
    self:try(file_name, function(file, facts)
      return facts.time <= self.time and matches(file:read(HEAD_BYTES), facts.size)
    end)
  end
  local function bytes()
    local count = 4
    for _, extent in ipairs(result.shape) do count = count * extent end
    return count
  end
  local stem = model:gsub("[%c/]", "_") .. (name == "volume" and "" or "_" .. name)
  try(stem .. ".mc2", function(_, size) return size == bytes() end)
  if self.found[stem .. ".mc2"] then
    try(stem .. ".nii", function(_, size) return size == NIFTI_HEADER_BYTES + bytes() end)
  end
  if name == "phi_ase" then try("ase.vtk", function(head) return head:find("^# vtk") end) end
  if name == "events" and result.efficiency then
    try("events.lhe", function(head) return head:find("^<LesHouchesEvents") end)
  end
end

---@param root string
---@param run table
---@return table<string, string> checksums by name
return function(root, run)
  local time = assert(filesystem.facts(root .. "result.json")).time
  local search = setmetatable({ root = root, time = time, found = {} }, Search)
  for name, result in pairs(run.results) do
    if type(name) == "string" and type(result) == "table" then
      search:visit(stem_of(name), result)
      search:try_pictures(run.model, name)
      search:try_library_files(run.model, name, result)
    end
  end
  return search.found
end
