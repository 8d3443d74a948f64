-- An angle, and so a complex logarithm or root, jumps across the negative real axis. Whether a
-- param moves samples across it shows only as they run: if it does, some of them lie close to it.
local primitives = require "gpusim.kernel.primitives"

local branch_cut = {}

local NEAR = 1 / 16 -- the tangent of the angle to the axis
local PROBLEM = "a named param moves this number at the branch cut on the negative real axis, so "
  .. "the derivative along the path can miss a jump. If it never crosses the cut, take the "
  .. "function of its negative; or else hold the path fixed with gs.detach, and use ctx:score"

---Fails if a named param moves the point (x, y) towards the cut or away from it, close to it.
---@param y number
---@param x number
function branch_cut.refuse_crossing(y, x)
  if not primitives.has_derivative(y) then return end
  local height = NEAR * -primitives.detach(x)
  primitives.insist(not (-height < primitives.detach(y) and primitives.detach(y) < height), PROBLEM)
end

---The same for its angle, which also jumps where a point on the real axis passes 0.
---@param y number
---@param x number
function branch_cut.refuse_jump_of_angle(y, x)
  branch_cut.refuse_crossing(y, x)
  if not primitives.has_derivative(x) then return end
  primitives.insist(not (primitives.detach(y) == 0 and primitives.detach(x) < 0), PROBLEM)
end

return branch_cut
