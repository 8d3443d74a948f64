-- Output files of the libraries.
local check = require "gpusim.check"
local native = require "gpusim.native"
local ranks = require "gpusim.long.ranks"

local files = {}

---Writes a whole file, or fails and leaves an earlier one as it was. Under MPI only rank 0 writes.
---@param path string
---@param piece fun(i: integer): string? gives the first, the second and so on, and then nil
---@param what? string how a message names the file
function files.write(path, piece, what)
  if ranks.rank > 0 then return end
  local count = 0
  local problem = native.write_file(path, function()
    count = count + 1
    return piece(count)
  end)
  if problem then check.fail("cannot write %s: %s", what or path, problem) end
end

return files
