-- Detectors, and the record that they keep of each photon.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local sums = require "gpusim.photon.sums"

local FIRST_ROOM = 100000
local COUNT_MASK = 0x7fffffff -- keeps a count in 32 bits

---@class gpusim.photon.Detector a sphere, or a whole face of the grid
---@field position? number[]
---@field radius? number
---@field face? string

---@class gpusim.photon.Detection
---@field reducer gpusim.Reducer
---@field fields string[][] of a record
---@field start fun(packet: gpusim.photon.Packet, time: number)
---@field flown fun(packet: gpusim.photon.Packet, length: number)
---@field scattered fun(packet: gpusim.photon.Packet, versine: number)
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context)
---@field count fun(raw: table): integer
---@field results fun(raw: table, entered: integer): table, table? `detected` and `records`

---@param detectors any
---@param size integer[]
---@return fun(packet: gpusim.photon.Packet): integer the first that it has left through, or 0
local function detector_finder(detectors, size)
  local spheres, faces = {}, {}
  for number, detector in ipairs(arguments.list(detectors, "`detectors`")) do
    local what = "detector " .. number
    local is_face = type(detector) == "table" and detector.face ~= nil
    check.keys(detector, is_face and { "face" } or { "position", "radius" }, what)
    if is_face then
      local face = arguments.face(detector.face, "the face of " .. what)
      local axis = (face - 1) % 3 + 1
      table.insert(faces, { number = number, face = face, axis = ("xyz"):sub(axis, axis),
        index = face > 3 and size[axis] or 1 })
    else
      local x, y, z = arguments.vector(detector.position, "the position of " .. what):unpack()
      local radius = arguments.within(detector.radius, "the radius of " .. what, 0)
      table.insert(spheres, { number = number, x = x, y = y, z = z, radius_squared = radius ^ 2 })
    end
  end
  return function(packet)
    local position = grid.position(packet)
    for i = 1, #spheres do
      if (position - spheres[i]):norm2() < spheres[i].radius_squared then
        return spheres[i].number
      end
    end
    for _, face in ipairs(faces) do
      if packet.exit == face.face and grid.voxel(packet)[face.axis] == face.index then
        return face.number
      end
    end
    return 0
  end
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@param precision gpusim.photon.Precision
---@return gpusim.photon.Detection?
return function(options, domain, clock, precision)
  local find_detector = detector_finder(options.detectors or {}, domain.size)
  local has_momentum = arguments.flag(options.momentum, "`momentum`", false)
  local room = check.integer(options.max_records or FIRST_ROOM, "`max_records`", 0, 1 << 32)
  if #(options.detectors or {}) == 0 then return nil end
  local real = options.real or "f32"

  -- What is summed for each medium, and the names of its fields.
  local totals = { path = {}, scatters = {}, momentum = has_momentum and {} or nil }
  local fields = { { "detector", "i32" } }
  for _, name in ipairs { "x", "y", "z", "vx", "vy", "vz", "weight", "launched", "time" } do
    table.insert(fields, { name, (name == "weight" or name == "launched") and "f64" or real })
  end
  for total, names in pairs(totals) do
    for label = 1, domain.last_label do
      names[label] = total .. label
      table.insert(fields, { names[label], total == "scatters" and "i32" or real })
    end
  end

  local detection = { reducer = room == 0 and gs.count { layout = gs.replicated(256) }
    or gs.collect { fields = fields, capacity = room, overflow = "grow" }, fields = fields }

  ---Scatterings are summed for the leg first, which spares each the choice among the media.
  ---@param history table
  local function start_leg(history)
    history.leg_scatters, history.leg_momentum = 0, sums.new(0.0, precision.totals)
  end

  function detection.start(packet, time)
    packet.history = { time = sums.new(precision.real(time), precision.totals) }
    start_leg(packet.history)
    for total, names in pairs(totals) do
      packet.history[total] = {}
      for label in gs.unroll(1, #names) do
        packet.history[total][label] = total == "scatters" and 0 or sums.new(0.0, precision.totals)
      end
    end
  end

  function detection.flown(packet, length)
    local history, label = packet.history, packet.label
    history.path[label] = sums.plus(history.path[label], length)
    history.time = sums.plus(history.time, packet.medium.n * length)
    history.scatters[label] = (history.scatters[label] + history.leg_scatters) & COUNT_MASK
    if has_momentum then
      history.momentum[label] = sums.plus(history.momentum[label], history.leg_momentum.value)
    end
    start_leg(history)
  end

  function detection.scattered(packet, versine)
    local history = packet.history
    history.leg_scatters = (history.leg_scatters + 1) & COUNT_MASK
    history.leg_momentum = sums.plus(history.leg_momentum, versine)
  end

  function detection.finish(packet, ctx)
    local number = packet.exit > 0 and find_detector(packet) or 0
    if number == 0 then return end
    if room == 0 then return ctx.out.records:add() end
    local history = packet.history
    local record = { detector = number, weight = packet.launched * packet.weight,
      launched = packet.launched, time = history.time.value * clock.tick }
    record.x, record.y, record.z = grid.position(packet):unpack()
    record.vx, record.vy, record.vz = packet.direction:unpack()
    for label in gs.unroll(1, domain.last_label) do
      record[totals.path[label]] = history.path[label].value * domain.unit
      record[totals.scatters[label]] = history.scatters[label]
      if has_momentum then record[totals.momentum[label]] = history.momentum[label].value end
    end
    ctx.out.records:add(record)
  end

  function detection.count(raw) return room == 0 and raw.records.value or raw.records.count end

  function detection.results(raw, entered)
    local share = detection.count(raw) / entered
    -- As for the other shares, one that no photon has reached has an error of one photon.
    local variance = math.max(share * (1 - share), share == 0 and 1 / entered or 0)
    return { value = share, stderr = math.sqrt(variance / (entered - 1)) },
      room > 0 and raw.records or nil
  end

  return detection
end
