-- The new direction of a packet that scatters.
local check = require "gpusim.check"
local optics = require "gpusim.photon.optics"

---Gives the direction, and 1 - cos of the angle to the old one.
---@alias gpusim.photon.Deflect
---| fun(packet: gpusim.photon.Packet, rng: gpusim.Rng): gpusim.Vec, number

---@param phase any the option
---@param setup gpusim.photon.Setup
---@return fun(packet: gpusim.photon.Packet, rng: gpusim.Rng): number draws 1 - cos
local function versine_of(phase, setup)
  if phase == nil then
    for name, formula in pairs(optics.HENYEY_GREENSTEIN_TERMS) do
      setup.domain.derived(name, formula)
    end
    return function(packet, rng) return optics.henyey_greenstein_versine(rng, packet.medium) end
  end
  check.callable(phase, "`phase`")
  return function(packet, rng)
    if setup.similarity and setup.similarity.applies(packet) then return 2 * rng:uniform() end
    local cosine = phase(rng, packet.medium)
    assert(math.abs(cosine) <= 1.00001, "`phase` must return a cosine, from -1 to 1")
    return 1 - cosine
  end
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Deflect
return function(options, setup)
  if setup.polarisation then return setup.polarisation.deflect end
  local draw_versine = versine_of(options.phase, setup)
  local turn = setup.sheet and setup.sheet.turn or optics.turn_by_versine
  return function(packet, rng)
    local versine = draw_versine(packet, rng)
    return turn(packet.direction, versine, rng), versine
  end
end
