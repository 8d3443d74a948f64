-- run{inputs = ...}: for the length of a run, a gs.input stands for another array. Nothing is
-- copied unless the layouts differ, and all that looks at the input sees the other array.
local arrays = require "gpusim.array"
local bulk = require "gpusim.bulk"
local check = require "gpusim.check"
local inputs = require "gpusim.inputs"
local native_arrays = require "gpusim.native.arrays"
local table_data = require "gpusim.tables.data"

local stand_ins = {}

local MOST_ROWS = 0xffffffff

---@class gpusim.StandIn
---@field given gpusim.Array which this keeps alive
---@field storage lightuserdata the given array's, when it was given

---@class gpusim.Input
---@field stand_in? gpusim.StandIn
---@field rows_param? gpusim.Param

---Fields by name, as a form that inputs.mismatch can judge.
---@param columns table
---@return gpusim.ArrayForm?
local function form_of_columns(columns)
  local form = { fields = {} }
  for name, column in next, columns do
    if type(name) ~= "string" or not arrays.is_array(column) or column.fields then return nil end
    form.shape = form.shape or column.shape
    if table.concat(column.shape, " ") ~= table.concat(form.shape, " ") then return nil end
    table.insert(form.fields, { name, column.type })
  end
  return form.shape and form
end

---@param array gpusim.Array
---@param own gpusim.Array of the same type
---@return boolean
local function is_laid_alike(array, own)
  for i, field in ipairs(own.fields or {}) do
    if array.fields[i][1] ~= field[1] then return false end
  end
  return array.layout == own.layout
end

---What a run was given, as an array with the input's type and layout.
---@param name string
---@param input gpusim.Input
---@param given any
---@param is_written boolean
---@return gpusim.Array
local function suited(name, input, given, is_written)
  local own = input.array
  if not input.fixed_rows and native_arrays.is_alike(own, given) then return given end
  local has_columns = own.fields and type(given) == "table" and form_of_columns(given)
  if type(given) == "table" and given.value and not has_columns then given = given.value end
  local shape = { table.unpack(own.shape) }
  if check.is_list(given) then
    shape[1] = #given
    given = arrays.array { type = own.type, fields = own.fields, layout = own.layout, shape = shape,
      fill = given }
  end
  local form = arrays.is_array(given) and given or type(given) == "table" and form_of_columns(given)
  if not form then
    check.fail("the input '%s' takes an array, a list, a result, or a table with an array of one "
      .. "shape for each field, not %s", name, check.describe(given))
  end
  shape[1] = input.fixed_rows or bulk.has_own_layout(own) and #own or form.shape[1]
  local problem = inputs.mismatch(form, { type = own.type, fields = own.fields, shape = shape })
  if problem then check.fail("the array for the input '%s' %s", name, problem) end
  if form == given and is_laid_alike(given, own) then return given end
  if is_written then
    check.fail("kernels write to the input '%s', so its array must have the layout %s%s", name,
      bulk.has_own_layout(own) and own.layout.name or own.layout,
      own.fields and ", and the same order of fields" or "")
  end
  return bulk.gather(own, given)
end

---@param input gpusim.Input
---@param stand_in gpusim.StandIn?
local function set(input, stand_in)
  input.stand_in = stand_in
  native_arrays.stand_for(input.array, assert((stand_in or input).storage))
end

---Sets inputs' stand-ins until the result is closed.
---@param chosen table<gpusim.Input, gpusim.StandIn>
---@return table restorer
function stand_ins.apply(chosen)
  local outer = {}
  for input, stand_in in next, chosen do
    outer[input] = input.stand_in or false
    set(input, stand_in)
  end
  return setmetatable({}, { __close = function()
    for input, stand_in in next, outer do set(input, stand_in or nil) end
  end })
end

---Those that are set now.
---@param session gpusim.Session
---@return table<gpusim.Input, gpusim.StandIn>
function stand_ins.current(session)
  local current = {}
  for _, input in next, session.inputs do current[input] = input.stand_in end
  return current
