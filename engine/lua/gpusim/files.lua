-- Output files of the libraries.
local check = require "gpusim.check"
local ranks = require "gpusim.long.ranks"
local session = require "gpusim.session"
local system = require "gpusim.native.system"

local files = {}

---Writes a whole file, or leaves an earlier one as it was. Under MPI only rank 0 writes. A command
---fails only at its end, so that it can still show its results.
---@param path string
---@param piece fun(i: integer): string? gives the first, the second and so on, and then nil
---@param what? string how a message names the file
function files.write(path, piece, what)
  if ranks.rank > 0 then return end
  local _ <close> = session.set_interruptible(false)
  local count = 0
  local function write(place)
    return system.write_file(place, function()
      count = count + 1
      return piece(count)
    end)
  end
  local problem
  if session.output then problem = session.output:write(path, write) else problem = write(path) end
  if not problem then return end
  problem = ("cannot write %s: %s"):format(what or path, problem)
  if not session.write_failures then check.fail("%s", problem) end
  table.insert(session.write_failures, problem)
end

return files
