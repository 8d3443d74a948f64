-- gs.reducer: a reducer whose state and operations come from the model.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local forms = require "gpusim.reducers.forms"
local primitives = require "gpusim.kernel.primitives"
local records = require "gpusim.records"
local types = require "gpusim.types"

local own = {}

---@class gpusim.OwnOperator
---@field form gpusim.Form of a state
---@field fields gpusim.ChannelField[] one for each of its numbers
---@field item_type? string that they must fit
---@field combine function
---@field add? function

---@class gpusim.OwnReducer: gpusim.Reducer
---@field operator gpusim.OwnOperator
---@field finish? function

---@class gpusim.OwnReducerOptions: gpusim.ReducerOptions
---@field identity number|table the state before any add
---@field combine fun(a: any, b: any): any associative and commutative
---@field add? fun(state: any, ...: any): any the state with one more value in it
---@field finish? fun(state: any): any makes the result's `value`, on the host

---@param options gpusim.OwnReducerOptions
---@return gpusim.OwnOperator
function own.operator(options)
  local what, numbers, fields = "the identity of gs.reducer", {}, {}
  local combine = check.callable(options.combine, "the combine of gs.reducer")
  if type(options.identity) ~= "table" and type(options.identity) ~= "number" then
    check.fail("%s must be a number, not %s", what, check.describe(options.identity))
  end
  local form = forms.split(options.identity, numbers, what)
  local names, is_integral = forms.names(form, what), types.ranges[options.type] ~= nil
  for i, identity in ipairs(numbers) do
    local subject = names[i] and ("'%s' in %s"):format(names[i], what) or what
    if identity ~= identity then check.fail("%s must be a number, not %s", subject, identity) end
    if is_integral then identity = check.integer(identity, subject) end
    local is_whole = math.type(identity) == "integer" and (is_integral or not options.type)
    fields[i] = { name = names[i], type = is_whole and "i64" or "f64", identity = identity }
  end
  return { form = form, fields = fields, item_type = is_integral and "i64" or nil,
    combine = combine,
    add = options.add ~= nil and check.callable(options.add, "the add of gs.reducer") or nil }
end

---@param operator gpusim.OwnOperator
---@param state any
---@param name string the reducer's
---@return number[]
local function numbers_of(operator, state, name)
  local owner, keys = "the reducer '" .. name .. "'", operator.form.keys
  if keys then return records.values(state, keys, owner, operator.item_type) end
  return { records.number(state, operator.item_type, "the value for " .. owner) }
end

