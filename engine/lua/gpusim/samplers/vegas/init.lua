-- gs.vegas: adaptive importance sampling with adaptive strata (Lepage's VEGAS+).
--
-- It adapts, discards, freezes and averages plainly, because weighting iterations by their own
-- errors is biased. The map is trained first; a pilot run then measures each stratum's spread.
local Map = require "gpusim.samplers.vegas.map"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local kernels = require "gpusim.samplers.vegas.kernels"
local native_vegas = require "gpusim.native.vegas"
local rounding = require "gpusim.samplers.rounding"
local samplers = require "gpusim.samplers.common"
local segments = require "gpusim.segments"
local special = require "gpusim.native.math"
local train = require "gpusim.samplers.vegas.training"
local trust = require "gpusim.trust"

-- Past an alpha of about 1.3 the map overshoots on narrow peaks.
local DEFAULTS = { warmup = 10, iterations = 5, bins = 1024, alpha = 1.1, beta = 0.75 }
local POINTS_A_STRATUM = 32 -- in the pilot
local MOST_STRATA_BITS = 13 -- more strata cost the host more time than their lower error saves
local MOST_JUMP_DIMENSIONS = 3 -- in more, a step crosses so many cells that the pilot finds it
local POOR_Q, IMPOSSIBLE_Q = 0.05, 1e-4
local LONGEST_ITERATION, FIRST_PART, USUAL_PART = 1 << 28, 1 << 24, 1 << 30 -- rows

---@class gpusim.VegasOptions
---@field dim? integer
---@field warmup? integer iterations that train the map
---@field training? integer points in each of them, and in the pilot
---@field iterations? integer of the frozen run
---@field bins? integer
---@field alpha? number how fast the map adapts
---@field beta? number how far the strata adapt; 0 gives all the same number of points
---@field map? string|gpusim.Array a saved map to start from
---@field save? string where to save the trained map

---@class gpusim.VegasKernels
---@field map gpusim.VegasMap
---@field training gpusim.VegasTraining
---@field uses table<integer, gpusim.DrawUse[]>
---@field grain? gpusim.Grain
---@field production gpusim.Model
---@field strata gpusim.Strata

---@class gpusim.Vegas: gpusim.Sampler
---@field options table
---@field kernels table<gpusim.Model, gpusim.VegasKernels>
local Vegas = { bounds_rounding = true, revision = 2 }
Vegas.__index = Vegas

---@param model gpusim.Model
---@return gpusim.VegasKernels
function Vegas:kernels_for(model)
  if not model.integrand then check.fail("gs.vegas adapts to the `integrand`, so it needs one") end
  if not self.kernels[model] then
    local dim = samplers.dimension(self, model, "gs.vegas")
    local map = Map.new(dim, self.options.bins, model.real, self.options.map)
    local made = { map = map, training = kernels.training(model, map),
      uses = rounding.uses_of(model) }
    made.production, made.strata = kernels.production(model, map, MOST_STRATA_BITS)
    self.kernels[model] = made
  end
  return self.kernels[model]
end

---@param model gpusim.Model
---@return gpusim.Model
function Vegas:kernel(model) return self:kernels_for(model).production end

---@param model gpusim.Model
---@return gpusim.Model?
function Vegas:training_kernel(model)
  return self.options.warmup > 0 and self:kernels_for(model).training.model or nil
end

---The chance of a chi-squared at least this large.
---@param chi2 number
---@param dof integer
---@return number
local function chi2_tail(chi2, dof)
  if chi2 == 0 then return 1.0 end
  local half, tail = chi2 / 2, dof % 2 == 1 and special.erfc(math.sqrt(chi2 / 2)) or 0
  for power = dof % 2 / 2, dof / 2 - 1 do
    tail = tail + math.exp(power * math.log(half) - half - special.lgamma(power + 1))
  end
  return math.min(tail, 1.0)
end

---Adds chi2_dof and q, which say whether the iterations agree within the error. If they cannot,
---the error becomes that of their spread.
---@param integral table
---@param iterations {rows: integer, value: number}[] the pooled rows and value after each
function Vegas.add_agreement(integral, iterations)
  local rows, dof, chi2 = iterations[#iterations].rows, #iterations - 1, 0.0
  local before = { rows = 0, value = 0 }
  -- An error at the level of rounding cannot be tested.
  local spread = math.max(integral.raw_stderr or integral.stderr, 1e-14 * math.abs(integral.value))
  for _, after in ipairs(iterations) do
    local own_rows = after.rows - before.rows
    local own = after.value + (after.value - before.value) * before.rows / own_rows
    if spread > 0 then chi2 = chi2 + ((own - integral.value) / spread) ^ 2 * own_rows / rows end
    before = after
  end
  local is_defined = dof > 0 and spread < math.huge
  integral.chi2_dof = is_defined and chi2 / dof or 0 / 0
  integral.q = is_defined and chi2_tail(chi2, dof) or 0 / 0
  if integral.q < IMPOSSIBLE_Q then
    trust.widen(integral, spread * math.sqrt(integral.chi2_dof), "the iterations disagree")
  end
end

---@param results table
---@return table integral
local function integral_of(results)
  return results.integral or check.fail("gs.vegas adapts to the number that the integrand returns, "
    .. "but it returns none") or {}
end

---@param rows integer
---@return integer
local function strata_bits(rows)
  local bits = 0
  while bits < MOST_STRATA_BITS and rows >> bits + 1 >= POINTS_A_STRATUM do bits = bits + 1 end
  return bits
end

---@return gpusim.Segments
local function allot(...) return segments.new { offsets = native_vegas.allot_rows(...) } end

---@param budget integer
---@return integer
local function training_points(budget)
  return math.max(math.min(budget // 128, 1 << 22), 1 << 14)
end

---@param budget integer
---@return integer
function Vegas.first_round(budget) return math.min(training_points(budget), budget) end

---A stop wastes the launch under way, so a long iteration runs in parts that grow with the rows
---before them. They do not depend on the clock, since they decide the random numbers.
---@param left integer of the iteration
---@param own integer its rows
---@param rows integer of the run so far
---@return integer
local function next_part(left, own, rows)
  if own <= LONGEST_ITERATION then return left end
  local part = math.max(FIRST_PART, math.min(3.0 * rows, math.max(USUAL_PART, rows // 8)))
  return left < 1.5 * part and left or math.floor(part)
end

---One run, from its warm-up on.
---@class gpusim.VegasRun
---@field session gpusim.Session
---@field made gpusim.VegasKernels
---@field bits integer
---@field shares? gpusim.Array
---@field evaluations integer of the warm-up
---@field rows integer
---@field iterations {rows: integer, value: number}[]
---@field allotted? {rows: integer, segments: gpusim.Segments} the latest

---Without strata a launch can end anywhere.
---@param run gpusim.VegasRun
local function drop_strata(run)
  run.bits, run.shares, run.allotted = 0, nil, nil
  kernels.cut(run.made.strata, run.made.map, 0)
end

---@param run gpusim.VegasRun
---@param budget integer
---@param points integer
---@param launch gpusim.Launch
---@param generator userdata
function Vegas:warm_up(run, budget, points, launch, generator)
  local session, made, options = run.session, run.made, self.options
  local pilot_points = math.min(points, budget // options.iterations)
  local has_pilot = run.bits > 0 and options.beta > 0
  session.progress:expect_extra(points * options.warmup + (has_pilot and pilot_points or 0))
  made.training.budget.default, made.strata.first_row.default = budget, 0
  local evaluations, is_whole = train(session, made, options, points, launch, generator)
  run.evaluations = evaluations
  if not is_whole then
    session:note("note: VEGAS's warm-up was cut short, so its map is not fully trained")
    return drop_strata(run)
  end
  if not has_pilot then return end
  local results, rows = launch(made.production, allot(1 << run.bits, pilot_points))
  integral_of(results)
  run.evaluations = run.evaluations + rows
  if session.stop_reason then return end
  local tally = made.production.integral --[[@as gpusim.Tally]]
  local errors, means = tally.strata_errors()
  run.shares = native_vegas.strata_shares(errors, options.beta,
    made.map.dim <= MOST_JUMP_DIMENSIONS and means or nil, made.strata.extents)
end

---Adds one iteration, or as much of it as counts.
---@param run gpusim.VegasRun
---@param own integer its rows
---@param launch gpusim.Launch
---@param closes boolean?
---@return table? results
---@return boolean is_whole
local function iterate(run, own, launch, closes)
  local last, results = run.rows + own, nil
  repeat
    local part = run.bits > 0 and next_part(last - run.rows, own, run.rows) or own
    if not run.allotted or run.allotted.rows ~= part then
      run.allotted = { rows = part, segments = allot(1 << run.bits, part, run.shares) }
    end
    run.made.strata.first_row.default = run.rows
    local newer, rows = launch(run.made.production, run.allotted.segments, run.rows > 0, run.rows,
      closes)
    if rows == part or run.bits == 0 then results, run.rows = newer, run.rows + rows end
  until run.rows == last or rows < part or run.session.stop_reason
  if results then
    table.insert(run.iterations, { rows = run.rows, value = integral_of(results).value })
  end
  return results, run.rows == last
end

---@param model gpusim.Model
---@param budget integer the samples of the first round
---@param session gpusim.Session
---@return gpusim.Round
function Vegas:start(model, budget, session)
  local made, options = self:kernels_for(model), self.options
  local points = options.training or training_points(budget)
  local run = { made = made, bits = strata_bits(math.min(points, budget // options.iterations)),
    evaluations = 0, rows = 0, iterations = {}, session = session }
  return function(samples, launch, generator)
    kernels.cut(made.strata, made.map, run.bits)
    local before, results = run.rows, nil
    if before == 0 then
      samplers.discarding(model, self.warm_up, self, run, budget, points, launch, generator)
    end
    local least = run.bits > 0 and 2 << run.bits or 1 -- an error needs two rows in each cell
    samples = math.max(samples, least)
    local count = math.max(math.min(options.iterations, samples // (2 << run.bits)), 1)
    for i = 1, count do
      if session.stop_reason then break end
      local newer, is_whole = iterate(run, samples // count + (i <= samples % count and 1 or 0),
        launch)
      results = newer or results
      if not is_whole then break end
    end
    if run.rows == 0 then
      drop_strata(run)
      results = iterate(run, samples, launch, true)
    end
    if not results then return nil, 0 end
    results.integral.evaluations = run.evaluations + run.rows
    Vegas.add_agreement(results.integral, run.iterations)
    rounding.allow_for(session, results.integral, made.grain, model.real)
    return results, run.rows - before, least
  end
end

---@param session gpusim.Session
---@param integral table
function Vegas.review(session, integral)
  if integral.q < POOR_Q then
    session:note(("warning: VEGAS's iterations agree poorly (chi2/dof %.2f, Q %.2g), so the error "
      .. "may be too small. One sound run in 20 does this; if other seeds do too, use more samples "
      .. "or a longer `warmup`"):format(integral.chi2_dof, integral.q))
  end
end

---@param value any
---@param what string
---@param greatest number
---@return number
local function check_between(value, what, greatest)
  if check.number(value, what) < 0 or value > greatest then
    check.fail("%s must be from 0 to %s, not %s", what, greatest, value)
  end
  return value
end

---@param own_options? gpusim.VegasOptions
---@param folder? string at which relative paths start
---@return gpusim.Sampler
return function(own_options, folder)
  ---@type any
  local given = check.keys(own_options == nil and {} or own_options,
    { "warmup", "iterations", "bins", "alpha", "beta", "dim", "training", "map", "save" },
      "gs.vegas")
  local options = setmetatable({ warmup = given.map and 0 or nil }, { __index = DEFAULTS })
  for key, value in pairs(given) do options[key] = value end
  options.warmup = check.integer(options.warmup, "`warmup` of gs.vegas, a count of iterations,", 0,
    1000)
  options.may_extend = given.warmup == nil
  options.iterations = check.integer(options.iterations, "`iterations` of gs.vegas", 1, 1000)
  options.bins = check.integer(options.bins, "`bins` of gs.vegas", 1, 1 << 16)
  options.training = options.training and check.integer(options.training, "`training` of gs.vegas",
    1, 1 << 30)
  check_between(options.alpha, "`alpha` of gs.vegas", 4)
  check_between(options.beta, "`beta` of gs.vegas", 1)
  if type(given.map) == "string" then options.map = arrays.load(given.map, nil, folder) end
  if options.map ~= nil and not arrays.is_array(options.map) then
    check.fail("`map` of gs.vegas must be a path or an array, not %s", check.describe(options.map))
  end
  if options.map and given.bins then
    check.fail("gs.vegas takes its bins from `map`; leave out `bins`")
  end
  if options.save ~= nil and type(options.save) ~= "string" then
    check.fail("`save` of gs.vegas must be a path, not %s", check.describe(options.save))
  end
  options.save = options.save and arrays.resolve(options.save, folder)
  local dim = samplers.check_dimension(given.dim, "gs.vegas")
  return setmetatable({ dim = dim, options = options, kernels = setmetatable({},
    { __mode = "k" }) }, Vegas)
end
