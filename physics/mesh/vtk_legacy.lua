-- Reads an unstructured grid in VTK's legacy format, up to version 5.1, as text or binary.
local bytes = require "gpusim.bytes"
local cursors = require "gpusim.mesh.cursor"
local lists = require "gpusim.mesh.lists"

local TYPES = {
  char = "i8", signed_char = "i8", unsigned_char = "u8", short = "i16", unsigned_short = "u16",
  int = "i32", unsigned_int = "u32", long = "i64", unsigned_long = "u64", float = "f32",
  double = "f64", vtkidtype = "i32", vtktypeint8 = "i8", vtktypeuint8 = "u8", vtktypeint16 = "i16",
  vtktypeuint16 = "u16", vtktypeint32 = "i32", vtktypeuint32 = "u32", vtktypeint64 = "i64",
  vtktypeuint64 = "u64",
}
local COMPONENTS = { VECTORS = 3, NORMALS = 3, TENSORS = 9, TENSORS6 = 6, GLOBAL_IDS = 1,
  PEDIGREE_IDS = 1 }

---@class gpusim.mesh.LegacyFile
---@field cursor gpusim.mesh.Cursor
---@field grid table
---@field fields table<string, gpusim.mesh.VtkField> of the current section
---@field rows integer of those

---@param cursor gpusim.mesh.Cursor
---@param keyword string
---@return boolean
local function comes(cursor, keyword) return (cursor:peek() or ""):upper() == keyword end

---@param cursor gpusim.mesh.Cursor
---@param count integer
---@param type_name? string
---@return gpusim.mesh.Packed
local function read_array(cursor, count, type_name)
  local element_type = TYPES[(type_name or ""):lower()]
    or cursor:fail("the array before has the unsupported type %s", cursors.quote(type_name or ""))
  local numbers = cursor:packed(count, element_type)
  if comes(cursor, "METADATA") then
    repeat until not cursor:rest_of_line():find "%S"
  end
  return numbers
end

---In binary, the top two bits of a string's length say how many bytes the length takes.
---@param cursor gpusim.mesh.Cursor
---@param count integer
local function skip_strings(cursor, count)
  for _ = 1, count do
    if cursor.byte_order then
      local size = 8 >> (cursor:numbers(1, "u8")[1] >> 6)
      local length = cursor.data:byte(cursor.at - 1) & 63
      for _, byte in ipairs(cursor:numbers(size - 1, "u8")) do length = length << 8 | byte end
      cursor:numbers(cursor:check_count(length), "u8")
    else
      cursor:rest_of_line()
    end
  end
end

---@param file gpusim.mesh.LegacyFile
---@param name? string
---@param components any
---@param rows integer
---@param type_name? string
local function read_field(file, name, components, rows, type_name)
  components = file.cursor:check_count(components)
  if type_name == "string" then return skip_strings(file.cursor, components * rows) end
  local values = read_array(file.cursor, components * rows, type_name)
  name = (name or ""):gsub("%%(%x%x)", function(code) return string.char(tonumber(code, 16)) end)
  file.fields[name] = { values = values, components = components }
end

---@param file gpusim.mesh.LegacyFile
---@return string
local function colour_type(file) return file.cursor.byte_order and "unsigned_char" or "float" end

---@param connectivity gpusim.mesh.Packed in which each cell's points follow their count
---@return gpusim.mesh.Packed
local function find_ends(connectivity)
  local chunks, numbers, last, count = {}, {}, 0, 0
  while last < connectivity.count do
    local ends, first, n = {}, last, 0
    cursors.unpack(connectivity, first, 4 * lists.CHUNK, numbers)
    while numbers[last - first + 1] do
      local points = numbers[last - first + 1]
      n, last = n + 1, last + 1 + (points < 0 and connectivity.count or points)
      ends[n] = last
    end
    count = count + n
    table.insert(chunks, bytes.pack_numbers(ends, "i64"))
  end
  return { data = table.concat(chunks), at = 1, count = count, type = "i64" }
end

---Each takes the other words of its line.
---@type table<string, fun(file: gpusim.mesh.LegacyFile, ...: string)>
local keywords = {}

