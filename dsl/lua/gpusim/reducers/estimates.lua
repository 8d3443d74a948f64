-- Tallies, histograms and the integral: weighted means over the samples, with errors that stay
-- honest when one sample adds many times. The errors come from one of three estimators.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local native = require "gpusim.native"
local primitives = require "gpusim.kernel.primitives"
local session = require "gpusim.session"

local untile = require("gpusim.native.arrays").untile
local position, reduce = primitives.position, primitives.reduce

local estimates = {}

local FLOAT = { { type = "f64", identity = 0.0 } }
local LONGEST_STAGE = 1 << 24 -- rows in a batch, so that a long run has errors early on

---What one sample has added to a tally.
---@alias gpusim.OwnSum {sum: number, has_added: boolean, batch: integer?}

---@class gpusim.Estimator
---@field channel gpusim.Channel
---@field add fun(own: gpusim.OwnSum, cell: integer, value: number)
---@field batch? fun(): integer worked out once for each sample
---@field close? fun(own: gpusim.OwnSum) hands over the sum, if `add` keeps one
---@field count? fun(run: gpusim.Run) as in gpusim.Output
---Gives values, errors and, if per segment, presence.
---@field finish fun(run: gpusim.Run): gpusim.Array, gpusim.Array, gpusim.Array?

---Adds the latest job to the rows that each segment has had in each batch.
---@param channel gpusim.Channel
---@param run gpusim.Run
---@param counts gpusim.Array? none so far by default
---@return gpusim.Array counts
local function count_rows(channel, run, counts)
  local job, offsets = run.job, channel.per_segment and run.job.offsets
  counts = counts or arrays.array { shape = { offsets and run.segments or 1, channel.batches } }
  native.count_rows(counts, job.first, job.count, offsets)
  if offsets and job.is_uneven then native.mark_unreached(counts, offsets) end
  return counts
end

---@param channel gpusim.Channel
---@return fun(run: gpusim.Run)
local function row_counter(channel)
  return function(run)
    if channel.is_strata and run.sums_strata then return end
    run.memory[channel] = count_rows(channel, run, run.memory[channel])
  end
end

---@param value number
---@return gpusim.Array
local function single(value) return arrays.array { shape = { 1 }, fill = value } end

---Moments hold squares, which leave the range of a double long before the values do.
---@param name string
---@param values gpusim.Array
---@param errors gpusim.Array
---@param present gpusim.Array?
local function without_lost_error(name, values, errors, present)
  if #values > 1 then return values, errors, present end
  local size, stderr = math.abs(values:get(1)), errors:get(1)
  if size > 0 and size < 1e-140 and stderr < 1e-155 or size > 1e140 and stderr - stderr ~= 0 then
    session.note(("warning: '%s' has no error, since the squares of its values do not fit a "
      .. "double; scale them by a constant"):format(name))
    errors:set(1, 0 / 0)
  end
  return values, errors, present
end

---For one cell: each sample sums its own adds, and the spread of those sums gives the error.
---Segments that are strata have a cell each.
---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator
local function by_moments(reducer, name, plan)
  local channel = common.channel(reducer, name, "moments", FLOAT)
  channel.per_segment = plan.lanes ~= nil
  channel.is_strata = channel.per_segment and not reducer.per_segment
  if channel.is_strata then channel.layout = "auto" end -- copies could not be summed in one pass
  local function by_segment(run)
    local cells, present, size = common.read(channel, plan, run)
    local counts = run.memory[channel] or count_rows(channel, run)
    local values, errors = native.finish_moments(cells, size, counts)
    return values, errors, present
  end
  local function finish(run)
    if not channel.is_strata then return by_segment(run) end
    if run.job.is_uneven and run.job.is_fresh then return single(0 / 0), single(0 / 0) end
    local _, _, totals = run.read(channel)
    if totals then
      function reducer.strata_errors() return (select(2, by_segment(run))) end
      return single(totals:get(1)), single(math.sqrt(totals:get(2)))
    end
    local values, errors = by_segment(run)
    function reducer.strata_errors() return errors end
    return single(values:sum()), single(native.root_sum_of_squares(errors))
  end
  return {
    channel = channel,
    add = function(own, _, value)
      own.sum, own.has_added = own.sum + primitives.f64(value), true
    end,
    close = function(own)
      local cell = plan.lanes and position("segment") * plan.lanes + position("lane") or 0
      if channel.is_strata and not primitives.is_known(own.has_added) or own.has_added then
        reduce(channel, 0, cell, own.sum)
      end
    end,
    count = row_counter(channel),
    finish = function(run) return without_lost_error(name, finish(run)) end,
  }
