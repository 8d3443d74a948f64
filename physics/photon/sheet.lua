-- Transport in two dimensions. Light stays in a plane, and scatters to the left or the right by the
-- angle that the phase function gives.
local check = require "gpusim.check"
local vec = require "gpusim.vec"

local PLANES = { "xy", "xz", "yz" }

---@param plane any the option
---@return gpusim.photon.Sheet?
return function(plane)
  if plane == nil then return nil end
  local first, second = check.choice(plane, PLANES, "`plane`"):match("(.)(.)")

  ---@param a number
  ---@param b number
  ---@return gpusim.Vec of length 1
  local function along(a, b)
    local direction, scale = vec(0.0, 0.0, 0.0), 1 / math.sqrt(a * a + b * b)
    direction[first], direction[second] = a * scale, b * scale
    return direction
  end

  ---@class gpusim.photon.Sheet
  local sheet = {}

  ---@param direction gpusim.Vec a source's
  ---@return gpusim.Vec
  function sheet.project(direction)
    local a, b = direction[first], direction[second]
    assert(a * a + b * b > 1e-30, "a source's direction is at right angles to `plane`")
    return along(a, b)
  end

  ---@param direction gpusim.Vec
  ---@param versine number 1 - cos
  ---@param rng gpusim.Rng
  ---@return gpusim.Vec
  function sheet.turn(direction, versine, rng)
    local a, b, cosine = direction[first], direction[second], 1 - versine
    local sine = math.sqrt(math.abs(versine * (2 - versine))) * (rng:uniform() < 0.5 and 1 or -1)
    return along(a * cosine - b * sine, a * sine + b * cosine)
  end

  return sheet
end
