-- The ways to a tally's value and error. Each stays honest when one sample adds many times.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"

local position, reduce = primitives.position, primitives.reduce

local estimators = {}

local FLOAT = operators.FLOAT
local LONGEST_STAGE = 1 << 24 -- rows in a batch, so that a long run has errors early on
local USUAL_CACHE_BYTES = 48 << 20

---What one sample has added to a tally.
---@alias gpusim.OwnSum {sum: number, has_added: boolean, batch: integer?}

---@class gpusim.Estimator
---@field channel gpusim.Channel
---@field method "moments"|"strata"|"batches"|"contrasts"
---@field ways? integer the batches that take rows at a time, if not all
---@field is_finer? boolean of one for `derived`: whether it has more batches than the tally's own
---@field add? fun(own: gpusim.OwnSum, cell: integer, value: number) unless it takes whole sums
---@field batch? fun(): integer worked out once for each sample
---@field close? fun(own: gpusim.OwnSum) takes the sample's sum
---@field count? fun(run: gpusim.Run) as in gpusim.Output
---@field review? fun(run: gpusim.Run) gives the warnings of `finish`
---Gives values, errors, presence if per segment, and under strata the most that one row has moved
---the value.
---@field finish fun(run: gpusim.Run): gpusim.Array, gpusim.Array, gpusim.Array?, number?

---Adds the latest job to the rows that each segment has had in each batch.
---@param channel gpusim.Channel
---@param run gpusim.Run
---@param counts gpusim.Array? none so far by default
---@return gpusim.Array counts
local function count_rows(channel, run, counts)
  local job, offsets = run.job, channel.per_segment and run.job.offsets
  counts = counts or arrays.zeros { offsets and run.segments or 1, channel.batches }
  statistics.count_rows(counts, job.first, job.count, offsets)
  if offsets and job.is_uneven then statistics.mark_unreached(counts, offsets) end
  return counts
end

---@param channel gpusim.Channel
---@return fun(run: gpusim.Run)
local function row_counter(channel)
  return function(run) run.memory[channel] = count_rows(channel, run, run.memory[channel]) end
end

---@param value number
---@return gpusim.Array
local function single(value) return arrays.array { shape = { 1 }, fill = value } end

---A stratum without rows would silently leave its share out of the sum.
---@param name string
---@param run gpusim.Run
local function require_rows_in_strata(name, run)
  local empty = run.job.first_empty_segment
  if not empty then return end
  check.fail("segment %d has no rows, but '%s' takes the segments as strata, and would leave that "
    .. 'one out of its sum. Give it at least two rows, or give the tally per = "segment"', empty,
    name)
end

---For one cell in each segment, or in all: the spread of the samples' own sums gives the error.
---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator
local function by_moments(reducer, name, plan)
  local channel = common.channel(reducer, name, "moments", FLOAT)
  return {
    channel = channel, method = "moments",
    close = function(own)
      if own.has_added then reduce(channel, 0, common.segment_cell(reducer, plan), own.sum) end
    end,
    count = row_counter(channel),
    finish = function(run)
      local cells, present, size = common.read(channel, plan, run)
      local values, errors = statistics.finish_tallies(cells, size, run.memory[channel])
      return values, errors, present
    end,
  }
end

---For one cell under strata: the same for each segment, and their means and variances add up.
---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator
local function by_strata(reducer, name, plan)
  local channel = common.channel(reducer, name, "stratum", FLOAT)
  channel.per_segment, channel.is_strata = true, true
  channel.layout = "auto" -- copies could not be summed in one pass
  return {
    channel = channel, method = "strata",
    close = function(own)
      if not primitives.is_known(own.has_added) or own.has_added then
        reduce(channel, 0, position("segment"), own.sum)
      end
    end,
    -- In a kernel every row adds, if only 0. The interpreter leaves those out.
    count = function(run)
      if not run.is_compiled then row_counter(channel)(run) end
    end,
    finish = function(run)
      local has_cells, _, totals = run.read(channel)
      if has_cells and run.job.is_fresh then require_rows_in_strata(name, run) end
      if run.job.is_uneven and run.job.is_fresh then return single(0 / 0), single(0 / 0) end
      function reducer.strata_errors()
        local cells, _, size = common.read(channel, plan, run)
        local rows = run.memory[channel] or native_cells.slice(cells, 1, { size })
        local means, errors = statistics.finish_tallies(cells, size, rows)
        return errors, means
      end
      if not totals then
        local cells, _, size = common.read(channel, plan, run)
        totals = statistics.sum_strata(cells, size, run.memory[channel])
      end
      local value, stderr, largest = statistics.finish_strata(totals)
      return single(value), single(stderr), nil, largest
    end,
  }
