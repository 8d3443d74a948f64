-- Refuses a mesh that has cracks or overlaps.
--
-- Once all cells are oriented and joined in pairs, the number of cells that cover a point is the
-- number of times that the boundary winds around it. So it is enough that the boundary nowhere
-- touches or crosses itself, and that none of its closed shells has a cell just outside it.
local lattices = require "gpusim.mesh.lattice"
local new_surface = require "gpusim.mesh.surface"
local trees = require "gpusim.mesh.tree"

local SMOOTH = 0.9 -- adjacent faces whose normals agree this well are not compared
local CONTACT = 0x1p-47 -- of the mesh's reach; less than any cell is high

---@param surface gpusim.mesh.Surface
---@param face integer
---@param other integer
---@param gap number
---@return string? duplicate what is wrong, if a corner of the first face repeats one of the other
---@return string? hanging or if it lies elsewhere on the other
local function explain_corners(surface, face, other, gap)
  local draft, hanging = surface.draft, nil
  for _, point in ipairs { surface:corners(face) } do
    local x, y, z = draft:point(point):unpack()
    local is_on = math.abs(surface:height(other, x, y, z)) <= gap
      and surface:is_over(other, x, y, z, gap)
    for _, corner in ipairs { surface:corners(other) } do
      if corner == point then
        is_on = false
      elseif (draft:point(corner) - draft:point(point)):norm() <= gap then
        return ("%s and %s are duplicates at (%g, %g, %g); merge them"):format(
          draft:name_point(point), draft:name_point(corner), x, y, z)
      end
    end
    if is_on then
      hanging = ("%s is a hanging node, on a face of %s but not one of its corners"):format(
        draft:name_point(point), surface:name_cell_of(other))
    end
  end
  return nil, hanging
end

---Names the likeliest cause for two cells whose faces touch or cross.
---@param surface gpusim.mesh.Surface
---@param one integer a face of the first
---@param another integer
local function refuse_contact(surface, one, another)
  local draft, boundary = surface.draft, surface.boundary
  local owners, normals = boundary.cells, boundary.normals
  local gap, faces = math.max(boundary.gaps[one], boundary.gaps[another]), {}
  for face, cell in ipairs(owners) do
    if cell == owners[one] or cell == owners[another] then table.insert(faces, face) end
  end
  local duplicate, hanging, mismatch
  for _, face in ipairs(faces) do
    for _, other in ipairs(faces) do
      if owners[face] ~= owners[other] then
        local own_duplicate, own_hanging = explain_corners(surface, face, other, gap)
        duplicate, hanging = duplicate or own_duplicate, hanging or own_hanging
        local is_against = normals[face]:dot(normals[other]) < -0.999
          and math.abs(surface:height(other, surface:probe(face))) <= 2 * gap
        if is_against then mismatch = "they touch, but do not share a whole face" end
      end
    end
  end
  local cause = duplicate or hanging or mismatch
  draft:refuse("%s and %s %s", surface:name_cell_of(faces[1]), surface:name_cell_of(faces[#faces]),
    cause and "do not conform: " .. cause or "overlap")
end

---Whether a face lies against another's cell, or has a corner on it or an edge through it.
---@param surface gpusim.mesh.Surface
---@param face integer
---@param other integer
---@return boolean
local function meets(surface, face, other)
  local draft, x, y, z = surface.draft, surface:probe(face)
  if surface:height(other, x, y, z) < 0 and surface:is_over(other, x, y, z,
    surface.boundary.gaps[other])
    and surface:is_in_cell(surface.boundary.cells[other], x, y, z) then
    return true
  end
  local contact, xs, ys, zs = CONTACT * draft.reach, draft.x, draft.y, draft.z
  local p, q, r = surface:corners(other)
  local function height_of(point) -- nil for a shared corner
    if point == p or point == q or point == r then return nil end
    return surface:height(other, xs[point], ys[point], zs[point])
  end
  local a, b, c = surface:corners(face)
  local height_a, height_b, height_c = height_of(a), height_of(b), height_of(c)
  for _ = 1, 3 do
    if height_a and math.abs(height_a) <= contact then
      if surface:is_over(other, xs[a], ys[a], zs[a], contact / 64) then return true end
    elseif height_a and height_b and height_a * height_b < 0 and math.abs(height_b) > contact then
      local share = height_a / (height_a - height_b)
      if surface:is_over(other, xs[a] + share * (xs[b] - xs[a]), ys[a] + share * (ys[b] - ys[a]),
        zs[a] + share * (zs[b] - zs[a]), 0) then
        return true
      end
    end
    a, b, c, height_a, height_b, height_c = b, c, a, height_b, height_c, height_a
  end
  return false
end

---@param surface gpusim.mesh.Surface
---@param nodes gpusim.mesh.Nodes
local function check_contacts(surface, nodes)
  local corners, normals = surface.boundary.corners, surface.boundary.normals
  trees.each_close_pair(nodes, function(face, other)
    local m, n = normals[face], normals[other]
    if m.x * n.x + m.y * n.y + m.z * n.z > SMOOTH then
      local p, q, r = corners[3 * other - 2], corners[3 * other - 1], corners[3 * other]
      for i = 3 * face - 2, 3 * face do
        local point = corners[i]
        if point == p or point == q or point == r then return end
      end
      if surface:is_beside(face, other) or surface:is_beside(other, face) then return end
    end
    if meets(surface, face, other) or meets(surface, other, face) then
      refuse_contact(surface, face, other)
    end
  end)
end

---@param surface gpusim.mesh.Surface
---@return integer[] # a face of each patch of the boundary that hangs together at plain edges
local function shells(surface)
  local count, face_at, is_reached, firsts = #surface.boundary.cells, {}, {}, {}
  for face = 1, count do
    local a, b, c = surface:corners(face)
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
      local a, b, c = surface:corners(table.remove(pending))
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

---@param surface gpusim.mesh.Surface
---@param mesh gpusim.mesh.Mesh
---@param face integer
local function check_outside_is_empty(surface, mesh, face)
  local precision, x, y, z = mesh.precisions.f64, surface:probe(face)
  local lattice, winding = precision.lattice, 0
  local line = lattices.line(lattice, { x = x, y = y, z = z }, surface.boundary.normals[face])
  trees.along_line(mesh.tree, precision, line, function(other)
    local seen = {}
    for k, point in ipairs { surface:corners(other) } do
      seen[k] = lattices.project(lattice, line, point)
    end
    for sense = -1, 1, 2 do
      local gate, is_passed = lattices.gate(lattice, seen[2 - sense], seen[2], seen[2 + sense])
      if is_passed and lattices.distance_to(gate) > 0 then winding = winding + sense end
    end
  end)
  for cell = 1, winding > 0 and #mesh.cells or 0 do
    if cell ~= surface.boundary.cells[face] and surface:is_in_cell(cell, x, y, z) then
      surface.draft:refuse("%s and %s overlap", surface:name_cell_of(face),
        surface.draft:name_cell(cell))
    end
  end
  if winding > 0 then
    surface.draft:refuse("%s overlaps other cells", surface:name_cell_of(face))
  end
end

---@param mesh gpusim.mesh.Mesh
---@param draft gpusim.mesh.Draft
---@param boundary gpusim.mesh.Boundary
---@param nodes gpusim.mesh.Nodes
return function(mesh, draft, boundary, nodes)
  local surface = new_surface(draft, boundary)
  check_contacts(surface, nodes)
  for _, face in ipairs(shells(surface)) do check_outside_is_empty(surface, mesh, face) end
end
