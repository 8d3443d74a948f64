-- photon.read_mcx: one of MCX's input files, as the options of photon.model.
local check = require "gpusim.check"
local documents = require "gpusim.photon.mcx.document"
local jobs = require "gpusim.photon.mcx.job"
local values = require "gpusim.photon.mcx.values"

---@param path string
---@param raw any
---@return gpusim.photon.Options
local function read_options(path, raw)
  local document = documents.check(raw)
  local folder, file = path:match("^(.-)([^/]*)$")
  local root = values.text(document.Session.RootPath, "Session.RootPath")
  if root then folder = values.inside(folder, root .. "/") end
  local options = jobs.read(document, { name = file,
    locate = function(name) return values.inside(folder, name) end }).options
  options.name = options.name or file:match("^(.+)%.") or file
  return options
end

---Files that it names are looked for in its own folder.
---@param path string
---@return gpusim.photon.Options
return function(path)
  if type(path) ~= "string" or path == "" then
    check.fail("photon.read_mcx takes the path of a JSON or .inp file, not %s",
      check.describe(path))
  end
  return values.naming(path, read_options, path, (documents.load(path)))
end
