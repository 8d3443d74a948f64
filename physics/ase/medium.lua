-- A crystal of prisms as the arrays that kernels read.
local crystals = require "gpusim.ase.crystal"
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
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
---@field beta gpusim.Array {layers, triangles}, after the replica in an evolution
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
---@param tracing gpusim.ase.Tracing
---@param replicas? integer of an evolution, which then sets β and the greatest gain
---@return gpusim.ase.Medium
return function(crystal, tracing, replicas)
  local mesh, faces, real = crystal.mesh, crystal.faces, tracing.real
  local beta = math.max(crystal.beta:max(), replicas and lines.PUMPED or 0)
  local medium = {
    crystal = crystal, real = real, layers = mesh.layers, thickness = mesh.thickness,
    beta = replicas and gs.array { type = real, shape = { replicas, mesh.layers, #mesh.triangles } }
      or crystal.beta:convert { type = real },
    cladding = fields.mask(crystal.is_cladding, #mesh.triangles),
    cladding_absorption = crystal.cladding_absorption,
    mirrors = tracing.has_reflections and faces or nil, lines = lines.sorted(crystal, beta, real),
  }
  medium.points, medium.edges = geometry(mesh, real)
  medium.greatest_gain = gs.array { type = real, shape = { 1 },
    fill = math.max(lines.gain(medium.lines:get(#medium.lines), beta), 0) }
  if tracing.has_reflections and (faces[1].is_partial or faces[2].is_partial) then
    crystals.check_below_threshold(crystal)
    medium.reflectivity = gs.array { type = real, shape = { 2, #mesh.triangles },
      fill = function(face, t) return faces[face].reflectivity:get(t) end }
  end
  return medium
end
