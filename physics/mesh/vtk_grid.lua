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
---@return gpusim.mesh.VtkCells tetrahedra, gpusim.mesh.VtkCells triangles
local function sort_cells(cursor, grid)
  local connectivity, ends, types, skip = grid.connectivity, grid.ends, grid.types, grid.skip
  local points, last = #grid.coordinates // 3, 0
  if #ends ~= #types then cursor:refuse("it has %d cells, but %d types", #ends, #types) end
  local sets = { [TETRAHEDRON] = { corners = {}, rows = {} }, [TRIANGLE] = { corners = {},
    rows = {} } }
  for row = 1, #types do
    local cell_type, before = types[row], last + skip
    local set, count = sets[cell_type], cell_type == TETRAHEDRON and 4 or 3
    last = ends[row]
    if set then
      if last ~= before + count then
        cursor:refuse("VTK cell %d has %s points, not %d", row - 1, last - before, count)
      end
      local corners, n = set.corners, #set.rows
      set.rows[n + 1] = row
      for k = 1, count do
        local point = connectivity[before + k]
        if not (point and point >= 0 and point < points and point % 1 == 0) then
          cursor:refuse("VTK cell %d has the point %s, but the points are numbered from 0 to %d",
            row - 1, point, points - 1)
        end
        corners[count * n + k] = point + 1
      end
    elseif not (cell_type >= 0 and cell_type < TETRAHEDRON) then
      cursor:refuse("VTK cell %d is %s, but a mesh must consist of tetrahedra with four points",
        row - 1, OTHERS[cell_type] or "of type " .. cell_type)
    end
  end
  return sets[TETRAHEDRON], sets[TRIANGLE]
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
  local cells, triangles = sort_cells(cursor, grid)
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
