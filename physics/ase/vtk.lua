-- Writes a crystal and its results as a VTK grid of wedges. The numbers are binary, since VTK's
-- readers do not all take NaN or infinity as text.
local check = require "gpusim.check"
local gs = require "gpusim"
local to_base64 = require("gpusim.bytes").to_base64

local WEDGE = 13

---@class gpusim.ase.Grid
---@field points number[][] x, y and z
---@field wedges integer[][] six points each, from 0
---@field point_data {name: string, rows: number[][]}[]
---@field cell_data {name: string, rows: number[][]}[]

---@param crystal gpusim.ase.Crystal
---@param results table
---@return gpusim.ase.Grid
local function grid_of(crystal, results)
  local mesh, points, wedges = crystal.mesh, {}, {}
  for plane = 0, mesh.layers do
    for _, point in ipairs(mesh.points) do
      points[#points + 1] = { point[1], point[2], plane * mesh.thickness }
    end
  end
  for layer = 0, mesh.layers - 1 do
    local below, above = layer * #mesh.points - 1, (layer + 1) * #mesh.points - 1
    for _, corners in ipairs(mesh.triangles) do
      local a, c, b = table.unpack(corners) -- the normal of a wedge's first face points out of it
      wedges[#wedges + 1] = { below + a, below + b, below + c, above + a, above + b, above + c }
    end
  end
  local function field(name, array) return { name = name, rows = array:tolist() } end
  local point_data = { field("phi_ase", results.phi_ase.value),
    field("stderr", results.phi_ase.stderr), field("dndt", results.dndt.value),
    field("dndt_stderr", results.dndt.stderr), field("rays", results.rays.value) }
  for _, data in ipairs(point_data) do
    if #data.rows ~= mesh.planes or #data.rows[1] ~= #mesh.points then
      check.fail("ase.write_vtk got the results of another mesh: %s is not of the shape {%d, %d}",
        data.name, mesh.planes, #mesh.points)
    end
  end
  return { points = points, wedges = wedges, point_data = point_data,
    cell_data = { field("beta", crystal.beta) } }
end

---@param format string of string.pack, for one number
---@param rows number[][]
---@param prefix? string before each row
---@return string
local function packed(format, rows, prefix)
  local parts = {}
  for _, row in ipairs(rows) do
    parts[#parts + 1] = prefix
    for _, value in ipairs(row) do parts[#parts + 1] = format:pack(value) end
  end
  return table.concat(parts)
end

---@param grid gpusim.ase.Grid
---@return string[]
local function xml_pieces(grid)
  local pieces, ends = {}, {}
  local function line(format, ...) pieces[#pieces + 1] = format:format(...) .. "\n" end
  local function array(element_type, name, bytes, components)
    line('<DataArray type="%s" Name="%s"%s format="binary">', element_type, name,
      components and (' NumberOfComponents="%d"'):format(components) or "")
    line("%s\n</DataArray>", to_base64(("<s8"):pack(bytes)))
  end
  local function fields(tag, list)
    line('<%s Scalars="%s">', tag, list[1].name)
    for _, data in ipairs(list) do array("Float64", data.name, packed("<d", data.rows)) end
    line("</%s>", tag)
  end
  for i = 1, #grid.wedges do ends[i] = 6 * i end

  line('<?xml version="1.0"?>')
  line('<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" '
    .. 'header_type="UInt64">\n<UnstructuredGrid>')
  line('<Piece NumberOfPoints="%d" NumberOfCells="%d">', #grid.points, #grid.wedges)
  fields("PointData", grid.point_data)
  fields("CellData", grid.cell_data)
  line("<Points>")
  array("Float64", "points", packed("<d", grid.points), 3)
  line("</Points>\n<Cells>")
  array("Int32", "connectivity", packed("<i4", grid.wedges))
  array("Int32", "offsets", packed("<i4", { ends }))
  array("UInt8", "types", string.char(WEDGE):rep(#grid.wedges))
  line("</Cells>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>")
  return pieces
end

---@param grid gpusim.ase.Grid
---@return string[]
local function legacy_pieces(grid)
  local pieces, cells = {}, #grid.wedges
  local function block(heading, bytes) pieces[#pieces + 1] = heading .. "\n" .. bytes .. "\n" end
  -- Readers take every array of a FIELD, but by default only the first of several SCALARS.
  local function fields(section, count, list)
    block(("%s %d"):format(section, count), ("FIELD fields %d"):format(#list))
    for _, data in ipairs(list) do
      block(("%s 1 %d double"):format(data.name, count), packed(">d", data.rows))
    end
  end
  block("# vtk DataFile Version 3.0\nAmplified spontaneous emission\nBINARY",
    "DATASET UNSTRUCTURED_GRID")
  block(("POINTS %d double"):format(#grid.points), packed(">d", grid.points))
  block(("CELLS %d %d"):format(cells, 7 * cells), packed(">i4", grid.wedges, (">i4"):pack(6)))
  block(("CELL_TYPES %d"):format(cells), (">i4"):pack(WEDGE):rep(cells))
  fields("POINT_DATA", #grid.points, grid.point_data)
  fields("CELL_DATA", cells, grid.cell_data)
  return pieces
end

---Readers go by a file's ending: .vtk is the legacy format, and .vtu is XML.
---@param path string
---@param crystal gpusim.ase.Crystal
---@param results table of ase.model
return function(path, crystal, results)
  local format = path:lower():find("%.vtk$") and legacy_pieces or xml_pieces
  gs.write_file(path, format(grid_of(crystal, results)))
end
