-- What all tables share. A table is made from a model's lists, its sources. Kernels read it from
-- arrays, its parts, which are rebuilt whenever a source has changed. No kernel therefore depends
-- on a table's contents, nor on its length if that is an array's.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local primitives = require "gpusim.kernel.primitives"

local data = {}

local BY_KEY = { __mode = "k" }
local MOST_ROWS = 1 << 26

---@class gpusim.PartForm
---@field type? string the model's float by default
---@field columns integer
---@field is_fixed? boolean whether its rows are the same for sources of any length

---@class gpusim.TableKind
---@field parts table<string, gpusim.PartForm>
---@field check fun(lists: table<string, any>, own: gpusim.Table) fails if they make no table
---Gives each part's numbers, row after row.
---@field build fun(lists: table<string, any>, real: string, own: gpusim.Table): table

---@class gpusim.Table
---@field kind gpusim.TableKind
---@field sources table<string, gpusim.Array>
---@field options table

---A table's parts in one precision. They are kept outside it, since a checkpoint identifies a model
---by all that its functions can reach.
---@class gpusim.BuiltTable
---@field table gpusim.Table
---@field real string
---@field parts table<string, gpusim.Array> which stand for the latest `contents`
---@field contents? table<string, gpusim.Array>
---@field revisions? table<string, integer> of the sources that those were built from

---@type table<gpusim.Table, table<string, gpusim.BuiltTable>>
local built = setmetatable({}, BY_KEY)
---@type table<gpusim.Array, gpusim.BuiltTable>
local owners = setmetatable({}, BY_KEY)
---@type table<gpusim.Array, boolean> the parts whose rows kernels must read as they run
data.open_parts = setmetatable({}, BY_KEY)
---@type table<gpusim.Array, boolean>
data.sources = setmetatable({}, BY_KEY)

