-- Keeps the intermediate values of complex numbers and vectors in range.
--
-- The bounds suit f32, and so any precision. The same code thus serves the host, both kinds of
-- kernel, and constants, which fold in double and then take an operand's precision.
--
-- A branch that chooses between formulas for one function is no jump to its derivative, so such
-- branches compare detached numbers.
local detach = require("gpusim.kernel.primitives").detach

local scaling = {}

---Whether a sum of products has lost nothing to underflow, and is far from overflow.
---@param size number
---@return boolean
function scaling.is_ordinary(size) return detach(size) >= 0x1p-100 and detach(size) <= 0x1p100 end

---A power of 4 that takes numbers of this size away from the ends of their range. They can then be
---added, and divided by, with every digit. It shrinks them little, so that smaller ones survive.
---@param size number
---@return number factor
---@return number inverse
function scaling.away_from_limits(size)
  if detach(size) > 0x1p60 then return 1 / 16, 16.0 end
  if detach(size) < 0x1p-60 then return 0x1p60, 0x1p-60 end
  return 1.0, 1.0
end

return scaling
