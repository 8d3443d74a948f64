-- A packet's walk. Free paths come from scattering alone; absorption drains the weight on the way.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local sums = require "gpusim.photon.sums"

local ROULETTE_ODDS = 10

---@class gpusim.photon.Transport
---@field step fun(packet: gpusim.photon.Packet, ctx: gpusim.Context): boolean
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context) brings `weight` and
---`absorbed` up to date

---@param setup gpusim.photon.Setup
---@return gpusim.photon.Transport
return function(setup)
  local domain, detection, unit = setup.domain, setup.detection, setup.domain.unit
  local clock, precision = setup.clock, setup.precision
  local has_one_gate = clock.stop ~= nil and clock.start == 0 and clock.gates == 1

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  local function scatter(packet, rng)
    local versine = setup.versine(rng, packet.medium)
    local direction = optics.turn_by_versine(packet.direction, versine, rng)
    if precision.renormalises then direction = direction * (1.5 - 0.5 * direction:norm2()) end
    packet.direction = direction
    packet.depth = sums.new(optics.free_depth(rng, precision.depth), precision.depth)
    if detection then detection.scattered(packet, versine) end
  end

  ---The weight follows from the optical thickness, since a product of survivals would gather their
  ---rounding, and lose a weak absorption altogether.
  ---@param packet gpusim.photon.Packet
  ---@return number at the last deposit
  local function weight_of(packet)
    local thickness = packet.thickness.value + packet.medium.mua * unit * packet.leg.value
    return packet.weight * math.exp(-thickness)
  end

  ---Deposits the integral of the weight along a path.
  ---@param packet gpusim.photon.Packet
  ---@param path number
  ---@param ctx gpusim.Context
  local function deposit(packet, path, ctx)
    path = math.abs(path) -- where a gate ends at a wall, rounding may leave it below 0
    local mean = optics.mean_survival(packet.medium.mua * unit * path, precision.thin)
    setup.deposit(packet, weight_of(packet) * path * mean, ctx)
    packet.leg = sums.plus(packet.leg, path)
  end

  ---@param packet gpusim.photon.Packet
  local function end_leg(packet)
    local length, medium = packet.leg.value, packet.medium
    packet.thickness = sums.plus(packet.thickness, medium.mua * unit * length)
    if clock.stop then packet.time_left = sums.minus(packet.time_left, medium.n * length) end
    if detection then detection.flown(packet, length) end
    packet.leg = sums.new(0.0, precision.leg)
  end

  ---@param packet gpusim.photon.Packet
  local function settle_weight(packet)
    end_leg(packet)
    local thickness = packet.thickness.value
    local lost = thickness * optics.mean_survival(thickness, precision.thin)
    packet.absorbed = packet.absorbed + packet.weight * lost
    packet.weight = packet.weight * math.exp(-thickness)
    packet.thickness = sums.new(0.0, precision.totals)
  end

  ---@param packet gpusim.photon.Packet
  ---@param rng gpusim.Rng
  ---@return boolean
  local function survives_roulette(packet, rng)
    if setup.roulette == 0 or weight_of(packet) >= setup.roulette then return true end
    settle_weight(packet)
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
  ---@param axis integer
  ---@param rng gpusim.Rng
  ---@return boolean is_inside
  local function cross(packet, axis, rng)
    local normal = grid.normal(packet.direction, axis)
    local voxel = grid.voxel(packet) + normal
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
      end_leg(packet)
      packet.label, packet.medium = label, medium
    end
    grid.pass_wall(packet, voxel, axis)
    return true
  end

  ---@param packet gpusim.photon.Packet
  ---@return number the path since the last deposit at which this gate ends
  local function path_to_gate_end(packet)
    return packet.time_left.value / packet.medium.n - packet.leg.value
  end

  ---The packet stays where it is, and the next step tries the same flight again. What has been
  ---deposited of that flight is taken off `path` in advance.
  ---@param packet gpusim.photon.Packet
  ---@param deposited number
  ---@return boolean has_time
  local function enter_next_gate(packet, deposited)
    if packet.gate >= clock.gates then return false end
    end_leg(packet)
    packet.path = sums.minus(packet.path, deposited)
    packet.gate, packet.time_left = packet.gate + 1, sums.new(clock.gate_width, precision.leg)
    return true
  end

  ---Flies to the next wall, or to where the packet scatters, unless the gate ends first.
  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  ---@return boolean
  local function step(packet, ctx)
    if not packet.has_entered then return false end
    local distance, axis = grid.wall_ahead(packet)
    local mus = packet.medium.mus * unit
    local depth = sums.minus(packet.depth, distance * mus)
    if depth.value < 0 then distance = packet.depth.value / mus end
    local path, gate_end = sums.plus(packet.path, distance), path_to_gate_end(packet)
    local is_late = clock.stop ~= nil and path.value > gate_end
    if is_late and has_one_gate then return false end
    if not is_late then
      packet.offset = sums.plus(packet.offset, distance * packet.direction)
      packet.path, packet.depth = path, depth
      if depth.value < 0 then
        scatter(packet, ctx.rng)
        return true
      end
    end
    deposit(packet, is_late and gate_end or path.value, ctx)
    if is_late then return enter_next_gate(packet, gate_end) end
    packet.path = sums.new(0.0, precision.path)
    return survives_roulette(packet, ctx.rng) and cross(packet, axis, ctx.rng)
  end

  ---A single gate's last deposit is made here, which keeps it out of the walk's loop.
  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  local function finish(packet, ctx)
    if has_one_gate and packet.exit == 0 and packet.weight > 0 then
      deposit(packet, path_to_gate_end(packet), ctx)
    end
    settle_weight(packet)
  end

  return { step = step, finish = finish }
end
