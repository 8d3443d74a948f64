-- A mesh of triangles in the plane, extruded into layers of prisms.
--
-- Corners run anticlockwise. Half-edge 3(t - 1) + k of triangle t runs from its corner k to the
-- next, and its twin is the same edge in the neighbouring triangle, or 0 on the outline.
local check = require "gpusim.check"

local meshes = {}

---@class gpusim.ase.MeshOptions
---@field points number[][] {x, y} in cm
---@field triangles integer[][] three indices of points, in either sense
---@field planes integer
---@field thickness number of one layer, in cm

---@class gpusim.ase.Mesh: gpusim.ase.MeshOptions
---@field layers integer
---@field areas number[]
---@field centroids number[][]
---@field twins integer[]
---@field fans {edge: integer, angle: number}[][] for each point, the half-edges that start there
---@field vertices integer[] for each point, the corner at its place
local Mesh = {}

local FLAT = 1e-10 -- the sine of an angle that counts as none

---Twice the signed area of a triangle.
---@param a number[]
---@param b number[]
---@param c number[]
---@return number
local function cross(a, b, c)
  return (b[1] - a[1]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[1] - a[1])
end

---The scalar product of b - a and c - a.
---@param a number[]
---@param b number[]
---@param c number[]
---@return number
local function dot(a, b, c) return (b[1] - a[1]) * (c[1] - a[1]) + (b[2] - a[2]) * (c[2] - a[2]) end

---1 if c lies to the left of the line from a to b, -1 if to the right, and 0 if on it.
---@param a number[]
---@param b number[]
---@param c number[]
---@return integer
local function side(a, b, c)
  local area = cross(a, b, c)
  return math.abs(area) <= FLAT * (dot(a, b, b) + dot(a, c, c)) and 0 or area > 0 and 1 or -1
end

