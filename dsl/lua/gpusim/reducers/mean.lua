-- gs.mean: the mean of all adds. One sample's adds may be correlated, so its error counts samples.
local chains = require "gpusim.trust.chains"
local common = require "gpusim.reducers.common"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"
local trust = require "gpusim.trust"

local position, reduce, f64 = primitives.position, primitives.reduce, primitives.f64

---What one sample has added so far.
---@class gpusim.OwnAdds
---@field has_added boolean
---@field has_added_again boolean
---@field repeats boolean whether two adds may have gone to one cell
---@field cell integer of the latest add
---@field sum number of the adds that the channel for errors has not had yet
---@field count number of those

---Finds the error where adds cannot count as independent.
---@class gpusim.MeanErrors
---@field channels gpusim.Channel[]
---@field repeats? gpusim.Channel of batches: notes whether a sample has added to a cell twice
---@field is_needed? boolean even if none has
---@field add fun(own: gpusim.OwnAdds, cell: integer, value: number)
---@field close fun(own: gpusim.OwnAdds)
---Gives nothing if they can. Else it gives the errors and, for one cell, how many samples count.
---@field finish fun(run: gpusim.Run, adds: gpusim.Array, size: integer): gpusim.Array?, number?

---VEGAS draws its points unevenly, and this undoes that.
---@param plan gpusim.Plan
---@return number
local function sampler_weight(plan)
  if not plan.has_uneven_points then return 1.0 end
  if not plan.lanes then return f64(primitives.current().jacobian) end
  local rows = position("segment_end") - position("segment_start")
  return f64(primitives.current().jacobian) * (f64(position("total_rows")) / f64(rows))
end

---For one cell in each segment, or in all: each sample's own mean is one value.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.MeanErrors
local function by_samples(reducer, name, plan)
  local channel = common.hidden_channel(reducer, name .. " by samples", "weighted_moments",
    operators.WEIGHTED)
  return {
    channels = { channel },
    add = function(own, _, value) own.sum, own.count = own.sum + value, own.count + 1 end,
    close = function(own)
      if (plan.has_uneven_points or common.may_hold(own.has_added_again)) and own.has_added then
        local weight = sampler_weight(plan) * own.count
        reduce(channel, 0, common.segment_cell(reducer, plan), own.sum / own.count, weight * weight)
      end
    end,
    finish = function(run, adds, size)
      if not run.read(channel) then return nil end
      local errors, samples = statistics.finish_clusters(adds, (common.read(channel, plan, run)),
        size)
      return errors, size > 0 and samples:get(1) or nil
    end,
  }
end

---Sums of the values and of their weights, in batches to which the rows are dealt in turn.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@param batches integer
---@return gpusim.Channel[]
---@return fun(cell: integer, sum: number, count: number) add
---@return fun(run: gpusim.Run): gpusim.Array errors
local function batched_ratio(reducer, name, plan, batches)
  local sums = common.hidden_channel(reducer, name .. " sums", "sum", operators.FLOAT)
  local weights = common.hidden_channel(reducer, name .. " weights", "sum", operators.FLOAT)
  sums.batches, weights.batches = batches, batches
  local function add(cell, sum, count)
    local batch, weight = common.batch(reducer, batches), sampler_weight(plan)
    reduce(sums, batch, cell, weight * sum)
    reduce(weights, batch, cell, weight * count)
  end
  local function errors(run)
    local cells, _, size = common.read(sums, plan, run)
    return statistics.finish_ratios(cells, (common.read(weights, plan, run)), size, batches)
  end
  return { sums, weights }, add, errors
end

