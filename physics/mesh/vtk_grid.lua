-- Takes the tetrahedra and triangles from one of VTK's unstructured grids.
local check = require "gpusim.check"
local lists = require "gpusim.mesh.lists"

---@class gpusim.mesh.VtkField
---@field values number[]
---@field components integer
---@field is_float boolean

---@class gpusim.mesh.VtkGrid
---@field coordinates number[]
---@field connectivity integer[] points, from 0
---@field ends integer[] each cell's last place in that list
---@field skip integer the places before each cell's points, which hold their count
---@field types integer[]
---@field cell_data table<string, gpusim.mesh.VtkField>
---@field point_data table<string, gpusim.mesh.VtkField>

local TRIANGLE, TETRAHEDRON = 5, 10 -- the other types below 10 have no volume
local OTHERS = { [11] = "a voxel", [12] = "a hexahedron", [13] = "a wedge", [14] = "a pyramid",
  [21] = "a quadratic edge", [22] = "a quadratic triangle", [24] = "a quadratic tetrahedron",
  [42] = "a polyhedron" }
-- What gpusim, meshio, Gmsh and others call the labels.
local LABELS = { "label", "labels", "gmsh:physical", "CellEntityIds", "medit:ref", "MaterialID" }

---@class gpusim.mesh.VtkCells
---@field corners integer[]
---@field rows integer[] their places among the grid's cells

---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
local function check_types(cursor, grid)
  local types = grid.types
  if #grid.ends ~= #types then
    cursor:refuse("it has %d cells, but %d types", #grid.ends, #types)
  end
  for row = 1, #types do
    local cell_type = types[row]
    if cell_type ~= TETRAHEDRON and not (cell_type >= 0 and cell_type < TETRAHEDRON) then
      cursor:refuse("VTK cell %d is %s, but a mesh must consist of tetrahedra with four points",
        row - 1, OTHERS[cell_type] or "of type " .. cell_type)
    end
  end
end

---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
---@param cell_type integer
---@param count integer of such a cell's points
---@return gpusim.mesh.VtkCells
local function cells_of_type(cursor, grid, cell_type, count)
  local connectivity, ends, types, skip = grid.connectivity, grid.ends, grid.types, grid.skip
  local corners, rows, n, from_one = {}, {}, 0, {}
  for point = 1, #grid.coordinates // 3 do from_one[point] = point end
  for row = 1, #types do
    if types[row] == cell_type then
      local before, slot = (ends[row - 1] or 0) + skip, count * n
      if ends[row] ~= before + count or not connectivity[before + 1]
        or ends[row] > #connectivity then
        cursor:refuse("VTK cell %d does not have %d points", row - 1, count)
      end
      n = n + 1
      rows[n] = row
      for k = 1, count do
        corners[slot + k] = from_one[connectivity[before + k] + 1]
          or cursor:refuse("VTK cell %d has the point %s, but the points are numbered from 0 to %d",
            row - 1, connectivity[before + k], #from_one - 1)
      end
    end
  end
  return { corners = corners, rows = rows }
end

---@param cursor gpusim.mesh.Cursor
---@param fields table<string, gpusim.mesh.VtkField>
---@param count integer
---@param rows? gpusim.Array those to keep
---@return table<string, gpusim.Array>
local function arrays_of(cursor, fields, count, rows)
  local arrays = {}
  for name, field in pairs(fields) do
    if #field.values ~= count * field.components or field.components < 1 then
      cursor:refuse("its array '%s' has %d numbers, not %d rows of %d", name, #field.values, count,
        field.components)
    end
    local width = field.components > 1 and field.components or nil
    local fits, array = pcall(lists.to_array, field.values, field.is_float and "f64" or "i64",
      width)
    if not fits then
      cursor:refuse("in its array '%s', %s", name, array:match "entry.*" or array)
    end
    arrays[name] = rows and array:take(rows) or array
  end
  return arrays
end

---@param cursor gpusim.mesh.Cursor
---@param fields table<string, gpusim.mesh.VtkField>
---@param name? string
---@return fun(rows: integer[]): integer[]
local function labeller(cursor, fields, name)
  if name and not fields[name] then
    local names = {}
    for known in pairs(fields) do table.insert(names, known) end
    cursor:refuse("it has no cell data '%s'%s", name, check.suggestion(name, names))
  end
  for _, usual in ipairs(LABELS) do name = name or fields[usual] and usual end
  return function(rows)
    local labels = lists.zeros(#rows)
    if not name then return labels end
    local values, is_scalar = fields[name].values, fields[name].components == 1
    for i = 1, #rows do
      local label = values[rows[i]]
      if not (is_scalar and label % 1 == 0 and label >= -0x1p31 and label < 0x1p31) then
        cursor:refuse("its cell data '%s' cannot be labels, which are single 32-bit integers", name)
      end
      labels[i] = label
    end
    return labels
  end
end

---@param cursor gpusim.mesh.Cursor
---@param grid gpusim.mesh.VtkGrid
---@param label_name? string
---@return gpusim.mesh.Parts
return function(cursor, grid, label_name)
  check_types(cursor, grid)
  local cells = cells_of_type(cursor, grid, TETRAHEDRON, 4)
  local triangles = cells_of_type(cursor, grid, TRIANGLE, 3)
  local kept = #cells.rows < #grid.types and lists.to_array(cells.rows, "i32") or nil
  local cell_data = arrays_of(cursor, grid.cell_data, #grid.types, kept)
  local labels_of = labeller(cursor, grid.cell_data, label_name)
  return {
    name = cursor.path, coordinates = grid.coordinates, corners = cells.corners,
    labels = labels_of(cells.rows), cell_data = cell_data,
    point_data = arrays_of(cursor, grid.point_data, #grid.coordinates // 3),
    triangles = { corners = triangles.corners, labels = labels_of(triangles.rows), groups = {} },
    cell_alias = function(cell) return "VTK cell " .. cells.rows[cell] - 1 end,
    point_alias = function(point) return "VTK point " .. point - 1 end,
  }
end
