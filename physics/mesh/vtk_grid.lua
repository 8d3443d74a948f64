-- Takes the tetrahedra and triangles from one of VTK's unstructured grids.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local cursors = require "gpusim.mesh.cursor"
local gs = require "gpusim"
local lists = require "gpusim.mesh.lists"
local new_elements = require "gpusim.mesh.elements"

---@class gpusim.mesh.VtkField
---@field values gpusim.mesh.Packed
---@field components integer

---@class gpusim.mesh.VtkGrid
---@field coordinates gpusim.mesh.Packed
---@field connectivity gpusim.mesh.Packed points, from 0
---@field ends gpusim.mesh.Packed each cell's last place among those
---@field skip integer the places before each cell's points, which hold their count
---@field types gpusim.mesh.Packed
---@field cell_data table<string, gpusim.mesh.VtkField>
---@field point_data table<string, gpusim.mesh.VtkField>

local TRIANGLE, TETRAHEDRON = 5, 10 -- the other types below 10 have no volume
local OTHERS = { [11] = "a voxel", [12] = "a hexahedron", [13] = "a wedge", [14] = "a pyramid",
  [21] = "a quadratic edge", [22] = "a quadratic triangle", [24] = "a quadratic tetrahedron",
  [42] = "a polyhedron" }
-- What gpusim, meshio, Gmsh and others call the labels.
local LABELS = { "label", "labels", "gmsh:physical", "CellEntityIds", "medit:ref", "MaterialID" }
local WIDER = { i8 = "i32", i16 = "i32", u64 = "i64" } -- for the types that arrays lack

---@param cursor gpusim.mesh.Cursor
---@param name string
---@param field gpusim.mesh.VtkField
---@param rows integer
---@param element_type? string
---@return gpusim.Array
local function array_of(cursor, name, field, rows, element_type)
  local values, width, list = field.values, field.components, {}
  if values.count ~= rows * width or width < 1 then
    cursor:refuse("its array '%s' has %d numbers, not %d rows of %d", name, values.count, rows,
      width)
  end
  local order, own_type = values.type:match "([<>]?)(%w+)"
  local options = { type = element_type or WIDER[own_type] or own_type,
    shape = { rows, width > 1 and width or nil } }
  if options.type == own_type and (order .. "i2"):pack(1) == ("i2"):pack(1) then
    options.bytes = values.data:sub(values.at,
      values.at + values.count * lists.size_of(own_type) - 1)
    return gs.array(options)
  end
  local array = gs.array(options)
  for done = 0, rows - 1, lists.CHUNK do
    cursors.unpack(values, done * width, lists.CHUNK * width, list)
    local fits, data = pcall(bytes.pack_numbers, list, array.type)
    if not fits then cursor:refuse("its array '%s' has integers beyond 2^63", name) end
    lists.set_rows(array, done, data, #list // width)
  end
  return array
end

---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
---@param name? string
---@return gpusim.mesh.Packed?
local function find_labels(cursor, grid, name)
  local fields, names = grid.cell_data, {}
  for known in pairs(fields) do table.insert(names, known) end
  if name and not fields[name] then
    cursor:refuse("it has no cell data '%s'%s", name, check.suggestion(name, names))
  end
  for _, usual in ipairs(LABELS) do name = name or fields[usual] and usual end
  if not name then return nil end
  local array = array_of(cursor, name, fields[name], grid.types.count)
  if #array.shape > 1 or not pcall(array.convert, array, { type = "i32" }) then
    cursor:refuse("its cell data '%s' cannot be labels, which are single 32-bit integers", name)
  end
  return fields[name].values
end

---An element's tag is its row among the grid's cells.
---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
---@param all_labels? gpusim.mesh.Packed
---@return gpusim.mesh.Elements tetrahedra, gpusim.mesh.Elements triangles
local function sort_cells(cursor, grid, all_labels)
  local points, point_with, skip = grid.coordinates.count // 3, {}, grid.skip
  for point = 1, points do point_with[point - 1] = point end
  local function refuse_point(row, point)
    cursor:refuse("VTK cell %d has the point %s, but the points are numbered from 0 to %d", row - 1,
      point, points - 1)
  end
  local cells, triangles = new_elements(4, point_with, refuse_point),
    new_elements(3, point_with, refuse_point)
  local add_cell = cells.add
  local types, ends, labels, numbers, last = {}, {}, {}, {}, 0
  for done = 0, grid.types.count - 1, lists.CHUNK do
    cursors.unpack(grid.types, done, lists.CHUNK, types)
    cursors.unpack(grid.ends, done, lists.CHUNK, ends)
    if all_labels then cursors.unpack(all_labels, done, lists.CHUNK, labels) end
    local first, final = last, math.tointeger(ends[#ends]) or -1
    if final < first or final > grid.connectivity.count then
      cursor:refuse "the offsets of its cells do not fit their points"
    end
    cursors.unpack(grid.connectivity, first, final - first, numbers)
    for i = 1, #types do
      local cell_type, before = types[i], last + skip
      last = ends[i]
      if cell_type == TETRAHEDRON and last == before + 4 then
        add_cell(done + i, labels[i] or 0, numbers, before - first)
      elseif cell_type == TRIANGLE and last == before + 3 then
        triangles.add(done + i, labels[i] or 0, numbers, before - first)
      elseif cell_type == TETRAHEDRON or cell_type == TRIANGLE then
        cursor:refuse("VTK cell %d has %s points, which its type cannot", done + i - 1,
          last - before)
      elseif not (cell_type >= 0 and cell_type < TETRAHEDRON) then
        cursor:refuse("VTK cell %d is %s, but a mesh must consist of tetrahedra with four points",
          done + i - 1, OTHERS[cell_type] or ("of type " .. cell_type))
      end
    end
    last = final
  end
  return cells, triangles
end

---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
---@param label_name? string
---@return gpusim.mesh.Parts
return function(cursor, grid, label_name)
  local count = grid.types.count
  if grid.ends.count ~= count then
    cursor:refuse("it has %d cells, but %d types", grid.ends.count, count)
  end
  local points = array_of(cursor, "Points", { values = grid.coordinates, components = 3 },
    grid.coordinates.count // 3, "f64")
  local cells, triangles = sort_cells(cursor, grid, find_labels(cursor, grid, label_name))
  local corners, labels, rows = cells.finish()
  local triangle_corners, triangle_labels = triangles.finish()
  local kept = #rows < count and rows:convert { type = "i64" }
  local cell_data, point_data = {}, {}
  for name, field in pairs(grid.cell_data) do
    local array = array_of(cursor, name, field, count)
    cell_data[name] = kept and array:take(kept) or array
  end
  for name, field in pairs(grid.point_data) do
    point_data[name] = array_of(cursor, name, field, #points)
  end
  return {
    name = cursor.path, points = points, cells = corners, labels = labels,
    cell_data = cell_data, point_data = point_data,
    triangles = { corners = triangle_corners, labels = triangle_labels, groups = {} },
    cell_alias = function(cell) return ("VTK cell %d"):format(rows:get(cell) - 1) end,
    point_alias = function(point) return "VTK point " .. point - 1 end,
  }
end
