-- The frequency domain. Light whose intensity varies as exp(i omega t) arrives with the phase
-- exp(-i omega t) of its time of flight, as if mua were mua + i omega n / c.
local arguments = require "gpusim.photon.arguments"
local complex = require "gpusim.complex"
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local TURN = 2 * math.pi

---The mean of exp(-z s) for s from 0 to 1.
---@param z gpusim.Complex
---@param thin number below this, 1 - exp(-z) cancels
---@return gpusim.Complex
local function mean_survival(z, thin)
  if gs.detach(z:abs2()) < thin * thin then
    return 1 + z * (-1 / 2 + z * (1 / 6 - z * (1 / 24)))
  end
  local survival = math.exp(-z.re)
  return complex.limited_range(1 - survival * math.cos(z.im), survival * math.sin(z.im)) / z
end

---@param omega any the option, in rad/s
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Frequency?
return function(omega, setup)
  if omega == nil then return nil end
  local numbers, set = live.numbers("modulation", setup.is_folded.time)

  ---@class gpusim.photon.Frequency
  local frequency = {}

  function frequency.update()
    set { turns = arguments.within(live.value(omega), "`omega`", 0) * setup.clock.tick / TURN }
  end

  ---Whole turns are left out, since a fast sine is accurate only near 0.
  ---@param time number
  ---@return gpusim.Complex
  function frequency.phase(time)
    local turns = numbers.turns * time
    local angle = TURN * (turns - math.floor(turns + 0.5))
    return complex.limited_range(math.cos(angle), -math.sin(angle))
  end

  ---@param packet gpusim.photon.Packet
  ---@param stretch gpusim.photon.Stretch
  ---@return gpusim.Complex the integral of the complex weight along it
  function frequency.track(packet, stretch)
    local medium, path = packet.medium, stretch.path
    local phase = frequency.phase(packet.time.value + medium.n * stretch.leg)
    if not path then return phase * stretch.track end
    local thickness = complex.limited_range(medium.mua * setup.domain.unit * path,
      TURN * numbers.turns * medium.n * path)
    return phase * mean_survival(thickness, setup.precision.thin) * (stretch.weight * path)
  end

  frequency.update()
  return frequency
end