---For many cells. An add waits for the next, so that a kernel with only one needs no batches.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.MeanErrors
local function by_batches(reducer, name, plan)
  local batches = common.batches_for(reducer.cells)
  local channels, add, errors = batched_ratio(reducer, name, plan, batches)
  local repeats = common.hidden_channel({ cells = 1, per_segment = false } --[[@as any]],
    name .. " repeats", "max", operators.INTEGER)
  local shares_rows = (plan.lanes or 1) > 1 and not reducer.per_segment
  local is_needed = shares_rows or plan.has_uneven_points
  local carries_state = chains.may_carry_state(plan)
  return {
    channels = common.channels(channels, { repeats }), repeats = repeats, is_needed = is_needed,
    add = function(own, cell, value)
      if own.has_added then add(own.cell, own.sum, 1) end
      own.repeats = own.repeats or own.has_added and cell <= own.cell
      own.cell, own.sum, own.count = cell, value, 1
    end,
    close = function(own)
      local has_batches = is_needed or carries_state or common.may_hold(own.has_added_again)
      if has_batches and own.has_added then add(own.cell, own.sum, 1) end
      if own.repeats then reduce(repeats, 0, 0, 1) end
    end,
    finish = function(run)
      local has_repeats = common.read(repeats, plan, run):get(1) > 0
      return (is_needed or has_repeats or carries_state and run.launches > 1) and errors(run) or nil
    end,
  }
end

---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local is_weighted = plan.has_uneven_points
  local adds = is_weighted and common.channel(reducer, name, "weighted_moments", operators.WEIGHTED)
    or common.channel(reducer, name, "moments", operators.FLOAT)
  local counts = is_weighted and common.hidden_channel(reducer, name .. " count", "sum",
    operators.INTEGER) or nil
  local has_own_means = not reducer.shape and (reducer.per_segment or (plan.lanes or 1) == 1)
  local spread = (has_own_means and by_samples or by_batches)(reducer, name, plan)
  local checks = not reducer.shape and not reducer.per_segment
    and trust.new(name, plan, plan.model.draw_point ~= nil or not has_own_means) or nil
  local chain_batches = chains.batches(plan)
  local chain_channels, add_to_chain, chain_errors
  if has_own_means and chains.may_carry_state(plan) then
    chain_channels, add_to_chain, chain_errors = batched_ratio(reducer, name, plan, chain_batches)
  end

  local guard, locate = common.guard(name, plan), common.locator(reducer, name, plan, "v", 1, 1)
  local what = ("the value for '%s'"):format(name)
  local function own_adds() return primitives.current().sums[spread] end
  local handle = common.handle(name, function(...)
    local cell, value = locate(...)
    value = primitives.number(value, what)
    if not guard.accepts(value) then return end
    reduce(adds, 0, cell, value, sampler_weight(plan))
    if counts then reduce(counts, 0, cell, 1) end
    local own = own_adds()
    spread.add(own, cell, f64(value))
    own.has_added_again, own.has_added = own.has_added, true
  end)

  return {
    name = name,
    recipe = { kind = "mean", reducer = reducer, adds = adds, counts = counts, spread = spread,
      checks = checks, guard = guard.channel },
    channels = common.channels({ adds, guard.channel }, { counts }, spread.channels,
      checks and checks.channels, chain_channels),
    open = function(sample)
      sample.sums[spread] = { has_added = false, has_added_again = false, repeats = false,
        cell = 0, sum = f64(-0.0), count = 0 }
      return handle
    end,
    close = function()
      local own = own_adds()
      spread.close(own)
      if not own.has_added then return end
      if add_to_chain then add_to_chain(common.segment_cell(reducer, plan), own.sum, own.count) end
      if checks then checks.observe(own.sum / own.count) end
    end,
    result = function(run)
      local cells, present, size = common.read(adds, plan, run)
      local count = counts and common.read(counts, plan, run)
        or common.take(cells, 1, { size }, "i64")
      local means, errors, spreads = statistics.finish_means(cells, size, count)
      local honest, samples = spread.finish(run, cells, size)
      errors = honest or errors
      if chain_errors and run.launches > 1 then
        errors = chains.larger_errors(errors, chain_errors(run), chain_batches)
      end
      local shape = common.result_shape(reducer, plan, run)
      local own_type = not checks and reducer.type or nil
      local result = {
        value = common.take(means, 1, shape, own_type),
        stderr = common.take(errors, 1, shape, own_type),
        stddev = common.take(spreads, 1, shape, own_type),
        count = common.take(count, 1, shape),
        present = present and common.take(present, 1, shape),
      }
      if checks then checks.review(run, result, samples or result.count) end
      return guard.report(run, common.narrowed(result, reducer.type))
    end,
  }
end

---@param options? gpusim.ReducerOptions
---@return gpusim.Reducer
return function(options)
  local reducer = common.new("mean", options, {}, output)
  common.require_float_type(reducer)
  return reducer
end
