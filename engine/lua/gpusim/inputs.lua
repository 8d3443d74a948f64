-- gs.input: an array that a host program binds, or that -D reads from a .npy or CSV file.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local csv = require "gpusim.csv"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"

local inputs = {}

local ANY_EXTENT = -1

---@class gpusim.ArrayForm
---@field shape integer[]
---@field type? string
---@field fields? string[][]

---A host program's array. It is valid during one call from that program.
---@class gpusim.Binding: gpusim.ArrayForm
---@field converts boolean whether its cells may have other types than the input
---@field serial? integer if the cells are constant: it differs from every other binding's
---@field lend_to? fun(array: gpusim.Array): boolean whether kernels now read its cells in place
---@field copy_to fun(array: gpusim.Array): boolean whether any cell changed
---@field copy_from fun(array: gpusim.Array)

---@class gpusim.Settings
---@field bindings? table<string, gpusim.Binding>

---@class gpusim.Input
---@field array gpusim.Array
---@field storage? lightuserdata the array's own
---@field fixed_rows? integer if its declaration names them
---@field is_resizable? boolean whether kernels never know its rows
---@field is_bound? boolean
---@field has_own_type? boolean which bound cells may be converted to
---@field filled? {serial: integer, writes: integer} with constant cells

---@param session gpusim.Session
---@param name string
---@return gpusim.Binding?
function inputs.binding(session, name) return (session.settings.bindings or {})[name] end

---Fields are matched by name, so they are shown in sorted order.
---@param form {type?: string, fields?: string[][]}
---@return string?
local function show_type(form)
  if not form.fields then return form.type end
  local fields = {}
  for i, field in ipairs(form.fields) do fields[i] = field[1] .. ": " .. field[2] end
  table.sort(fields)
  return "{" .. table.concat(fields, ", ") .. "}"
end

---@param shape integer[]
---@return string
local function show_shape(shape)
  return "{" .. table.concat(shape, ", "):gsub(tostring(ANY_EXTENT), "any") .. "}"
end

---@param form {fields?: string[][]}
---@param wanted {fields?: string[][]}
---@return boolean
local function has_same_fields(form, wanted)
  local missing, count = {}, #(form.fields or {})
  for _, field in ipairs(wanted.fields or {}) do missing[field[1]] = true end
  for _, field in ipairs(form.fields or {}) do
    if not missing[field[1]] then return false end
  end
  return count == #(wanted.fields or {})
end

---How an array differs from what is wanted, or nil.
---@param form gpusim.Binding|gpusim.Array
---@param wanted gpusim.InputOptions|gpusim.Array
---@param may_convert? boolean
---@return string?
function inputs.mismatch(form, wanted, may_convert)
  local is_converted = may_convert and form.converts and has_same_fields(form, wanted)
  if not is_converted and show_type(wanted) and show_type(wanted) ~= show_type(form) then
    return ("must have the type %s, not %s"):format(show_type(wanted), show_type(form))
  end
  local shape = wanted.shape or form.shape
  local fits = #shape == #form.shape
  for axis, extent in ipairs(shape) do
    fits = fits and (extent == ANY_EXTENT or extent == form.shape[axis])
  end
  if fits then return nil end
  return ("must have the shape %s, not %s"):format(show_shape(shape), show_shape(form.shape))
end

---@class gpusim.InputOptions
---@field default? gpusim.Array also sets what the other keys leave open, but not the extents
---@field type? string
---@field fields? string[][]
---@field shape? integer[] -1 stands for any extent
---@field layout? string
---@field resizable? boolean kernels read the first extent as they run

---@param shape any
---@param what string
---@return integer[]
local function check_shape(shape, what)
  if type(shape) == "number" then shape = { shape } end
  if not check.is_list(shape) or #shape == 0 then
    check.fail("the shape of %s must be a list of extents, such as {-1, 3}", what)
  end
  local checked = {}
  for axis, extent in ipairs(shape) do
    checked[axis] = check.integer(extent, ("extent %d of %s"):format(axis, what), ANY_EXTENT)
  end
  return checked
end

