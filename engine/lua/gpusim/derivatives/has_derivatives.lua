-- gs.has_derivatives, with which a library keeps its scores out of other kernels.
local primitives = require "gpusim.kernel.primitives"

---Whether this kernel is differentiated, which is known at compile time; or, given a number,
---whether any of its derivatives is other than 0. Both are false on the host.
---@param x? number
---@return boolean
return function(x)
  if x ~= nil then return primitives.has_derivative(x) end
  local sample = primitives.current()
  return sample ~= nil and sample.score ~= nil
end
