-- What can happen to a packet, whichever way it walks. Free paths come from scattering alone;
-- absorption drains the weight on the way.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local sums = require "gpusim.photon.sums"

local ROULETTE_ODDS = 10

---Takes a packet into the voxel beyond the wall that it has reached.
---@alias gpusim.photon.Pass fun(packet: gpusim.photon.Packet, voxel: gpusim.Vec, axis: integer)

---@class gpusim.photon.Walk
---@field start fun(packet: gpusim.photon.Packet, rng: gpusim.Rng)
---@field step fun(packet: gpusim.photon.Packet, ctx: gpusim.Context): boolean
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) brings the ray, `weight` and
---`absorbed` up to date

---@param setup gpusim.photon.Setup
---@return gpusim.photon.Events
return function(setup)
  local domain, detection, unit = setup.domain, setup.detection, setup.domain.unit
  local clock, precision = setup.clock, setup.precision

  ---@class gpusim.photon.Events
  local events = {}

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  function events.scatter(packet, rng)
    local versine = setup.versine(rng, packet.medium)
    local direction = optics.turn_by_versine(packet.direction, versine, rng)
    if precision.renormalises then direction = direction * (1.5 - 0.5 * direction:norm2()) end
    packet.direction = direction
    packet.depth = sums.new(optics.free_depth(rng, precision.depth), precision.depth)
    if detection then detection.scattered(packet, versine) end
  end

  ---@param packet gpusim.photon.Packet
  ---@param leg number
  ---@return number the optical thickness once this leg is so long
  function events.thickness_at(packet, leg)
    return packet.thickness.value + packet.medium.mua * unit * leg
  end

  ---The weight follows from the optical thickness, since a product of survivals would gather their
  ---rounding, and lose a weak absorption altogether.
  ---@param packet gpusim.photon.Packet
  ---@return number where `leg` ends
  function events.weight_of(packet)
    return packet.weight * math.exp(-events.thickness_at(packet, packet.leg.value))
  end

  ---@param packet gpusim.photon.Packet
  function events.end_leg(packet)
    local length, medium = packet.leg.value, packet.medium
    packet.thickness = sums.plus(packet.thickness, medium.mua * unit * length)
    if clock.stop then packet.time_left = sums.minus(packet.time_left, medium.n * length) end
    if detection then detection.flown(packet, length) end
    packet.leg = sums.new(0.0, precision.leg)
  end

  ---@param packet gpusim.photon.Packet
  function events.settle_weight(packet)
    events.end_leg(packet)
    local thickness = packet.thickness.value
    local lost = thickness * optics.mean_survival(thickness, precision.thin)
    packet.absorbed = packet.absorbed + packet.weight * lost
    packet.weight = packet.weight * math.exp(-thickness)
    packet.thickness = sums.new(0.0, precision.totals)
  end

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  ---@return boolean
  function events.survives_roulette(packet, rng)
    if setup.roulette == 0 or events.weight_of(packet) >= setup.roulette then return true end
    events.settle_weight(packet)
    local survives = rng:uniform() < 1 / ROULETTE_ODDS
    packet.weight = survives and ROULETTE_ODDS * packet.weight or 0.0
    return survives
  end

  ---Whether the grid's face with this normal has a boundary condition.
  ---@param condition string
  ---@param normal gpusim.Vec
  ---@return boolean
  local function face_is(condition, normal)
    local faces = setup.boundaries[condition]
    return faces == 0x3f or faces ~= 0 and faces >> (grid.face(normal) - 1) & 1 == 1
  end

  ---Reflects or refracts the whole packet at a step to the index n.
  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param n number
  ---@param rng gpusim.Rng
  ---@return boolean
  local function is_transmitted(packet, normal, n, rng)
    if n == packet.medium.n then return true end
    local near = precision.refracts_in_f64 and gs.f64(packet.medium.n) or packet.medium.n
    local reflectance, refracted = optics.fresnel(packet.direction, normal, near / n)
    local is_reflected = rng:uniform() < reflectance
    packet.direction = is_reflected and optics.reflect(packet.direction, normal)
      or precision.refracts_in_f64 and grid.convert(refracted, precision.real) or refracted
    return not is_reflected
  end

  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param has_fresnel boolean
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  local function meet_outside(packet, normal, has_fresnel, rng)
    if has_fresnel and not is_transmitted(packet, normal, domain.outside, rng) then return true end
    packet.exit = grid.face(normal)
    return false
  end

  ---Takes a packet through the wall that it has reached, or turns it back.
  ---@param packet gpusim.photon.Packet
  ---@param from? gpusim.Vec its voxel, unless the wall is known to be a face of the grid
  ---@param axis integer
  ---@param pass gpusim.photon.Pass
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  function events.cross(packet, from, axis, pass, rng)
    local normal = grid.normal(packet.direction, axis)
    local voxel = from and from + normal
    if not (voxel and grid.contains(domain.size, voxel)) then
      if face_is("mirror", normal) then
        packet.direction = optics.reflect(packet.direction, normal)
        return true
      elseif not face_is("cyclic", normal) then
        return meet_outside(packet, normal, face_is("fresnel", normal), rng)
      end
      voxel = grid.wrap(domain.size, voxel --[[@as gpusim.Vec]])
    end
    local label = domain.label_at(voxel)
    if label ~= packet.label or domain.varies_by_voxel then
      if domain.has_void and label == 0 then
        return meet_outside(packet, normal, setup.mismatch, rng)
      end
      local medium = domain.medium_at(voxel, label)
      if setup.mismatch and not is_transmitted(packet, normal, medium.n, rng) then return true end
      events.end_leg(packet)
      packet.label, packet.medium = label, medium
    end
    pass(packet, voxel, axis)
    return true
  end

  return events
end
