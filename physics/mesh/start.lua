-- Finds the face through which a line leaves the cell that it starts in.
--
-- A point on a face, an edge or a corner may round to just outside its cell, and a line along them
-- may then miss the cell. Such a line is moved sideways, by as little as it takes.
local cells = require "gpusim.mesh.cells"
local lattices = require "gpusim.mesh.lattice"

local EDGES = { { 1, 2 }, { 1, 3 }, { 1, 4 }, { 2, 3 }, { 2, 4 }, { 3, 4 } }

---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@return integer? corner opposite the exit; nil if the line misses
local function find_exit(lattice, corners)
  local is_left = { {}, {}, {}, {} }
  for _, edge in ipairs(EDGES) do
    local i, j = edge[1], edge[2]
    is_left[i][j] = lattices.is_left(corners[i], corners[j], lattice.cross(corners[i], corners[j]))
    is_left[j][i] = not is_left[i][j]
  end
  local exit
  for k, face in ipairs(cells.FACES) do
    local a, b, c = face[1], face[2], face[3]
    if is_left[a][b] and is_left[b][c] and is_left[c][a] then exit = k end
  end
  return exit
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

---Moves the line to the nearest point of the cell, and on towards the centroid until it is inside.
---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@param tolerance number
---@return integer? exit nil if the cell is further away than `tolerance`
---@return number shift_u, number shift_v
local function nudge(lattice, corners, tolerance)
  local near_u, near_v, square = nearest_point(lattice, corners)
  local inward_u, inward_v = -near_u, -near_v
  for _, corner in ipairs(corners) do
    inward_u = inward_u + lattice.float(corner.u) / 4
    inward_v = inward_v + lattice.float(corner.v) / 4
  end
  local share = 2 / (math.abs(inward_u) + math.abs(inward_v) + 2)
  local exit, shift_u, shift_v = nil, lattice.whole(0), lattice.whole(0)
  while not exit and share < 4 and square <= (tolerance / lattice.spacing) ^ 2 do
    shift_u = lattice.whole(near_u + math.min(share, 1.0) * inward_u + 0.5)
    shift_v = lattice.whole(near_v + math.min(share, 1.0) * inward_v + 0.5)
    local moved = {}
    for k, corner in ipairs(corners) do
      moved[k] = { u = lattice.narrow(corner.u - shift_u), v = lattice.narrow(corner.v - shift_v) }
    end
    exit, share = find_exit(lattice, moved), 4 * share
  end
  return exit, shift_u, shift_v
end

---@param ray gpusim.mesh.Ray
---@param lattice gpusim.mesh.Lattice
---@param corners gpusim.mesh.Corner[]
---@param shift_u number
---@param shift_v number
local function move_line(ray, lattice, corners, shift_u, shift_v)
  local line, narrow = ray.line, lattice.narrow
  line.u, line.v = narrow(line.u + shift_u * line.sense), narrow(line.v + shift_v)
  for _, corner in ipairs(corners) do
    corner.u, corner.v = narrow(corner.u - shift_u), narrow(corner.v - shift_v)
  end
  local x, y, z = lattices.turned(line.axis == 3 and 3 or 3 - line.axis,
    lattices.real(shift_u * line.sense * lattice.spacing), lattices.real(shift_v * lattice.spacing),
    0.0)
  ray.origin = ray.origin + { x = x, y = y, z = z }
end

---Sets the ray's other fields by its holder, origin and direction.
---@param ray gpusim.mesh.Ray
---@param precision gpusim.mesh.Precision
return function(ray, precision)
  local mesh, lattice, tolerance = ray.mesh, precision.lattice, precision.tolerance
  ray.cell, ray.line = ray.holder, lattices.line(lattice, ray.origin, ray.direction)
  local corners, nearest, furthest = {}, math.huge, -math.huge
  for k = 1, 4 do
    corners[k] = lattices.project(lattice, ray.line, mesh.cells:get(ray.cell, k))
    nearest = math.min(nearest, corners[k].distance)
    furthest = math.max(furthest, corners[k].distance)
  end
  local exit = find_exit(lattice, corners)
  if not exit then
    local shift_u, shift_v
    exit, shift_u, shift_v = nudge(lattice, corners, tolerance)
    move_line(ray, lattice, corners, shift_u, shift_v)
  end
  if not exit or nearest > tolerance or furthest < -tolerance then
    error("the ray's point is not in cell " .. ray.cell .. "; use locate to find its cell", 0)
  end
  -- The rows of cells.FACES, by selections that stay in registers.
  local function pick(condition, i, j)
    local one, other = corners[i], corners[j]
    return { id = condition and one.id or other.id, u = condition and one.u or other.u,
      v = condition and one.v or other.v, distance = condition and one.distance or other.distance }
  end
  corners[5], corners[6] = pick(exit == 3, 2, 3), pick(exit == 2, 3, 4)
  ray.gate = lattices.gate(lattice, pick(exit == 1, 2, 1), pick(exit == 2, 4, 5),
    pick(exit == 4, 2, 6))
  ray.beyond = mesh.neighbours:get(ray.cell, exit)
  ray.from, ray.to = 0.0, math.max(lattices.distance_to(ray.gate), 0.0)
end
