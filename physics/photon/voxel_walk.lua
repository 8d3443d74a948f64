-- The walk from voxel to voxel. Each voxel gets the integral of the weight along the track in it.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local new_events = require "gpusim.photon.events"
local optics = require "gpusim.photon.optics"
local split = require "gpusim.photon.split"
local sums = require "gpusim.photon.sums"

---@class gpusim.photon.VoxelPacket: gpusim.photon.Packet
---@field path gpusim.photon.Sum flown since the last deposit, which is where `leg` ends

---@param setup gpusim.photon.Setup
---@return gpusim.photon.Walk
return function(setup)
  local events, unit = new_events(setup), setup.domain.unit
  local clock, precision = setup.clock, setup.precision
  local speed = setup.domain.derived("speed", function(medium) return 1 / medium.n end)

  ---@return boolean
  local function has_one_gate()
    return clock.stop ~= nil and not clock.starts_late and clock.gates == 1
  end

  ---@param packet gpusim.photon.VoxelPacket
  local function start(packet) packet.path = sums.new(0.0, precision.path) end

  ---@param packet gpusim.photon.VoxelPacket
  ---@param path number
  ---@param ctx gpusim.Context
  local function deposit(packet, path, ctx)
    path = math.abs(path) -- where a gate ends at a wall, rounding may leave it below 0
    local mean = optics.mean_survival(packet.medium.mua * unit * path, precision.thin)
    local weight = events.weight_of(packet)
    setup.deposit(packet, grid.voxel(packet),
      { leg = packet.leg.value, path = path, weight = weight, track = weight * path * mean }, ctx)
    packet.leg = sums.plus(packet.leg, path)
  end

  ---@param packet gpusim.photon.VoxelPacket
  ---@return number the path since the last deposit at which this gate ends
  local function path_to_gate_end(packet)
    return packet.time_left.value * speed(packet.medium) - packet.leg.value
  end

  ---The packet stays where it is, and the next step tries the same flight again. What has been
  ---deposited of that flight is taken off `path` in advance.
  ---@param packet gpusim.photon.VoxelPacket
  ---@param deposited number
  ---@return boolean has_time
  local function enter_next_gate(packet, deposited)
    packet.path = sums.minus(packet.path, deposited)
    if packet.gate >= clock.gates then return false end
    events.end_leg(packet)
    packet.gate, packet.time_left = packet.gate + 1, sums.new(clock.gate_width, precision.leg)
    return true
  end

  ---Flies to the next wall, or to where the packet scatters, unless the gate ends first.
  ---@param packet gpusim.photon.VoxelPacket
  ---@param ctx gpusim.Context
  ---@return boolean
  local function step(packet, ctx)
    if not packet.has_entered then return false end
    local distance, axis = grid.wall_ahead(packet)
    if packet.plane then distance, axis = split.nearer(packet, distance, axis) end
    local mus = packet.medium.mus * unit
    local depth = sums.minus(packet.depth, distance * mus)
    if depth.value < 0 then distance = packet.depth.value / mus end
    local path, gate_end = sums.plus(packet.path, distance), path_to_gate_end(packet)
    local is_late = clock.stop ~= nil and path.value > gate_end
    if is_late and has_one_gate() then return false end
    if not is_late then
      packet.offset = sums.plus(packet.offset, distance * packet.direction)
      packet.path, packet.depth = path, depth
      if depth.value < 0 then
        events.scatter(packet, ctx)
        return true
      end
    end
    deposit(packet, is_late and gate_end or path.value, ctx)
    if is_late then return enter_next_gate(packet, gate_end) end
    packet.path = sums.new(0.0, precision.path)
    if not events.survives_roulette(packet, ctx.rng) then return false end
    if packet.plane and axis == split.PLANE then
      return events.observe(packet, ctx, events.cross_plane, ctx.rng)
    end
    return events.observe(packet, ctx, events.cross, grid.voxel(packet), axis, grid.pass_wall,
      ctx.rng)
  end

  ---A single gate's last deposit is made here, which keeps it out of the walk's loop.
  ---@param packet gpusim.photon.VoxelPacket
  ---@param ctx gpusim.Context
  local function finish(packet, ctx)
    if has_one_gate() and packet.exit == 0 and gs.detach(packet.weight) > 0 then
      local last_path = path_to_gate_end(packet)
      deposit(packet, last_path, ctx)
      packet.path = sums.minus(packet.path, last_path)
    end
    if packet.exit > 0 then grid.snap_to_exit(packet) end
    events.settle_weight(packet)
  end

  ---A packet whose time has run out is as far ahead as it has deposited in advance.
  ---@param packet gpusim.photon.VoxelPacket
  ---@return gpusim.Vec position
  ---@return number leg
  local function place(packet)
    local path = packet.path.value
    return grid.position(packet) + math.max(-path, 0) * packet.direction,
      packet.leg.value + math.max(path, 0)
  end

  return { start = start, step = step, finish = finish, place = place }
end
