-- gs.find_file and gs.write_file: the files of models and libraries.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local filesystem = require "gpusim.filesystem"
local system = require "gpusim.native.system"

local files = {}

---A path in a model's text leads from its folder, and one from the command line leads from the
---current folder. A library cannot tell which it was given.
---@param session gpusim.Session
---@param path string
---@param relative_to? "model"|"current"
---@return string
function files.find(session, path, relative_to)
  if type(path) ~= "string" or path:find("\0") then
    check.fail("gs.find_file takes a path, not %s", check.describe(path))
  end
  local beside_model = arrays.resolve(path, session.folder)
  if relative_to ~= nil then
    check.choice(relative_to, { "model", "current" }, "`relative_to`")
    return relative_to == "model" and beside_model or path
  end
  local own, current = filesystem.real_path(beside_model), filesystem.real_path(path)
  if own and current and own ~= current then
    check.fail('%s may mean %s or %s; give the whole path, or `relative_to` = "model" or "current"',
      path, own, current)
  end
  if not (own or current) and beside_model ~= path then
    check.fail("cannot find %s, in the model's folder or in the current one", path)
  end
  return own and beside_model or path
end

---@alias gpusim.FilePieces fun(i: integer): string? gives the first, the second and so on, then nil

---@param contents any
---@return gpusim.FilePieces
local function pieces_of(contents)
  if type(contents) == "function" then return contents end
  local list = type(contents) == "string" and { contents } or contents
  if not check.is_list(list) then
    check.fail("gs.write_file takes a string, a list of strings or a function, not %s",
      check.describe(contents))
  end
  return function(i) return list[i] end
end

---Writes a whole file, or leaves an earlier one as it was. Under MPI only rank 0 writes. A command
---fails only at its end, so that it can still show its results.
---@param session gpusim.Session
---@param path string
---@param contents string|string[]|gpusim.FilePieces
function files.write(session, path, contents)
  if type(path) ~= "string" or path:find("\0") then
    check.fail("gs.write_file takes a path, not %s", check.describe(path))
  end
  local piece = pieces_of(contents)
  if session.ranks.rank > 0 then return end
  local _ <close> = session:set_interruptible(false)
  local count = 0
  local function write(place)
    return system.write_file(place, function()
      count = count + 1
      local text = piece(count)
      if text == nil or type(text) == "string" then return text end
      check.fail("piece %d must be a string, not %s", count, check.describe(text))
    end)
  end
  local problem
  if session.output then problem = session.output:write(path, write) else problem = write(path) end
  if not problem then return end
  problem = ("cannot write %s: %s"):format(path, problem)
  if not session.write_failures then check.fail("%s", problem) end
  table.insert(session.write_failures, problem)
end

return files
