-- Where gpusim-mcx finds the files that an input names, and puts its own.
local check = require "gpusim.check"
local gs = require "gpusim"
local values = require "gpusim.photon.mcx.values"

---@class gpusim.photon.McxFolder: gpusim.photon.McxPlace
---@field root string empty, or with a slash at its end
---@field write fun(ending: string, pieces: string[])

---@param path string
---@return integer? nil if it cannot be opened
local function size_of(path)
  local file <close> = io.open(path, "rb")
  return file and (file:seek("end") or 0)
end

---Goes by the contents, since a file has many paths.
---@param path string
---@param inputs string[]
---@return boolean
local function is_among(path, inputs)
  local size = size_of(path)
  for _, input in ipairs(size and inputs or {}) do
    if size_of(input) == size and values.read_file(input) == values.read_file(path) then
      return true
    end
  end
  return false
end

---@param session table<string, any> with an ID
---@param name string of the input, which may be its path
---@param seed any of the command line, where a path starts at the current folder
---@return gpusim.photon.McxFolder
return function(session, name, seed)
  local root = values.text(session.RootPath, "Session.RootPath")
  local folder, inputs = { name = name, root = root and root .. "/" or "" }, {}
  local stem = values.inside(folder.root, session.ID)
  local target = stem:match("^(.*/)")
  if target and not size_of(target) then
    check.fail("there is no folder %s to write the results to", target)
  end

  ---MCX looks only under its root. An input that is run from elsewhere has its files beside it.
  function folder.locate(file)
    local path = file == seed and file or values.inside(folder.root, file)
    local beside = values.inside(name:match("^(.*/)") or "", path)
    table.insert(inputs, not size_of(path) and size_of(beside) and beside or path)
    return inputs[#inputs]
  end

  function folder.write(ending, pieces)
    local path = stem .. ending
    if is_among(path, inputs) then
      path = stem .. "_output" .. ending
      values.warn(stem .. ending, "it is an input of this run, so the new one is " .. path)
    end
    gs.write_file(path, pieces)
  end

  return folder
end