end

---For many cells: samples are dealt to batches in turn, and the batches' spread gives the error.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param batches integer
---@return gpusim.Estimator
local function by_batches(reducer, name, plan, batches)
  local channel = common.channel(reducer, name, "sum", FLOAT)
  channel.batches = batches
  return {
    channel = channel,
    add = function(_, cell, value)
      local row = reducer.per_segment and position("row") - position("segment_start")
        or position("row")
      reduce(channel, row % batches, cell, value)
    end,
    count = row_counter(channel),
    finish = function(run)
      local cells, present, size = common.read(channel, plan, run)
      local values, errors = native.finish_batches(cells, size, run.memory[channel])
      return values, errors, present
    end,
  }
end

---For more cells than a cache holds copies of. The rows are cut into stages, and each stage deals
---its own to a few batches, so that only those are in use at a time.
---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@param batches integer
---@return gpusim.Estimator
local function by_stages(reducer, name, plan, batches)
  local channel, ways = common.channel(reducer, name, "sum", FLOAT), reducer.interleave or 1
  if plan.lanes or plan.model.draw_point or batches % ways ~= 0 then
    check.fail("`interleave` of '%s' must divide its %d batches, and goes with neither segments "
      .. "nor a sampler", name, batches)
  end
  channel.batches = batches
  local function stage_length(total_rows)
    return math.min((total_rows + batches - 1) // batches, LONGEST_STAGE) * ways
  end
  local function batch_of(row, total_rows)
    return (row // stage_length(total_rows) * ways + row % ways) % batches
  end
  return {
    channel = channel,
    batch = function() return batch_of(position("row"), position("total_rows")) end,
    add = function(own, cell, value) reduce(channel, own.batch, cell, value) end,
    count = function(run)
      local job, counts = run.job, run.memory[channel] or arrays.array { shape = { 1, batches } }
      local length = stage_length(job.total_rows)
      local even = job.count // (length // ways * batches) * (length // ways) -- in whole cycles
      for batch = 1, batches do counts:set(1, batch, counts:get(1, batch) + even) end
      local row = job.first + even * batches
      while row < job.first + job.count do
        local stage_end = math.min(job.first + job.count, (row // length + 1) * length)
        for first = row, math.min(row + ways, stage_end) - 1 do
          local batch = batch_of(first, job.total_rows) + 1
          counts:set(1, batch, counts:get(1, batch) + (stage_end - first + ways - 1) // ways)
        end
        row = stage_end
      end
      run.memory[channel] = counts
    end,
    finish = function(run)
      local cells, _, size = common.read(channel, plan, run)
      if run.job.is_stopped and run.rows > 1 and run.memory[channel]:get(1, 2) == 0 then
        session.note(("warning: '%s' has no errors yet. It fills its batches one after another, "
          .. "and the run was stopped in the first; with --time, all fill early"):format(name))
      end
      return native.finish_batches(cells, size, run.memory[channel])
    end,
  }
end

---For many cells under strata, where the strata's different means would swell the batches' spread.
---Neighbouring rows of a segment form pairs, whose first rows go to a plus batch and whose second
---go to its minus batch. Their difference has mean 0 and the variance of their sum. An odd segment
---ends in a triple, weighed (1, 1, -2) / sqrt(2) to the same effect; a last batch takes the rest.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param pairs_count integer
---@return gpusim.Estimator
local function by_contrasts(reducer, name, plan, pairs_count)
  local channel = common.channel(reducer, name, "sum", FLOAT)
  channel.batches = 2 * pairs_count + 1
  return {
    channel = channel,
    add = function(_, cell, value)
      local start = position("segment_start")
      local rows, place = position("segment_end") - start, position("row") - start
      local side, share, first = place % 2, 1.0, place - place % 2
      if rows % 2 == 1 and place >= rows - 3 then
        side, first = place == rows - 1 and 1 or 0, rows - 3
        share = rows == 1 and 0.0 or side == 1 and math.sqrt(2) or math.sqrt(0.5)
      end
      value = value * (position("total_rows") / rows)
      reduce(channel, (start + first) // 2 % pairs_count * 2 + side, cell, share * value)
      if share ~= 1 then reduce(channel, 2 * pairs_count, cell, (1 - share) * value) end
    end,
    finish = function(run)
      local cells, _, size = common.read(channel, plan, run)
      local values, errors = native.finish_contrasts(cells, size, pairs_count, run.rows)
      local function undefined() return arrays.array { shape = { size }, fill = 0 / 0 } end
      if run.job.is_uneven then return undefined(), undefined() end
      return values, run.has_single_row and undefined() or errors
    end,
  }
end

---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator
local function choose_estimator(reducer, name, plan)
  local is_stratified = plan.lanes and not reducer.per_segment
  -- A row's lanes share their random numbers, so they cannot count as separate samples.
  local has_own_sums = not reducer.shape and not reducer.bins and not reducer.batches
    and not (is_stratified and plan.lanes > 1)
  if has_own_sums and not reducer.batches then return by_moments(reducer, name, plan) end
  local batches = reducer.batches or reducer.cells > 1 << 24 and 8 or reducer.cells > 1 << 16
    and 16 or 32
  if (reducer.interleave or batches) ~= batches then
    return by_stages(reducer, name, plan, batches)
  end
  if is_stratified then return by_contrasts(reducer, name, plan, (batches + 1) // 2) end
  return by_batches(reducer, name, plan, batches)
end

---@class gpusim.Tally: gpusim.Reducer
---@field batches? integer
---@field interleave? integer
---@field strata_errors? fun(): gpusim.Array each one's, after a launch that did not accumulate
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
  local estimator, guard = choose_estimator(reducer, name, plan), common.guard(name, plan)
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
    if guard.accepts(value) then estimator.add(own_sum(), cell, value) end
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
    channels = { estimator.channel, guard.channel },
    count = estimator.count,
    -- Unlike 0, the sum's -0 can be folded away.
    open = function(sample)
      sample.sums[estimator] = { sum = primitives.f64(-0.0), has_added = false,
        batch = estimator.batch and estimator.batch() }
      return handle
    end,
    weigh = estimator.close and weigh,
    close = estimator.close and function() estimator.close(own_sum()) end,
    result = function(run)
      local is_unused = not run.read(estimator.channel)
        and (guard.report(run, {}).nonfinite or 0) == 0
      if is_integral and is_unused then return nil end
      local shape = common.result_shape(reducer, plan, run)
      return guard.report(run, shaped_result(reducer, shape, estimator.finish(run)))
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
    reducer.interleave = check.integer(given.interleave, "`interleave` of gs." .. kind, 1, 1024)
  end
  return reducer, given
end

---@class gpusim.TallyOptions: gpusim.ReducerOptions
---@field batches? integer
---@field interleave? integer how many of the batches take samples at a time; all by default
---@field tile? integer[] of gs.tally: an extent for each axis, of cells that lie together in memory

---@param options? gpusim.TallyOptions
---@return gpusim.Reducer
function estimates.tally(options)
  local reducer, given = new_tally("tally", options, { "tile" })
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
