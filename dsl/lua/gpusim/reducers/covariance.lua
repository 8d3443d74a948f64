-- gs.covariance: the mean and covariance matrix of weighted points.
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local comoments = require "gpusim.reducers.comoments"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"
local vec = require "gpusim.vec"
local weights = require "gpusim.reducers.weights"

local MOST_DIM, MOST_DIM_IN_REGISTERS = 128, 16
local VECTOR = getmetatable(vec(0, 0, 0))

---@class gpusim.Covariance: gpusim.Reducer
---@field dim integer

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
    recipe = { kind = "covariance", reducer = reducer, channel = sums.channel,
      guard = guard.channel },
    open = function() return handle end,
    result = function(run)
      local shape = common.result_shape(reducer, plan, run)
      local count = common.size(reducer --[[@as any]], run.segments, plan.lanes)
      local matrices, means, adds, effective = statistics.finish_covariances(
        (run.read(sums.channel)), is_exact, count, dim, name)
      return guard.report(run, {
        value = common.take(matrices, 1, common.extended(shape, dim, dim), reducer.type),
        mean = common.take(means, 1, common.extended(shape, dim), reducer.type),
        count = common.take(adds, 1, shape),
        effective_count = common.take(effective, 1, shape),
        present = reducer.per_segment and common.presence(adds, shape) or nil,
      })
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