---The indices of a half-edge's start, its end, and the corner that faces it.
---@param mesh gpusim.ase.Mesh
---@param edge integer
---@return integer
---@return integer
---@return integer
function meshes.corners(mesh, edge)
  local corners = mesh.triangles[(edge + 2) // 3]
  return corners[(edge - 1) % 3 + 1], corners[edge % 3 + 1], corners[(edge + 1) % 3 + 1]
end

---The weights of a triangle's corners that give a place; all are positive inside it.
---@param mesh gpusim.ase.Mesh
---@param triangle integer
---@param place number[]
---@return number[]
function meshes.barycentric(mesh, triangle, place)
  local weights, whole = {}, 2 * mesh.areas[triangle]
  for k = 1, 3 do
    local _, following, facing = meshes.corners(mesh, 3 * (triangle - 1) + k)
    weights[k] = cross(place, mesh.points[following], mesh.points[facing]) / whole
  end
  return weights
end

---The half-edge that follows in the same triangle.
---@param edge integer
---@return integer
function meshes.following(edge) return edge % 3 == 0 and edge - 2 or edge + 1 end

---@param list any
---@param width integer
---@param name string
---@param example string
local function check_rows(list, width, name, example)
  if not check.is_list(list) or #list == 0 then
    check.fail("the %ss of ase.mesh must be a list of entries such as %s", name, example)
  end
  for i, row in ipairs(list) do
    if not check.is_list(row) or #row ~= width then
      check.fail("%s %d of ase.mesh must be a list such as %s", name, i, example)
    end
  end
end

---Reports a fault. Every %d is the index of a point or a triangle.
---@alias gpusim.ase.Complaint fun(format: string, ...: integer)

---@param mesh gpusim.ase.Mesh
---@param triangles integer[][]
---@param broken gpusim.ase.Complaint
local function add_triangles(mesh, triangles, broken)
  for t, given in ipairs(triangles) do
    local corners = {}
    for k = 1, 3 do
      corners[k] = check.integer(given[k], "a corner of triangle " .. t)
      if not mesh.points[corners[k]] then
        broken("triangle %d has the corner %d, but the points are %d to %d", t, corners[k], 1,
          #mesh.points)
      end
    end
    local a, b, c = mesh.points[corners[1]], mesh.points[corners[2]], mesh.points[corners[3]]
    local sense = side(a, b, c)
    if sense == 0 then broken("triangle %d has no area", t) end
    if sense < 0 then corners[2], corners[3] = corners[3], corners[2] end
    mesh.triangles[t], mesh.areas[t] = corners, math.abs(cross(a, b, c)) / 2
    mesh.centroids[t] = { (a[1] + b[1] + c[1]) / 3, (a[2] + b[2] + c[2]) / 3 }
  end
end

---@param mesh gpusim.ase.Mesh
---@param broken gpusim.ase.Complaint
local function join_triangles(mesh, broken)
  local points, edges = mesh.points, {}
  for edge = 1, 3 * #mesh.triangles do
    local from, to, facing = meshes.corners(mesh, edge)
    local same, twin = edges[from << 32 | to], edges[to << 32 | from]
    if same then
      broken("triangles %d and %d overlap, at the edge from point %d to %d", (same + 2) // 3,
        (edge + 2) // 3, from, to)
    end
    edges[from << 32 | to], mesh.twins[edge] = edge, twin or 0
    if twin then mesh.twins[twin] = edge end
    local a, b, c = points[from], points[to], points[facing]
    table.insert(mesh.fans[from], { edge = edge, angle = math.atan(cross(a, b, c), dot(a, b, c)) })
  end
  for point, fan in ipairs(mesh.fans) do
    local angle = 0
    for _, wedge in ipairs(fan) do angle = angle + wedge.angle end
    if angle > 2 * math.pi + 1e-6 then broken("the triangles at point %d overlap", point) end
  end
end

---Triangulators leave a repeated point unused. It stands for the corner that it repeats.
---@param mesh gpusim.ase.Mesh
---@param broken gpusim.ase.Complaint
local function find_vertices(mesh, broken)
  local first, size, corner_at = mesh.points[1], 0, {}
  for _, point in ipairs(mesh.points) do size = math.max(size, dot(first, point, point) ^ 0.5) end
  local function place(point)
    return ("%.0f %.0f"):format(((point[1] - first[1]) / (FLAT * size) + 0.5) // 1,
      ((point[2] - first[2]) / (FLAT * size) + 0.5) // 1)
  end
  for i, point in ipairs(mesh.points) do
    if #mesh.fans[i] > 0 then
      local other = corner_at[place(point)]
      if other then broken("the corners %d and %d coincide; merge them", other, i) end
      corner_at[place(point)] = i
    end
  end
  for i, point in ipairs(mesh.points) do
    mesh.vertices[i] = corner_at[place(point)] or broken("point %d belongs to no triangle", i)
  end
end

---A point in the middle of another triangle's edge leaves a crack, at which light would be lost.
---@param mesh gpusim.ase.Mesh
---@param broken gpusim.ase.Complaint
local function check_outline(mesh, broken)
  local points, outline = mesh.points, {}
  for edge, twin in ipairs(mesh.twins) do
    if twin == 0 then
      local from, to = meshes.corners(mesh, edge)
      local x1, x2 = points[from][1], points[to][1]
      table.insert(outline, { from, to, left = math.min(x1, x2), right = math.max(x1, x2) })
    end
  end
  ---@return boolean whether the ends of `other` lie on either side of `edge`
  local function straddles(edge, other)
    local a, b, product = points[edge[1]], points[edge[2]], 1
    for _, point in ipairs(other) do
      local where = side(a, b, points[point])
      if where == 0 and dot(points[point], a, b) < 0 then
        broken("point %d lies inside the edge from point %d to %d; split that edge's triangle",
          point, edge[1], edge[2])
      end
      product = product * where
    end
    return product < 0
  end
  table.sort(outline, function(a, b) return a.left < b.left end)
  for i, edge in ipairs(outline) do
    for j = i + 1, #outline do
      local other = outline[j]
      if other.left > edge.right + FLAT then break end
      local one, another = straddles(edge, other), straddles(other, edge)
      if one and another then
        broken("the edge from point %d to %d crosses that from %d to %d", edge[1], edge[2],
          other[1], other[2])
      end
    end
  end
end

---@param options gpusim.ase.MeshOptions
---@param source? {name: string, first: integer} how messages name the mesh and count its parts
---@return gpusim.ase.Mesh
function meshes.new(options, source)
  check.keys(options, { "points", "triangles", "planes", "thickness" }, "ase.mesh")
  check_rows(options.points, 2, "point", "{0.5, 1}")
  check_rows(options.triangles, 3, "triangle", "{1, 2, 3}")
  local planes = check.integer(options.planes, "the planes of ase.mesh", 2, 1 << 20)
  local thickness = check.number(options.thickness, "the thickness of ase.mesh") + 0.0
  if thickness <= 0 then check.fail("the thickness of ase.mesh must be positive") end
  source = source or { name = "the mesh", first = 1 }
  local function broken(format, ...)
    local indices = { ... }
    for i, index in ipairs(indices) do indices[i] = index - 1 + source.first end
    check.fail("%s is broken: %s", source.name, format:format(table.unpack(indices)))
  end
  local mesh = setmetatable({
    planes = planes, layers = planes - 1, thickness = thickness,
    points = {}, triangles = {}, areas = {}, centroids = {}, twins = {}, fans = {}, vertices = {},
  }, Mesh)
  for i, point in ipairs(options.points) do
    mesh.points[i] = { check.number(point[1], "x of point " .. i) + 0.0,
      check.number(point[2], "y of point " .. i) + 0.0 }
    mesh.fans[i] = {}
  end
  add_triangles(mesh, options.triangles, broken)
  join_triangles(mesh, broken)
  find_vertices(mesh, broken)
  check_outline(mesh, broken)
  return mesh
end

---@param value any
---@return boolean
function meshes.is_mesh(value) return getmetatable(value) == Mesh end

return meshes
