-- Finds where a ray enters a mesh, and which cell holds a point.
local cells = require "gpusim.mesh.cells"
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"
local rays = require "gpusim.mesh.ray"
local trees = require "gpusim.mesh.tree"
local vec = require "gpusim.vec"

local search = {}

-- A line along the surface may round to either side of it, so the lines around it are tried too.
local SHIFTS = { { 0, 0 }, { 1, 1 }, { -1, -1 }, { 1, -1 }, { -1, 1 }, { 1, 0 }, { -1, 0 },
  { 0, 1 }, { 0, -1 } }

---Follows the whole line from its first entry, up to the cell in which it passes the origin or
---first comes after it.
---@param mesh gpusim.mesh.Mesh
---@param origin gpusim.Vec
---@param direction gpusim.Vec
---@param most_shifts integer
---@return gpusim.mesh.Ray?
local function follow(mesh, origin, direction, most_shifts)
  local precision = mesh.precisions[gs.real()]
  local lattice, ray = precision.lattice, rays.new(mesh, origin, direction)
  local line = lattices.line(lattice, ray.origin, ray.direction)
  local function corner()
    return { id = 0, u = lattice.whole(0), v = lattice.whole(0), distance = lattice.float(0) }
  end
  ray.line, ray.gate = line, lattices.gate(lattice, corner(), corner(), corner())
  ray.cell, ray.holder, ray.beyond, ray.from, ray.to = 0, 0, -1, -math.huge, -math.huge
  local u, v, shifts = line.u, line.v, 1
  local step = lattice.whole(math.min(precision.rounding / lattice.spacing, lattice.spacings / 16))
  while ray.to <= 0 do
    if not (ray:cross() or ray:reenter()) then
      if ray.cell > 0 or shifts == most_shifts then return nil end
      if shifts == 1 and not trees.is_near(mesh.tree, precision, line) then return nil end
      shifts = shifts + 1
      line.u = lattice.narrow(u + step * SHIFTS[shifts][1])
      line.v = lattice.narrow(v + step * SHIFTS[shifts][2])
    end
  end
  ray.from = math.max(ray.from, 0.0)
  return ray
end

---@param mesh gpusim.mesh.Mesh
---@param origin gpusim.Vec
---@param direction gpusim.Vec
---@return gpusim.mesh.Ray?
function search.enter(mesh, origin, direction) return follow(mesh, origin, direction, #SHIFTS) end

---@param mesh gpusim.mesh.Mesh
---@param cell integer
---@param point gpusim.Vec
---@param margin number
---@return boolean
local function is_within(mesh, cell, point, margin)
  local corners, is_inside = { mesh:corners(cell) }, true
  for _, face in ipairs(cells.FACES) do
    local first = corners[face[1]]
    local normal = (corners[face[2]] - first):normalized():cross(corners[face[3]] - first)
    is_inside = is_inside and normal:dot(point - first) <= margin * normal:norm()
  end
  return is_inside
end

---@param mesh gpusim.mesh.Mesh
---@param point gpusim.Vec
---@return integer?
function search.locate(mesh, point)
  local precision = mesh.precisions[gs.real()]
  point = rays.real_vector(point)
  local ray = follow(mesh, point, vec(0, 0, 1), 1)
  if ray and ray.from <= precision.rounding then return ray.cell end
  local found -- among the cells at the boundary, since the point may lie on it
  trees.around_point(mesh.tree, precision, point, function(face)
    local cell = mesh.faces.cells:get(face)
    if is_within(mesh, cell, point, precision.rounding) then found = cell end
  end)
  return found
end

return search
