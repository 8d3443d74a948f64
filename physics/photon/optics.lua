-- The physics of one event: scattering, absorption, and an index step.
local check = require "gpusim.check"
local gs = require "gpusim"
local vec = require "gpusim.vec"

local optics = {}

---Draws the cosine of a scattering angle.
---@alias gpusim.photon.Phase fun(rng: gpusim.Rng, medium: gpusim.photon.Medium): number

---Henyey and Greenstein's 1 - cos, which keeps small angles. It is the usual inversion, rearranged
---so that nothing cancels and it does not divide by g.
---@param rng gpusim.Rng
---@param medium gpusim.photon.Medium
---@return number
function optics.henyey_greenstein_versine(rng, medium)
  local g, centred = medium.g, rng:uniform() - 0.5
  local fall = (0.5 - centred) / (0.5 + g * centred)
  return (medium.hg_width or (1 - g) ^ 2) * fall * (1 + (medium.half_g or g / 2) * fall)
end

---What that takes from g, for a host that can work it out in advance.
---@type table<string, gpusim.photon.Formula>
optics.HENYEY_GREENSTEIN_TERMS = {
  hg_width = function(medium) return (1 - medium.g) ^ 2 end,
  half_g = function(medium) return medium.g / 2 end,
}

---@type gpusim.photon.Phase
function optics.henyey_greenstein(rng, medium)
  return 1 - optics.henyey_greenstein_versine(rng, medium)
end

---Draws from a distribution that is given by evenly spaced quantiles, from 0 to 1.
---@param quantiles number[]
---@return fun(rng: gpusim.Rng): number
function optics.tabulated(quantiles)
  if not check.is_list(quantiles) or #quantiles < 2 then
    check.fail("a tabulated distribution needs a list of at least two quantiles")
  end
  for i, value in ipairs(quantiles) do
    if check.number(value, "a quantile") < (quantiles[i - 1] or value) then
      check.fail("quantiles must not decrease, but %s follows %s", value, quantiles[i - 1])
    end
  end
  local intervals, values = #quantiles - 1, gs.array { shape = { #quantiles }, fill = quantiles }
  return function(rng)
    local place = rng:uniform() * intervals
    local below = math.min(math.floor(place), intervals - 1)
    local low, high = values:get(below + 1), values:get(below + 2)
    return low + (place - below) * (high - low)
  end
end

---Turns a direction by a polar angle, at a random azimuth. The new direction is drawn around the z
---axis, and then reflected in the plane that takes that axis to the old one. No direction is a
---special case, and errors in the length die away.
---@param direction gpusim.Vec
---@param cosine number
---@param sine number
---@param rng gpusim.Rng
---@return gpusim.Vec
local function turn(direction, cosine, sine, rng)
  local azimuth = 2 * math.pi * rng:uniform()
  local x, y = sine * math.cos(azimuth), sine * math.sin(azimuth)
  local lean = direction.x * x + direction.y * y
  local along = cosine + lean / (1 + math.abs(direction.z))
  return vec(along * direction.x - x, along * direction.y - y,
    cosine * direction.z + gs.copysign(1, direction.z) * lean)
end

---@param direction gpusim.Vec
---@param cosine number
---@param rng gpusim.Rng
---@return gpusim.Vec
function optics.turn(direction, cosine, rng)
  return turn(direction, cosine, math.sqrt(math.abs(1 - cosine * cosine)), rng)
end

---@param direction gpusim.Vec
---@param versine number 1 - cos
---@param rng gpusim.Rng
---@return gpusim.Vec
function optics.turn_by_versine(direction, versine, rng)
  local sine = math.sqrt(math.abs(versine) * math.abs(2 - versine))
  return turn(direction, 1 - versine, sine, rng)
end

---A GPU's fast sine has an absolute error, which would swamp a small angle.
---@param angle number
---@return number
function optics.sine(angle)
  local square = angle * angle
  return square < 1e-3 and angle * (1 - square * (1 / 6 - square / 120)) or math.sin(angle)
end

---@param direction gpusim.Vec
---@param angle number
---@param rng gpusim.Rng
---@return gpusim.Vec
function optics.turn_by_angle(direction, angle, rng)
  return turn(direction, math.cos(angle), math.abs(optics.sine(angle)), rng)
end

---The optical depth to the next scattering. A plain logarithm is cheaper than rng:exponential(),
---but does not resolve the small depths at which a nearly clear medium scatters.
---@param rng gpusim.Rng
---@param is_nearly_clear boolean
---@return number
function optics.free_depth(rng, is_nearly_clear)
  -- A fast logarithm may round to the wrong side of 0.
  if is_nearly_clear then return math.abs(rng:exponential()) end
  return math.log(2) * math.abs(gs.log2(rng:uniform()))
end

---Beer and Lambert's law: the mean of the survival along an optical thickness.
---@param thickness number
---@param thin number below this, 1 - exp(-thickness) cancels
---@return number
function optics.mean_survival(thickness, thin)
  if gs.detach(thickness) < thin then
    return 1 + thickness * (-1 / 2 + thickness * (1 / 6 - thickness * (1 / 24)))
  end
  return (1 - math.exp(-thickness)) / thickness
end

---The dot product, without the care for huge and tiny vectors that unit ones do not need.
---@param a gpusim.Vec
---@param b gpusim.Vec
---@return number
local function cosine_between(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
optics.dot = cosine_between

---@param direction gpusim.Vec
---@param normal gpusim.Vec
---@return gpusim.Vec
function optics.reflect(direction, normal)
  return direction - 2 * cosine_between(direction, normal) * normal
end

---Fresnel's and Snell's laws for unpolarised light.
---@param direction gpusim.Vec
---@param normal gpusim.Vec pointing into the far side
---@param ratio number of the near side's index to the far side's
---@return number reflectance
---@return gpusim.Vec refracted
function optics.fresnel(direction, normal, ratio)
  local near = cosine_between(direction, normal)
  local far_squared = 1 - ratio * ratio * (1 - near * near)
  if far_squared <= 0 then return 1, direction end
  local far = math.sqrt(far_squared)
  local s = (ratio * near - far) / (ratio * near + far)
  local p = (ratio * far - near) / (ratio * far + near)
  return (s * s + p * p) / 2, ratio * direction + (far - ratio * near) * normal
end

return optics
