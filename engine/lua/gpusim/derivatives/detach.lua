-- gs.detach, for whatever holds numbers.
local Options = require "gpusim.options"
local primitives = require "gpusim.kernel.primitives"

---The same, with no derivative. A table is copied, and a param is read.
---@generic T
---@param x T
---@return T
local function detach(x)
  if type(x) ~= "table" then return primitives.detach(x) end
  if Options.is_declared(x) then return primitives.detach(primitives.param(x, true)) end
  local copy = {}
  for key, member in next, x do copy[key] = detach(member) end
  return setmetatable(copy, getmetatable(x))
end

return detach