end

---For many cells: samples are dealt to batches in turn, and the batches' spread gives the error.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param batches integer
---@return gpusim.Estimator
local function by_batches(reducer, name, plan, batches)
  ---@cast reducer gpusim.Tally
  local channel = common.channel(reducer, name, "sum", FLOAT)
  channel.batches = batches
  return {
    channel = channel, method = "batches",
    add = function(_, cell, value) reduce(channel, common.batch(reducer, batches), cell, value) end,
    count = row_counter(channel),
    finish = function(run)
      local cells, present, size = common.read(channel, plan, run)
      local values, errors = statistics.finish_batches(cells, size, run.memory[channel])
      reducer.batch_sums = size == 1 and function()
        return native_cells.slice(cells, 1, { batches }):tolist(), run.memory[channel]:tolist()[1]
      end or nil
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
---@param ways integer the batches of a stage
---@return gpusim.Estimator
local function by_stages(reducer, name, plan, batches, ways)
  local channel = common.channel(reducer, name, "sum", FLOAT)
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
  local function review(run)
    if run.job.is_stopped and run.rows > 1 and run.memory[channel]:get(1, 2) == 0 then
      run.note(("warning: '%s' has no errors yet. It fills its batches one after another, "
        .. "and the run was stopped in the first; with --time, all fill early"):format(name))
    end
  end
  return {
    channel = channel, method = "batches", ways = ways, review = review,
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
      review(run)
      return statistics.finish_batches(cells, size, run.memory[channel])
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
    channel = channel, method = "contrasts",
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
      if run.read(channel) then require_rows_in_strata(name, run) end
      local values, errors = statistics.finish_contrasts(cells, size, pairs_count, run.rows)
      local function undefined() return arrays.array { shape = { size }, fill = 0 / 0 } end
      if run.job.is_uneven then return undefined(), undefined() end
      return values, run.has_single_row and undefined() or errors
    end,
  }
end

estimators.contrasted = by_contrasts

---A row's batch is the same in every launch.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param batches integer
---@return gpusim.Estimator
function estimators.batched(reducer, name, plan, batches)
  if plan.lanes and not reducer.per_segment then
    return by_contrasts(reducer, name, plan, (batches + 1) // 2)
  end
  return by_batches(reducer, name, plan, batches)
end

---How many batches take samples at a time. "auto" fills two thirds of the cache with them.
---@param reducer gpusim.Tally
---@param plan gpusim.Plan
---@param batches integer
---@return integer
local function ways_of(reducer, plan, batches)
  local ways = reducer.interleave or batches
  if ways ~= "auto" then return ways --[[@as integer]] end
  if plan.lanes or plan.model.draw_point or plan.model.derived then return batches end
  local bytes = reducer.cells * 8 -- a GPU keeps the rest of an exact cell apart
  local room = (plan.cache_bytes or USUAL_CACHE_BYTES) * 2 // 3
  ways = math.max(1, math.min(batches, room // bytes))
  while batches % ways ~= 0 do ways = ways - 1 end
  return ways
end

---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator
function estimators.choose(reducer, name, plan)
  local is_stratified = plan.lanes and not reducer.per_segment
  -- A row's lanes share their random numbers, so they cannot count as separate samples.
  local has_own_sums = not reducer.shape and not reducer.binning and not reducer.batches
    and not (is_stratified and plan.lanes > 1)
  if has_own_sums then return (is_stratified and by_strata or by_moments)(reducer, name, plan) end
  local batches = reducer.batches or common.batches_for(reducer.cells)
  local ways = ways_of(reducer, plan, batches)
  if ways ~= batches then return by_stages(reducer, name, plan, batches, ways) end
  return estimators.batched(reducer, name, plan, batches)
end

return estimators
