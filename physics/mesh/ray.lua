-- A ray's way from cell to cell. It holds the three corners of the face ahead, and in each new cell
-- the fourth corner replaces one of them. lattice.lua says why it can neither hang nor leak.
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"
local start = require "gpusim.mesh.start"
local trees = require "gpusim.mesh.tree"
local vec = require "gpusim.vec"

---@class gpusim.mesh.Ray
---@field cell integer
---@field beyond integer the cell ahead, or minus the boundary face
---@field origin gpusim.Vec
---@field direction gpusim.Vec
---@field from number the distance at which it enters the cell
---@field to number the distance at which it leaves
---@field mesh gpusim.mesh.Mesh
---@field holder integer the last cell that holds its point; see `cross`
---@field line gpusim.mesh.Line
---@field gate gpusim.mesh.Gate the face ahead
---@field entry {face: integer, distance: number} where its line last entered the mesh
local Ray = {}
Ray.__index = Ray

local rays = {}

---@param mesh gpusim.mesh.Mesh
---@return gpusim.mesh.Precision
local function precision_of(mesh) return mesh.precisions[gs.real()] end

---@param point gpusim.Vec
---@return gpusim.Vec of the model's floats
function rays.real_vector(point)
  if type(point) ~= "table" or point.x == nil then
    error("a point or a direction must be a vector, as in vec(0, 0, 1)", 0)
  end
  local real = lattices.real
  return vec(real(point.x * 1.0), real(point.y * 1.0), real(point.z * 1.0))
end

---A ray that has yet to be placed in a cell.
---@param mesh gpusim.mesh.Mesh
---@param origin gpusim.Vec
---@param direction gpusim.Vec
---@return gpusim.mesh.Ray
function rays.new(mesh, origin, direction)
  return setmetatable({ mesh = mesh, origin = rays.real_vector(origin),
    direction = rays.real_vector(direction):normalized(),
    entry = { face = 0, distance = -math.huge } }, Ray)
end

---@param mesh gpusim.mesh.Mesh
---@param cell integer
---@param origin gpusim.Vec in the cell, to rounding
---@param direction gpusim.Vec
---@return gpusim.mesh.Ray
function rays.in_cell(mesh, cell, origin, direction)
  if cell == nil then error("a ray needs a cell, not nil: is its point outside the mesh?", 0) end
  local ray = rays.new(mesh, origin, direction)
  ray.holder = gs.i32(cell)
  local precision = precision_of(mesh)
  if start(ray, precision) > precision.tolerance then
    error("the ray's point is not in cell " .. cell .. "; use locate to find its cell", 0)
  end
  return ray
end

---@return number # of the ray's path in its cell
function Ray:length() return self.to - self.from end

---@param distance? number by default that of the face ahead
---@return gpusim.Vec
function Ray:point(distance) return self.origin + self.direction * (distance or self.to) end

---@return integer? # the boundary face ahead
function Ray:face() return self.beyond < 0 and -self.beyond or nil end

---Takes the ray into the next cell.
---@return boolean goes_on false at the boundary, where nothing changes
function Ray:cross()
  local cell = self.beyond
  if cell < 0 then return false end
  local precision = precision_of(self.mesh)
  local lattice, links, gate = precision.lattice, self.mesh.links, self.gate
  local link_1, link_2, link_3 = links:get(cell, 1), links:get(cell, 2), links:get(cell, 3)
  local a, b, c = gate.a, gate.b, gate.c
  local ids = { a.id, b.id, c.id, gs.i32(links:get(cell, 4) ~ a.id ~ b.id ~ c.id) }
  local function link_opposite(id)
    local rank = 1
    for _, other in ipairs(ids) do rank = rank + (other < id and 1 or 0) end
    return rank == 1 and link_1 or rank == 2 and link_2 or rank == 3 and link_3 or 0
  end

  local d = lattices.project(lattice, self.line, ids[4])
  local da, db, dc = lattice.cross(d, a), lattice.cross(d, b), lattice.cross(d, c)
  local left_of_da, left_of_db = lattices.is_left(d, a, da), lattices.is_left(d, b, db)
  local left_of_dc = lattices.is_left(d, c, dc)
  local replaced
  local function replace(corner)
    replaced, corner.id, corner.u, corner.v, corner.distance = corner.id, d.id, d.u, d.v, d.distance
  end
  if left_of_da and not left_of_db then
    replace(c)
    gate.bc, gate.ca = -db, da
  elseif left_of_dc and not left_of_da then
    replace(b)
    gate.ab, gate.bc = -da, dc
  else
    replace(a)
    gate.ca, gate.ab = -dc, db
  end
  self.cell, self.beyond = cell, gs.i32(self.cell ~ link_opposite(d.id) ~ link_opposite(replaced))
  -- A line that grazes a face may leave its first cell well before its origin. It has no length in
  -- the cells up to there, and cannot turn in them.
  local distance = lattices.distance_to(gate)
  if distance >= self.to - precision.tolerance / 8 then self.holder = cell end
  self.from, self.to = self.to, distance > self.to and distance or self.to
  return true
