-- Refuses a mesh that has cracks or overlaps.
--
-- Once all cells are oriented and joined in pairs, the number of cells that cover a point is the
-- number of times that the boundary winds around it. So it is enough that the boundary nowhere
-- touches or crosses itself, and that none of its closed shells has a cell just outside it.
local cells = require "gpusim.mesh.cells"
local lattices = require "gpusim.mesh.lattice"
local trees = require "gpusim.mesh.tree"

local SMOOTH = 0.9 -- adjacent faces whose normals agree this well are not compared
local CONTACT = 0x1p-47 -- of the mesh's reach; less than any cell is high

---@class gpusim.mesh.Inspection
---@field draft gpusim.mesh.Draft
---@field boundary gpusim.mesh.Boundary
local Inspection = {}
Inspection.__index = Inspection

---@param face integer
---@return integer, integer, integer
function Inspection:corners(face)
  local corners = self.boundary.corners
  return corners[3 * face - 2], corners[3 * face - 1], corners[3 * face]
end

---A point just outside the middle of a face.
---@param face integer
---@return number, number, number
function Inspection:probe(face)
  local x, y, z, a, b, c = self.draft.x, self.draft.y, self.draft.z, self:corners(face)
  local normal, gap = self.boundary.normals[face], self.boundary.gaps[face]
  return (x[a] + x[b] + x[c]) / 3 + gap * normal.x, (y[a] + y[b] + y[c]) / 3 + gap * normal.y,
    (z[a] + z[b] + z[c]) / 3 + gap * normal.z
end

---How far a point is in front of a face's plane.
---@param face integer
---@param x number
---@param y number
---@param z number
---@return number
function Inspection:height(face, x, y, z)
  local draft, a, normal = self.draft, self.boundary.corners[3 * face], self.boundary.normals[face]
  return normal.x * (x - draft.x[a]) + normal.y * (y - draft.y[a]) + normal.z * (z - draft.z[a])
end

---Whether a point lies over a face, or at most `margin` beside it.
---@param face integer
---@param x number
---@param y number
---@param z number
---@param margin number
---@return boolean
function Inspection:is_over(face, x, y, z, margin)
  local xs, ys, zs, a, b, c = self.draft.x, self.draft.y, self.draft.z, self:corners(face)
  local n = self.boundary.normals[face]
  for _ = 1, 3 do
    local ex, ey, ez = xs[b] - xs[a], ys[b] - ys[a], zs[b] - zs[a]
    local px, py, pz = x - xs[a], y - ys[a], z - zs[a]
    local inward = n.x * (ey * pz - ez * py) + n.y * (ez * px - ex * pz) + n.z * (ex * py - ey * px)
    if inward < 0 and inward * inward > margin * margin * (ex * ex + ey * ey + ez * ez) then
      return false
    end
    a, b, c = b, c, a
  end
  return true
end

---@param cell integer
---@param x number
---@param y number
---@param z number
---@return boolean
function Inspection:is_in_cell(cell, x, y, z)
  local draft = self.draft
  for slot = 4 * cell - 3, 4 * cell do
    local a, b, c = cells.face(draft.corners, slot)
    local n = draft:area_vector(a, b, c)
    if n.x * (x - draft.x[a]) + n.y * (y - draft.y[a]) + n.z * (z - draft.z[a]) > 0 then
      return false
    end
  end
  return true
end

---@param face integer
---@return string
function Inspection:name_cell_of(face) return self.draft:name_cell(self.boundary.cells[face]) end

---Names the likeliest cause for two faces that touch or cross.
---@param face integer
---@param other integer
function Inspection:refuse_contact(face, other)
  local draft, normals = self.draft, self.boundary.normals
  local gap = math.max(self.boundary.gaps[face], self.boundary.gaps[other])
  local both = ("%s and %s"):format(self:name_cell_of(math.min(face, other)),
    self:name_cell_of(math.max(face, other)))
  local hanging
  for own, facing in pairs { [face] = other, [other] = face } do
    for _, point in ipairs { self:corners(own) } do
      local x, y, z = draft:point(point):unpack()
      local is_on = math.abs(self:height(facing, x, y, z)) <= gap
        and self:is_over(facing, x, y, z, gap)
      for _, corner in ipairs { self:corners(facing) } do
        if corner == point then
          is_on = false
        elseif (draft:point(corner) - draft:point(point)):norm() <= gap then
          draft:refuse("%s meet, but are not joined: %s and %s are duplicates at (%g, %g, %g). "
            .. "Merge them", both, draft:name_point(point), draft:name_point(corner), x, y, z)
        end
      end
      hanging = hanging or is_on and ("%s is a hanging node, on a face of %s but not one of its "
        .. "corners"):format(draft:name_point(point), self:name_cell_of(facing))
    end
  end
  if hanging then draft:refuse("%s do not conform: %s", both, hanging) end
  if normals[face]:dot(normals[other]) < -0.999 then
    draft:refuse("%s do not conform: they touch, but do not share a whole face", both)
  end
  draft:refuse("%s overlap", both)
