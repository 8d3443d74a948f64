-- Tallies, histograms and the integral: weighted means over the samples, with errors.
local bins = require "gpusim.reducers.bins"
local chains = require "gpusim.trust.chains"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local estimators = require "gpusim.reducers.estimators"
local fluctuations = require "gpusim.derived.fluctuations"
local large_tally = require "gpusim.reducers.large_tally"
local primitives = require "gpusim.kernel.primitives"
local trust = require "gpusim.trust"

local untile = require("gpusim.native.arrays").untile

local estimates = {}

local SPREAD_COLUMNS = 1024
local USAGES = { [0] = "v", "x [, v]", "x, y [, v]" } -- by the number of coordinates

---@class gpusim.Tally: gpusim.Reducer
---@field batches? integer
---@field interleave? integer|"auto"
---@field batch_sums? fun(): number[], number[] of a single cell: each batch's sum and rows
---@field strata_errors? fun(): gpusim.Array, gpusim.Array each one's error and mean
---@field binning? gpusim.Binning of a histogram, which has its cells for each of its `shape`
---@field coordinates? integer of a histogram's points

---@param reducer gpusim.Tally
---@param shape integer[]
---@param values gpusim.Array
---@param errors gpusim.Array
---@param present gpusim.Array?
---@param element_type string?
---@return table
local function shaped_result(reducer, shape, values, errors, present, element_type)
  if reducer.tile then
    values, errors = untile(values, shape, reducer.tile), untile(errors, shape, reducer.tile)
  elseif reducer.spread then
    local stored, flat = { reducer.spread[2], reducer.spread[1] }, { reducer.cells }
    values = values:reshape(stored):transpose():reshape(flat)
    errors = errors:reshape(stored):transpose():reshape(flat)
  end
  local function part(own_shape, ...)
    return {
      value = common.take(values, 1, own_shape, element_type, ...),
      stderr = common.take(errors, 1, own_shape, element_type, ...),
      present = present and common.take(present, 1, own_shape, nil, ...),
    }
  end
  return reducer.binning and bins.result(reducer.binning, shape, part) or part(shape)
end

