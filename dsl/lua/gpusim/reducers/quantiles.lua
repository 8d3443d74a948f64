-- gs.quantiles: a histogram whose bins have equal widths in log |x|, as in DDSketch (Masson, Rim
-- and Lee, 2019). Each bin also keeps its least and greatest value, which bracket a quantile.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"
local weights = require "gpusim.reducers.weights"

local ACCURACY, WHOLE_RANGE = 0.01, { 0x1p-1074, 0x1.fffffffffffffp1023 }

---@class gpusim.Quantiles: gpusim.Reducer
---@field levels number[]
---@field origin number
---@field accuracy number
---@field range number[] of the magnitudes that get that accuracy

---Zero has the middle bin. On each side there is one below the range, its own, and one above it.
---@param reducer gpusim.Quantiles
---@return fun(x: number): integer bin from 0
---@return integer middle
local function bin_finder(reducer)
  local scale, start = 1 / math.log(1 + reducer.accuracy), math.log(reducer.range[1])
  local slack = 1e-3 -- in bins, since a kernel's logarithm may round differently
  local middle = math.floor((math.log(reducer.range[2]) - start) * scale + 2 * slack) + 3
  return function(x)
    if reducer.origin ~= 0 then x = x - reducer.origin end
    local place = (math.log(math.abs(x)) - start) * scale + (2 + slack)
    place = place > 1 and place or 1.0
    local distance = x == 0 and 0 or math.floor(place < middle and place or middle)
    return x < 0 and middle - distance or middle + distance
  end, middle
end

---@param reducer gpusim.Quantiles
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local find_bin, middle = bin_finder(reducer)
  local width, guard, weight_of = 2 * middle + 1, common.guard(name, plan), weights(name, plan)
  local sums = common.channel(reducer, name, "sum", operators.FLOAT)
  local extremes = common.hidden_channel(reducer, name .. " extremes", "extremes", operators.FLOAT)
  sums.cells, extremes.cells = reducer.cells * width, reducer.cells * width
  local locate = common.locator(reducer, name, plan, "x [, weight]", 1, 2)
  local what = ("the value for '%s'"):format(name)
  local handle = common.handle(name, function(...)
    local cell, x, given = locate(...)
    local weight = weight_of(given)
    x = primitives.f64(primitives.number(x, what))
    if not (guard.accepts(x) and guard.accepts(weight) and weight > 0) then return end
    cell = cell * width + find_bin(x)
    primitives.reduce(sums, 0, cell, weight)
    primitives.reduce(extremes, 0, cell, x == 0 and 0.0 or x)
  end)

  local function result(run)
    local shape = common.result_shape(reducer, plan, run)
    local levels = arrays.array { shape = { #reducer.levels }, fill = reducer.levels }
    local totals, _, size = common.read(sums, plan, run)
    local values, lowers, uppers, weight, is_crowded = statistics.finish_quantiles(totals,
      (common.read(extremes, plan, run)), size // width, width, levels, name)
    if is_crowded then
      run.note(("warning: most values of '%s' are within its `accuracy` of each other, so their "
        .. "quantiles are not resolved; give it an `origin` near them"):format(name))
    end
    local function shaped(flat)
      return common.take(flat, 1, common.extended(shape, #levels), reducer.type)
    end
    return guard.report(run, { value = shaped(values), lower = shaped(lowers),
      upper = shaped(uppers), levels = levels,
      present = reducer.per_segment and common.presence(weight, shape) or nil })
  end
  return {
    name = name,
    channels = { sums, extremes, guard.channel },
    recipe = { kind = "quantiles", reducer = reducer, sums = sums, extremes = extremes,
      width = width, guard = guard.channel },
    open = function() return handle end,
    result = result,
  }
end

---@param given any
---@return number[]
local function check_levels(given)
  if not check.is_list(given) or #given == 0 then
    check.fail("gs.quantiles needs `levels`, a list such as {0.05, 0.5, 0.95}")
  end
  local levels = {}
  for i, level in ipairs(given) do
    levels[i] = check.number(level, "each level of gs.quantiles")
    if level < 0 or level > 1 then
      check.fail("each level of gs.quantiles must be from 0 to 1, not %s", level)
    end
  end
  return levels
end

---@param given any
---@return number[]
local function check_range(given)
  local what = "`range` of gs.quantiles"
  if not (check.is_list(given) and #given == 2 and check.number(given[1], what) > 0
    and check.number(given[2], what) > given[1]) then
    check.fail("%s must be a least and a greatest magnitude, such as {1e-3, 1e6}", what)
  end
  return { given[1], given[2] }
end

---@class gpusim.QuantilesOptions: gpusim.ReducerOptions
---@field levels number[] from 0 to 1
---@field accuracy? number relative to a quantile's distance from the origin
---@field origin? number 0 by default
---@field range? number[] the least and greatest such distance, other than 0; any by default

---@param options gpusim.QuantilesOptions
---@return gpusim.Reducer
return function(options)
  local reducer, given = common.new("quantiles", options,
    { "levels", "accuracy", "origin", "range" }, output)
  common.require_float_type(reducer, "it interpolates")
  reducer.levels = check_levels(given.levels)
  reducer.range = check_range(given.range or WHOLE_RANGE)
  reducer.origin = check.number(given.origin or 0, "`origin` of gs.quantiles")
  reducer.accuracy = check.number(given.accuracy or ACCURACY, "`accuracy` of gs.quantiles")
  if reducer.accuracy < 1e-6 or reducer.accuracy > 0.5 then
    check.fail("`accuracy` of gs.quantiles must be from 1e-6 to 0.5, not %s", given.accuracy)
  end
  return reducer
end