function keywords.POINTS(file, count, type_name)
  file.grid.coordinates = read_array(file.cursor, 3 * file.cursor:check_count(count), type_name)
end

function keywords.CELLS(file, count_word, size_word)
  local cursor, grid = file.cursor, file.grid
  local count, size, start = cursor:check_count(count_word), cursor:check_count(size_word),
    cursor.at
  if cursor.data:find("^%s*OFFSETS", start) then
    grid.ends, grid.skip = read_array(cursor, count, cursor:words()[2]), 0
    grid.ends.at = grid.ends.at + lists.size_of(grid.ends.type) -- the first is 0
    grid.ends.count = count - 1
    if not comes(cursor, "CONNECTIVITY") then cursor:fail_without "CONNECTIVITY" end
    grid.connectivity = read_array(cursor, size, cursor:words()[2])
    return
  end
  grid.connectivity, grid.skip = read_array(cursor, size, "int"), 1
  grid.ends = find_ends(grid.connectivity)
  if grid.ends.count ~= count then
    cursor:refuse("its %d CELLS do not have %d numbers", count, size)
  end
end

function keywords.CELL_TYPES(file, count)
  file.grid.types = read_array(file.cursor, file.cursor:check_count(count), "int")
end

function keywords.CELL_DATA(file, count)
  file.fields, file.rows = file.grid.cell_data, file.cursor:check_count(count)
end

function keywords.POINT_DATA(file, count)
  file.fields, file.rows = file.grid.point_data, file.cursor:check_count(count)
end

function keywords.FIELD(file, _, count)
  local cursor = file.cursor
  for _ = 1, cursor:check_count(count) do
    local name, components, rows, type_name = table.unpack(cursor:words())
    if name ~= "NULL_ARRAY" then
      read_field(file, name, components, cursor:check_count(rows), type_name)
    end
  end
end

function keywords.SCALARS(file, name, type_name, components)
  if file.cursor.data:find("^%s*LOOKUP_TABLE", file.cursor.at) then file.cursor:words() end
  read_field(file, name, components or 1, file.rows, type_name)
end

function keywords.TEXTURE_COORDINATES(file, name, components, type_name)
  read_field(file, name, components, file.rows, type_name)
end

function keywords.COLOR_SCALARS(file, _, components)
  read_array(file.cursor, file.rows * file.cursor:check_count(components), colour_type(file))
end

function keywords.LOOKUP_TABLE(file, _, count)
  read_array(file.cursor, 4 * file.cursor:check_count(count), colour_type(file))
end

for keyword, components in pairs(COMPONENTS) do
  keywords[keyword] = function(file, name, type_name)
    read_field(file, name, components, file.rows, type_name)
  end
end

---@param cursor gpusim.mesh.Cursor
---@return gpusim.mesh.VtkGrid
return function(cursor)
  cursor:words()
  cursor:rest_of_line() -- the title, which may be empty
  local is_binary = comes(cursor, "BINARY")
  if not (is_binary or comes(cursor, "ASCII")) then cursor:fail_without "ASCII or BINARY" end
  cursor:words()
  if not comes(cursor, "DATASET") then cursor:fail_without "DATASET" end
  local kind = cursor:words()[2] or ""
  if kind:upper() ~= "UNSTRUCTURED_GRID" then
    cursor:refuse("it holds %s, but a mesh must be an UNSTRUCTURED_GRID of tetrahedra",
      cursors.quote(kind))
  end
  cursor.byte_order = is_binary and ">" or nil
  local grid = { cell_data = {}, point_data = {} }
  local file = { cursor = cursor, grid = grid, fields = {}, rows = 0 }
  while cursor:peek() do
    local read = keywords[cursor:peek():upper()] or cursor:fail_without "a keyword such as CELLS"
    read(file, table.unpack(cursor:words(), 2, 4))
  end
  for key, keyword in pairs { coordinates = "POINTS", ends = "CELLS", types = "CELL_TYPES" } do
    if not grid[key] then cursor:refuse("it has no %s", keyword) end
  end
  return grid
end
