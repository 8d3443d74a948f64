-- Writes values on a mesh as VTK's XML files: a .vtu, or a series of them with its .pvd. The
-- numbers are binary, since VTK's readers do not all take NaN or infinity as text.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local gs = require "gpusim"
local lists = require "gpusim.mesh.lists"
local xml = require "gpusim.mesh.xml"

local writing = {}

local CELL_TYPES = { [4] = 10, [6] = 13 } -- tetrahedra and wedges, by their corners
local OTHER_FORMATS = { [".vtk"] = true, [".msh"] = true, [".pvd"] = true }
local BYTE_ORDER = ("=I2"):pack(1) == "\1\0" and "LittleEndian" or "BigEndian"

---@class gpusim.mesh.Grid
---@field points gpusim.Array
---@field cells gpusim.Array
---@field labels? gpusim.Array

---Each is an array or a list with a row for each cell or point, or a result with such a `value`.
---@class gpusim.mesh.Fields
---@field cell_data? table<string, any>
---@field point_data? table<string, any>
---@field shown? string the one that ParaView colours by; by default the first in sorted order

---@param name string
---@param element_type string
---@param data string
---@param components integer
---@return string
local function data_array(name, element_type, data, components)
  return ('<DataArray type="%s" Name="%s"%s format="binary">\n'):format(
    xml.TYPE_NAMES[element_type], xml.escape(name),
    components > 1 and (' NumberOfComponents="%d"'):format(components) or "")
    .. bytes.to_base64(("=s8"):pack(data)) .. "\n</DataArray>\n"
end

---@param name string
---@param array gpusim.Array
---@return string
local function field_array(name, array)
  local _, components = check.shape({ 1, table.unpack(array.shape, 2) }, name)
  return data_array(name, array.type, lists.bytes_of(array), components)
end

