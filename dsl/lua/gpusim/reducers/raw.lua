-- The reducers that take values as they come, without the weight.
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local primitives = require "gpusim.kernel.primitives"
local records = require "gpusim.records"
local types = require "gpusim.types"

local raw = {}

---@param reducer gpusim.Reducer
---@param plan gpusim.Plan
---@param channel gpusim.Channel
---@param values_of fun(value: any): number[]
---@param finish fun(cells: gpusim.Array, size: integer, shape: integer[]): table
---@return gpusim.Output
local function output(reducer, plan, channel, values_of, finish)
  local name, counts = channel.name, reducer.kind == "count"
  local guard = common.guard(name, plan)
  local locate = counts and common.locator(reducer, name, plan, "", 0, 0)
    or common.locator(reducer, name, plan, "v", 1, 1)
  local handle = common.handle(name, function(...)
    local cell, value = locate(...)
    local values = values_of(value)
    for i in primitives.next_unrolled, #values, 0 do
      if not guard.accepts(values[i]) then return end
    end
    primitives.reduce(channel, 0, cell, table.unpack(values))
  end)
  return {
    name = name,
    channels = { channel, guard.channel },
    open = function() return handle end,
    result = function(run)
      local cells, present, size = common.read(channel, plan, run)
      local shape = common.result_shape(reducer, plan, run)
      local result = finish(cells, size, shape)
      result.present = present and common.take(present, 1, shape)
      return guard.report(run, result)
    end,
  }
end

local IDENTITIES = {
  f64 = { sum = 0.0, min = math.huge, max = -math.huge },
  i64 = { sum = 0, min = math.maxinteger, max = math.mininteger },
}

---One field of the cells, in the reducer's type.
---@param reducer gpusim.Reducer
---@param name string
---@param cells gpusim.Array
---@param field integer
---@param shape integer[]
---@return any
local function totals(reducer, name, cells, field, shape)
  local wide = common.take(cells, field, #shape > 0 and shape or { 1 })
  local fits, narrow = true, wide
  if (reducer.type or wide.type) ~= wide.type then
    fits, narrow = pcall(wide.convert, wide, { type = reducer.type })
  end
  if not fits then check.fail("the reducer '%s' needs a wider `type`: %s", name, narrow) end
  return #shape > 0 and narrow or narrow:get(1)
end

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
  return output(reducer, plan, common.channel(reducer, name, operator, { field }),
    function(value)
      if counts then return { 1 } end
      value = records.number(value, item_type, what)
      -- Of 0 and -0, an extreme would keep whichever came first.
      local has_two_zeros = plan.is_reproducible and operator ~= "sum" and not item_type
      return { has_two_zeros and value == 0 and 0.0 or value }
    end,
    function(cells, _, shape)
      -- An extreme to which nothing was added has the limit of its own type.
      if item_type and item_type ~= "i64" then
        native_cells.clamp(cells, table.unpack(types.ranges[item_type]))
      end
      return { value = totals(reducer, name, cells, 1, shape) }
    end)
end

---@param kind string
---@return fun(options?: gpusim.ReducerOptions): gpusim.Reducer
local function number_reducer(kind)
  return function(options) return (common.new(kind, options, {}, number_output)) end
end

raw.sum, raw.count = number_reducer("sum"), number_reducer("count")
raw.min, raw.max = number_reducer("min"), number_reducer("max")

---@class gpusim.ModelReducer: gpusim.Reducer
---@field keys? {name: string|integer, type?: string}[] of a record
---@field fields gpusim.ChannelField[]
---@field item_type? string
---@field metatable? table
---@field combine function

---@param reducer gpusim.ModelReducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function model_output(reducer, name, plan)
  local keys, owner = reducer.keys, ("the reducer '%s'"):format(name)
  local function values_of(value)
    if keys then return records.values(value, keys, owner) end
    return { records.number(value, reducer.item_type, "the value for " .. owner) }
  end
  local function value_of(values, skipped)
    if not keys then return values[skipped + 1] end
    local record = {}
    for i in primitives.next_unrolled, #keys, 0 do record[keys[i].name] = values[skipped + i] end
    return setmetatable(record, reducer.metatable)
  end
  local channel = common.channel(reducer, name, "model", reducer.fields)
  function channel.combine(...)
    primitives.blame(reducer.combine)
    local values, count, is_identity = { ... }, #reducer.fields, true
    for i in primitives.next_unrolled, count, 0 do
      is_identity = is_identity and values[count + i] == reducer.fields[i].identity
    end
    -- Idle threads hold the identity, and many a combine makes NaN of two: 0 / 0, or inf - inf.
    if is_identity then return table.unpack(values, 1, count) end
    return table.unpack(values_of(reducer.combine(value_of(values, 0), value_of(values, count))))
  end
  return output(reducer, plan, channel, values_of, function(cells, _, shape)
    local values = {}
    for i = 1, #reducer.fields do values[i] = totals(reducer, name, cells, i, shape) end
    return { value = value_of(values, 0) }
  end)
end

---@param identity any
---@param what string
---@param element_type string?
---@return gpusim.ChannelField
local function identity_field(identity, what, element_type)
  if type(identity) ~= "number" or identity ~= identity then
    check.fail("%s must be a number, not %s", what, check.describe(identity))
  end
  if types.ranges[element_type] then identity = check.integer(identity, what) end
  local is_whole = math.type(identity) == "integer" and (element_type or "i"):sub(1, 1) ~= "f"
  return { type = is_whole and "i64" or "f64", identity = identity }
end

---@class gpusim.ModelReducerOptions: gpusim.ReducerOptions
---@field identity number|table<any, number>
---@field combine fun(a: any, b: any): any associative and commutative

---@param options gpusim.ModelReducerOptions
---@return gpusim.Reducer
function raw.reducer(options)
  local reducer, given = common.new("reducer", options, { "identity", "combine" }, model_output)
  local identity = given.identity
  reducer.combine = check.callable(given.combine, "the combine of gs.reducer")
  reducer.item_type = types.ranges[reducer.type] and "i64" or nil
  if type(identity) ~= "table" then
    reducer.fields = { identity_field(identity, "the identity of gs.reducer", reducer.type) }
    return reducer
  end
  reducer.keys, reducer.fields, reducer.metatable = {}, {}, getmetatable(identity)
  for key, value in pairs(identity) do
    if type(key) ~= "string" and math.type(key) ~= "integer" then
      check.fail("the identity of gs.reducer cannot have %s as a key", check.describe(key))
    end
    local field = identity_field(value, ("'%s' in the identity of gs.reducer"):format(key),
      reducer.type)
    field.name = tostring(key)
    table.insert(reducer.fields, field)
    table.insert(reducer.keys, { name = key, type = reducer.item_type })
  end
  if #reducer.keys == 0 then check.fail("the identity of gs.reducer needs at least one field") end
  return reducer
end

return raw
