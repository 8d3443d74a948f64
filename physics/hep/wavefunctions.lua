-- External states of definite helicity, which is 1 or -1, or 0 for a massive vector boson. They
-- keep their accuracy on and near the beam axis, and a particle at rest has its spin along z.
local complex = require("gpusim.complex").limited_range
local lorentz = require "gpusim.hep.lorentz"

local wavefunctions = {}

---@param p gpusim.hep.Momentum
---@param mass number
---@return number length of the three-momentum
---@return number cos of theta / 2
---@return number sin of theta / 2
---@return gpusim.Complex phase exp(i phi), which is 1 on the axis
local function direction(p, mass)
  local length, pt2 = mass == 0 and p.e or p:length(), p:pt2()
  local is_moving = mass == 0 or length > 0
  local twice = is_moving and 2 * length or 1.0
  local per_pt = 1 / math.sqrt(pt2 > 0 and pt2 or 1.0)
  -- 1 - |cos theta| cancels near the axis, so the smaller of the two comes from sin theta.
  local large2 = is_moving and (length + math.abs(p.z)) / twice or 1.0
  local per_large = 1 / math.sqrt(large2)
  local large, small = large2 * per_large, pt2 * per_pt * per_large / twice
  return length, p.z >= 0 and large or small, p.z >= 0 and small or large,
    complex(pt2 > 0 and p.x * per_pt or 1.0, p.y * per_pt)
end

---@param p gpusim.hep.Momentum
---@param mass number
---@param helicity integer
---@return gpusim.hep.Spinor
function wavefunctions.u(p, mass, helicity)
  local length, cos, sin, phase = direction(p, mass)
  local large = math.sqrt(p.e + length)
  local small = mass / large -- sqrt(E - |p|)
  local upper, lower, left, right = cos, sin, small, large
  if helicity < 0 then upper, lower, left, right = -sin, cos, large, small end
  return { complex(left * upper), phase * (left * lower), complex(right * upper),
    phase * (right * lower) }
end

---@param p gpusim.hep.Momentum
---@param mass number
---@param helicity integer
---@return gpusim.hep.Spinor
function wavefunctions.v(p, mass, helicity)
  return lorentz.chiral(wavefunctions.u(p, mass, -helicity), 1, -1)
end

---epsilon / sqrt(2), which makes a beam's only entry 1. A transverse one has no time component.
---The conjugate, for an outgoing boson, is that of the opposite helicity.
---@param p gpusim.hep.Momentum
---@param mass number
---@param helicity integer
---@return gpusim.hep.Vector
function wavefunctions.polarisation(p, mass, helicity)
  local length, cos, sin, phase = direction(p, mass)
  if helicity == 0 then
    local z, transverse = p.e * (cos * cos - sin * sin), phase * (2 * p.e * cos * sin)
    return lorentz.vector(complex(length + z), complex(length - z), transverse, transverse:conj())
      * (math.sqrt(0.5) / mass)
  end
  local right, left = -sin * sin, cos * cos
  if helicity < 0 then right, left = left, right end
  return lorentz.vector(complex(-cos * sin), complex(cos * sin), phase * right, phase:conj() * left)
end

return wavefunctions
