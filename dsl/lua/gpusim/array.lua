-- Typed and record arrays: their constructors, their layouts, and the methods that make copies.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local csv = require "gpusim.csv"
local morton = require "gpusim.morton"
local native = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local own_layouts = require "gpusim.layout"

local arrays = { is_array = native.is_array, element_types = native.element_types }

local LARGEST_TILE = 1 << 30

---Pages of `lanes` cells along the first index, with the lanes of each number side by side.
---@param lanes integer
---@return string layout
function arrays.aosoa(lanes)
  return ("aosoa(%d)"):format(check.integer(lanes, "the page size of gs.aosoa", 1, LARGEST_TILE))
end

---Row-major tiles of row-major cells.
---@param extents integer[] one for each axis
---@return string layout
function arrays.tiled(extents, ...)
  if ... ~= nil then check.fail("gs.tiled takes one list, as in gs.tiled{8, 8}") end
  local tile = check.shape(extents, "the tile of gs.tiled")
  for axis, extent in ipairs(tile) do
    check.integer(extent, ("extent %d of gs.tiled"):format(axis), 1, LARGEST_TILE)
  end
  return ("tiled(%s)"):format(table.concat(tile, ", "))
end

---A built-in layout is its own name, so that the text of a -D option can be passed on.
---@param layout any
---@param shape integer[]
---@return string name
---@return string order
---@return integer[] tile
---@return gpusim.Order? own_order
local function parse_layout(layout, shape)
  local rank = #shape
  if layout == "morton" then layout = morton end
  if own_layouts.is_layout(layout) then
    return layout.name, "placed", {}, own_layouts.order(layout, shape)
  end
  if layout == nil or layout == "auto" then layout = "aos" end
  if layout == "aos" or layout == "soa" then return layout, layout, {} end
  local order, extents = tostring(layout):match("^(%l+)%((%d[%d, ]*)%)$")
  local tile = {}
  for extent in (extents or ""):gmatch("%d+") do tile[#tile + 1] = tonumber(extent) end
  if order == "aosoa" and #tile == 1 then return arrays.aosoa(tile[1]), order, tile end
  if order ~= "tiled" then
    check.fail('an array\'s layout must be "auto", "aos", "soa", gs.aosoa(n), gs.tiled{...}, '
      .. "gs.morton or a gs.layout{...}, not %s", check.describe(layout))
  end
  if #tile ~= rank then
    check.fail("the layout %s needs one extent for each of the array's %d axes", layout, rank)
  end
  return arrays.tiled(tile), order, tile
end

---@param shape any
---@param element_type any
---@param fields any
---@param layout any
---@return gpusim.Array
local function new_array(shape, element_type, fields, layout)
  shape = check.shape(shape, "an array's shape")
  if fields == nil then
    if element_type == nil then element_type = "f64" end
    fields = { { type = check.choice(element_type, native.element_types, "an array's type") } }
  elseif element_type == nil then
    fields = check.fields(fields, "an array's fields")
  else
    check.fail("an array has either a type or fields, not both")
  end
  return native.new(shape, fields, parse_layout(layout, shape))
end

---@class gpusim.ArrayOptions
---@field shape integer[]
---@field type? string "f64" by default
---@field fields? string[][] such as {{"x", "f32"}, {"n", "i32"}}
---@field layout? string|gpusim.Layout
---@field fill? number|table|fun(...: integer): number|table
---@field bytes? string the cells in NumPy's order, in place of `fill`

---@param options gpusim.ArrayOptions
---@return gpusim.Array
function arrays.array(options)
  check.keys(options, { "type", "fields", "shape", "layout", "fill", "bytes" }, "gs.array")
  local array = new_array(options.shape, options.type, options.fields, options.layout)
  local fill = options.fill
  if options.bytes ~= nil then
    if type(options.bytes) ~= "string" or fill ~= nil then
      check.fail("`bytes` of gs.array must be a string, and takes the place of `fill`")
    end
    native.set_bytes(array, options.bytes)
  end
  -- Writing zeros would only make the system map every page.
  local is_zero = fill == 0 and 1 / fill > 0 and not array.fields
  if fill ~= nil and not is_zero then native.fill(array, fill, check.is_list(fill)) end
  return array
end

local FLOATS, NO_TILE = { { type = "f64" } }, {}

---Floats that are 0, for code that runs after each launch and has no arguments to check.
---@param shape integer[]
---@return gpusim.Array
function arrays.zeros(shape) return native.new(shape, FLOATS, "aos", "aos", NO_TILE) end

---Zeros, with an array's shape, type and layout.
---@param array gpusim.Array
---@return gpusim.Array
function arrays.like(array)
  return new_array(array.shape, array.type, array.fields, array.layout)
end

---@param array gpusim.Array
---@return integer
function arrays.count_cells(array)
  return (select(2, check.shape(array.shape, "an array's shape")))
end

---@param array gpusim.Array
---@return gpusim.Array
function arrays.clone(array)
  local copy = arrays.like(array)
  native.assign(copy, array)
  return copy
end

---A path as it leads from the working folder.
---@param path string
---@param folder string? at which it starts, if it is relative
---@return string
function arrays.resolve(path, folder)
  if path:sub(1, 1) == "/" or not folder or folder == "." or folder == "" then return path end
  return folder:gsub("/$", "") .. "/" .. path
end

---@class gpusim.LoadOptions: gpusim.CsvOptions
---@field layout? string|gpusim.Layout
---@field relative_to? "model"|"current"

---@param path string
---@param options gpusim.CsvOptions
---@param note? fun(text: string)
---@return gpusim.Array
local function load_csv(path, options, note)
  local fields, columns, warning = {}, csv.read(path, options)
  if warning and note then note(warning) end
  for i, column in ipairs(columns) do fields[i] = { column.name, "f64" } end
  local rows = #columns[1].numbers
  local array = new_array({ rows }, nil, fields)
  for i, column in ipairs(columns) do
    native_cells.set_column(array, i, 0, rows, bytes.pack_numbers(column.numbers, "f64"))
  end
  return array
end

---Reads a .npy file, or a CSV file if its name ends in .csv or .tsv.
---@param path string
---@param options? gpusim.LoadOptions
---@param folder? string the model's
---@param note? fun(text: string) tells the user of columns that were left out
---@return gpusim.Array
function arrays.load(path, options, folder, note)
  if type(path) ~= "string" or path == "" then
    check.fail("gs.load takes the path of a .npy or .csv file, not %s", check.describe(path))
  end
  local is_csv = csv.is_named(path)
  if options ~= nil then
    check.keys(options, { "layout", "relative_to", table.unpack(is_csv and csv.KEYS or {}) },
      "gs.load")
  end
  local start = check.choice(options and options.relative_to or "model", { "model", "current" },
    "`relative_to`")
  local is_beside_model = start == "model" and path:sub(1, 1) ~= "/"
  if is_beside_model then path = arrays.resolve(path, folder) end
  local file <close>, problem = io.open(path, "rb")
  if not file then
    check.fail("cannot open %s%s", problem,
      is_beside_model and " (a relative path starts at the model's folder)" or "")
  end
  local array = is_csv and load_csv(path, options or {}, note)
    or native.read_npy(file --[[@as file*]], path)
  local layout = options and options.layout
  return parse_layout(layout, array.shape) == "aos" and array or array:convert { layout = layout }
end

---@class gpusim.Array
local Array = native.methods

---@param self any
local function check_self(self)
  if not native.is_array(self) then
    check.fail("call an array's methods with a colon, as in a:get(i)")
  end
end

---A copy of one field, as an array of numbers.
---@param name string
---@return gpusim.Array
function Array:field(name)
  check_self(self)
  local names = {}
  for i, field in ipairs(self.fields or {}) do
    if field[1] == name then
      local copy = new_array(self.shape, field[2])
      native.copy(copy, self, i)
      return copy
    end
    names[i] = field[1]
  end
  return check.fail("the array has no field %s%s", check.describe(name),
    self.fields and check.suggestion(name, names) or ": it holds plain numbers")
end

---A copy with the same cells in NumPy's order, in the layout "aos".
---@param shape integer[]
---@return gpusim.Array
function Array:reshape(shape, ...)
  check_self(self)
  if ... ~= nil then check.fail("reshape takes one list, as in a:reshape{2, 3}") end
  local extents, cells = check.shape(shape, "the new shape")
  local own_cells = arrays.count_cells(self)
  if cells ~= own_cells then
    check.fail("cannot reshape {%s} (%d cells) to {%s} (%d cells)",
      table.concat(self.shape, ", "), own_cells, table.concat(extents, ", "), cells)
  end
  local copy = new_array(extents, self.type, self.fields)
  native.copy(copy, self)
  return copy
end

---@class gpusim.ConvertOptions
---@field type? string
---@field layout? string|gpusim.Layout

---A copy with another type or layout. A value that doesn't fit the new type is an error.
---@param options gpusim.ConvertOptions
---@return gpusim.Array
function Array:convert(options)
  check_self(self)
  check.keys(options, { "type", "layout" }, "convert")
  if options.type and self.fields then
    check.fail("records have no single type to convert: take a:field(name) and convert that")
  end
  local copy = new_array(self.shape, options.type or self.type, self.fields,
    options.layout or self.layout)
  native.copy(copy, self)
  return copy
end

setmetatable(Array, {
  __index = function(_, name)
    local members = { "shape", "type", "fields", "layout" }
    for member in pairs(Array) do members[#members + 1] = member end
    table.sort(members)
    check.fail("an array has no '%s'%s", name, check.suggestion(name, members))
  end,
})

return arrays