---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local estimator, guard = estimators.choose(reducer, name, plan), common.guard(name, plan)
  local is_single = not (reducer.shape or reducer.binning or reducer.per_segment)
  local checks = is_single and trust.new(name, plan) or nil
  local chain = estimator.close and chains.for_tally(reducer, name, plan) or nil
  local aligned = fluctuations.estimator(reducer, name, plan, estimator)
  local second = aligned ~= estimator and aligned or nil
  local binning, coordinates = reducer.binning, reducer.coordinates or 0
  local find_bin = binning and bins.finder(binning, plan.model.real)
  local locate = common.locator(reducer, name, plan, USAGES[coordinates], math.max(coordinates, 1),
    coordinates + 1)
  local what = ("the value for '%s'"):format(name)
  local function own_sum() return primitives.current().sums[estimator] end
  local handle = common.handle(name, function(...)
    local cell, given, value = locate(...), { select(#(reducer.shape or {}) + 1, ...) }, 1
    if binning and find_bin then
      local point = {}
      for i in primitives.next_unrolled, coordinates, 0 do
        point[i] = primitives.number(given[i], what)
      end
      if not guard.accepts_all(point) then return end
      cell = cell * binning.cells + find_bin(point[1], point[2])
    end
    if select("#", ...) > #(reducer.shape or {}) + coordinates then
      value = primitives.number(given[coordinates + 1], what)
    end
    local sample = primitives.current() --[[@as gpusim.Sample]]
    if not sample.is_weighed and not estimator.close then
      sample.needs_unit_weight = "adds to '" .. name .. "'"
    end
    value = value * sample.weight
    if not guard.accepts(value) then return end
    local own = own_sum()
    if estimator.add then estimator.add(own, cell, value) end
    if second and estimator.add then second.add(own, cell, value) end
    if estimator.close or checks then
      own.sum, own.has_added = own.sum + primitives.f64(value), true
    end
  end)
  -- What the source has added still lacks the weight.
  local function weigh(weight)
    local own = own_sum()
    if not own.has_added then return end
    local sum = own.sum * weight
    own.sum = guard.accepts(sum) and sum or 0.0
  end
  local is_integral = name == "integral" and reducer == plan.integral
  return {
    name = name,
    is_integral = is_integral,
    recipe = { kind = "tally", reducer = reducer, estimator = estimator, checks = checks,
      guard = guard.channel },
    channels = common.channels({ estimator.channel, guard.channel }, checks and checks.channels,
      chain and { chain.channel }, second and { second.channel }),
    count = function(run)
      if estimator.count then estimator.count(run) end
      if chain and chain.count then chain.count(run) end
      if second and second.count then second.count(run) end
    end,
    -- Unlike 0, the sum's -0 can be folded away.
    open = function(sample)
      sample.sums[estimator] = { sum = primitives.f64(-0.0), has_added = false,
        batch = estimator.batch and estimator.batch() }
      return handle
    end,
    weigh = estimator.close and weigh,
    close = function()
      local own = own_sum()
      if estimator.close then estimator.close(own) end
      if chain and own.has_added then
        chain.add(own, common.segment_cell(reducer, plan), own.sum)
      end
      if second and estimator.close and own.has_added then
        second.add(own, common.segment_cell(reducer, plan), own.sum)
      end
      if checks and common.may_hold(own.has_added) then checks.observe(own.sum) end
    end,
    result = function(run)
      local is_unused = not run.read(estimator.channel)
        and (guard.report(run, {}).nonfinite or 0) == 0
      if is_integral and is_unused then return nil end
      local in_one_pass = not (binning or run.traced) and large_tally(reducer, estimator, plan, run)
      if in_one_pass then return guard.report(run, in_one_pass) end
      local values, errors, present, largest = estimator.finish(run)
      local shape = common.result_shape(reducer, plan, run)
      if run.traced then
        return shaped_result(reducer, shape, fluctuations.trace(run, plan, aligned, values, errors),
          errors)
      end
      if chain and run.launches > 1 then
        errors = chains.larger_errors(errors, select(2, chain.finish(run)), chain.channel.batches)
      end
      if checks then
        local estimate = { value = values:get(1), stderr = errors:get(1) }
        checks.review(run, estimate, run.rows, largest)
        return guard.report(run, common.narrowed(estimate, reducer.type))
      end
      return guard.report(run, shaped_result(reducer, shape, values, errors, present, reducer.type))
    end,
  }
end

---@param kind string
---@param options any
---@param own_keys string[]
---@return gpusim.Tally
---@return table options
local function new_tally(kind, options, own_keys)
  local reducer, given = common.new(kind, options,
    { "batches", "interleave", table.unpack(own_keys) }, output)
  common.require_float_type(reducer)
  if given.batches ~= nil then
    reducer.batches = check.integer(given.batches, "the batches of gs." .. kind, 2, 1024)
  end
  if given.interleave ~= nil then
    reducer.interleave = given.interleave == "auto" and "auto"
      or check.integer(given.interleave, "`interleave` of gs." .. kind, 1, 1024)
  end
  return reducer, given
end

---@class gpusim.TallyOptions: gpusim.ReducerOptions
---@field batches? integer
---@field interleave? integer|"auto" how many batches take samples at a time; all by default
---@field tile? integer[] of gs.tally: an extent for each axis, of cells that lie together in memory
---@field spread? boolean of gs.tally: whether neighbouring cells lie far apart in memory

---@param reducer gpusim.Tally
---@param options gpusim.TallyOptions
local function spread_cells(reducer, options)
  if not reducer.shape or reducer.per_segment or options.tile ~= nil then
    check.fail("`spread` of gs.tally needs a `shape`, and goes with neither `tile` nor `per`")
  end
  local rows = (reducer.cells + SPREAD_COLUMNS - 1) // SPREAD_COLUMNS
  reducer.spread, reducer.cells = { rows, SPREAD_COLUMNS }, rows * SPREAD_COLUMNS
end

---@param options? gpusim.TallyOptions
---@return gpusim.Reducer
function estimates.tally(options)
  local reducer, given = new_tally("tally", options, { "tile", "spread" })
  if check.choice(given.spread or false, { true, false }, "`spread` of gs.tally") then
    spread_cells(reducer, given)
  end
  if given.tile == nil then return reducer end
  reducer.tile, reducer.cells = check.shape(given.tile, "the tile of gs.tally"), 1
  if #reducer.tile ~= #(reducer.shape or {}) or reducer.per_segment then
    check.fail("the tile of gs.tally needs an extent for each axis of `shape`, and no `per`")
  end
  for axis, edge in ipairs(reducer.tile) do
    check.integer(edge, "each extent of the tile of gs.tally", 1, 64)
    reducer.cells = reducer.cells * ((reducer.shape[axis] + edge - 1) // edge * edge)
  end
  return reducer
end

---@param reducer gpusim.Tally
---@param binning gpusim.Binning
---@return gpusim.Reducer
local function with_bins(reducer, binning)
  if reducer.cells > common.MOST_CELLS // binning.cells then
    check.fail("gs.%s can have at most 2^36 cells", reducer.kind)
  end
  reducer.kind, reducer.cells = "histogram", reducer.cells * binning.cells
  reducer.binning, reducer.coordinates = binning, #binning.axes
  return reducer
end

---@class gpusim.HistogramOptions: gpusim.TallyOptions, gpusim.BinOptions

---@param options gpusim.HistogramOptions
---@return gpusim.Reducer
function estimates.histogram(options)
  local reducer, given = new_tally("histogram", options, bins.KEYS)
  return with_bins(reducer, bins.on_line(given))
end

---@class gpusim.Histogram2dOptions: gpusim.TallyOptions
---@field x gpusim.BinOptions|number[]|gpusim.Array the bins of an axis, or just its edges
---@field y gpusim.BinOptions|number[]|gpusim.Array

---@param options gpusim.Histogram2dOptions
---@return gpusim.Reducer
function estimates.histogram2d(options)
  local reducer, given = new_tally("histogram2d", options, { "x", "y" })
  return with_bins(reducer, bins.on_plane(given))
end

return estimates
