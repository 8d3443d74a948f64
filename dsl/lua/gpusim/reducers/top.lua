-- gs.top: the k greatest values. templates/common/top.h says how they are kept.
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local primitives = require "gpusim.kernel.primitives"

local MOST_PLACES = 4096
local FIELDS = { { type = "f64", identity = -math.huge } }

---@class gpusim.Top: gpusim.Reducer
---@field k integer

---@param reducer gpusim.Top
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local channel, guard = common.channel(reducer, name, "top", FIELDS), common.guard(name, plan)
  channel.batches = reducer.k
  local locate = common.locator(reducer, name, plan, "v", 1, 1)
  local what = ("the value for '%s'"):format(name)
  local handle = common.handle(name, function(...)
    local cell, value = locate(...)
    value = primitives.number(value, what)
    -- Of 0 and -0, a place would keep whichever came first.
    if guard.accepts(value) then
      primitives.reduce(channel, 0, cell, value == 0 and 0.0 or primitives.f64(value))
    end
  end)
  return {
    name = name,
    channels = { channel, guard.channel },
    open = function() return handle end,
    result = function(run)
      local cells, present, size = common.read(channel, plan, run)
      local shape = common.result_shape(reducer, plan, run)
      local result = { present = present and common.take(present, 1, shape) }
      shape[#shape + 1] = reducer.k
      local by_cell = common.take(cells, 1, { reducer.k, size }):transpose()
      result.value = common.take(by_cell, 1, shape, reducer.type)
      return guard.report(run, result)
    end,
  }
end

---@class gpusim.TopOptions: gpusim.ReducerOptions
---@field k integer how many values it keeps

---@param options gpusim.TopOptions
---@return gpusim.Reducer
return function(options)
  local reducer, given = common.new("top", options, { "k" }, output)
  common.require_float_type(reducer, "its empty places hold -inf")
  reducer.k = check.integer(given.k, "`k` of gs.top", 1, MOST_PLACES)
  return reducer
end
