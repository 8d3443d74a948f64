-- A packet's walk. Free paths come from scattering alone; absorption drains the weight on the way.
local grid = require "gpusim.photon.grid"
local optics = require "gpusim.photon.optics"

local ROULETTE_ODDS = 10

---@class gpusim.photon.Transport
---@field step fun(packet: gpusim.photon.Packet, ctx: gpusim.Context): boolean
---@field finish fun(packet: gpusim.photon.Packet)

---@param setup gpusim.photon.Setup
---@return gpusim.photon.Transport
return function(setup)
  local domain, detection, unit = setup.domain, setup.detection, setup.domain.unit

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  local function scatter(packet, rng)
    local cosine = setup.phase(rng, packet.medium)
    packet.direction = optics.turn(packet.direction, cosine, rng)
    packet.depth = math.abs(rng:exponential()) -- a fast logarithm may round to the wrong side of 0
    if detection then detection.scattered(packet, cosine) end
  end

  ---Settles the path that was flown in this voxel.
  ---@param packet gpusim.photon.Packet
  ---@return number track the integral of the weight along it
  local function absorb(packet)
    local survival, mean = optics.attenuate(packet.medium.mua * unit * packet.path)
    local track = packet.weight * packet.path * mean
    if detection then detection.flown(packet) end
    packet.weight, packet.path = packet.weight * survival, 0.0
    return track
  end

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  ---@return boolean
  local function survives_roulette(packet, rng)
    if setup.roulette == 0 or packet.weight >= setup.roulette then return true end
    local survives = rng:uniform() < 1 / ROULETTE_ODDS
    local weight = survives and ROULETTE_ODDS * packet.weight or 0.0
    packet.weight, packet.gained = weight, packet.gained + (weight - packet.weight)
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
    local reflectance, refracted = optics.fresnel(packet.direction, normal, packet.medium.n / n)
    local is_reflected = rng:uniform() < reflectance
    packet.direction = is_reflected and optics.reflect(packet.direction, normal) or refracted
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
  ---@param normal gpusim.Vec
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  local function cross(packet, normal, rng)
    local voxel = packet.voxel + normal
    if not grid.contains(domain.size, voxel) then
      if face_is("mirror", normal) then
        packet.direction = optics.reflect(packet.direction, normal)
        return true
      elseif not face_is("cyclic", normal) then
        return meet_outside(packet, normal, face_is("fresnel", normal), rng)
      end
      voxel = grid.wrap(domain.size, voxel)
    end
    local label = domain.label_at(voxel)
    if label ~= packet.label or domain.varies_by_voxel then
      if domain.has_void and label == 0 then
        return meet_outside(packet, normal, setup.mismatch, rng)
      end
      local medium = domain.medium_at(voxel, label)
      if setup.mismatch and not is_transmitted(packet, normal, medium.n, rng) then return true end
      packet.label, packet.medium = label, medium
    end
    packet.voxel, packet.offset = voxel, packet.offset - normal
    return true
  end

  ---Flies to the next wall, or to where the packet scatters if that comes first.
  ---@param packet gpusim.photon.Packet
  ---@return integer axis of the wall
  local function fly(packet)
    local distance, axis = grid.wall_ahead(packet)
    local mus = packet.medium.mus * unit
    local depth_at_wall = packet.depth - distance * mus
    if depth_at_wall < 0 then distance = packet.depth / mus end
    packet.offset = packet.offset + distance * packet.direction
    packet.path, packet.depth = packet.path + distance, depth_at_wall
    packet.time = packet.time + distance * packet.medium.n
    return axis
  end

  local transport = {}

  function transport.step(packet, ctx)
    if packet.launched == 0 then return false end
    local axis = fly(packet)
    if setup.clock.stop and packet.time > setup.clock.stop then return false end
    if packet.depth < 0 then
      scatter(packet, ctx.rng)
      return true
    end
    setup.deposit(packet, absorb(packet), ctx)
    return survives_roulette(packet, ctx.rng)
      and cross(packet, grid.normal(packet.direction, axis), ctx.rng)
  end

  -- A packet that runs out of time loses weight on its last path too, but deposits none.
  function transport.finish(packet)
    if packet.exit == 0 then absorb(packet) end
  end

  return transport
end