---With an `add`, primitives.reduce takes the form of a list of arguments, and then its numbers.
---@param reducer gpusim.Reducer
---@param name string
---@param operator gpusim.OwnOperator
---@return gpusim.Channel
function own.channel(reducer, name, operator)
  local form, fields = operator.form, operator.fields
  local channel = common.channel(reducer, name, "model", fields)
  function channel.combine(...)
    primitives.blame(operator.combine)
    local values, is_identity = { ... }, true
    for i in primitives.next_unrolled, #fields, 0 do
      is_identity = is_identity and values[#fields + i] == fields[i].identity
    end
    -- Idle threads hold the identity, and many a combine makes NaN of two: 0 / 0, or inf - inf.
    if is_identity then return table.unpack(values, 1, #fields) end
    local state = operator.combine(forms.join(form, values, 0), forms.join(form, values, #fields))
    return table.unpack(numbers_of(operator, state, name))
  end
  channel.add = operator.add and function(form_count, ...)
    primitives.blame(operator.add)
    local values, skipped = { ... }, form_count + #fields + 1
    local state, chosen = forms.join(form, values, form_count), values[skipped]
    for i in primitives.next_unrolled, form_count, 0 do
      if i == form_count or chosen == i then
        local given = forms.join(values[i], values, skipped)
        state = operator.add(state, table.unpack(given, 1, tonumber(given.count)))
        return table.unpack(numbers_of(operator, state, name))
      end
      skipped = skipped + values[i].count
    end
  end
  return channel
end

---@param name string the reducer's
---@param ... any for its `add`
---@return gpusim.Form
---@return number[]
function own.item(name, ...)
  local numbers = {}
  local given = { count = tostring(select("#", ...)), ... } -- as text, it is part of the form
  return forms.split(given, numbers, "what is added to '" .. name .. "'"), numbers
end

---Calls `finish` on each cell, and gathers each number that it returns into an array.
---@param reducer gpusim.OwnReducer
---@param name string
---@param columns gpusim.Array[] one for each field
---@param count integer of the cells
---@param shape integer[]
---@return any
local function finish_cells(reducer, name, columns, count, shape)
  local what = ("what the `finish` of '%s' returns"):format(name)
  local operator, lists, types_of, form = reducer.operator, {}, {}, nil
  for cell = 1, math.max(count, 1) do
    local state, numbers = {}, {}
    for i, field in ipairs(operator.fields) do
      state[i] = count > 0 and columns[i]:get(cell) or field.identity
    end
    local found = forms.split(reducer.finish(forms.join(operator.form, state, 0)), numbers, what)
    if not form then forms.names(found, what) end
    if found ~= (form or found) then
      check.fail("%s must have the same fields for every cell", what)
    end
    form = found
    for i, number in ipairs(numbers) do
      lists[i] = lists[i] or {}
      lists[i][cell] = count > 0 and number or nil
      types_of[i] = math.type(number) == "float" and "f64" or types_of[i] or "i64"
    end
  end
  for i, list in ipairs(lists) do
    lists[i] = arrays.array { type = types_of[i], shape = { count }, fill = list }:reshape(shape)
  end
  return forms.join(form, lists, 0)
end

---@param reducer gpusim.OwnReducer
---@param name string
---@param cells gpusim.Array
---@param count integer of those in use
---@param shape integer[]
---@return any
local function value_of(reducer, name, cells, count, shape)
  local columns, is_by_cell = {}, reducer.finish and #shape > 0
  for i = 1, #reducer.operator.fields do
    columns[i] = common.totals(reducer, name, cells, i, is_by_cell and { count } or shape)
  end
  if is_by_cell then return finish_cells(reducer, name, columns, count, shape) end
  local state = forms.join(reducer.operator.form, columns, 0)
  if not reducer.finish then return state end
  local value = reducer.finish(state)
  if value == nil then check.fail("the `finish` of '%s' has returned nothing", name) end
  return value
end

---@param reducer gpusim.OwnReducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
local function output(reducer, name, plan)
  local operator, rank = reducer.operator, #(reducer.shape or {})
  local channel, guard = own.channel(reducer, name, operator), common.guard(name, plan)
  local locate = operator.add and common.locator(reducer, name, plan, "...", 0, math.maxinteger)
    or common.locator(reducer, name, plan, "v", 1, 1)
  local handle = common.handle(name, function(...)
    local cell, value = locate(...)
    if operator.add then
      local form, numbers = own.item(name, select(rank + 1, ...))
      if not guard.accepts_all(numbers) then return end
      primitives.reduce(channel, 0, cell, form, table.unpack(numbers))
    else
      local numbers = numbers_of(operator, value, name)
      if guard.accepts_all(numbers) then
        primitives.reduce(channel, 0, cell, table.unpack(numbers))
      end
    end
  end)
  return {
    name = name,
    channels = { channel, guard.channel },
    open = function() return handle end,
    result = function(run)
      local cells, present, count = common.read(channel, plan, run)
      local shape = common.result_shape(reducer, plan, run)
      return guard.report(run, { value = value_of(reducer, name, cells, count, shape),
        present = present and common.take(present, 1, shape) })
    end,
  }
end

---@param options gpusim.OwnReducerOptions
---@return gpusim.Reducer
function own.reducer(options)
  local reducer, given = common.new("reducer", options,
    { "identity", "combine", "add", "finish" }, output)
  reducer.operator = own.operator(given)
  if given.finish ~= nil then
    reducer.finish = check.callable(given.finish, "the finish of gs.reducer")
  end
  return reducer
end

return own
