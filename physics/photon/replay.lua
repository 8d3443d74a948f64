-- Flies detected photons again. A photon's random numbers follow from its index, so that is all
-- that must be kept of it. A first launch finds the weight, time and detector with which each ends,
-- and a second one, in the same kernel, scores its path with those.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local KEYS = { "photons", "stream", "detector", "times_flight", "launch_weights" }
local FATE = { { "photon", "i64" }, { "weight", "f64" }, { "launched", "f64" }, { "time", "f64" },
  { "detector", "i32" } }
local FLY_ALL, FLY_LISTED, SCORE = 1, 2, 3
-- Rounding takes a photon another way now and then, where its kernel is not that of the first run.
local FEW_STRAYS, FEW_STRAYS_SHARE = 2, 0.01

---@param option any `replay.photons`
---@return gpusim.Array indices in rising order
---@return integer? stream
local function listed_photons(option)
  local given, stream = live.unwrap(live.value(option)), nil
  if type(given) == "table" and type(given.value) == "table" then
    given, stream = given.value.photon, given.stream
    if not given then check.fail("records for a replay need record = {photon = true}") end
  elseif check.is_list(given) then
    given = gs.array { type = "i64", shape = { #given }, fill = given }
  end
  local indices = arguments.array(given, 1, "replay.photons, unless it is records or a list,")
    :convert { type = "i64" }:sort()
  if #indices == 0 then check.fail("there are no photons to replay") end
  check.integer(indices:get(1), "the index of a photon", 1)
  local before = 0
  for _, index in ipairs(indices:tolist()) do
    if index == before then check.fail("photon %d is listed twice for a replay", index) end
    before = index
  end
  return indices, stream
end

---@param columns table<string, gpusim.Array> some of a fate's
---@return table<string, gpusim.Array> all of them
local function fates_from(columns)
  local fates = {}
  for _, field in ipairs(FATE) do
    local name, element = table.unpack(field)
    fates[name] = columns[name] and columns[name]:convert { type = element }
      or gs.array { type = element, shape = columns.photon.shape }
  end
  return fates
end

---@param fates gpusim.Array
---@param photon integer
---@return integer the last row with at most that index, or the first
local function search(fates, photon)
  local low, high = 1, #fates
  while low < high do
    local middle = high - (high - low) // 2
    if fates:get(middle).photon <= photon then low = middle else high = middle - 1 end
  end
  return low
end

---@param clock gpusim.photon.Clock
---@param time number
---@return integer 0 before the first
local function gate_at(clock, time)
  if not clock.stop then return 1 end
  local before = (time - clock.exact.start) * clock.exact.gate_rate
  return math.floor(math.max(math.min(before, clock.gates - 1), -1)) + 1
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Replay?
return function(options, setup)
  if not options.replay then return nil end
  local given = options.replay == true and {} or options.replay --[[@as table]]
  check.keys(given, KEYS, "`replay`")
  local detectors = setup.detection and setup.detection.detectors.count
    or check.fail("`replay` needs `detectors`")
  if options.until_detected then check.fail("`replay` cannot be used with `until_detected`") end
  local chosen = given.detector ~= "each" and given.detector
    and check.integer(given.detector, 'replay.detector, unless it is "each",', 1, detectors)
  local times_flight = arguments.flag(given.times_flight, "replay.times_flight", false)
  local has_launch_weights = arguments.flag(given.launch_weights, "replay.launch_weights", true)
  if given.stream ~= nil then check.integer(given.stream, "replay.stream", 0, 0xffffffff) end
  local fates = gs.input("replayed_photons",
    { default = gs.array { fields = FATE, shape = { 1 } }, resizable = true })
  local stage = gs.variable("stage", FLY_ALL, "u8")

  ---@class gpusim.photon.Replay: gpusim.photon.Observer
  local replay = { detectors_apart = given.detector == "each" and detectors or nil,
    reducers = { strays = gs.count() } }

  ---Stops a packet that is not wanted, and tells the others how they will end.
  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  function replay.select(packet, ctx)
    local fate = fates:get(search(fates, ctx.index))
    local time = gs.f64(fate.time) / setup.clock.tick
    local gate = gate_at(setup.clock, time)
    local is_counted = gate > 0 and (not chosen or fate.detector == chosen)
    packet.has_entered = packet.has_entered and (stage() == FLY_ALL or fate.photon == ctx.index)
      and (stage() ~= SCORE or is_counted)
    packet.is_unscored = stage() ~= SCORE or not packet.has_entered
    packet.scored_detector = fate.detector
    if not setup.output.is_replayed then return end
    local real = setup.precision.real
    local factor = times_flight and real(fate.time) or 1.0
    packet.scored_gate = gate
    packet.scored_weight = gs.f64(fate.weight) / (has_launch_weights and 1 or gs.f64(fate.launched))
    packet.scored_factor = setup.frequency and setup.frequency.phase(real(time)) * factor or factor
  end

  function replay.finish(packet, ctx)
    if packet.exit > 0 and packet.detector == 0 then ctx.out.strays:add() end
  end

  ---@param raw table
  ---@param listed integer
  local function check_strays(raw, listed)
    local strays = raw.strays.value + raw.missed.value
    if strays <= FEW_STRAYS + FEW_STRAYS_SHARE * listed and strays < listed then return end
    check.fail("%d of the %d photons to replay reach no detector this time; a replay needs the "
      .. "seed, source, geometry, mus, g and n of the run that detected them", strays, listed)
  end

  ---@param run function the drive's
  ---@param time_left? fun(): number
  ---@return table raw
  ---@return gpusim.RunFacts
  local function find_fates(run, time_left)
    if not given.photons then
      stage:set(FLY_ALL)
      return run { stream = given.stream, time = time_left and time_left() / 2 }
    end
    local indices, stream = listed_photons(given.photons)
    stage:set(FLY_LISTED)
    local raw, facts = run { stream = given.stream or stream or 0, time = false,
      samples = indices:get(#indices),
      inputs = { replayed_photons = fates_from { photon = indices } } }
    local listed = indices:search(facts.samples)
    raw.skipped = facts.samples - listed
    raw.missed.value = raw.missed.value - raw.skipped
    if not facts.partial then check_strays(raw, listed) end
    return raw, facts
  end

  ---@param run function
  ---@param time_left? fun(): number
  ---@return table raw of the first launch, with the maps of the second, and its `scored_rows`
  ---@return integer photons
  function replay.run(run, time_left)
    local raw, facts = find_fates(run, time_left)
    local photons = facts.samples - (raw.skipped or 0)
    raw.records.stream, raw.scored_rows = facts.stream, facts.samples
    if raw.records.count == 0 then return raw, photons end
    for name in pairs(setup.maps.reducers) do raw[name] = nil end
    if facts.partial then return raw, photons end
    stage:set(SCORE)
    local scored, second = run { samples = facts.samples, stream = facts.stream, time = false,
      auxiliary = true, inputs = { replayed_photons = fates_from(raw.records.value) } }
    for name in pairs(setup.maps.reducers) do raw[name] = scored[name] end
    raw.layers, raw.trajectories = scored.layers, scored.trajectories
    raw.scored_rows = second.samples
    return raw, photons
  end

  return replay
end
