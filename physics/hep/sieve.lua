-- Events of equal weight, by acceptance and rejection.
--
-- An event of weight w is accepted under a ceiling c if w / u > c for a uniform u. Kernels keep
-- that ratio, so when a weight above the ceiling turns up, the ceiling rises and the earlier events
-- are judged again. No event is left with too much weight.
local check = require "gpusim.check"
local gs = require "gpusim"
local momentum = require "gpusim.hep.momentum"

local COMPONENTS = { "e", "x", "y", "z" }
local FIRST_SAMPLES = 1 << 14
local CAPACITY = 1 << 17 -- events from one launch
local DEFAULT_MOST_SAMPLES = 1e11

---@class gpusim.hep.Event
---@field momenta gpusim.hep.Momentum[]
---@field flow integer its colour flow, as a place in the process's list
---@field ratio number
---@field helicities? integer[]
---@field weight? number 1 or -1
---@field scale? number
---@field alpha_s? number
---@field is_mirrored? boolean its first particle goes along -z

---@class gpusim.hep.Sieve
---@field ceiling gpusim.Array
---@field extras string[][] the fields that an event has beside its momenta
---@field names string[][] of the fields for each particle's components
local Sieve = {}
Sieve.__index = Sieve

local sieves = {}

---Draws a place in the list with a probability in proportion to its weight.
---@param weights number[]
---@param u number uniform
---@return integer
function sieves.pick(weights, u)
  local total, sum, chosen = 0.0, 0.0, 1
  for f in gs.unroll(1, #weights) do total = total + weights[f] end
  for f in gs.unroll(1, #weights - 1) do
    sum = sum + weights[f]
    if sum < u * total then chosen = f + 1 end
  end
  return chosen
end

---The reducers that `offer` adds to.
---@return table<string, gpusim.Reducer>
function Sieve:reducers()
  local fields = { { "ratio", "f64" }, table.unpack(self.extras) }
  for _, own in ipairs(self.names) do
    for _, name in ipairs(own) do fields[#fields + 1] = { name, "f64" } end
  end
  return { heaviest = gs.max(), events = gs.collect { fields = fields, capacity = CAPACITY } }
end

---For kernels.
---@param p gpusim.hep.Momentum[]
---@param weight number
---@param ctx gpusim.Context
---@param describe fun(): table gives the extra fields of an accepted event
function Sieve:offer(p, weight, ctx, describe)
  ctx.out.heaviest:add(weight)
  local ratio = weight / ctx.rng:uniform()
  if ratio <= self.ceiling:get(1) then return end
  local record = describe()
  record.ratio = ratio
  for leg in gs.unroll(1, #self.names) do
    for k in gs.unroll(1, 4) do record[self.names[leg][k]] = p[leg][COMPONENTS[k]] end
  end
  ctx.out.events:add(record)
end

---@param self gpusim.hep.Sieve
---@param accepted gpusim.hep.Accepted
---@param i integer
---@return table
local function event_at(self, accepted, i)
  local columns, row = accepted.columns[i], accepted.rows[i]
  local event = { momenta = {}, ratio = columns.ratio:get(row), label = accepted.labels[i] }
  for leg, own in ipairs(self.names) do
    event.momenta[leg] = momentum(columns[own[1]]:get(row), columns[own[2]]:get(row),
      columns[own[3]]:get(row), columns[own[4]]:get(row))
  end
  for _, field in ipairs(self.extras) do event[field[1]] = columns[field[1]]:get(row) end
  return event
end

---@class gpusim.hep.Sifted
---@field count integer
---@field event_at fun(i: integer): table
---@field samples integer
---@field efficiency number the mean weight over the greatest
---@field partial? boolean

---Accepted events. They stay in their launches' columns, since tables would take far more space.
---@class gpusim.hep.Accepted
---@field columns table<string, gpusim.Array>[]
---@field rows integer[]
---@field labels integer[]

---@param accepted gpusim.hep.Accepted gets the event if its ratio is above the ceiling
---@param columns table<string, gpusim.Array>
---@param row integer
---@param label integer?
---@param ceiling number
local function judge(accepted, columns, row, label, ceiling)
  if columns.ratio:get(row) <= ceiling then return end
  local i = #accepted.rows + 1
  accepted.columns[i], accepted.rows[i], accepted.labels[i] = columns, row, label
end

---@return gpusim.hep.Accepted
local function none() return { columns = {}, rows = {}, labels = {} } end

---@class gpusim.hep.SieveOptions
---@field most? number samples
---@field ceiling? number to start from
---Gives each new event a number, which becomes its `label`; or gives nothing after a stop.
---@field label? fun(count: integer, event_at: fun(i: integer): table): integer[]?

---Runs a model until it has offered `count` accepted events, or is stopped.
---@param model gpusim.Model whose integral is the mean weight
---@param count integer
---@param options gpusim.hep.SieveOptions
---@return gpusim.hep.Sifted
function Sieve:run(model, count, options)
  local most = check.integer(options.most or DEFAULT_MOST_SAMPLES, "`most_samples`", 1)
  local accepted, samples, batch, total = none(), 0, math.min(FIRST_SAMPLES, most), 0.0
  self.ceiling:set(1, options.ceiling or 0.0)
  while true do
    local results, facts = gs.run(model, { samples = batch, independent = true })
    samples, total = samples + facts.samples, total + results.integral.value * facts.samples
    local highest = math.max(self.ceiling:get(1), results.heaviest.value or 0)
    if highest > self.ceiling:get(1) then
      local earlier = accepted
      accepted = none()
      for i, row in ipairs(earlier.rows) do
        judge(accepted, earlier.columns[i], row, earlier.labels[i], highest)
      end
      self.ceiling:set(1, highest)
    end
    local fresh, labels = none(), {} ---@type gpusim.hep.Accepted, integer[]?
    for row = 1, results.events.count do judge(fresh, results.events.value, row, nil, highest) end
    if options.label then
      labels = not facts.partial
        and options.label(#fresh.rows, function(i) return event_at(self, fresh, i) end) or nil
    end
    for i, row in ipairs(labels and fresh.rows or {}) do
      judge(accepted, fresh.columns[i], row, labels and labels[i], highest)
    end
    local efficiency, found = highest > 0 and total / samples / highest or 0.0, #accepted.rows
    if found >= count or facts.partial or not labels then
      return { count = math.min(found, count), samples = samples, efficiency = efficiency,
        partial = facts.partial, event_at = function(i) return event_at(self, accepted, i) end }
    end
    if samples >= most or efficiency > 0 and count / efficiency > most then
      check.fail("%d unweighted events need more than %.3g samples, at an efficiency of %.2g; "
        .. "change the cuts, or ask for fewer", count, most, efficiency)
    end
    -- Growing by steps keeps the number of accepted events near what the efficiency foretells.
    local wanted = math.min(1.1 * (count - found) + 16, CAPACITY / 4)
    batch = math.ceil(math.min(wanted / efficiency, 4 * samples, most - samples))
  end
end

---@param legs integer
---@param extras string[][] as the fields of gs.collect
---@return gpusim.hep.Sieve
function sieves.new(legs, extras)
  local names = {}
  for leg = 1, legs do
    names[leg] = {}
    for k, component in ipairs(COMPONENTS) do names[leg][k] = component .. leg end
  end
  return setmetatable({ ceiling = gs.array { shape = { 1 } }, extras = extras, names = names },
    Sieve)
end

return sieves
