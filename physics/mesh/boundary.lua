-- The faces that have only one cell, with their normals, labels and groups.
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
---@param joined gpusim.mesh.Joined
---@return gpusim.mesh.Boundary
function boundaries.new(draft, joined)
  local boundary = { cells = {}, corners = joined.outer_corners, normals = {}, areas = {},
    gaps = {} }
  local corners, x, y, z = boundary.corners, draft.x, draft.y, draft.z
  local function square(a, b) return (x[a] - x[b]) ^ 2 + (y[a] - y[b]) ^ 2 + (z[a] - z[b]) ^ 2 end
  for face, slot in ipairs(joined.slots) do
    local a, b, c = corners[3 * face - 2], corners[3 * face - 1], corners[3 * face]
    local normal = draft:area_vector(a, b, c)
    local area = math.sqrt(normal.x ^ 2 + normal.y ^ 2 + normal.z ^ 2)
    normal.x, normal.y, normal.z = normal.x / area, normal.y / area, normal.z / area
    local width = 2 * area / math.sqrt(math.max(square(a, b), square(b, c), square(c, a)))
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
    local corners = lists.from_array(triangles.corners)
    local given = lists.from_array(triangles.labels)
    for face = 1, #given > 0 and #labels or 0 do face_with[key_of(boundary.corners,
      face)] = face end
    for triangle = #given, 1, -1 do
      local face = face_with[key_of(corners, triangle)]
      if face then face_of[triangle], labels[face] = face, given[triangle] end
    end
    for name, runs in pairs(triangles.groups) do
      groups[name] = {}
      for run = 2, #runs, 2 do
        for triangle = runs[run - 1], runs[run] do
          if face_of[triangle] then lists.add_run(groups[name], face_of[triangle]) end
        end
      end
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