end

---@param session gpusim.Session
---@param array gpusim.Array which may be an input that has one already
---@return gpusim.StandIn
local function new_stand_in(session, array)
  for _, input in next, session.inputs do
    if input.array == array and input.stand_in then return input.stand_in end
  end
  return { given = array, storage = native_arrays.storage(array) }
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param given table<string, any>
---@return table<gpusim.Input, gpusim.StandIn>
local function choose(session, model, given)
  local chosen, by_array, is_result, is_written = {}, {}, {}, {}
  for _, reducer in next, model.reduce do is_result[reducer] = arrays.is_array(reducer) end
  for name, value in pairs(given) do
    local input = session.inputs[name]
    chosen[input] = new_stand_in(session, suited(name, input, value, is_result[input.array]))
    by_array[input.array] = chosen[input]
  end
  for array, is_array in next, is_result do
    local stand_in = is_array and (by_array[array] or new_stand_in(session, array))
    if stand_in then is_written[stand_in.storage] = true end
  end
  -- An array in `reduce` is its own result. As the next run's input it keeps what it held.
  for input, stand_in in next, chosen do
    if is_written[stand_in.storage] and not is_result[input.array] then
      chosen[input] = new_stand_in(session, bulk.gather(stand_in.given, stand_in.given))
    end
  end
  return chosen
end

---Calls `body` while the inputs stand for the given arrays, which its results then name.
---@param session gpusim.Session
---@param model gpusim.Model
---@param given table<string, any>?
---@param body fun(): table
---@return table results
function stand_ins.during(session, model, given, body)
  if not given then return body() end
  local chosen = choose(session, model, given)
  local _ <close> = stand_ins.apply(chosen)
  local results = body()
  local arrays_given = {}
  for input, stand_in in next, chosen do arrays_given[input.array] = stand_in.given end
  for name, result in next, results do
    results[name] = arrays_given[result] or result
    if type(result) == "table" and arrays_given[result.value] then
      result.value = arrays_given[result.value]
    end
  end
  return results
end

---@param name string
---@param array gpusim.Array
---@return gpusim.Param
local function new_rows_param(name, array)
  return setmetatable({ name = "#" .. name, type = "u32" }, { __index = function(_, key)
    if key ~= "default" then return nil end
    if #array > MOST_ROWS then
      check.fail("the input '%s' has %d rows, but one that varies can have at most 2^32 - 1", name,
        #array)
    end
    return #array
  end })
end

---@type table<gpusim.Array, gpusim.Param>
local part_params = setmetatable({}, { __mode = "k" })

---The inputs and tables whose first extent a kernel that is compiled now must read as a param.
---@param session gpusim.Session
---@return table<gpusim.Array, gpusim.Param>
---@return string names
function stand_ins.open_arrays(session)
  local open, names = {}, {}
  for name, input in pairs(session.inputs) do
    if (input.stand_in or input.is_resizable) and not bulk.has_own_layout(input.array) then
      input.rows_param = input.rows_param or new_rows_param(name, input.array)
      open[input.array], names[#names + 1] = input.rows_param, name
    end
  end
  for part in next, table_data.open_parts do
    open[part] = part_params[part] or new_rows_param("table", part)
    part_params[part] = open[part]
  end
  return open, table.concat(names, " ")
end

---The proofs against races take different arrays to have different cells.
---@param compilation gpusim.Compilation
---@param plan gpusim.Plan
function stand_ins.check_overlap(compilation, plan)
  local first_slots = {}
  for slot, array in ipairs(compilation.arrays) do
    local storage = native_arrays.storage(array)
    local other = first_slots[storage]
    if other and (plan.writable[array] or plan.writable[compilation.arrays[other]]) then
      check.fail("'%s' and '%s' are the same array in this run, and kernels write to it; give each "
        .. "its own in `inputs`", compilation.array_names[other], compilation.array_names[slot])
    end
    first_slots[storage] = slot
  end
end

return stand_ins
