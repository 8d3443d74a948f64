-- Finds the face through which a line leaves the cell that it starts in.
--
-- A point on a face, an edge or a corner may round to just outside its cell, and a line along them
-- may then miss the cell. Such a line is moved sideways, by as little as it takes.
local cells = require "gpusim.mesh.cells"
local gs = require "gpusim"
local lattices = require "gpusim.mesh.lattice"

local EDGES = { { 1, 2 }, { 1, 3 }, { 1, 4 }, { 2, 3 }, { 2, 4 }, { 3, 4 } }
local MOST_HOPS = 200

---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@param is_exit boolean or else the entry
---@return integer corner opposite that face; 0 if the line misses
local function find_face(lattice, corners, is_exit)
  local is_left = { {}, {}, {}, {} }
  for _, edge in ipairs(EDGES) do
    local i, j = edge[1], edge[2]
    local a, b = corners[i], corners[j]
    is_left[i][j] = lattices.is_left(a, b, lattice.cross(a, b)) == is_exit
    is_left[j][i] = not is_left[i][j]
  end
  local found = 0
  for k, face in ipairs(cells.FACES) do
    local a, b, c = face[1], face[2], face[3]
    if is_left[a][b] and is_left[b][c] and is_left[c][a] then found = k end
  end
  return found
end

---The point of the cell's outline that is nearest to the line.
---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@return number u, number v, number square of its distance
local function nearest_point(lattice, corners)
  local float = lattice.float
  local best_u, best_v, least = float(0), float(0), float(math.huge)
  for _, edge in ipairs(EDGES) do
    local a, b = corners[edge[1]], corners[edge[2]]
    local u, v = float(a.u), float(a.v)
    local du, dv = float(b.u) - u, float(b.v) - v
    local share = math.max(0.0, math.min(-(u * du + v * dv) / (du * du + dv * dv + 1e-9), 1.0))
    u, v = u + share * du, v + share * dv
    if u * u + v * v < least then best_u, best_v, least = u, v, u * u + v * v end
  end
  return best_u, best_v, least
end

---Moves the line to the nearest point of the cell. It tries the four diagonal steps from there,
---which do for a side of the outline, and then growing steps towards the centroid.
---@param lattice gpusim.mesh.Lattice
---@param line gpusim.mesh.Line
---@param corners gpusim.mesh.Corner[]
---@return integer exit
---@return number gap that was between the line and the cell
---@return number excess by which it moved further than that
local function nudge(lattice, line, corners)
  local near_u, near_v, square = nearest_point(lattice, corners)
  local inward_u, inward_v, narrow = -near_u, -near_v, lattice.narrow
  for _, corner in ipairs(corners) do
    inward_u = inward_u + lattice.float(corner.u) / 4
    inward_v = inward_v + lattice.float(corner.v) / 4
  end
  local span = math.abs(inward_u) + math.abs(inward_v) + 1
  local tries, moved_u, moved_v, step = 0, lattice.whole(0), lattice.whole(0), lattice.float(2)
  while true do
    local share = math.min(step / span, 1.0)
    local step_u = tries < 4 and (tries & 1) * 4 - 2 or share * inward_u
    local step_v = tries < 4 and (tries & 2) * 2 - 2 or share * inward_v
    local du = lattice.whole(near_u + step_u + 0.5) - moved_u
    local dv = lattice.whole(near_v + step_v + 0.5) - moved_v
    for _, corner in ipairs(corners) do
      corner.u, corner.v = narrow(corner.u - du), narrow(corner.v - dv)
    end
    moved_u, moved_v = narrow(moved_u + du), narrow(moved_v + dv)
    local exit = find_face(lattice, corners, true)
    if exit > 0 then
      line.u, line.v = narrow(line.u + moved_u * line.sense), narrow(line.v + moved_v)
      return exit, math.sqrt(square) * lattice.spacing, step * lattice.spacing
    end
    assert(tries < 4 or share < 1, "a line through the centroid of a cell has missed it")
    tries, step = tries + 1, tries < 4 and step or 4 * step
  end
end

