-- Detectors, and the record that they keep of each photon.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"

---@class gpusim.photon.Detector a sphere, or a whole face of the grid
---@field position? number[]
---@field radius? number
---@field face? string

---@class gpusim.photon.Detection
---@field reducer gpusim.Reducer
---@field start fun(packet: gpusim.photon.Packet)
---@field flown fun(packet: gpusim.photon.Packet)
---@field scattered fun(packet: gpusim.photon.Packet, cosine: number)
---@field finish fun(packet: gpusim.photon.Packet, ctx: gpusim.Context)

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
      if packet.exit == face.face and packet.voxel[face.axis] == face.index then
        return face.number
      end
    end
    return 0
  end
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@return gpusim.photon.Detection?
return function(options, domain, clock)
  local find_detector = detector_finder(options.detectors or {}, domain.size)
  local has_momentum = arguments.flag(options.momentum, "`momentum`", false)
  local capacity = check.integer(options.max_records or 1e6, "`max_records`", 1, 1 << 32)
  if #(options.detectors or {}) == 0 then return nil end

  -- What is summed for each medium, and the names of its fields.
  local sums = { path = {}, scatters = {}, momentum = has_momentum and {} or nil }
  local fields = { { "detector", "i32" } }
  for _, name in ipairs { "x", "y", "z", "vx", "vy", "vz", "weight", "launched", "time" } do
    table.insert(fields, { name, "f32" })
  end
  for sum, names in pairs(sums) do
    for label = 1, domain.last_label do
      names[label] = sum .. label
      table.insert(fields, { names[label], sum == "scatters" and "i32" or "f32" })
    end
  end

  local detection = { reducer = gs.collect { fields = fields, capacity = capacity,
    overflow = "drop" } }

  function detection.start(packet)
    packet.history = {}
    for sum, names in pairs(sums) do
      packet.history[sum] = {}
      for label in gs.unroll(1, #names) do
        packet.history[sum][label] = sum == "scatters" and 0 or 0.0
      end
    end
  end

  function detection.flown(packet)
    local path = packet.history.path
    path[packet.label] = path[packet.label] + packet.path
  end

  function detection.scattered(packet, cosine)
    local scatters, momentum = packet.history.scatters, packet.history.momentum
    scatters[packet.label] = (scatters[packet.label] + 1) & 0x7fffffff -- keeps it in 32 bits
    if momentum then momentum[packet.label] = momentum[packet.label] + (1 - cosine) end
  end

  function detection.finish(packet, ctx)
    local number = packet.exit > 0 and find_detector(packet) or 0
    if number == 0 then return end
    local record = { detector = number, weight = packet.weight, launched = packet.launched,
      time = packet.time * clock.tick }
    record.x, record.y, record.z = grid.position(packet):unpack()
    record.vx, record.vy, record.vz = packet.direction:unpack()
    for sum, names in pairs(sums) do
      for label in gs.unroll(1, #names) do
        record[names[label]] = packet.history[sum][label] * (sum == "path" and domain.unit or 1)
      end
    end
    ctx.out.records:add(record)
  end

  return detection
end
