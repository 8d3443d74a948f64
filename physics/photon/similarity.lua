-- The similarity relation (MCX's gscatter). Once light has forgotten its direction, it diffuses the
-- same in an isotropic medium with the reduced coefficient mus (1 - g), in far fewer scatterings.
local check = require "gpusim.check"

---@param option any `isotropic_after`
---@return gpusim.photon.Similarity?
return function(option)
  if option == nil then return nil end
  local limit = check.integer(option, "`isotropic_after`", 0, 0x7fffffff)

  ---@class gpusim.photon.Similarity
  local similarity = {}

  ---@param packet gpusim.photon.Packet
  ---@return boolean
  function similarity.applies(packet) return packet.scatterings >= limit end

  ---@param packet gpusim.photon.Packet
  ---@param medium gpusim.photon.Medium
  ---@return gpusim.photon.Medium as this packet finds it
  function similarity.seen(packet, medium)
    local share = similarity.applies(packet) and 1.0 or 0.0
    return { mua = medium.mua, mus = medium.mus * (1 - share * medium.g),
      g = medium.g * (1 - share), n = medium.n }
  end

  ---@param packet gpusim.photon.Packet
  function similarity.start(packet)
    packet.scatterings = 0
    packet.medium = similarity.seen(packet, packet.medium)
  end

  ---@param packet gpusim.photon.Packet that has scattered
  function similarity.count(packet)
    packet.scatterings = math.min(packet.scatterings + 1, limit)
    packet.medium = similarity.seen(packet, packet.medium)
  end

  return similarity
end
