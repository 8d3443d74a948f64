-- hep.unweight: events of equal weight, by acceptance and rejection.
--
-- An event of weight w is accepted under a ceiling c if w / u > c for a uniform u. Kernels keep
-- that ratio, so when a weight above the ceiling turns up, the ceiling rises and the earlier events
-- are judged again. No event is left with too much weight.
local check = require "gpusim.check"
local gs = require "gpusim"
local momentum = require "gpusim.hep.momentum"
local processes = require "gpusim.hep.process"

local COMPONENTS = { "e", "x", "y", "z" }
local FIRST_SAMPLES = 1 << 14
local CAPACITY = 1 << 17 -- events from one launch
local DEFAULT_MOST_SAMPLES = 1e11

---@class gpusim.hep.Event
---@field momenta gpusim.hep.Momentum[]
---@field flow integer its colour flow, as a place in the process's list
---@field ratio number

---@class gpusim.hep.UnweightOptions
---@field process gpusim.hep.Process
---@field source fun(ctx: gpusim.Context): gpusim.hep.Momentum[], number
---@field squared fun(p: gpusim.hep.Momentum[]): number, number[]
---@field cuts? fun(p: gpusim.hep.Momentum[]): boolean
---@field count integer
---@field most_samples? number

---@param weights number[]
---@param u number
---@return integer
local function pick(weights, u)
  local total, sum, chosen = 0.0, 0.0, 1
  for f in gs.unroll(1, #weights) do total = total + weights[f] end
  for f in gs.unroll(1, #weights - 1) do
    sum = sum + weights[f]
    if sum < u * total then chosen = f + 1 end
  end
  return chosen
end

---@param options gpusim.hep.UnweightOptions
---@param ceiling gpusim.Array
---@param names string[][] of the fields for each particle's components
---@return gpusim.Model
local function sieve(options, ceiling, names)
  local fields = { { "ratio", "f64" }, { "flow", "i32" } }
  for _, own in ipairs(names) do
    for _, name in ipairs(own) do fields[#fields + 1] = { name, "f64" } end
  end
  return gs.model {
    name = "unweight",
    math = "fast",
    source = options.source,
    integrand = function(p, ctx)
      if options.cuts and not options.cuts(p) then return 0 end
      local me2, by_flow = options.squared(p)
      local weight = me2 * ctx.weight
      ctx.out.heaviest:add(weight)
      local record = { ratio = weight / ctx.rng:uniform(), flow = pick(by_flow, ctx.rng:uniform()) }
      for leg in gs.unroll(1, #names) do
        for k in gs.unroll(1, 4) do record[names[leg][k]] = p[leg][COMPONENTS[k]] end
      end
      if record.ratio > ceiling:get(1) then ctx.out.events:add(record) end
      return me2
    end,
    reduce = { heaviest = gs.max(), events = gs.collect { fields = fields, capacity = CAPACITY } },
  }
end

---@param columns table<string, gpusim.Array>
---@param row integer
---@param names string[][]
---@return gpusim.hep.Event
local function event_at(columns, row, names)
  local momenta = {}
  for leg, own in ipairs(names) do
    momenta[leg] = momentum(columns[own[1]]:get(row), columns[own[2]]:get(row),
      columns[own[3]]:get(row), columns[own[4]]:get(row))
  end
  return { momenta = momenta, flow = columns.flow:get(row), ratio = columns.ratio:get(row) }
end

---Runs kernels until it has `count` events, or is stopped.
---@param options gpusim.hep.UnweightOptions
---@return gpusim.hep.Event[]
---@return {samples: integer, efficiency: number}
return function(options)
  check.keys(options, { "process", "source", "squared", "cuts", "count", "most_samples" },
    "hep.unweight")
  local process, names = processes.check(options.process, "hep.unweight"), {}
  check.callable(options.source, "`source` of hep.unweight")
  check.callable(options.squared, "`squared` of hep.unweight")
  local count = check.integer(options.count, "the number of events", 1)
  local most = check.integer(options.most_samples or DEFAULT_MOST_SAMPLES, "`most_samples`", 1)
  for leg = 1, #process.particles do
    names[leg] = {}
    for k, component in ipairs(COMPONENTS) do names[leg][k] = component .. leg end
  end
  local ceiling = gs.array { shape = { 1 } }
  local model = sieve(options, ceiling, names)

  local events, samples, batch, total = {}, 0, math.min(FIRST_SAMPLES, most), 0.0
  while true do
    local results, facts = gs.run(model, { samples = batch })
    samples, total = samples + facts.samples, total + results.integral.value * facts.samples
    local highest = math.max(ceiling:get(1), results.heaviest.value or 0)
    ceiling:set(1, highest)
    local accepted, columns = {}, results.events.value
    for _, event in ipairs(events) do
      if event.ratio > highest then accepted[#accepted + 1] = event end
    end
    for row = 1, results.events.count do
      if columns.ratio:get(row) > highest then
        accepted[#accepted + 1] = event_at(columns, row, names)
      end
    end
    events = accepted
    local efficiency = highest > 0 and total / samples / highest or 0
    if #events >= count or facts.partial then
      return table.move(events, 1, count, 1, {}), { samples = samples, efficiency = efficiency }
    end
    if samples >= most or highest > 0 and count / efficiency > most then
      check.fail("%d unweighted events need more than %.3g samples, at an efficiency of %.2g; "
        .. "change the cuts, or ask for fewer", count, most, efficiency)
    end
    -- Growing by steps keeps the number of accepted events near what the efficiency foretells.
    local wanted = math.min(1.1 * (count - #events) + 16, CAPACITY / 4)
    batch = math.ceil(math.min(wanted / efficiency, 4 * samples, most - samples))
  end
end