---The row `face` of cells.FACES, by selections that stay in registers.
---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@param face integer
---@return gpusim.mesh.Gate
local function gate_at(lattice, corners, face)
  local function pick(condition, one, other)
    local picked = {}
    for key, value in pairs(one) do picked[key] = condition and value or other[key] end
    return picked
  end
  local p, q, r, s = table.unpack(corners)
  return (lattices.gate(lattice, pick(face == 1, q, p), pick(face == 2, s, pick(face == 3, q, r)),
    pick(face == 4, q, pick(face == 2, r, s))))
end

---A lower bound for the distance from the origin to a cell that its line passes through. A face
---that the line grazes may be far along it and yet close, so it counts by its projected area.
---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@param entry gpusim.mesh.Gate
---@param exit gpusim.mesh.Gate
---@return number
local function gap_along_line(lattice, corners, entry, exit)
  local nearest, furthest, radius = math.huge, -math.huge, 0.0
  for _, corner in ipairs(corners) do
    nearest, furthest = math.min(nearest, corner.distance), math.max(furthest, corner.distance)
    radius = math.max(radius, math.abs(lattice.float(corner.u)) + math.abs(lattice.float(corner.v)))
  end
  local diameter = 2 * radius + (furthest - nearest) / lattice.spacing
  local function outside(gate) -- an entry runs clockwise, so its area is negative
    return -lattices.distance_to(gate) * ((gate.ab + gate.bc + gate.ca) / diameter ^ 2)
  end
  return math.max(nearest, -furthest, outside(entry), outside(exit))
end

---@param ray gpusim.mesh.Ray
---@param lattice gpusim.mesh.Lattice
---@param cell integer
---@return number gap at most about the distance from the origin to the cell
---@return number excess of the nudge
---@return gpusim.mesh.Gate entry
local function place(ray, lattice, cell)
  ray.cell, ray.holder, ray.line = cell, cell, lattices.line(lattice, ray.origin, ray.direction)
  local corners = {}
  for k = 1, 4 do corners[k] = lattices.project(lattice, ray.line, ray.mesh.cells:get(cell, k)) end
  local exit, gap, excess = find_face(lattice, corners, true), 0.0, 0.0
  if exit == 0 then exit, gap, excess = nudge(lattice, ray.line, corners) end
  ray.gate, ray.beyond = gate_at(lattice, corners, exit), ray.mesh.neighbours:get(cell, exit)
  ray.from, ray.to = 0.0, math.max(lattices.distance_to(ray.gate), 0.0)
  local entry = gate_at(lattice, corners, find_face(lattice, corners, false))
  return math.max(gap, gap_along_line(lattice, corners, entry, ray.gate)), excess, entry
end

---Seen edge on, the tip of a sliver is thinner than the lattice, so a line has to move far to get
---inside. The ray then wanders among the cells at its origin, until one needs no such move.
---@param ray gpusim.mesh.Ray
---@param precision gpusim.mesh.Precision
---@return number gap
local function place_among_slivers(ray, precision)
  local lattice, first = precision.lattice, ray.holder
  local slack = math.max(precision.rounding, 256 * lattice.spacing)
  local cell, last_near, first_gap, hops, hash = first, first, lattice.float(0), 0, 1
  while true do
    local gap, excess, entry = place(ray, lattice, cell)
    if hops == 0 then first_gap = gap end
    local margin = first_gap + slack
    -- Later on it is enough that the origin is close, as it is where the line grazes a face.
    local holds_origin = hops == 0 or gap <= margin and (hops > MOST_HOPS // 4
      or lattices.distance_to(entry) <= margin and lattices.distance_to(ray.gate) >= -margin)
    if excess <= slack and holds_origin or hops == MOST_HOPS then return first_gap end
    if gap <= margin then last_near = cell end
    hops, hash = hops + 1, hash * 69069 + 1 & 0xffffffff
    local neighbour = ray.mesh.neighbours:get(last_near, (hash >> 30) + 1)
    cell = gs.i32(hops == MOST_HOPS and first or neighbour > 0 and neighbour or last_near)
  end
end

---Sets the ray's other fields by its holder, origin and direction.
---@param ray gpusim.mesh.Ray
---@param precision gpusim.mesh.Precision
---@return number gap at most about the distance from the origin to the holder
return function(ray, precision)
  if ray.mesh.has_thin_cells then return place_among_slivers(ray, precision) end
  return (place(ray, precision.lattice, ray.holder))
end
