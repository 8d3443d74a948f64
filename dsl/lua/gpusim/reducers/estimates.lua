-- Tallies, histograms and the integral: weighted means over the samples, with errors.
local arrays = require "gpusim.array"
local chains = require "gpusim.trust.chains"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local estimators = require "gpusim.reducers.estimators"
local primitives = require "gpusim.kernel.primitives"
local trust = require "gpusim.trust"

local untile = require("gpusim.native.arrays").untile

local estimates = {}

local SPREAD_COLUMNS = 1024

---@class gpusim.Tally: gpusim.Reducer
---@field batches? integer
---@field interleave? integer|"auto"
---@field batch_sums? fun(): number[], number[] of a single cell: each batch's sum and rows
---@field strata_errors? fun(): gpusim.Array, gpusim.Array each one's error and mean
---@field bins? integer of a histogram, which has a cell for `under` before them and `over` after
---@field edges? number[]

---The cell for x, from 0 to bins + 1. Comparing with the nearest edge makes it exact.
---@param reducer gpusim.Tally
---@param real "f32"|"f64" the precision of the comparison
---@return fun(x: number): integer
local function bin_finder(reducer, real)
  local bins, lo = reducer.bins or 1, reducer.edges[1]
  local scale = bins / (reducer.edges[bins + 1] - lo)
  local edges = arrays.array { type = real, shape = { bins + 1 }, fill = reducer.edges }
  local convert = primitives[real]
  return function(x)
    x = convert(x)
    local place = (x - lo) * scale + 0.5
    place = place > 0 and place or 0.0
    local nearest = math.floor(place < bins and place or bins)
    return x < convert(edges:get(nearest + 1)) and nearest or nearest + 1
  end
end

---Whether f32 places each edge to a thousandth of a bin, and holds all integers between them.
---@param edges number[]
---@return boolean
local function suits_f32(edges)
  local largest = math.max(-edges[1], edges[#edges])
  return largest < 0x1p24 and largest <= 0x1p14 * (edges[2] - edges[1]) and largest > 0x1p-100
end

---@param reducer gpusim.Tally
---@param shape integer[]
---@param values gpusim.Array
---@param errors gpusim.Array
---@param present gpusim.Array?
---@return table
local function shaped_result(reducer, shape, values, errors, present)
  if reducer.tile then
    values, errors = untile(values, shape, reducer.tile), untile(errors, shape, reducer.tile)
  elseif reducer.spread then
    local stored, flat = { reducer.spread[2], reducer.spread[1] }, { reducer.cells }
    values = values:reshape(stored):transpose():reshape(flat)
    errors = errors:reshape(stored):transpose():reshape(flat)
  end
  local function part(own_shape, ...)
    return {
      value = common.take(values, 1, own_shape, reducer.type, ...),
      stderr = common.take(errors, 1, own_shape, reducer.type, ...),
      present = present and common.take(present, 1, own_shape, nil, ...),
    }
  end
  local bins = reducer.bins
  if not bins then return part(shape) end
  local under, over = part(shape, 0, 1, bins + 2), part(shape, bins + 1, 1, bins + 2)
  shape[#shape + 1] = bins
  local result = part(shape, 1, bins, bins + 2)
  result.edges = arrays.array { shape = { bins + 1 }, fill = reducer.edges }
  result.under, result.under_stderr = under.value, under.stderr
  result.over, result.over_stderr = over.value, over.stderr
  return result
end

---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local estimator, guard = estimators.choose(reducer, name, plan), common.guard(name, plan)
  local is_single = not (reducer.shape or reducer.bins or reducer.per_segment)
  local checks = is_single and trust.new(name, plan) or nil
  local chain = estimator.close and chains.for_tally(reducer, name, plan) or nil
  local find_bin = reducer.bins and bin_finder(reducer, suits_f32(reducer.edges) and plan.model.real
    or "f64")
  local locate = find_bin and common.locator(reducer, name, plan, "x [, v]", 1, 2)
    or common.locator(reducer, name, plan, "v", 1, 1)
  local what = ("the value for '%s'"):format(name)
  local function own_sum() return primitives.current().sums[estimator] end
  local handle = common.handle(name, function(...)
    local cell, value, amount = locate(...)
    value = primitives.number(value, what)
    if find_bin then
      if not guard.accepts(value) then return end
      cell = cell * (reducer.bins + 2) + find_bin(value)
      value = select("#", ...) > #(reducer.shape or {}) + 1 and primitives.number(amount, what) or 1
    end
    local sample = primitives.current() --[[@as gpusim.Sample]]
    if not sample.is_weighed and not estimator.close then
      sample.needs_unit_weight = "adds to '" .. name .. "'"
    end
    value = value * sample.weight
    if not guard.accepts(value) then return end
    local own = own_sum()
    if estimator.add then estimator.add(own, cell, value) end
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
      chain and { chain.channel }),
    count = function(run)
      if estimator.count then estimator.count(run) end
      if chain and chain.count then chain.count(run) end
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
      if checks and common.may_hold(own.has_added) then checks.observe(own.sum) end
    end,
    result = function(run)
      local is_unused = not run.read(estimator.channel)
        and (guard.report(run, {}).nonfinite or 0) == 0
      if is_integral and is_unused then return nil end
      local values, errors, present, largest = estimator.finish(run)
      if chain and run.launches > 1 then
        errors = chains.larger_errors(errors, select(2, chain.finish(run)), chain.channel.batches)
      end
      if checks then
        local estimate = { value = values:get(1), stderr = errors:get(1) }
        checks.review(run, estimate, run.rows, largest)
        return guard.report(run, common.narrowed(estimate, reducer.type))
      end
      local shape = common.result_shape(reducer, plan, run)
      return guard.report(run, shaped_result(reducer, shape, values, errors, present))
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

---@class gpusim.HistogramOptions: gpusim.TallyOptions
---@field bins integer
---@field lo number
---@field hi number

---@param options gpusim.HistogramOptions
---@return gpusim.Reducer
function estimates.histogram(options)
  local reducer, given = new_tally("histogram", options, { "bins", "lo", "hi" })
  local bins = check.integer(given.bins, "the bins of gs.histogram", 1, 1 << 20)
  local lo = check.number(given.lo, "`lo` of gs.histogram") + 0.0
  local hi = check.number(given.hi, "`hi` of gs.histogram") + 0.0
  if lo >= hi then check.fail("gs.histogram needs lo < hi, not %s and %s", given.lo, given.hi) end
  reducer.bins, reducer.cells, reducer.edges = bins, reducer.cells * (bins + 2), {}
  for i = 0, bins do reducer.edges[i + 1] = i < bins and lo + (hi - lo) * i / bins or hi end
  return reducer
end

return estimates
