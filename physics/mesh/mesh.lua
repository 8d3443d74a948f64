-- A checked mesh of tetrahedra, and what models ask of it.
local boundaries = require "gpusim.mesh.boundary"
local cells = require "gpusim.mesh.cells"
local check = require "gpusim.check"
local check_conformity = require "gpusim.mesh.conformity"
local drafts = require "gpusim.mesh.draft"
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"
local lists = require "gpusim.mesh.lists"
local rays = require "gpusim.mesh.ray"
local search = require "gpusim.mesh.search"
local trees = require "gpusim.mesh.tree"
local vec = require "gpusim.vec"

local meshes = {}

---How the walk works for one type of floats.
---@class gpusim.mesh.Precision
---@field lattice gpusim.mesh.Lattice
---@field rounding number how far a point that was computed in that type may be off
---@field tolerance number a ray's point that is further than this from its cell is a mistake

---@class gpusim.mesh.Mesh: gpusim.mesh.Grid
---@field neighbours gpusim.Array
---@field labels gpusim.Array
---@field volumes gpusim.Array
---@field faces gpusim.mesh.Faces
---@field lo number[]
---@field hi number[]
---@field cell_data table<string, gpusim.Array>
---@field point_data table<string, gpusim.Array>
---@field cell_groups table<string, gpusim.Array>
---@field face_groups table<string, gpusim.Array>
---@field links gpusim.Array
---@field tree gpusim.Array
---@field has_thin_cells boolean
---@field precisions table<string, gpusim.mesh.Precision>
local Mesh = { ray = rays.in_cell, enter = search.enter, locate = search.locate }
Mesh.__index = Mesh

---@param rows gpusim.Array
---@param row integer
---@return gpusim.Vec
local function vector_at(rows, row)
  return vec(rows:get(row, 1), rows:get(row, 2), rows:get(row, 3))
end

---@param cell integer
---@return gpusim.Vec, gpusim.Vec, gpusim.Vec, gpusim.Vec
function Mesh:corners(cell)
  local function corner(k) return vector_at(self.points, self.cells:get(cell, k)) end
  return corner(1), corner(2), corner(3), corner(4)
end

---@param cell integer
---@return gpusim.Vec
function Mesh:centroid(cell)
  local points, x, y, z = self.points, 0.0, 0.0, 0.0
  for k = 1, 4 do
    local point = self.cells:get(cell, k)
    x, y, z = x + points:get(point, 1), y + points:get(point, 2), z + points:get(point, 3)
  end
  return vec(x / 4, y / 4, z / 4)
end

---@param face integer of the boundary
---@return gpusim.Vec # of length 1, out of the mesh
function Mesh:normal(face) return vector_at(self.faces.normals, face) end

---A uniform point: the gaps between sorted uniform numbers are its barycentric coordinates.
---@param cell integer
---@param rng gpusim.Rng
---@return gpusim.Vec
function Mesh:point_in(cell, rng)
  local a, b, c, d = self:corners(cell)
  local r, s, t = rng:uniform(), rng:uniform(), rng:uniform()
  local middle = math.max(math.min(r, s), math.min(math.max(r, s), t))
  return a + ((b - a) * math.max(r, s, t) + (c - b) * middle + (d - c) * math.min(r, s, t))
end

---@param face integer of the boundary
---@param rng gpusim.Rng
---@return gpusim.Vec
function Mesh:point_on(face, rng)
  local function corner(k) return vector_at(self.points, self.faces.corners:get(face, k)) end
  local a, b, c, r, s = corner(1), corner(2), corner(3), rng:uniform(), rng:uniform()
  return a + ((b - a) * math.max(r, s) + (c - b) * math.min(r, s))
end

---@param groups table<string, gpusim.Array>
---@param name any
---@param count integer
---@param what string
---@return gpusim.Array
local function mask_of(groups, name, count, what)
  if not groups[name] then
    local names = {}
    for known in pairs(groups) do table.insert(names, known) end
    check.fail("the mesh has no %s named %s%s", what, check.describe(name),
      check.suggestion(name, names))
  end
  local mask = gs.array { type = "u8", shape = { count } }
  for _, run in ipairs(groups[name]:tolist()) do mask:fill(1, { run[1] }, { run[2] }) end
  return mask
end

---@param name string
---@return gpusim.Array # 1 for each cell in that group, and 0 for the others
function Mesh:cells_named(name) return mask_of(self.cell_groups, name, #self.cells, "cells") end

---@param name string
---@return gpusim.Array # the same for the boundary faces
function Mesh:faces_named(name)
  return mask_of(self.face_groups, name, #self.faces.cells, "faces")
end

---@param groups gpusim.mesh.Groups
---@return table<string, gpusim.Array>
local function store_groups(groups)
  local stored = {}
  for name, runs in pairs(groups) do stored[name] = lists.to_array(runs, "i32", 2) end
  return stored
end

---@param draft gpusim.mesh.Draft
---@param has_thin_cells boolean
---@return table<string, gpusim.mesh.Precision>
local function make_precisions(draft, has_thin_cells)
  local fine, reach = lattices.new(draft, lattices.FINE), draft.reach
  return {
    f32 = { lattice = has_thin_cells and fine or lattices.new(draft, lattices.COARSE),
      rounding = 0x1p-21 * reach, tolerance = 0x1p-14 * reach },
    f64 = { lattice = fine, rounding = 0x1p-46 * reach, tolerance = 0x1p-20 * reach },
  }
end

---@param parts gpusim.mesh.Parts
---@return gpusim.mesh.Mesh
function meshes.new(parts)
  local draft = drafts.new(parts)
  local joined = cells.join(draft)
  local boundary = boundaries.new(draft, joined)
  local faces, face_groups = boundaries.store(boundary, draft.triangles)
  local nodes = trees.build(draft, boundary.corners, boundary.gaps)
  local precisions = make_precisions(draft, joined.has_thin_cells)
  local mesh = setmetatable({
    points = draft.points, cells = draft.cells, neighbours = joined.neighbours,
    volumes = joined.volumes,
    labels = draft.labels or gs.array { type = "i32", shape = { #draft.cells } },
    faces = faces, lo = draft.lo, hi = draft.hi,
    cell_data = draft.cell_data or {}, point_data = draft.point_data or {},
    cell_groups = store_groups(draft.groups or {}), face_groups = store_groups(face_groups),
    links = cells.links(draft, joined.neighbours),
    tree = trees.store(nodes, precisions.f64.lattice),
    precisions = precisions, has_thin_cells = joined.has_thin_cells,
  }, Mesh)
  if not draft.is_conforming then check_conformity(mesh, draft, boundary, nodes) end
  return mesh
end

---@param value any
---@return boolean
function meshes.is_mesh(value) return getmetatable(value) == Mesh end

return meshes
