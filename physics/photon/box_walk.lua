-- The walk from one scattering to the next, which stops only at the walls of a box of one medium.
-- The track is sampled at marks that are evenly spaced from a random start, so that each length of
-- it has the right chance of one. A mark gives its voxel the weight there, times the spacing.
-- The spacing changes only at scatterings and walls: it must not depend on where marks have fallen.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local new_boxes = require "gpusim.photon.boxes"
local new_events = require "gpusim.photon.events"
local sums = require "gpusim.photon.sums"

local LEAST_DEPTH = 1e-30 -- a clear medium's endless free path times 0 would be NaN

---Its `time_left` reaches to the end of the last gate, and its `gate` is found when it is needed.
---@class gpusim.photon.BoxPacket: gpusim.photon.Packet
---@field position gpusim.Vec where `leg` ends. It stands in for `corner` and `offset`
---@field box gpusim.photon.Box
---@field free_path number the medium's mean one
---@field spacing number of the marks along this flight
---@field phase number the distance to the next mark, as a multiple of that

---@param setup gpusim.photon.Setup
---@param marks gpusim.photon.Marks
---@return gpusim.photon.Walk
return function(setup, marks)
  local events, domain, clock = new_events(setup), setup.domain, setup.clock
  local boxes = new_boxes(domain, setup.cover, setup.precision.epsilon)
  local has_cyclic_faces = setup.boundaries.cyclic ~= 0
  local speed = domain.derived("speed", function(medium) return 1 / medium.n end)
  local free_path = domain.derived("free_path", function(medium)
    return 1 / (medium.mus * domain.unit)
  end)
  local gates_an_edge = domain.derived("gates_an_edge", function(medium)
    return medium.n / (clock.gate_width or math.huge)
  end)

  ---@param packet gpusim.photon.BoxPacket
  ---@return number
  local function to_scattering(packet) return packet.depth.value * packet.free_path end

  ---@param packet gpusim.photon.BoxPacket
  ---@return number
  local function to_mark(packet)
    return marks.are_left and packet.phase * packet.spacing or math.huge
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param distance number
  ---@return gpusim.Vec
  local function point_at(packet, distance) return packet.position + distance * packet.direction end

  ---@param packet gpusim.photon.BoxPacket
  ---@param distance number
  ---@return number the path from there until time runs out
  local function path_left(packet, distance)
    return packet.time_left.value * speed(packet.medium) - (packet.leg.value + distance)
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param distance number
  ---@return integer
  local function gate_at(packet, distance)
    local first = clock.starts_late and 0 or 1
    if clock.gates == first then return first end
    local from_end = 1 + path_left(packet, distance) * gates_an_edge(packet.medium)
    local most = clock.gates + 1.0 - first
    return clock.gates + 1 - math.floor(math.min(most, math.max(1.0, from_end)))
  end

  ---Whether the packet can fly so far within its box and its time.
  ---@param packet gpusim.photon.BoxPacket
  ---@param distance number
  ---@return boolean
  local function can_reach(packet, distance)
    local is_in_box = boxes.contains(packet.box, point_at(packet, distance))
    local is_in_time = clock.stop == nil
      or packet.leg.value + distance <= packet.time_left.value * speed(packet.medium)
    return is_in_box and is_in_time
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param distance number
  local function advance(packet, distance)
    packet.position, packet.leg = point_at(packet, distance), sums.plus(packet.leg, distance)
    packet.phase = packet.phase - distance / packet.spacing
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param point gpusim.Vec
  ---@param ctx gpusim.Context
  local function leave_mark(packet, point, ctx)
    local leg = packet.leg.value + to_mark(packet)
    local thickness = events.thickness_at(packet, leg)
    local weight = packet.weight * math.exp(-math.max(0.0, thickness)) -- so it needs no check
    packet.gate = gate_at(packet, to_mark(packet))
    local stretch = { leg = leg, track = weight * packet.spacing }
    setup.deposit(packet, boxes.voxel_at(point), stretch, ctx)
    packet.phase = packet.phase + 1
  end

  ---@param packet gpusim.photon.BoxPacket
  local function set_free_path(packet)
    packet.free_path = free_path(packet.medium)
    if setup.precision.has_clear_medium then
      packet.depth.value = math.max(LEAST_DEPTH, packet.depth.value)
    end
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param voxel gpusim.Vec
  local function enter_box(packet, voxel)
    packet.box = boxes.around(voxel)
    set_free_path(packet)
    packet.spacing = marks.spacing(packet)
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param voxel gpusim.Vec
  ---@param axis integer
  local function pass(packet, voxel, axis)
    if has_cyclic_faces then
      packet.position = boxes.onto_wall(boxes.of_voxels(voxel, voxel), packet.position,
        -packet.direction, axis)
    end
    enter_box(packet, voxel)
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@return gpusim.Vec
  local function voxel_of(packet)
    return boxes.voxel_of_ray(packet.box, packet.position, packet.direction)
  end

  ---Moves the next mark or scattering back into the box, where only rounding has put it outside.
  ---@param packet gpusim.photon.BoxPacket
  ---@param ctx gpusim.Context
  local function mend_rounding(packet, ctx)
    if to_mark(packet) < to_scattering(packet) then
      return leave_mark(packet, boxes.clamped(packet.box, point_at(packet, to_mark(packet))), ctx)
    end
    advance(packet, to_scattering(packet))
    packet.position = boxes.interior(packet.box, packet.position)
    packet.depth = sums.new(0.0, setup.precision.depth)
  end

  ---Flies to the wall of the box and meets it, unless time runs out first.
  ---@param packet gpusim.photon.BoxPacket
  ---@param next_event number the distance to a mark or a scattering that could not be reached
  ---@param ctx gpusim.Context
  ---@return boolean is_alive
  local function leave_box(packet, next_event, ctx)
    local wall, axis = boxes.wall_ahead(packet.box, packet.position, packet.direction)
    local distance = clock.stop and math.min(wall, path_left(packet, 0.0)) or wall
    if next_event < distance then
      mend_rounding(packet, ctx)
      return true
    end
    advance(packet, distance)
    if distance < wall then return false end
    packet.depth = sums.minus(packet.depth, distance * packet.medium.mus * domain.unit)
    packet.position = boxes.onto_wall(packet.box, packet.position, packet.direction, axis)
    local has_inner_walls = has_cyclic_faces or not domain.is_uniform
    return events.survives_roulette(packet, ctx.rng)
      and events.observe(packet, ctx, events.cross, has_inner_walls and voxel_of(packet) or nil,
        axis, pass, ctx.rng)
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param rng gpusim.Rng
  local function start(packet, rng)
    packet.position = (packet.corner - boxes.middle) + packet.offset.value
    if clock.stop then
      packet.time_left = sums.plus(packet.time_left, (clock.gates - packet.gate) * clock.gate_width)
    end
    enter_box(packet, grid.voxel(packet))
    packet.phase = rng:uniform()
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param ctx gpusim.Context
  local function mark_if_next(packet, ctx)
    local mark, flight = to_mark(packet), to_scattering(packet)
    if can_reach(packet, mark) and mark < flight then
      leave_mark(packet, point_at(packet, mark), ctx)
    end
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@param ctx gpusim.Context
  ---@return boolean is_alive
  local function scatter_if_next(packet, ctx)
    local mark, flight = to_mark(packet), to_scattering(packet)
    if can_reach(packet, flight) and flight <= mark then
      advance(packet, flight)
      events.scatter(packet, ctx)
      if setup.similarity then set_free_path(packet) end
      if not events.survives_roulette(packet, ctx.rng) then return false end
      packet.spacing = marks.spacing(packet)
    end
    return true
  end

  ---A turn takes the next few marks and then the next few scatterings, as far as they come in that
  ---order within the box. Most of a warp's lanes so have work all the time. Those that have come to
  ---a wall wait for the step's end, and cross together.
  ---@param packet gpusim.photon.BoxPacket
  ---@param ctx gpusim.Context
  ---@return boolean
  local function step(packet, ctx)
    if not packet.has_entered then return false end
    for turn = 1, marks.step.turns do
      for _ in gs.unroll(1, marks.turn.marks) do
        if marks.skips.marks & turn == 0 then mark_if_next(packet, ctx) end
      end
      for _ in gs.unroll(1, marks.turn.scatterings) do
        if marks.skips.scatterings & turn == 0 and not scatter_if_next(packet, ctx) then
          return false
        end
      end
    end
    local next_event = math.min(to_mark(packet), to_scattering(packet))
    return can_reach(packet, next_event) or leave_box(packet, next_event, ctx)
  end

  ---@param packet gpusim.photon.BoxPacket
  local function finish(packet)
    packet.corner, packet.gate = voxel_of(packet) - 1, gate_at(packet, 0.0)
    packet.offset = sums.new(packet.position - (packet.corner - boxes.middle), false)
    events.settle_weight(packet)
  end

  ---@param packet gpusim.photon.BoxPacket
  ---@return gpusim.Vec position
  ---@return number leg
  local function place(packet) return packet.position + boxes.middle, packet.leg.value end

  return { start = start, step = step, finish = finish, place = place }
end
