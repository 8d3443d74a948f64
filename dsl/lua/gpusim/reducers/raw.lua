-- Sums, counts and extremes, which take values as they come, without the weight.
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local primitives = require "gpusim.kernel.primitives"
local records = require "gpusim.records"
local types = require "gpusim.types"

local raw = {}

local IDENTITIES = {
  f64 = { sum = 0.0, min = math.huge, max = -math.huge },
  i64 = { sum = 0, min = math.maxinteger, max = math.mininteger },
}

---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function number_output(reducer, name, plan)
  local counts = reducer.kind == "count"
  local operator = counts and "sum" or reducer.kind
  local total_type = (counts or types.ranges[reducer.type]) and "i64" or "f64"
  local field = { type = total_type, identity = IDENTITIES[total_type][operator] }
  local item_type = total_type == "i64" and (operator == "sum" and "i64" or reducer.type) or nil
  local what = ("the value for '%s'"):format(name)
  local channel = common.channel(reducer, name, operator, { field })
  local guard = common.guard(name, plan)
  local locate = counts and common.locator(reducer, name, plan, "", 0, 0)
    or common.locator(reducer, name, plan, "v", 1, 1)
  -- Of 0 and -0, an extreme would keep whichever came first.
  local has_two_zeros = plan.is_reproducible and operator ~= "sum" and not item_type
  local handle = common.handle(name, function(...)
    local cell, value = locate(...)
    value = counts and 1 or records.number(value, item_type, what)
    value = has_two_zeros and value == 0 and 0.0 or value
    if guard.accepts(value) then primitives.reduce(channel, 0, cell, value) end
  end)
  return {
    name = name,
    channels = { channel, guard.channel },
    open = function() return handle end,
    result = function(run)
      local cells, present = common.read(channel, plan, run)
      local shape = common.result_shape(reducer, plan, run)
      -- An extreme to which nothing was added has the limit of its own type.
      if item_type and item_type ~= "i64" then
        native_cells.clamp(cells, table.unpack(types.ranges[item_type]))
      end
      return guard.report(run, { value = common.totals(reducer, name, cells, 1, shape),
        present = present and common.take(present, 1, shape) })
    end,
  }
end

---@param kind string
---@return fun(options?: gpusim.ReducerOptions): gpusim.Reducer
local function number_reducer(kind)
  return function(options) return (common.new(kind, options, {}, number_output)) end
end

raw.sum, raw.count = number_reducer("sum"), number_reducer("count")
raw.min, raw.max = number_reducer("min"), number_reducer("max")

return raw
