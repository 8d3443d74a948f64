-- What can happen to a packet, whichever way it walks. Free paths come from scattering alone;
-- absorption drains the weight on the way.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local split = require "gpusim.photon.split"
local sums = require "gpusim.photon.sums"

local ROULETTE_ODDS = 10

---Takes a packet into the voxel beyond the wall that it has reached.
---@alias gpusim.photon.Pass fun(packet: gpusim.photon.Packet, voxel: gpusim.Vec, axis: integer)

---@class gpusim.photon.Walk
---@field start fun(packet: gpusim.photon.Packet, rng: gpusim.Rng)
---@field step fun(packet: gpusim.photon.Packet, ctx: gpusim.Context): boolean
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) brings the ray, `weight` and
---`absorbed` up to date
---@field place fun(packet: gpusim.photon.Packet): gpusim.Vec, number where it is, and how far into
---its leg

---A feature that follows packets, and changes no path. Each function is optional.
---@class gpusim.photon.Observer
---@field reducers? table<string, gpusim.Reducer>
---@field start? fun(packet: gpusim.photon.Packet, ctx: gpusim.Context)
---@field flown? fun(packet: gpusim.photon.Packet, length: number) a leg
---@field scattered? fun(packet: gpusim.photon.Packet, versine: number, ctx: gpusim.Context)
---@field turned? fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) by a wall, and still inside
---@field finish? fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) if it has entered

---@param setup gpusim.photon.Setup
---@return gpusim.photon.Events
return function(setup)
  local domain, unit, polarisation = setup.domain, setup.domain.unit, setup.polarisation
  local clock, precision = setup.clock, setup.precision

  ---@class gpusim.photon.Events
  local events = {}

  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  function events.scatter(packet, ctx)
    local direction, versine = setup.deflect(packet, ctx.rng)
    if precision.renormalises then direction = direction * (1.5 - 0.5 * direction:norm2()) end
    packet.direction = direction
    packet.depth = sums.new(optics.free_depth(ctx.rng, precision.depth), precision.depth)
    if setup.similarity then setup.similarity.count(packet) end
    setup.notify("scattered", packet, versine, ctx)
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
    packet.time = sums.plus(packet.time, medium.n * length)
    setup.notify("flown", packet, length)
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
    if setup.roulette == 0 or gs.detach(events.weight_of(packet)) >= setup.roulette then
      return true
    end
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
    if polarisation then return polarisation.is_transmitted(packet, normal, n, rng) end
    local near = precision.refracts_in_f64 and gs.f64(packet.medium.n) or packet.medium.n
    local reflectance, refracted = optics.fresnel(packet.direction, normal, near / n)
    local is_reflected = rng:uniform() < reflectance
    packet.direction = is_reflected and optics.reflect(packet.direction, normal)
      or precision.refracts_in_f64 and grid.convert(refracted, precision.real) or refracted
    return not is_reflected
  end

  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param face integer the one that it counts as leaving by
  ---@param has_fresnel boolean
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  local function meet_outside(packet, normal, face, has_fresnel, rng)
    if has_fresnel and not is_transmitted(packet, normal, domain.outside.n, rng) then
      return true
    end
    packet.exit = face
    return false
  end

  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param voxel gpusim.Vec
  ---@param label integer
  ---@param rng gpusim.Rng
  ---@return boolean has_passed
  local function meet_medium(packet, normal, voxel, label, rng)
    local medium = domain.medium_at(voxel, label)
    if setup.mismatch and not is_transmitted(packet, normal, medium.n, rng) then return false end
    events.end_leg(packet)
    packet.label = label
    packet.medium = setup.similarity and setup.similarity.seen(packet, medium) or medium
    return true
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
        if polarisation then polarisation.mirror(packet, normal) end
        packet.direction = optics.reflect(packet.direction, normal)
        return true
      elseif not face_is("cyclic", normal) then
        return meet_outside(packet, normal, grid.face(normal), face_is("fresnel", normal), rng)
      end
      voxel = grid.wrap(domain.size, voxel --[[@as gpusim.Vec]])
    end
    local label, plane
    if setup.interior then
      label, plane = setup.interior.beyond_wall(packet, voxel, axis, rng)
    else
      label = domain.label_at(voxel)
    end
    if label ~= packet.label or domain.varies_by_voxel then
      if domain.has_void and label == 0 then
        return meet_outside(packet, normal, grid.face(normal), setup.mismatch, rng)
      end
      if not meet_medium(packet, normal, voxel, label, rng) then return true end
    end
    packet.plane = plane
    pass(packet, voxel, axis)
    return true
  end

  ---The same for the plane that splits its voxel.
  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  function events.cross_plane(packet, rng)
    local plane, label = packet.plane --[[@as gpusim.photon.Plane]], packet.label
    if plane.label == 0 then
      local face = grid.face(grid.normal(plane.normal, split.nearest_axis(plane)))
      packet.left_by_plane = not meet_outside(packet, plane.normal, face, setup.mismatch, rng)
      return not packet.left_by_plane
    end
    if meet_medium(packet, plane.normal, grid.voxel(packet), plane.label, rng) then
      packet.plane = split.from_beyond(plane, label)
    end
    return true
  end

  ---Tells the observers if a crossing has reflected or refracted the packet.
  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  ---@param cross fun(packet: gpusim.photon.Packet, ...: any): boolean one of the two above
  ---@return boolean is_inside
  function events.observe(packet, ctx, cross, ...)
    local before = packet.direction
    local is_inside = cross(packet, ...)
    if setup.has_trajectories and is_inside and packet.direction ~= before then
      setup.notify("turned", packet, ctx)
    end
    return is_inside
  end

  return events
end
