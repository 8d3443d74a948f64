-- A crystal as the arrays that kernels read.
local crystals = require "gpusim.ase.crystal"
local gs = require "gpusim"
local meshes = require "gpusim.ase.mesh"

---@class gpusim.ase.Medium
---@field crystal gpusim.ase.Crystal
---@field real string
---@field layers integer
---@field thickness number
---@field points gpusim.Array x and y, from the middle of the mesh, where floats are finest
---For each half-edge, the corner that faces it, and the twins of the edges from that corner to the
---half-edge's start (`left`) and end (`right`).
---@field edges gpusim.Array
---@field beta gpusim.Array {layers, triangles}
---@field lines gpusim.Array the gain is slope · β - loss
---@field cladding? gpusim.Array 1 for each triangle that is
---@field cladding_absorption number
---@field mirrors? gpusim.ase.Face[]
---@field reflectivity? gpusim.Array {2, triangles}, if any is above 0
---@field greatest_gain gpusim.Array one cell, so that a new β needs no new kernel

---@param mesh gpusim.ase.Mesh
---@param real string
---@return gpusim.Array points
---@return gpusim.Array edges
local function geometry(mesh, real)
  local middle_x, middle_y, count = 0, 0, #mesh.points
  for _, point in ipairs(mesh.points) do
    middle_x, middle_y = middle_x + point[1] / count, middle_y + point[2] / count
  end
  local points = gs.array {
    fields = { { "x", real }, { "y", real } }, shape = { count },
    fill = function(i)
      return { x = mesh.points[i][1] - middle_x, y = mesh.points[i][2] - middle_y }
    end,
  }
  return points, gs.array {
    fields = { { "x", real }, { "y", real }, { "left", "i32" }, { "right", "i32" } },
    shape = { #mesh.twins },
    fill = function(edge)
      local _, _, corner = meshes.corners(mesh, edge)
      local facing, right = points:get(corner), meshes.following(edge)
      return {
        x = facing.x, y = facing.y, right = mesh.twins[right],
        left = mesh.twins[meshes.following(right)],
      }
    end,
  }
end

---@param crystal gpusim.ase.Crystal
---@param real string
---@param has_reflections boolean
---@return gpusim.ase.Medium
return function(crystal, real, has_reflections)
  local mesh, faces = crystal.mesh, crystal.faces
  local medium = {
    crystal = crystal, real = real, layers = mesh.layers, thickness = mesh.thickness,
    beta = crystal.beta:convert { type = real }, cladding_absorption = crystal.cladding_absorption,
    mirrors = has_reflections and faces or nil,
  }
  medium.points, medium.edges = geometry(mesh, real)

  -- In order of gain, a ray's worth varies smoothly from line to line, which evenly spread draws
  -- turn into a smaller error.
  local lines, beta = {}, crystal.beta:max()
  for i, line in ipairs(crystal.spectrum.lines) do
    local loss = -crystals.gain(crystal, line, 0)
    lines[i] = { slope = crystals.gain(crystal, line, 1) + loss, loss = loss }
  end
  local function gain(line) return line.slope * beta - line.loss end
  -- table.sort picks some pivots by the clock, so a tie would leave another order in each run.
  table.sort(lines, function(a, b)
    if gain(a) ~= gain(b) then return gain(a) < gain(b) end
    return a.slope < b.slope or a.slope == b.slope and a.loss < b.loss
  end)
  medium.lines = gs.array { fields = { { "slope", real }, { "loss", real } }, shape = { #lines },
    fill = lines }
  medium.greatest_gain = gs.array { type = real, shape = { 1 },
    fill = math.max(gain(lines[#lines]), 0) }

  local cladding = gs.array { type = "u8", shape = { #mesh.triangles },
    fill = function(t) return crystal.is_cladding[t] and 1 or 0 end }
  medium.cladding = cladding:max() > 0 and cladding or nil
  if has_reflections and (faces[1].is_partial or faces[2].is_partial) then
    crystals.check_below_threshold(crystal)
    medium.reflectivity = gs.array { type = real, shape = { 2, #mesh.triangles },
      fill = function(face, t) return faces[face].reflectivity:get(t) end }
  end
  return medium
end
