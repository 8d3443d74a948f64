-- What the last run wrote into an output folder. Its result.json lists that, with checksums.
local filesystem = require "gpusim.filesystem"
local json = require "gpusim.json"
local plain = require("gpusim.file_hooks").plain

---A result.json that is damaged or somebody else's accounts for no files.
---@param root string
---@return table? run
local function read_run(root)
  local facts = filesystem.facts(root .. "result.json")
  if not facts or facts.kind ~= "file" then return nil end
  local file <close> = plain.open(root .. "result.json", "rb")
  if not file then return nil end
  local is_json, run = pcall(json.decode, file:read("a"))
  local is_run = is_json and type(run) == "table" and type(run.model) == "string"
    and type(run.backend) == "string" and type(run.results) == "table"
  return is_run and run or nil
end

---@param root string the folder's real path, with a slash at its end
---@return table<string, string> checksums by name; a file that has another is no longer that run's
return function(root)
  local run, checksums = read_run(root), {}
  if not run then return checksums end
  local listed = type(run.files) == "table" and run.files
    or require "gpusim.output.unlisted" (root, run)
  for name, checksum in pairs(listed) do
    -- Neither a link nor ".." may lead out of the folder.
    local is_inside = filesystem.real_path(root .. name) == root .. name
    if is_inside and assert(filesystem.facts(root .. name)).kind == "file" then
      checksums[name] = checksum
    end
  end
  return checksums
end
