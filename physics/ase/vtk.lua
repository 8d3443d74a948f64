-- Writes a crystal and its results for ParaView. The numbers are binary, since VTK's readers do not
-- all take NaN or infinity as text.
local check = require "gpusim.check"
local gs = require "gpusim"
local meshes = require "gpusim.mesh"

local vtk = {}

local CELL_TYPES = { [4] = 10, [6] = 13 } -- VTK's numbers for tetrahedra and wedges

---@alias gpusim.ase.Grid {points: gpusim.Array, cells: gpusim.Array}
---@alias gpusim.ase.Data table<"point_data"|"cell_data", table<string, gpusim.Array>>

---A crystal's mesh as gpusim.mesh writes it. Prisms become wedges.
---@param crystal gpusim.ase.Crystal
---@return gpusim.ase.Grid
function vtk.grid(crystal)
  local mesh = crystal.mesh
  if crystal.cells == "tetrahedra" then return mesh end
  local points, triangles = #mesh.points, #mesh.triangles
  local order = { 1, 3, 2 } -- the normal of a wedge's first face points out of it
  return {
    points = gs.array { shape = { mesh.planes, points, 3 }, fill = function(plane, point, axis)
      return mesh.points[point][axis] or (plane - 1) * mesh.thickness
    end }:reshape { mesh.planes * points, 3 },
    cells = gs.array { type = "i32", shape = { mesh.layers, triangles, 2, 3 },
      fill = function(layer, t, face, k)
        return (layer + face - 2) * points + mesh.triangles[t][order[k]]
      end }:reshape { mesh.layers * triangles, 6 },
  }
end

---@param array gpusim.Array
---@return gpusim.Array
local function flat(array)
  return array:convert { type = "f64" }:reshape { #array * (array.shape[2] or 1) }
end

---@param crystal gpusim.ase.Crystal
---@param results table
---@return gpusim.ase.Data
local function data_of(crystal, results)
  if not (type(results) == "table" and results.phi_ase and results.dndt and results.rays) then
    check.fail("ase.write_vtk takes the results of ase.model")
  end
  local data = { point_data = {}, cell_data = { beta = flat(crystal.beta) } }
  local shape = table.concat((crystal.sample_beta or crystal.beta).shape, ", ")
  for name, array in pairs { phi_ase = results.phi_ase.value, stderr = results.phi_ase.stderr,
    dndt = results.dndt.value, dndt_stderr = results.dndt.stderr, rays = results.rays.value } do
    if table.concat(array.shape, ", ") ~= shape then
      check.fail("ase.write_vtk got the results of another mesh: %s is not of the shape {%s}", name,
        shape)
    end
    data[crystal.cells == "prisms" and "point_data" or "cell_data"][name] = flat(array)
  end
  return data
end

---@param format string of string.pack, for one number
---@param rows number[][]
---@param prefix? string before each row
---@param shift? integer added to each number
---@return string
local function packed(format, rows, prefix, shift)
  local parts = {}
  for _, row in ipairs(rows) do
    parts[#parts + 1] = prefix
    for _, value in ipairs(row) do parts[#parts + 1] = format:pack(value + (shift or 0)) end
  end
  return table.concat(parts)
end

---@param grid gpusim.ase.Grid
---@param data gpusim.ase.Data
---@return string[]
local function legacy_pieces(grid, data)
  local pieces, cells, corners = {}, #grid.cells, grid.cells.shape[2]
  local function block(heading, bytes) pieces[#pieces + 1] = heading .. "\n" .. bytes .. "\n" end
  -- Readers take every array of a FIELD, but by default only the first of several SCALARS.
  local function fields(section, count, arrays)
    local names = {}
    for name in pairs(arrays) do names[#names + 1] = name end
    if #names > 0 then block(("%s %d"):format(section, count), "FIELD fields " .. #names) end
    for _, name in ipairs(names) do
      block(("%s 1 %d double"):format(name, count), packed(">d", { arrays[name]:tolist() }))
    end
  end
  block("# vtk DataFile Version 3.0\nAmplified spontaneous emission\nBINARY",
    "DATASET UNSTRUCTURED_GRID")
  block(("POINTS %d double"):format(#grid.points), packed(">d", grid.points:tolist()))
  block(("CELLS %d %d"):format(cells, (corners + 1) * cells),
    packed(">i4", grid.cells:tolist(), (">i4"):pack(corners), -1))
  block(("CELL_TYPES %d"):format(cells), (">i4"):pack(CELL_TYPES[corners]):rep(cells))
  fields("POINT_DATA", #grid.points, data.point_data)
  fields("CELL_DATA", cells, data.cell_data)
  return pieces
end

---Readers go by a file's ending: .vtk is the legacy format, and .vtu is XML.
---@param path string
---@param crystal gpusim.ase.Crystal
---@param results table of ase.model
function vtk.write(path, crystal, results)
  local grid, data = vtk.grid(crystal), data_of(crystal, results)
  if path:lower():find("%.vtk$") then return gs.write_file(path, legacy_pieces(grid, data)) end
  meshes.write(path, grid,
    { point_data = data.point_data, cell_data = data.cell_data, shown = "phi_ase" })
end

return vtk
