-- Writes a crystal and its results as a legacy VTK file of wedges.
local files = require "gpusim.files"

local WEDGE = 13

---@param path string
---@param crystal gpusim.ase.Crystal
---@param results table of ase.model
return function(path, crystal, results)
  local mesh, lines = crystal.mesh, {}
  local points, prisms = #mesh.points, mesh.layers * #mesh.triangles
  local function line(format, ...) lines[#lines + 1] = format:format(...) end
  local function field(name, array)
    line("%s 1 %d double", name, array.shape[1] * array.shape[2])
    for _, row in ipairs(array:tolist()) do
      for _, value in ipairs(row) do line(value == value and "%.17g" or "nan", value) end
    end
  end

  line("# vtk DataFile Version 3.0\nAmplified spontaneous emission\nASCII")
  line("DATASET UNSTRUCTURED_GRID\nPOINTS %d double", mesh.planes * points)
  for plane = 0, mesh.layers do
    for _, point in ipairs(mesh.points) do
      line("%.17g %.17g %.17g", point[1], point[2], plane * mesh.thickness)
    end
  end
  line("CELLS %d %d", prisms, 7 * prisms)
  for layer = 0, mesh.layers - 1 do
    local below, above = layer * points - 1, (layer + 1) * points - 1
    for _, corners in ipairs(mesh.triangles) do
      local a, b, c = table.unpack(corners)
      line("6 %d %d %d %d %d %d", below + a, below + b, below + c, above + a, above + b, above + c)
    end
  end
  line("CELL_TYPES %d", prisms)
  for _ = 1, prisms do line("%d", WEDGE) end
  -- Readers take every array of a FIELD, but by default only the first of several SCALARS.
  line("POINT_DATA %d\nFIELD results 4", mesh.planes * points)
  field("phi_ase", results.phi_ase.value)
  field("stderr", results.phi_ase.stderr)
  field("dndt", results.dndt.value)
  field("rays", results.rays.value)
  line("CELL_DATA %d\nFIELD crystal 1", prisms)
  field("beta", crystal.beta)

  local pieces = { table.concat(lines, "\n"), "\n" }
  files.write(path, function(i) return pieces[i] end)
end
