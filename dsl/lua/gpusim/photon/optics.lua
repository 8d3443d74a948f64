-- The physics of one event: scattering, absorption, and an index step.
local check = require "gpusim.check"
local gs = require "gpusim"
local vec = require "gpusim.vec"

local optics = {}

---Draws the cosine of a scattering angle.
---@alias gpusim.photon.Phase fun(rng: gpusim.Rng, medium: gpusim.photon.Medium): number

---The usual inversion, rearranged so that it does not divide by g.
---@param rng gpusim.Rng
---@param medium gpusim.photon.Medium
---@return number
function optics.henyey_greenstein(rng, medium)
  local g, even = medium.g, 2 * rng:uniform() - 1
  local boosted = (even + g) / (1 + g * even)
  return boosted + 0.5 * g * (1 - boosted * boosted)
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
---@param rng gpusim.Rng
---@return gpusim.Vec
function optics.turn(direction, cosine, rng)
  local sine, azimuth = math.sqrt(math.abs(1 - cosine * cosine)), 2 * math.pi * rng:uniform()
  local x, y, pole = sine * math.cos(azimuth), sine * math.sin(azimuth), gs.copysign(1, direction.z)
  local along = cosine + (direction.x * x + direction.y * y) / (1 + math.abs(direction.z))
  return vec(along * direction.x - x, along * direction.y - y,
    along * direction.z + pole * (along - cosine))
end

---Beer and Lambert's law over an optical thickness.
---@param thickness number
---@return number survival at the end
---@return number mean of the survival along the way
function optics.attenuate(thickness)
  if thickness < 0.1 then -- where 1 - exp(-thickness) cancels
    local mean = 1 + thickness * (-1 / 2 + thickness * (1 / 6 - thickness * (1 / 24)))
    return 1 - thickness * mean, mean
  end
  local survival = math.exp(-thickness)
  return survival, (1 - survival) / thickness
end

---@param direction gpusim.Vec
---@param normal gpusim.Vec
---@return gpusim.Vec
function optics.reflect(direction, normal) return direction - 2 * direction:dot(normal) * normal end

---Fresnel's and Snell's laws for unpolarised light.
---@param direction gpusim.Vec
---@param normal gpusim.Vec pointing into the far side
---@param ratio number of the near side's index to the far side's
---@return number reflectance
---@return gpusim.Vec refracted
function optics.fresnel(direction, normal, ratio)
  local near = direction:dot(normal)
  local far_squared = 1 - ratio * ratio * (1 - near * near)
  if far_squared <= 0 then return 1, direction end
  local far = math.sqrt(far_squared)
  local s = (ratio * near - far) / (ratio * near + far)
  local p = (ratio * far - near) / (ratio * far + near)
  return (s * s + p * p) / 2, ratio * direction + (far - ratio * near) * normal
end

return optics