---@param value any
---@param rank integer
---@param what string
---@return gpusim.Array
local function list_as_array(value, rank, what)
  if not check.is_list(value) then
    check.fail("%s must be a list or an array, not %s", what, check.describe(value))
  end
  local shape = { #value, rank == 2 and #value or nil }
  for i, entry in ipairs(value) do
    if rank == 2 and not (check.is_list(entry) and #entry == #value) then
      check.fail("row %d of %s must be a list of %d numbers", i, what, #value)
    end
    for _, number in ipairs(rank == 2 and entry or type(entry) ~= "number" and { entry } or {}) do
      check.number(number, ("%s %d of %s"):format(rank == 2 and "each entry of row" or "entry", i,
        what))
    end
  end
  return arrays.array { shape = shape, fill = value }
end

---An array itself, or a copy of a list.
---@param value any
---@param what string
---@param rank? integer 2 for a square matrix
---@return gpusim.Array
function data.source(value, what, rank)
  rank = rank or 1
  if not arrays.is_array(value) then return list_as_array(value, rank, what) end
  if value.fields then
    check.fail('%s needs an array of numbers, not of records: take one with a:field("%s")', what,
      value.fields[1][1])
  end
  if #value.shape ~= rank then
    check.fail("%s must have %s, not the shape {%s}", what, rank == 1 and "one axis" or "two axes",
      table.concat(value.shape, ", "))
  end
  data.sources[value] = true
  return value
end

---This does not count as a use of an input while the model loads, since a table follows its input.
---@param own gpusim.Table
---@return table<string, any>
local function checked_lists(own)
  local lists = {}
  for name, source in pairs(own.sources) do
    if #source > MOST_ROWS then check.fail("a table has at most 2^26 rows, not %d", #source) end
    local was_read = native_arrays.take_was_read(source)
    lists[name] = (source.type == "f64" and source or source:convert { type = "f64" }):tolist()
    if not was_read then native_arrays.take_was_read(source) end
  end
  own.kind.check(lists, own)
  return lists
end

---@param form gpusim.PartForm
---@param real string
---@param numbers number[]
---@return gpusim.Array
local function new_part(form, real, numbers)
  return arrays.array { type = form.type or real, shape = { #numbers }, fill = numbers }
    :reshape { #numbers // form.columns, form.columns }
end

---@param kind gpusim.TableKind
---@param sources table<string, gpusim.Array>
---@param options? table
---@return gpusim.Table
function data.new(kind, sources, options)
  local own, is_open = { kind = kind, sources = sources, options = options or {} }, false
  checked_lists(own)
  for _, source in pairs(sources) do is_open = is_open or data.sources[source] end
  built[own] = {}
  for _, real in ipairs { "f32", "f64" } do
    local state = { table = own, real = real, parts = {} }
    for name, form in pairs(kind.parts) do
      local part = new_part(form, real, {})
      state.parts[name], owners[part] = part, state
      data.open_parts[part] = is_open and not form.is_fixed or nil
    end
    built[own][real] = state
  end
  return own
end

---@param state gpusim.BuiltTable
local function refresh(state)
  local own, is_current = state.table, state.revisions ~= nil
  for name, revision in next, state.revisions or {} do
    is_current = is_current and native_cells.count_writes(own.sources[name]) == revision
  end
  if is_current then return end
  local numbers, contents = own.kind.build(checked_lists(own), state.real, own), {}
  for name, form in pairs(own.kind.parts) do
    contents[name] = new_part(form, state.real, numbers[name])
  end
  for name, part in pairs(state.parts) do
    native_arrays.stand_for(part, native_arrays.storage(contents[name]))
  end
  state.contents, state.revisions = contents, {}
  for name, source in pairs(own.sources) do
    state.revisions[name] = native_cells.count_writes(source)
  end
end

---Before a launch: brings those of a kernel's arrays up to date that belong to tables.
---@param kernel_arrays gpusim.Array[]
function data.refresh(kernel_arrays)
  for _, array in ipairs(kernel_arrays) do
    if owners[array] then refresh(owners[array]) end
  end
end

---@param own gpusim.Table
---@param real string
---@return table<string, gpusim.Array>
function data.current_parts(own, real)
  refresh(built[own][real])
  return built[own][real].parts
end

---In a kernel, or on the host, where they are f64.
---@param own gpusim.Table
---@return table<string, gpusim.Array>
function data.parts(own)
  local sample = primitives.current()
  return primitives.at_compile_time(data.current_parts, own, sample and sample.real or "f64")
end

---A number from a row that is sure to exist.
---@param part gpusim.Array
---@param row integer
---@param column integer
---@return any
function data.get(part, row, column)
  primitives.assume(row >= 1 and row <= 0xffffffff)
  primitives.assume(row <= #part)
  return part:get(row, column)
end

---@param list number[]
---@param what string
---@param least_count integer
function data.check_finite(list, what, least_count)
  if #list < least_count then
    check.fail("%s must have at least %d number%s, not %d", what, least_count,
      least_count == 1 and "" or "s", #list)
  end
  for i, number in ipairs(list) do
    if number - number ~= 0 then check.number(number, ("entry %d of %s"):format(i, what)) end
  end
end

---@param list number[]
---@param what string
function data.check_rising(list, what)
  data.check_finite(list, what, 2)
  for i = 2, #list do
    if list[i] <= list[i - 1] then
      check.fail("%s must be sorted in strictly increasing order, but entry %d is %s, and entry %d "
        .. "is %s", what, i - 1, list[i - 1], i, list[i])
    end
  end
  if list[#list] - list[1] == math.huge then check.fail("%s spans more than f64 holds", what) end
end

---For an f32 kernel, in which they would all be 0, or the largest infinite.
---@param list number[]
---@param what string
---@return number the largest size
function data.check_f32_size(list, what)
  local size = 0
  for _, number in ipairs(list) do size = math.max(size, math.abs(number)) end
  if size >= 0x1p127 or size > 0 and size < 0x1p-118 then
    check.fail('%s reaches %g, which is out of the range of f32; rescale it, or use real = "f64"',
      what, size)
  end
  return size
end

---For an f32 kernel, which needs enough floats between the ends of a grid, as gs.box does.
---@param list number[] rising
---@param what string
function data.check_f32_span(list, what)
  local lo, hi = list[1], list[#list]
  if hi - lo >= 0x1p-16 * data.check_f32_size({ lo, hi }, what) then return end
  check.fail('f32 has too few numbers from %s to %s for %s; shift it, or use real = "f64"', lo, hi,
    what)
end

---@param list number[]
---@param what string
function data.check_weights(list, what)
  data.check_finite(list, what, 1)
  local has_weight = false
  for i, number in ipairs(list) do
    if number < 0 then check.fail("entry %d of %s is negative: %s", i, what, number) end
    has_weight = has_weight or number > 0
  end
  if not has_weight then check.fail("%s must not be all zero", what) end
end

---@param lists table<string, number[]>
---@param name string of the list that goes with `x`
---@param what string
function data.check_same_length(lists, name, what)
  if #lists.x == #lists[name] then return end
  check.fail("`x` and `%s` of %s must have the same length, not %d and %d", name, what, #lists.x,
    #lists[name])
end

return data
