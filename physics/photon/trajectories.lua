-- The paths of packets, as points: where each enters a medium, scatters, is turned at a wall
-- and ends.
local check = require "gpusim.check"
local gs = require "gpusim"

local FIRST_ROOM = 1 << 12

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Observer?
return function(options, setup)
  if not options.trajectories then return nil end
  local given = check.keys(options.trajectories == true and {} or options.trajectories,
    { "photons", "max_points" }, "`trajectories`") --[[@as table]]
  local photons = given.photons and check.integer(given.photons, "trajectories.photons", 1)
  local room = given.max_points
    and check.integer(given.max_points, "trajectories.max_points", 1, 1 << 32)
  local real = options.real or "f32"
  local fields = { { "photon", "i64" }, { "x", real }, { "y", real }, { "z", real },
    { "weight", "f64" }, { "source", "i32" }, { "time", real } }
  if setup.polarisation then setup.polarisation.add_fields(fields, real) end

  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  local function add_point(packet, ctx)
    if photons and ctx.index > photons or packet.is_unscored then return end
    local position, leg = setup.walk.place(packet)
    local thickness = packet.thickness.value + packet.medium.mua * setup.domain.unit * leg
    local point = { photon = ctx.index, x = position.x, y = position.y, z = position.z,
      weight = packet.launched * (packet.weight * math.exp(-thickness)), source = packet.source,
      time = (packet.time.value + packet.medium.n * leg) * setup.clock.tick }
    if setup.polarisation then setup.polarisation.describe(point, packet) end
    ctx.out.trajectories:add(point)
  end

  return {
    reducers = { trajectories = gs.collect { fields = fields, capacity = room or FIRST_ROOM,
      overflow = room and "drop" or "grow" } },
    start = function(packet, ctx)
      if packet.has_entered then add_point(packet, ctx) end
    end,
    scattered = function(packet, _, ctx) add_point(packet, ctx) end,
    turned = add_point,
    finish = add_point,
  }
end
