-- Reads an unstructured grid in VTK's XML format. Its arrays may be text or binary, inline or
-- appended, and compressed with zlib or LZMA or not.
local bytes = require "gpusim.bytes"
local cursors = require "gpusim.mesh.cursor"
local lists = require "gpusim.mesh.lists"
local xml = require "gpusim.mesh.xml"

-- The greatest ratio keeps a damaged header from taking all memory.
local COMPRESSORS = { vtkZLibDataCompressor = { unpack = bytes.inflate, greatest_ratio = 1032 },
  vtkLZMADataCompressor = { unpack = bytes.from_lzma, greatest_ratio = 7100 } }
local TYPES = {}
for element_type, name in pairs(xml.TYPE_NAMES) do TYPES[name] = element_type end

---@class gpusim.mesh.VtuFile
---@field cursor gpusim.mesh.Cursor
---@field root table<string, string> the attributes of VTKFile
---@field piece table<string, string>
---@field appended? gpusim.mesh.Tag
---@field arrays table<string, gpusim.mesh.Tag[]> by the tag that holds them
---@field offsets integer[] of the appended arrays

---@param cursor gpusim.mesh.Cursor
---@return gpusim.mesh.VtuFile
local function survey(cursor)
  local file = { cursor = cursor, offsets = {},
    arrays = { Points = {}, Cells = {}, CellData = {}, PointData = {} } }
  for tag in xml.tags(cursor.data, "AppendedData") do
    if tag.name == "VTKFile" then
      file.root = tag.attributes
    elseif tag.name == "Piece" then
      if file.piece then cursor:refuse "it has several pieces; merge them, and their points" end
      file.piece = tag.attributes
    elseif tag.name == "AppendedData" then
      file.appended = tag
    elseif file.arrays[tag.parent] then
      table.insert(file.arrays[tag.parent], tag)
    end
    file.offsets[#file.offsets + 1] = math.tointeger(tonumber(tag.attributes.offset))
  end
  local kind = file.root and file.root.type
  if kind ~= "UnstructuredGrid" then
    cursor:refuse("it holds %s, but a mesh must be one of VTK's UnstructuredGrids",
      kind and cursors.quote(kind) or "other XML")
  end
  if not cursor.data:find("</VTKFile>", -1000, true) then cursor:refuse "it is cut short" end
  if not file.piece then cursor:refuse "it has no Piece" end
  return file
end

---@param file gpusim.mesh.VtuFile
---@param tag gpusim.mesh.Tag
---@param format string
---@param ... any
---@return any never
local function refuse_array(file, tag, format, ...)
  file.cursor:refuse("in the array %s of its %s, %s", cursors.quote(tag.attributes.Name or ""),
    tag.parent, format:format(...))
end

---@param file gpusim.mesh.VtuFile
---@param tag gpusim.mesh.Tag
---@return string
---@return boolean is_base64
local function appended_text(file, tag)
  local data, offset = file.cursor.data, math.tointeger(tonumber(tag.attributes.offset))
  local first = file.appended and data:match("^%s*_()", file.appended.after)
  if not (first and offset and offset >= 0) then refuse_array(file, tag, "the data are missing") end
  local after = data:find("</AppendedData>", -1000, true) or #data
  for _, other in ipairs(file.offsets) do
    if other > offset then after = math.min(after, first + other) end
  end
  return data:sub(first + offset, after - 1), file.appended.attributes.encoding == "base64"
end

---A header and its data may be encoded together or one after the other.
---@param file gpusim.mesh.VtuFile
---@param tag gpusim.mesh.Tag
---@param text string
---@return string
local function decode(file, tag, text)
  local padding = text:find("=", 1, true)
  local last = padding and text:match("^=[=%s]*()", padding) - 1 or #text
  local function part(encoded)
    local data, problem = bytes.from_base64(encoded)
    return data or refuse_array(file, tag, "%s", problem)
  end
  return last == #text and part(text) or part(text:sub(1, last)) .. part(text:sub(last + 1))
end

---@param file gpusim.mesh.VtuFile
---@param tag gpusim.mesh.Tag
---@param data string a header and what it describes
---@param byte_order string
---@return string
local function unwrap(file, tag, data, byte_order)
  local size, at = file.root.header_type == "UInt64" and 8 or 4, 1
  local function take(count)
    if count < 0 or count > #data - at + 1 then
      refuse_array(file, tag, "the data are cut short")
    end
    at = at + count
    return data:sub(at - count, at - 1)
  end
  local function header() return ((byte_order .. "I" .. size):unpack(take(size))) end
  local name = file.root.compressor or ""
  if name == "" then return take(header()) end
  local compressor = COMPRESSORS[name] or file.cursor:refuse("it is compressed by %s; save it with "
    .. "zlib, with LZMA or without compression", cursors.quote(name))
  local count, full, last, blocks = header(), header(), header(), {}
  for i = 1, count do blocks[i] = header() end
  for i, length in ipairs(blocks) do
    local expected = i == count and last > 0 and last or full
    local block, problem = compressor.unpack(take(length),
      math.min(expected, compressor.greatest_ratio * length))
    blocks[i] = block or refuse_array(file, tag, "%s", problem)
  end
  return table.concat(blocks)
end

---@param file gpusim.mesh.VtuFile
---@param tag gpusim.mesh.Tag
---@return gpusim.mesh.Packed
local function numbers_of(file, tag)
  local attributes, cursor = tag.attributes, file.cursor
  local element_type = TYPES[attributes.type]
    or refuse_array(file, tag, "the type is not a number's")
  local text, is_base64 = xml.text(cursor.data, tag), true
  if (attributes.format or "ascii") == "ascii" then
    local own = cursors.new(("%s, from its array %s"):format(cursor.path,
      cursors.quote(attributes.Name or tag.parent or "")), text)
    local numbers = own:packed(math.huge, element_type)
    if own:peek() then own:fail_without "a number" end
    return numbers
  end
  if attributes.format == "appended" then text, is_base64 = appended_text(file, tag) end
  local byte_order = file.root.byte_order == "BigEndian" and ">" or "<"
  local data = unwrap(file, tag, is_base64 and decode(file, tag, text) or text, byte_order)
  return { data = data, at = 1, count = #data // lists.size_of(element_type),
    type = byte_order .. element_type }
end

---Arrays of strings and of bits are left out.
---@param file gpusim.mesh.VtuFile
---@param tags gpusim.mesh.Tag[]
---@return table<string, gpusim.mesh.VtkField>
local function fields_of(file, tags)
  local fields = {}
  for _, tag in ipairs(tags) do
    local attributes = tag.attributes
    if TYPES[attributes.type] and attributes.Name then
      fields[attributes.Name] = { values = numbers_of(file, tag),
        components = math.tointeger(tonumber(attributes.NumberOfComponents)) or 1 }
    end
  end
  return fields
end

---@param cursor gpusim.mesh.Cursor
---@return gpusim.mesh.VtkGrid
return function(cursor)
  local file = survey(cursor)
  local points = file.arrays.Points[1] or cursor:refuse "it has no Points"
  local cells = fields_of(file, file.arrays.Cells)
  local function cell_array(name)
    return (cells[name] or cursor:refuse("its Cells have no array '%s'", name)).values
  end
  local grid = { coordinates = numbers_of(file, points), connectivity = cell_array "connectivity",
    ends = cell_array "offsets", skip = 0, types = cell_array "types",
    cell_data = fields_of(file, file.arrays.CellData),
    point_data = fields_of(file, file.arrays.PointData) }
  for noun, count in pairs { Points = grid.coordinates.count / 3, Cells = grid.types.count } do
    local declared = file.piece["NumberOf" .. noun]
    if count ~= tonumber(declared) then
      cursor:refuse("its NumberOf%s is %s, but it has %.10g", noun, cursors.quote(declared or ""),
        count)
    end
  end
  return grid
end