---@param given any
---@param what string
---@return gpusim.InputOptions
local function check_options(given, what)
  if given == nil or arrays.is_array(given) then given = { default = given } end
  if type(given) ~= "table" then
    check.fail("%s takes a default array or a table of options, not %s", what,
      check.describe(given))
  end
  check.keys(given, { "default", "type", "fields", "shape", "layout", "resizable" }, what)
  if given.resizable ~= nil then check.choice(given.resizable, { true, false }, "`resizable`") end
  if given.type and given.fields then check.fail("%s has a type or fields, not both", what) end
  if given.type then check.choice(given.type, arrays.element_types, "the type of " .. what) end
  if given.fields then check.fields(given.fields, "the fields of " .. what) end
  local default = given.default
  local wanted = { default = default, type = given.type, fields = given.fields,
    shape = given.shape and check_shape(given.shape, what), layout = given.layout,
    resizable = given.resizable }
  if default == nil then return wanted end
  if not arrays.is_array(default) then
    check.fail("the default of %s must be an array, not %s", what, check.describe(default))
  end
  local problem = inputs.mismatch(default, wanted)
  if problem then check.fail("the default of %s %s", what, problem) end
  wanted.type, wanted.fields = default.type, default.fields
  wanted.layout = wanted.layout or default.layout
  if not wanted.shape then
    wanted.shape = {}
    for axis in ipairs(default.shape) do wanted.shape[axis] = ANY_EXTENT end
  end
  return wanted
end

---@param name string
---@param form gpusim.Binding|gpusim.Array
---@param wanted gpusim.InputOptions
---@param origin string
local function check_form(name, form, wanted, origin)
  local problem = inputs.mismatch(form, wanted, not arrays.is_array(form))
  if problem then error({ usage = ("the input '%s' %s (%s)"):format(name, problem, origin) }) end
end

---Gives an input the cells that are bound to it, unless it is known to have them.
---@param input gpusim.Input
---@param binding gpusim.Binding
function inputs.fill(input, binding)
  local array, filled = input.array, input.filled
  if filled and filled.serial == binding.serial
    and filled.writes == native_cells.count_writes(array) then
    return
  end
  input.filled = nil
  if not (binding.lend_to and binding.lend_to(array)) then binding.copy_to(array) end
  input.filled = binding.serial
    and { serial = binding.serial, writes = native_cells.count_writes(array) }
end

---A CSV file has no types, so it takes the input's. One column may also stand for plain numbers.
---@param records gpusim.Array
---@param wanted gpusim.InputOptions
---@return gpusim.Array
local function typed_as(records, wanted)
  if wanted.type and #records.fields == 1 then
    return records:field(records.fields[1][1]):convert { type = wanted.type }
  end
  if not has_same_fields(records, wanted) then return records end
  return arrays.array { shape = records.shape, fields = wanted.fields,
    fill = function(row) return records:get(row) end }
end

---@param session gpusim.Session
---@param name string
---@param path string?
---@param wanted gpusim.InputOptions
---@return gpusim.Input
local function obtain(session, name, path, wanted)
  local binding = inputs.binding(session, name)
  if binding and path then
    error({ usage = ("the input '%s' is both bound and set to %s"):format(name, path) })
  elseif binding then
    check_form(name, binding, wanted, "the bound array")
    local array = arrays.array { shape = binding.shape, type = wanted.type or binding.type,
      fields = wanted.fields or binding.fields, layout = wanted.layout }
    local input = { array = array, is_bound = true }
    inputs.fill(input, binding)
    return input
  elseif path and path ~= "" then
    local array = arrays.load(path, { relative_to = "current" }, nil,
      function(text) session:note(text) end)
    if csv.is_named(path) then array = typed_as(array, wanted) end
    check_form(name, array, wanted, path)
    local is_ready = (wanted.layout or array.layout) == array.layout
    return { array = is_ready and array or array:convert { layout = wanted.layout } }
  elseif path or not wanted.default then
    error({ usage = ("the input '%s' needs an array: give -D %s=FILE.npy, or bind one before "
      .. "loading the model"):format(name, name) })
  end
  -- A copy, since an array that is bound later is written into it.
  local default = wanted.default --[[@as gpusim.Array]]
  return { array = wanted.layout == default.layout and arrays.clone(default)
    or default:convert { layout = wanted.layout } }
end

---An array that a host program binds, or that `-D name=FILE.npy` reads.
---@param session gpusim.Session
---@param name string
---@param default? gpusim.Array|gpusim.InputOptions
---@return gpusim.Array
function inputs.input(session, name, default)
  local path = session.options:declare(name, "input")
  local wanted = check_options(default, ("gs.input '%s'"):format(name))
  if session.inputs[name] then
    check_form(name, session.inputs[name].array, wanted, "an earlier gs.input of that name")
  else
    local input, rows = obtain(session, name, path, wanted), wanted.shape and wanted.shape[1]
    input.has_own_type, input.is_resizable = show_type(wanted) ~= nil, wanted.resizable
    input.storage = native_arrays.storage(input.array)
    input.fixed_rows = rows ~= ANY_EXTENT and rows or nil
    native_arrays.take_was_read(input.array)
    session.inputs[name] = input
  end
  return session.inputs[name].array
end

return inputs
