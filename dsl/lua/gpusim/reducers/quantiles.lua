-- gs.quantiles: a histogram whose bins have equal widths in log |x|, as in DDSketch (Masson, Rim
-- and Lee, 2019). Each bin also keeps its least and greatest value, which bracket a quantile.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local weights = require "gpusim.reducers.weights"

local ACCURACY, WHOLE_RANGE = 0.01, { 0x1p-1074, 0x1.fffffffffffffp1023 }
local CROWDED_SHARE = 0.5
local ROUNDING = 1 - 0x1p-50 -- a level such as 0.7 may be a little more than it was meant to be

---@class gpusim.Quantiles: gpusim.Reducer
---@field levels number[]
---@field origin number
---@field accuracy number
---@field range number[] of the magnitudes that get that accuracy

---@class gpusim.Bin
---@field weight number
---@field least number
---@field greatest number
---@field is_outside boolean of the range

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

---@param bins gpusim.Bin[] in ascending order
---@param total number their weight
---@param level number
---@return number value
---@return gpusim.Bin bin that holds it
local function quantile(bins, total, level)
  if level == 0 then return bins[1].least, bins[1] end
  if level == 1 then return bins[#bins].greatest, bins[#bins] end
  local at, below = 1, 0.0
  while at < #bins and below + bins[at].weight < level * total * ROUNDING do
    at, below = at + 1, below + bins[at].weight
  end
  local bin = bins[at]
  local share = (level * total - below) / bin.weight
  return math.max(bin.least, math.min(bin.least + share * (bin.greatest - bin.least),
    bin.greatest)), bin
end

---Sets one cell's quantiles and their brackets.
---@param reducer gpusim.Quantiles
---@param name string
---@param run gpusim.Run
---@param bins gpusim.Bin[]
---@param set fun(level: integer, value: number, lower: number, upper: number)
local function find_quantiles(reducer, name, run, bins, set)
  local total = 0.0
  for _, bin in ipairs(bins) do total = total + bin.weight end
  if total == math.huge then check.fail("the sum of the weights of '%s' overflows", name) end
  for i, level in ipairs(reducer.levels) do
    local value, bin = quantile(bins, total, level)
    if level == 0 or level == 1 or bin.least == bin.greatest then
      set(i, value, value, value)
    elseif bin.is_outside then
      check.fail("the quantile %s of '%s' lies between %g and %g, which is outside its `range`; "
        .. "widen that", level, name, bin.least, bin.greatest)
    else
      set(i, value, bin.least, bin.greatest)
      if bin.weight > CROWDED_SHARE * total then
        run.note(("warning: most values of '%s' are within its `accuracy` of each other, so their "
          .. "quantiles are not resolved; give it an `origin` near them"):format(name))
      end
    end
  end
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

  ---@param run gpusim.Run
  ---@return table<integer, gpusim.Bin[]> bins of the cells that have any, from 1
  local function read_bins(run)
    local bounds, by_cell = run.read(extremes), {}
    if not bounds then return by_cell end
    local totals, _, size = common.read(sums, plan, run)
    for _, at in ipairs(native_cells.find_nonzero(totals, size)) do
      local cell, distance = (at - 1) // width + 1, math.abs((at - 1) % width - middle)
      local bin = bounds:get(at)
      bin.weight, bin.is_outside = totals:get(at), distance == 1 or distance == middle
      by_cell[cell] = by_cell[cell] or {}
      table.insert(by_cell[cell], bin)
    end
    return by_cell
  end

  local function result(run)
    local shape, count = common.result_shape(reducer, plan, run), #reducer.levels
    local cells = common.size(sums, run.segments, plan.lanes) // width
    local keys, fields, used = { "value", "lower", "upper" }, {}, arrays.zeros { cells }
    for _, key in ipairs(keys) do
      fields[key] = arrays.array { shape = { cells, count }, fill = 0 / 0 }
    end
    for cell, bins in pairs(read_bins(run)) do
      used:set(cell, 1)
      find_quantiles(reducer, name, run, bins, function(level, ...)
        for i, key in ipairs(keys) do fields[key]:set(cell, level, (select(i, ...))) end
      end)
    end
    for _, key in ipairs(keys) do
      fields[key] = common.take(fields[key], 1, common.extended(shape, count), reducer.type)
    end
    fields.levels = arrays.array { shape = { count }, fill = reducer.levels }
    fields.present = reducer.per_segment and common.presence(used, shape) or nil
    return guard.report(run, fields)
  end
  return { name = name, channels = { sums, extremes, guard.channel }, result = result,
    open = function() return handle end }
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