end

---Whether a face lies against another's cell, or has a corner on it or an edge through it.
---@param face integer
---@param other integer
---@return boolean
function Inspection:meets(face, other)
  local draft, x, y, z = self.draft, self:probe(face)
  if self:height(other, x, y, z) < 0 and self:is_over(other, x, y, z, self.boundary.gaps[other])
    and self:is_in_cell(self.boundary.cells[other], x, y, z) then
    return true
  end
  local contact, xs, ys, zs = CONTACT * draft.reach, draft.x, draft.y, draft.z
  local p, q, r = self:corners(other)
  local function height_of(point) -- nil for a shared corner
    if point == p or point == q or point == r then return nil end
    return self:height(other, xs[point], ys[point], zs[point])
  end
  local a, b, c = self:corners(face)
  local height_a, height_b, height_c = height_of(a), height_of(b), height_of(c)
  for _ = 1, 3 do
    if height_a and math.abs(height_a) <= contact then
      if self:is_over(other, xs[a], ys[a], zs[a], contact / 64) then return true end
    elseif height_a and height_b and height_a * height_b < 0 and math.abs(height_b) > contact then
      local share = height_a / (height_a - height_b)
      if self:is_over(other, xs[a] + share * (xs[b] - xs[a]), ys[a] + share * (ys[b] - ys[a]),
        zs[a] + share * (zs[b] - zs[a]), 0) then
        return true
      end
    end
    a, b, c, height_a, height_b, height_c = b, c, a, height_b, height_c, height_a
  end
  return false
end

---@param nodes gpusim.mesh.Nodes
function Inspection:check_contacts(nodes)
  local corners, normals = self.boundary.corners, self.boundary.normals
  trees.each_close_pair(nodes, function(face, other)
    local m, n = normals[face], normals[other]
    if m.x * n.x + m.y * n.y + m.z * n.z > SMOOTH then
      local p, q, r = corners[3 * other - 2], corners[3 * other - 1], corners[3 * other]
      for i = 3 * face - 2, 3 * face do
        local point = corners[i]
        if point == p or point == q or point == r then return end
      end
    end
    if self:meets(face, other) or self:meets(other, face) then self:refuse_contact(face, other) end
  end)
end

---@return integer[] # a face of each patch of the boundary that hangs together at plain edges
function Inspection:shells()
  local count, face_at, is_reached, firsts = #self.boundary.cells, {}, {}, {}
  for face = 1, count do
    local a, b, c = self:corners(face)
    for _ = 1, 3 do
      local edge = a << 32 | b
      face_at[edge] = face_at[edge] == nil and face -- false where more than two faces meet
      a, b, c = b, c, a
    end
  end
  for first = 1, count do
    local pending = not is_reached[first] and { first }
    if pending then table.insert(firsts, first) end
    while pending and #pending > 0 do
      local a, b, c = self:corners(table.remove(pending))
      for _ = 1, 3 do
        local twin = face_at[b << 32 | a]
        if twin and not is_reached[twin] then
          is_reached[twin], pending[#pending + 1] = true, twin
        end
        a, b, c = b, c, a
      end
    end
  end
  return firsts
end

---@param mesh gpusim.mesh.Mesh
---@param face integer
function Inspection:check_outside_is_empty(mesh, face)
  local precision, x, y, z = mesh.precisions.f64, self:probe(face)
  local lattice, winding = precision.lattice, 0
  local line = lattices.line(lattice, { x = x, y = y, z = z }, self.boundary.normals[face])
  trees.along_line(mesh.tree, precision, line, function(other)
    local seen = { self:corners(other) }
    for k, point in ipairs(seen) do seen[k] = lattices.project(lattice, line, point) end
    for sense = -1, 1, 2 do
      local gate, is_passed = lattices.gate(lattice, seen[2 - sense], seen[2], seen[2 + sense])
      if is_passed and lattices.distance_to(gate) > 0 then winding = winding + sense end
    end
  end)
  for cell = 1, winding > 0 and #mesh.cells or 0 do
    if cell ~= self.boundary.cells[face] and self:is_in_cell(cell, x, y, z) then
      self.draft:refuse("%s and %s overlap", self:name_cell_of(face), self.draft:name_cell(cell))
    end
  end
  if winding > 0 then self.draft:refuse("%s overlaps other cells", self:name_cell_of(face)) end
end

---@param mesh gpusim.mesh.Mesh
---@param draft gpusim.mesh.Draft
---@param boundary gpusim.mesh.Boundary
---@param nodes gpusim.mesh.Nodes
return function(mesh, draft, boundary, nodes)
  local inspection = setmetatable({ draft = draft, boundary = boundary }, Inspection)
  inspection:check_contacts(nodes)
  for _, face in ipairs(inspection:shells()) do inspection:check_outside_is_empty(mesh, face) end
end
