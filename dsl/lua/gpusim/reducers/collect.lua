-- gs.collect: keeps records, in the order of their samples.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local native_bulk = require "gpusim.native.bulk"
local primitives = require "gpusim.kernel.primitives"
local records = require "gpusim.records"
local types = require "gpusim.types"

local MOST_RECORDS = 1 << 32

---@class gpusim.Collector: gpusim.Reducer
---@field fields gpusim.Field[]
---@field drops boolean
---@field first_capacity? integer if it grows

---@param reducer gpusim.Collector
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local fields, field_types, capacity = {}, {}, reducer.cells
  for i, field in ipairs(reducer.fields) do
    field_types[i] = field.type
    fields[i] = { name = field.name, type = types.ranges[field.type] and "i64" or "f64",
      identity = 0 }
  end
  local channel, guard = common.channel(reducer, name, "collect", fields), common.guard(name, plan)
  channel.first_capacity = reducer.first_capacity
  local owner = ("the reducer '%s'"):format(name)
  local locate = common.locator(reducer, name, plan, "record", 1, 1)
  local handle = common.handle(name, function(...)
    local values = records.values(select(2, locate(...)), reducer.fields, owner)
    if guard.accepts_all(values) then primitives.reduce(channel, 0, 0, table.unpack(values)) end
  end)

  local function result(run)
    local words = run.read(channel) or arrays.array { type = "i64", shape = { 1 } }
    local count = words:get(1)
    if count > capacity and not reducer.drops then
      check.fail('%s was given %d records, but its capacity is %d; raise that, or set overflow = '
        .. '"drop" or "grow"', owner, count, capacity)
    end
    if count > capacity and plan.is_reproducible then
      check.fail("%s has dropped records, and which ones depends on the threads' timing, so the "
        .. 'run is not reproducible; raise its capacity, or set overflow = "grow"', owner)
    end
    local kept, value = math.min(count, capacity), {}
    local columns = native_bulk.sorted_columns(words, run.memory[channel] or 0, kept, field_types)
    run.memory[channel] = kept
    for i, field in ipairs(reducer.fields) do value[field.name] = columns[i] end
    local dropped = reducer.drops and count - kept or nil
    return guard.report(run, { value = value, count = count, dropped = dropped })
  end
  return { name = name, channels = { channel, guard.channel }, result = result,
    recipe = { kind = "records", reducer = reducer, channel = channel, guard = guard.channel },
    open = function() return handle end }
end

---@class gpusim.CollectOptions
---@field fields string[][]
---@field capacity number
---@field overflow? "error"|"grow"|"drop"
---@field layout? string

---@param options gpusim.CollectOptions
---@return gpusim.Reducer
return function(options)
  check.keys(options, { "fields", "capacity", "overflow", "layout" }, "gs.collect")
  local reducer = common.new("collect", { layout = options.layout }, {}, output)
  reducer.fields = check.fields(options.fields, "the fields of gs.collect")
  reducer.cells = check.integer(options.capacity, "the capacity of gs.collect", 1, MOST_RECORDS)
  local overflow = check.choice(options.overflow or "error", { "error", "grow", "drop" },
    "the overflow of gs.collect")
  reducer.drops = overflow == "drop"
  if overflow == "grow" then reducer.first_capacity, reducer.cells = reducer.cells, MOST_RECORDS end
  return reducer
end
