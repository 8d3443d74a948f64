-- Sums, counts and extremes, which take values as they come, without the weight.
local bulk = require "gpusim.bulk"
local check = require "gpusim.check"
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
      -- A small sum has copies of its cells, and has come to the host with its launch.
      local stays = reducer.on_device and #cells == reducer.cells
      return guard.report(run, {
        value = stays and bulk.gather(cells, cells)
          or common.totals(reducer, name, cells, 1, shape),
        present = present and common.take(present, 1, shape) })
    end,
  }
end

---@param kind string
---@return fun(options?: gpusim.ReducerOptions): gpusim.Reducer
local function number_reducer(kind)
  return function(options) return (common.new(kind, options, {}, number_output)) end
end

---@class gpusim.Reducer
---@field on_device? boolean of a sum: its result stays where it was computed

---@class gpusim.SumOptions: gpusim.ReducerOptions
---@field on_device? boolean

---@param given? gpusim.SumOptions
---@return gpusim.Reducer
function raw.sum(given)
  local reducer, options = common.new("sum", given, { "on_device" }, number_output)
  reducer.on_device = check.choice((options --[[@as gpusim.SumOptions]]).on_device or false,
    { true, false }, "`on_device`") or nil
  if reducer.on_device and (#(reducer.shape or {}) ~= 1 or reducer.type or reducer.per_segment) then
    check.fail("gs.sum with `on_device` needs a `shape` of one axis, and neither `type` nor `per`")
  end
  return reducer
end

raw.count = number_reducer("count")
raw.min, raw.max = number_reducer("min"), number_reducer("max")

return raw
