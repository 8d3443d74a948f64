-- gs.vegas: adaptive importance sampling.
--
-- It adapts, discards, freezes and averages plainly, because weighting iterations by their own
-- errors is biased.
local Map = require "gpusim.samplers.vegas.map"
local Survey = require "gpusim.samplers.vegas.survey"
local Trainer = require "gpusim.samplers.vegas.training"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local rounding = require "gpusim.samplers.rounding"
local samplers = require "gpusim.samplers.common"
local with_sobol = require "gpusim.samplers.vegas.sobol"
local with_strata = require "gpusim.samplers.vegas.strata"

-- Past an alpha of about 1.3 the map overshoots on narrow peaks.
local DEFAULTS = { warmup = 10, iterations = 5, bins = 1024, alpha = 1.1, beta = 0.75 }
local POOR_Q = 0.05
local AXIS_ROUNDING = 1e-14 -- the widths of an axis's bins sum to 1 within this
-- A map has lost a peak if points that would each move the result by the first share hold the
-- second. It is then trained again, with up to so many times the points.
local LOST_MOVE, LOST_SHARE, RETRAINING_FACTOR = 1e-2, 1e-4, 16

---@class gpusim.VegasOptions
---@field dim? integer
---@field points? "sobol"|"strata" those of the frozen run
---@field warmup? integer iterations that train the map
---@field training? integer points in each of them, and in the pilot
---@field iterations? integer of the frozen run
---@field bins? integer
---@field alpha? number how fast the map adapts
---@field beta? number how far the strata adapt; 0 gives all the same number of points
---@field map? string|gpusim.Array a saved map to start from
---@field save? string where to save the trained map

---The part of one run that comes after the training.
---@class gpusim.FrozenRun
---@field pilot_points integer
---@field prepare fun(is_trained: boolean, launch: gpusim.Launch): integer gives its evaluations
---@field round gpusim.Round
---@field strata? gpusim.StrataRun

---@class gpusim.FrozenKernel
---@field model gpusim.Model
---@field start fun(session: gpusim.Session, budget: integer, points: integer): gpusim.FrozenRun

---@class gpusim.VegasKernels
---@field map gpusim.VegasMap
---@field trainer gpusim.VegasTrainer
---@field frozen gpusim.FrozenKernel
---@field survey? gpusim.Survey made when a map first needs it
---@field trained? gpusim.Trained by the latest run

---What a training has found, beside the map.
---@class gpusim.Trained
---@field iterations? integer
---@field grain? gpusim.Grain
---@field strata? gpusim.StrataRun
---@field findings? gpusim.Findings
---@field least_error? number relative to the integral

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
    local freeze = self.options.points == "sobol" and with_sobol or with_strata
    self.kernels[model] = { map = map, trainer = Trainer.new(model, map, self.options),
      frozen = freeze(model, map, self.options) }
  end
  return self.kernels[model]
end

---@param model gpusim.Model
---@return gpusim.Model
function Vegas:kernel(model) return self:kernels_for(model).frozen.model end

---@param model gpusim.Model
---@return gpusim.Model?
function Vegas:training_kernel(model)
  return self.options.warmup > 0 and self:kernels_for(model).trainer.kernel.model or nil
end

---@param model gpusim.Model
---@return gpusim.Trained?
function Vegas:trained(model) return self:kernels_for(model).trained end

---The frozen run by strata, whatever the `points`. Checkpoints of format 2 hold its totals.
---@param model gpusim.Model
---@return gpusim.Model
function Vegas:strata_kernel(model)
  return with_strata(model, self:kernels_for(model).map, self.options).model
end

---@param budget integer
---@return integer
local function training_points(budget)
  return math.max(math.min(budget // 128, 1 << 22), 1 << 14)
end

---@param budget integer
---@return integer
local function first_round(budget) return math.min(training_points(budget), budget) end

---@param model gpusim.Model
---@param budget integer the samples of the first round
---@param session gpusim.Session
---@return gpusim.Round
function Vegas:start(model, budget, session)
  local made, options = self:kernels_for(model), self.options
  local points = options.training or training_points(budget)
  local frozen, evaluations, rows, grain = made.frozen.start(session, budget, points), 0, 0, nil
  local findings = nil
  local function train(own_points, launch, generator)
    session.progress:expect_extra(own_points * options.warmup)
    local trained, is_whole, own_grain = made.trainer:train(session, own_points, launch, generator)
    evaluations, grain, findings = evaluations + trained, own_grain, nil
    if is_whole
      and Survey.is_needed(model, made.trainer:largest_jacobian(), budget, options.warmup > 0) then
      made.survey = made.survey or Survey.new(model, made.map)
      session.progress:expect_extra(Survey.points(budget))
      findings = made.survey:run(budget, launch)
      evaluations = evaluations + (findings and findings.points or 0)
    end
    return is_whole
  end
  local function has_lost_peak()
    local scale = grain and grain.scale or 0
    return findings and scale > 0
      and Survey.mass_above(findings, LOST_MOVE * scale * budget) > LOST_SHARE * scale
  end
  local function warm_up(launch, generator)
    session.progress:expect_extra(frozen.pilot_points)
    made.trainer.kernel.budget.default, evaluations = budget, 0
    local is_whole = train(points, launch, generator)
    local more_points = math.min(RETRAINING_FACTOR * points, budget // 4)
    local may_retrain = options.warmup > 0 and not options.training and more_points >= 2 * points
    if may_retrain and not session.stop_reason and has_lost_peak() then
      is_whole = train(more_points, launch, generator)
    end
    made.trained = { iterations = options.iterations, grain = grain, strata = frozen.strata,
      findings = findings, least_error = AXIS_ROUNDING * made.map.dim }
    if is_whole and options.save then made.map:save(options.save) end
    if not is_whole then
      session:note("note: VEGAS's warm-up was cut short, so its map is not fully trained")
    end
    evaluations = evaluations + frozen.prepare(is_whole, launch)
  end
  return function(samples, launch, generator)
    if rows == 0 then samplers.discarding(model, warm_up, launch, generator) end
    local results, done, least = frozen.round(samples, launch, generator)
    if not results then return nil, 0 end
    rows = rows + done
    local integral = results.integral
    integral.evaluations = evaluations + rows
    if integral.stderr > 0 then
      integral.stderr = math.max(integral.stderr,
        AXIS_ROUNDING * made.map.dim * math.abs(integral.value))
    end
    rounding.allow_for(session, integral, grain, model.real)
    if findings then Survey.review(findings, results, rows) end
    return results, done, least
  end
end

---@param session gpusim.Session
---@param integral table
local function warn_of_disagreement(session, integral)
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
    { "warmup", "iterations", "bins", "alpha", "beta", "dim", "training", "map", "save", "points" },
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
  options.points = check.choice(given.points or given.beta and "strata" or "sobol",
    { "sobol", "strata" }, "`points` of gs.vegas")
  local has_strata = options.points == "strata"
  if given.beta and not has_strata then
    check.fail('`beta` of gs.vegas adapts the strata, so it needs points = "strata"')
  end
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
  return setmetatable({ dim = dim, options = options, kernels = setmetatable({}, { __mode = "k" }),
    doubles = not has_strata, first_round = has_strata and first_round or nil,
    review = has_strata and warn_of_disagreement or nil }, Vegas)
end
