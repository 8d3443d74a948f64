-- The faces that have only one cell, with their normals, labels and groups.
local cells = require "gpusim.mesh.cells"
local lists = require "gpusim.mesh.lists"

local boundaries = {}

---@class gpusim.mesh.Boundary
---@field cells integer[]
---@field corners integer[] three for each face, anticlockwise as seen from outside
---@field normals gpusim.Vec[]
---@field areas number[]
---@field gaps number[] a cell that is closer than this in front of the face counts as touching it

---@class gpusim.mesh.Faces
---@field cells gpusim.Array
---@field corners gpusim.Array
---@field normals gpusim.Array
---@field areas gpusim.Array
---@field labels gpusim.Array

local TEXT_ROUNDING = 4e-6 -- of coordinates that were written with six digits

---@param draft gpusim.mesh.Draft
---@param slots integer[]
---@return gpusim.mesh.Boundary
function boundaries.new(draft, slots)
  local boundary = { cells = {}, corners = {}, normals = {}, areas = {}, gaps = {} }
  local corners, x, y, z = boundary.corners, draft.x, draft.y, draft.z
  local function square(a, b) return (x[a] - x[b]) ^ 2 + (y[a] - y[b]) ^ 2 + (z[a] - z[b]) ^ 2 end
  for face, slot in ipairs(slots) do
    local a, b, c = cells.face(draft.corners, slot)
    local normal = draft:area_vector(a, b, c)
    local area = math.sqrt(normal.x ^ 2 + normal.y ^ 2 + normal.z ^ 2)
    normal.x, normal.y, normal.z = normal.x / area, normal.y / area, normal.z / area
    local width = 2 * area / math.sqrt(math.max(square(a, b), square(b, c), square(c, a)))
    corners[3 * face - 2], corners[3 * face - 1], corners[3 * face] = a, b, c
    boundary.cells[face], boundary.normals[face] = (slot + 3) // 4, normal
    boundary.areas[face] = area
    boundary.gaps[face] = math.max(math.min(TEXT_ROUNDING * draft.reach, width / 1000),
      0x1p-46 * draft.reach)
  end
  return boundary
end

---@param corners integer[]
---@param triangle integer
---@return string
local function key_of(corners, triangle)
  local a, b, c = corners[3 * triangle - 2], corners[3 * triangle - 1], corners[3 * triangle]
  if b < a then a, b = b, a end
  if c < b then b, c = c, b end
  if b < a then a, b = b, a end
  return ("jjj"):pack(a, b, c)
end

---Triangles inside the mesh are left out. A face takes the label of its first triangle.
---@param boundary gpusim.mesh.Boundary
---@param triangles? gpusim.mesh.Triangles
---@return gpusim.mesh.Faces
---@return gpusim.mesh.Groups
function boundaries.store(boundary, triangles)
  local normals, labels, groups = {}, lists.zeros(#boundary.cells), {}
  for face, normal in ipairs(boundary.normals) do
    normals[3 * face - 2], normals[3 * face - 1], normals[3 * face] = normal:unpack()
  end
  if triangles then
    local face_with, face_of = {}, {}
    for face = 1, #labels do face_with[key_of(boundary.corners, face)] = face end
    for triangle = #triangles.labels, 1, -1 do
      local face = face_with[key_of(triangles.corners, triangle)]
      if face then face_of[triangle], labels[face] = face, triangles.labels[triangle] end
    end
    for name, members in pairs(triangles.groups) do
      local faces = {}
      for _, triangle in ipairs(members) do faces[#faces + 1] = face_of[triangle] end
      groups[name] = faces
    end
  end
  return {
    cells = lists.to_array(boundary.cells, "i32"),
    corners = lists.to_array(boundary.corners, "i32", 3),
    normals = lists.to_array(normals, "f64", 3),
    areas = lists.to_array(boundary.areas, "f64"),
    labels = lists.to_array(labels, "i32"),
  }, groups
end

return boundaries