end

---Takes a ray that has reached the boundary to where its line enters the mesh again.
---@return boolean goes_on
function Ray:reenter()
  if self.beyond and self.beyond > 0 then error("only a ray at the boundary can reenter", 0) end
  local mesh, entry = self.mesh, self.entry
  local precision = precision_of(mesh)
  local lattice, faces = precision.lattice, mesh.faces
  local function inward_gate(face)
    local function corner(k)
      return lattices.project(lattice, self.line, faces.corners:get(face, k))
    end
    return lattices.gate(lattice, corner(1), corner(3), corner(2))
  end
  -- Entries are taken in the order of distance and face, so that rounding cannot repeat one.
  local first, least = 0, math.huge
  trees.along_line(mesh.tree, precision, self.line, function(face)
    local gate, is_passed = inward_gate(face)
    if not is_passed then return end
    local distance = lattices.distance_to(gate)
    if distance >= self.to - precision.rounding
      and (distance > entry.distance or distance == entry.distance and face > entry.face)
      and (distance < least or distance == least and face < first) then
      first, least = face, distance
    end
  end)
  if first == 0 then return false end
  entry.face, entry.distance = first, least
  self.gate, self.to = inward_gate(first), math.max(least, self.to)
  self.cell, self.beyond = -first, faces.cells:get(first)
  return self:cross()
end

---@return gpusim.Vec # the unit normal of the face ahead, out of the ray's cell
function Ray:normal()
  if self.beyond < 0 then return self.mesh:normal(-self.beyond) end
  local lattice, gate = precision_of(self.mesh).lattice, self.gate
  local x, y, z = lattices.point(lattice, gate.a.id)
  local function edge_to(corner)
    local float, to_x, to_y, to_z = lattice.float, lattices.point(lattice, corner.id)
    return vec(float(to_x - x), float(to_y - y), float(to_z - z))
  end
  return rays.real_vector(edge_to(gate.b):cross(edge_to(gate.c)):normalized())
end

---Starts anew from a point of the ray's path in its cell.
---@param direction gpusim.Vec
---@param distance? number by default that of the face ahead
function Ray:turn(direction, distance)
  local precision = precision_of(self.mesh)
  if distance and (distance < self.from - precision.tolerance
    or distance > self.to + precision.tolerance) then
    error("a ray can turn only in its cell, at a distance between ray.from and ray.to", 0)
  end
  self.origin, self.direction = self:point(distance), rays.real_vector(direction):normalized()
  self.entry.face, self.entry.distance = 0, -math.huge
  start(self, precision)
end

---Starts anew from the face ahead, as from a mirror.
function Ray:reflect()
  local normal = self:normal()
  local outward = self.direction:dot(normal)
  -- By rounding, a ray along a face can meet it while heading away. It then turns further away, so
  -- that it cannot stay there.
  local least = gs.real() == "f32" and 0x1p-22 or 0x1p-50
  self:turn(self.direction - normal * (2 * math.max(math.abs(outward), least)))
end

return rays