---@param grid any
---@param what string
---@return string
local function geometry_of(grid, what)
  if type(grid) ~= "table" or not (lists.is_array(grid.points) and grid.points.shape[2] == 3
    and lists.is_array(grid.cells) and CELL_TYPES[grid.cells.shape[2]]) then
    check.fail("%s takes a path and then a mesh, not %s", what, check.describe(grid))
  end
  local corners, ends, width = lists.from_array(grid.cells), {}, grid.cells.shape[2]
  for i = 1, #corners do corners[i] = corners[i] - 1 end
  for cell = 1, #grid.cells do ends[cell] = width * cell end
  return table.concat { "<Points>\n", field_array("Points", grid.points), "</Points>\n<Cells>\n",
    data_array("connectivity", "i32", bytes.pack_numbers(corners, "i32"), 1),
    data_array("offsets", "i32", bytes.pack_numbers(ends, "i32"), 1),
    data_array("types", "u8", string.char(CELL_TYPES[width]):rep(#ends), 1), "</Cells>\n" }
end

---@param values any
---@param name string
---@param count integer
---@param noun string
---@return gpusim.Array
local function check_field(values, name, count, noun)
  if check.is_list(values) then
    values = gs.array { shape = { #values, type(values[1]) == "table" and #values[1] or nil },
      fill = values }
  end
  if not lists.is_array(values) or values.fields then
    check.fail("the %s data '%s' must be a list or an array of numbers, or a result with one, not "
      .. "%s", noun, name, lists.is_array(values) and "records" or check.describe(values))
  end
  if #values ~= count then
    check.fail("the %s data '%s' have %d rows, but the mesh has %d %ss", noun, name, #values, count,
      noun)
  end
  return values
end

---@param pieces string[]
---@param noun "cell"|"point"
---@param fields gpusim.mesh.Fields
---@param count integer
---@param labels? gpusim.Array
local function add_fields(pieces, noun, fields, count, labels)
  local given = fields[noun .. "_data"] or {}
  if type(given) ~= "table" then
    check.fail("`%s_data` must be a table of arrays by name, not %s", noun, check.describe(given))
  end
  local arrays, shown = {}, nil
  local function add(name, values)
    table.insert(arrays, field_array(name, check_field(values, name, count, noun)))
  end
  for name, values in pairs(given) do
    if not check.is_name(name) or name:find("[\1-\31]") then
      check.fail("the keys of `%s_data` must be printable names, not %s", noun,
        check.describe(name))
    end
    local result = type(values) == "table" and values.value and values or { value = values }
    add(name, result.value)
    if result.stderr and not given[name .. "_stderr"] then add(name .. "_stderr", result.stderr) end
    if name == (fields.shown or shown or name) then shown = name end
  end
  if labels and not given.label then add("label", labels) end
  local tag = noun == "cell" and "CellData" or "PointData"
  table.insert(pieces, ("<%s%s>\n"):format(tag,
    shown and (' Scalars="%s"'):format(xml.escape(shown)) or ""))
  lists.append(pieces, arrays)
  table.insert(pieces, ("</%s>\n"):format(tag))
end

---@param kind string
---@return string
local function opening(kind)
  return ('<?xml version="1.0"?>\n<VTKFile type="%s" version="1.0" byte_order="%s" '
    .. 'header_type="UInt64">\n<%s>\n'):format(kind, BYTE_ORDER, kind)
end

---@param path string
---@param grid gpusim.mesh.Grid
---@param geometry string
---@param fields gpusim.mesh.Fields
local function write_grid(path, grid, geometry, fields)
  check.keys(fields, { "cell_data", "point_data", "shown" }, "the data of a mesh")
  local pieces = { opening "UnstructuredGrid",
    ('<Piece NumberOfPoints="%d" NumberOfCells="%d">\n'):format(#grid.points, #grid.cells) }
  add_fields(pieces, "point", fields, #grid.points)
  add_fields(pieces, "cell", fields, #grid.cells, grid.labels)
  local shown = fields.shown
  if shown and not ((fields.cell_data or {})[shown] or (fields.point_data or {})[shown]) then
    check.fail("`shown` is %s, but there are no data of that name", check.describe(shown))
  end
  lists.append(pieces, { geometry, "</Piece>\n</UnstructuredGrid>\n</VTKFile>\n" })
  gs.write_file(path, pieces)
end

---@param path any
---@return string? ending by which readers know the format
local function ending_of(path) return type(path) == "string" and path:sub(-4):lower() or nil end

---@param what string
---@param ending string
---@param path any
local function refuse_path(what, ending, path)
  check.fail("%s takes a path that ends in %s, not %s", what, ending, check.describe(path))
end

---@param path string
---@param grid gpusim.mesh.Grid
---@param fields? gpusim.mesh.Fields
function writing.write(path, grid, fields)
  local ending = ending_of(path)
  if not ending or OTHER_FORMATS[ending] then refuse_path("mesh.write", ".vtu", path) end
  write_grid(path, grid, geometry_of(grid, "mesh.write"), fields or {})
end

---@class gpusim.mesh.Series
---@field add fun(self: gpusim.mesh.Series, time: number, fields: gpusim.mesh.Fields)

---The .pvd is written again after each step, so a run that stops early leaves a whole series.
---@param path string
---@param grid gpusim.mesh.Grid
---@return gpusim.mesh.Series
function writing.series(path, grid)
  if ending_of(path) ~= ".pvd" then refuse_path("mesh.series", ".pvd", path) end
  local geometry, entries, latest = geometry_of(grid, "mesh.series"), {}, -math.huge
  local function add(_, time, fields)
    if check.number(time, "the time of a series") <= latest then
      check.fail("the times of a series must rise, but %s follows %s", time, latest)
    end
    local file = ("%s_%04d.vtu"):format(path:sub(1, -5), #entries)
    write_grid(file, grid, geometry, fields or {})
    latest = time
    table.insert(entries, ('<DataSet timestep="%.17g" part="0" file="%s"/>\n'):format(time,
      xml.escape(file:match "[^/]*$")))
    gs.write_file(path,
      { opening "Collection", table.concat(entries), "</Collection>\n</VTKFile>\n" })
  end
  return { add = add }
end

return writing
