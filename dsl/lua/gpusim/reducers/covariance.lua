-- gs.covariance: the mean and covariance matrix of weighted points.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local comoments = require "gpusim.reducers.comoments"
local primitives = require "gpusim.kernel.primitives"
local vec = require "gpusim.vec"
local weights = require "gpusim.reducers.weights"

local MOST_DIM, MOST_DIM_IN_REGISTERS = 128, 16
local NAN, VECTOR = 0 / 0, getmetatable(vec(0, 0, 0))

---@class gpusim.Covariance: gpusim.Reducer
---@field dim integer

---@param reducer gpusim.Covariance
---@param name string
---@param read fun(cell: integer): gpusim.Comoments?
---@param shape integer[]
---@return table
local function summarise(reducer, name, read, shape)
  local dim, count = reducer.dim, 1
  for _, extent in ipairs(shape) do count = count * extent end
  local matrices = arrays.array { shape = { count, dim, dim }, fill = NAN }
  local means = arrays.array { shape = { count, dim }, fill = NAN }
  local adds, effective = arrays.array { type = "i64", shape = { count } }, arrays.zeros { count }
  for cell = 1, count do
    local sums = read(cell - 1)
    if sums and sums.count > 0 then
      local divisor = sums.weight - sums.squares / sums.weight
      local is_in_range = sums.squares >= 0x1p-1000 and sums.squares < math.huge
      adds:set(cell, sums.count)
      effective:set(cell, sums.weight / (sums.squares / sums.weight))
      for i = 1, dim do
        means:set(cell, i, sums.mean[i])
        for j = 1, i do
          local product = sums.products[comoments.pair(i, j)]
          is_in_range = is_in_range and primitives.is_finite(product)
          -- If one point has nearly all of the weight, the divisor is only rounding error.
          local value = divisor > 0x1p-40 * sums.weight and product / divisor or NAN
          matrices:set(cell, i, j, value)
          matrices:set(cell, j, i, value)
        end
      end
      if not is_in_range then
        check.fail("the squares of the values or weights of '%s' do not fit in f64; scale them",
          name)
      end
    end
  end
  return {
    value = common.take(matrices, 1, common.extended(shape, dim, dim), reducer.type),
    mean = common.take(means, 1, common.extended(shape, dim), reducer.type),
    count = common.take(adds, 1, shape),
    effective_count = common.take(effective, 1, shape),
    present = reducer.per_segment and common.presence(adds, shape) or nil,
  }
end

---@param reducer gpusim.Covariance
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local dim, guard, weight_of = reducer.dim, common.guard(name, plan), weights(name, plan)
  local is_exact = plan.is_reproducible or dim > MOST_DIM_IN_REGISTERS
  local sums = (is_exact and comoments.exact or comoments.running)(reducer, name)
  local locate = common.locator(reducer, name, plan, "point [, weight]", 1, 2)
  local what = ("each coordinate for '%s'"):format(name)
  local handle = common.handle(name, function(...)
    local cell, point, given = locate(...)
    if getmetatable(point) == VECTOR then point = { point.x, point.y, point.z } end
    if type(point) ~= "table" or #point ~= dim then
      error("the reducer '" .. name .. "' takes a list of " .. dim .. " numbers", 0)
    end
    local x, weight = {}, weight_of(given)
    for i in primitives.next_unrolled, dim, 0 do
      x[i] = primitives.f64(primitives.number(point[i], what))
    end
    if guard.accepts_all(x) and guard.accepts(weight) and weight > 0 then
      sums.add(cell, x, weight)
    end
  end)
  return {
    name = name,
    channels = { sums.channel, guard.channel },
    open = function() return handle end,
    result = function(run)
      local cells = run.read(sums.channel)
      local function read(cell) return cells and sums.read(cells, cell) end
      return guard.report(run,
        summarise(reducer, name, read, common.result_shape(reducer, plan, run)))
    end,
  }
end

---@class gpusim.CovarianceOptions: gpusim.ReducerOptions
---@field dim integer how many numbers a point has

---@param options gpusim.CovarianceOptions
---@return gpusim.Reducer
return function(options)
  local reducer, given = common.new("covariance", options, { "dim" }, output)
  common.require_float_type(reducer)
  reducer.dim = check.integer(given.dim, "`dim` of gs.covariance", 1, MOST_DIM)
  return reducer
end
