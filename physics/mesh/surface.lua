-- Where points lie against the boundary faces and cells of a mesh that is being checked.
local cells = require "gpusim.mesh.cells"

---@class gpusim.mesh.Surface
---@field draft gpusim.mesh.Draft
---@field boundary gpusim.mesh.Boundary
local Surface = {}
Surface.__index = Surface

---@param face integer
---@return integer, integer, integer
function Surface:corners(face)
  local corners = self.boundary.corners
  return corners[3 * face - 2], corners[3 * face - 1], corners[3 * face]
end

---A point just outside the middle of a face.
---@param face integer
---@return number, number, number
function Surface:probe(face)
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
function Surface:height(face, x, y, z)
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
function Surface:is_over(face, x, y, z, margin)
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

---Whether another face lies wholly beyond one of a face's edges, by more than its gap.
---@param face integer
---@param other integer
---@return boolean
function Surface:is_beside(face, other)
  local x, y, z, a, b, c = self.draft.x, self.draft.y, self.draft.z, self:corners(face)
  local n, gap, p, q, r = self.boundary.normals[face], self.boundary.gaps[face], self:corners(other)
  for _ = 1, 3 do
    local ax, ay, az = x[a], y[a], z[a]
    local ex, ey, ez = x[b] - ax, y[b] - ay, z[b] - az
    local ox, oy, oz = ey * n.z - ez * n.y, ez * n.x - ex * n.z, ex * n.y - ey * n.x -- outward
    local least = gap * (ex * ex + ey * ey + ez * ez) ^ 0.5
    if ox * (x[p] - ax) + oy * (y[p] - ay) + oz * (z[p] - az) > least
      and ox * (x[q] - ax) + oy * (y[q] - ay) + oz * (z[q] - az) > least
      and ox * (x[r] - ax) + oy * (y[r] - ay) + oz * (z[r] - az) > least then
      return true
    end
    a, b, c = b, c, a
  end
  return false
end

---@param cell integer
---@param x number
---@param y number
---@param z number
---@return boolean
function Surface:is_in_cell(cell, x, y, z)
  local draft = self.draft
  for slot = 4 * cell - 3, 4 * cell do
    local a, b, c = cells.face(draft.cells, slot)
    local n = draft:area_vector(a, b, c)
    if n.x * (x - draft.x[a]) + n.y * (y - draft.y[a]) + n.z * (z - draft.z[a]) > 0 then
      return false
    end
  end
  return true
end

---@param face integer
---@return string
function Surface:name_cell_of(face) return self.draft:name_cell(self.boundary.cells[face]) end

---@param draft gpusim.mesh.Draft
---@param boundary gpusim.mesh.Boundary
---@return gpusim.mesh.Surface
return function(draft, boundary) return setmetatable({ draft = draft, boundary = boundary },
  Surface) end
