-- The record that detectors keep of each photon.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local new_detectors = require "gpusim.photon.detectors"
local sums = require "gpusim.photon.sums"

local FIRST_ROOM = 100000
local COUNT_MASK = 0x7fffffff -- keeps a count in 32 bits
local USUAL_RECORD = { path = true, scatters = true, momentum = false, source = false,
  photon = false }

---@class gpusim.photon.Detection: gpusim.photon.Observer
---@field detectors gpusim.photon.Detectors
---@field fields string[][] of a record
---@field has table<string, boolean> its optional fields
---@field count fun(raw: table): integer
---@field results fun(raw: table, entered: integer): table, table? `detected` and `records`

---@param options gpusim.photon.Options
---@return table<string, boolean>
local function optional_fields(options)
  local given = check.keys(options.record or {}, { "path", "scatters", "momentum", "source",
    "photon" }, "`record`")
  local has = {}
  for name, default in pairs(USUAL_RECORD) do
    has[name] = arguments.flag(given[name], "record." .. name, default)
  end
  has.momentum = arguments.flag(options.momentum, "`momentum`", has.momentum)
  has.photon = has.photon or options.replay ~= nil
  return has
end

---@param setup gpusim.photon.Setup
---@param has table<string, boolean>
---@param totals table<string, string[]> gets the names of each label's fields
---@param real string
---@return string[][]
local function fields_of(setup, has, totals, real)
  local fields = { { "detector", "i32" } }
  for _, name in ipairs { "x", "y", "z", "vx", "vy", "vz", "weight", "launched", "time" } do
    table.insert(fields, { name, (name == "weight" or name == "launched") and "f64" or real })
  end
  for total, names in pairs(totals) do
    for label = 1, setup.domain.last_label do
      names[label] = total .. label
      table.insert(fields, { names[label], total == "scatters" and "i32" or real })
    end
  end
  if has.source then table.insert(fields, { "source", "i32" }) end
  if has.photon then table.insert(fields, { "photon", "i64" }) end
  if setup.emitter.patterns then table.insert(fields, { "pixel", "i64" }) end
  if setup.polarisation then setup.polarisation.add_fields(fields, real) end
  return fields
end

---@param pixel integer[]
---@param shape integer[]
---@return integer from 1, with the first axis fastest
local function number_of_pixel(pixel, shape)
  local before = 0
  for axis = #pixel, 1, -1 do before = before * shape[axis] + (pixel[axis] - 1) end
  return before + 1
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Detection?
return function(options, setup)
  local domain, precision = setup.domain, setup.precision
  local detectors = new_detectors(options, domain.size, setup.is_folded.detectors)
  local has = optional_fields(options)
  local room = check.integer(options.max_records or FIRST_ROOM, "`max_records`", 0, 1 << 32)
  if detectors.count == 0 then return nil end
  if room == 0 and has.photon then check.fail("a replay needs records, but `max_records` is 0") end

  -- What is summed for each medium, and the names of its fields.
  local totals = { path = has.path and {} or nil, scatters = has.scatters and {} or nil,
    momentum = has.momentum and {} or nil }
  local fields = fields_of(setup, has, totals, options.real or "f32")
  local detection = { detectors = detectors, fields = fields, has = has, reducers = {
    records = room == 0 and gs.count { layout = gs.replicated(256) }
      or gs.collect { fields = fields, capacity = room, overflow = "grow" } } }
  if setup.perturbation then setup.perturbation.add_detectors(detectors.count) end

  ---Scatterings are summed for the leg first, which spares each the choice among the media.
  ---@param history table
  local function start_leg(history)
    history.leg_scatters, history.leg_momentum = 0, sums.new(0.0, precision.totals)
  end

  function detection.start(packet)
    packet.history = {}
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
    if has.path then history.path[label] = sums.plus(history.path[label], length) end
    if has.scatters then
      history.scatters[label] = (history.scatters[label] + history.leg_scatters) & COUNT_MASK
    end
    if has.momentum then
      history.momentum[label] = sums.plus(history.momentum[label], history.leg_momentum.value)
    end
    start_leg(history)
  end

  function detection.scattered(packet, versine)
    local history = packet.history
    history.leg_scatters = (history.leg_scatters + 1) & COUNT_MASK
    history.leg_momentum = sums.plus(history.leg_momentum, versine)
  end

  ---@param record table
  ---@param history table
  local function add_totals(record, history)
    for label in gs.unroll(1, domain.last_label) do
      if has.path then record[totals.path[label]] = history.path[label].value * domain.unit end
      if has.scatters then record[totals.scatters[label]] = history.scatters[label] end
      if has.momentum then record[totals.momentum[label]] = history.momentum[label].value end
    end
  end

  function detection.finish(packet, ctx)
    packet.detector = 0
    if packet.exit == 0 then return end
    local position = grid.position(packet)
    packet.detector = detectors.find(packet, position)
    if packet.detector == 0 then return end
    if setup.perturbation then setup.perturbation.detect(packet, ctx) end
    if room == 0 then return ctx.out.records:add() end
    local record = { detector = packet.detector, weight = packet.launched * packet.weight,
      launched = packet.launched, time = packet.time.value * setup.clock.tick,
      source = has.source and packet.source or nil, photon = has.photon and ctx.index or nil,
      pixel = packet.pixel and number_of_pixel(packet.pixel, setup.emitter.patterns.shape) }
    record.x, record.y, record.z = position:unpack()
    record.vx, record.vy, record.vz = packet.direction:unpack()
    add_totals(record, packet.history)
    if setup.polarisation then setup.polarisation.describe(record, packet) end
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

  return detection --[[@as gpusim.photon.Detection]]
end
