-- Straight flight through the voxels. A place is a voxel, counted from 1, and an offset from 0 to 1
-- within it. The voxel changes only by whole steps, so rounding can never lose or trap a ray.
local sums = require "gpusim.photon.sums"
local vec = require "gpusim.vec"

local grid = {}

local AXES = { "x", "y", "z" }
local LONGER_THAN_ANY_CHORD = 2.0

---@class gpusim.photon.Ray
---@field corner gpusim.Vec of its voxel, in whole numbers from 0, as addresses want them
---@field offset gpusim.photon.Sum of vectors
---@field direction gpusim.Vec

---@param ray gpusim.photon.Ray
---@return gpusim.Vec
function grid.voxel(ray) return ray.corner + 1 end

---@param ray gpusim.photon.Ray
---@return number distance to the wall ahead
---@return integer axis of that wall
function grid.wall_ahead(ray)
  local nearest, nearest_axis = LONGER_THAN_ANY_CHORD, 1
  for axis, name in ipairs(AXES) do
    local speed = ray.direction[name]
    local gap = (speed >= 0 and 1.0 or 0.0) - ray.offset.value[name]
    if ray.offset.residue then gap = gap - ray.offset.residue[name] end
    local distance = math.abs(gap / speed)
    if distance < nearest then nearest, nearest_axis = distance, axis end
  end
  return nearest, nearest_axis
end

---The step to the next voxel along an axis, which is also the normal of the wall between them.
---@param direction gpusim.Vec
---@param axis integer
---@return gpusim.Vec
function grid.normal(direction, axis)
  local speed = axis == 1 and direction.x or axis == 2 and direction.y or direction.z
  local sign = speed >= 0 and 1 or -1
  return vec(axis == 1 and sign or 0, axis == 2 and sign or 0, axis == 3 and sign or 0)
end

---Takes a ray that has reached a wall to exactly its other side.
---@param ray gpusim.photon.Ray
---@param voxel gpusim.Vec the one beyond
---@param wall_axis integer
function grid.pass_wall(ray, voxel, wall_axis)
  local function on_axis(v, change)
    return vec(wall_axis == 1 and change("x") or v.x, wall_axis == 2 and change("y") or v.y,
      wall_axis == 3 and change("z") or v.z)
  end
  local offset, residue = ray.offset.value, ray.offset.residue
  ray.corner, ray.offset = voxel - 1, {
    value = on_axis(offset, function(name) return ray.direction[name] < 0 and 1.0 or 0.0 end),
    residue = residue and on_axis(residue, function() return 0.0 end),
  }
end

---@param normal gpusim.Vec
---@return integer from 1 to 6, for -x, -y, -z, +x, +y, +z
function grid.face(normal)
  local signed_axis = normal.x + 2 * normal.y + 3 * normal.z
  return signed_axis < 0 and -signed_axis or 3 + signed_axis
end

---@param packet gpusim.photon.Packet that has escaped
---@return gpusim.Vec the outward normal of the wall that it left by; all 0 if by a plane
function grid.exit_normal(packet)
  local sign = packet.exit > 3 and 1 or -1
  return grid.normal(vec(sign, sign, sign), packet.left_by_plane and 0 or (packet.exit - 1) % 3 + 1)
end

---@param size integer[]
---@param voxel gpusim.Vec
---@return boolean
function grid.contains(size, voxel)
  return voxel.x >= 1 and voxel.x <= size[1] and voxel.y >= 1 and voxel.y <= size[2]
    and voxel.z >= 1 and voxel.z <= size[3]
end

---@param size integer[]
---@param voxel gpusim.Vec at most a step outside
---@return gpusim.Vec
function grid.wrap(size, voxel)
  local function wrap(index, count) return index < 1 and count or index > count and 1 or index end
  return vec(wrap(voxel.x, size[1]), wrap(voxel.y, size[2]), wrap(voxel.z, size[3]))
end

---@param v gpusim.Vec
---@param to_type fun(x: number): number
---@return gpusim.Vec
function grid.convert(v, to_type) return vec(to_type(v.x), to_type(v.y), to_type(v.z)) end

---@param ray gpusim.photon.Ray
---@return gpusim.Vec
function grid.position(ray) return ray.corner + ray.offset.value end

---Puts a packet that has escaped exactly on the wall that it left by, and within its voxel.
---@param packet gpusim.photon.Packet
function grid.snap_to_exit(packet)
  local normal = grid.exit_normal(packet)
  local function along(name)
    local offset = math.min(math.max(packet.offset.value[name], 0.0), 1.0)
    return normal[name] > 0 and 1.0 or normal[name] < 0 and 0.0 or offset
  end
  packet.offset.value = vec(along "x", along "y", along "z")
end

---@param size integer[]
---@param position gpusim.Vec
---@param direction gpusim.Vec
---@param precision {real: (fun(x: number): number), offset: boolean}
---@return gpusim.photon.Ray in the nearest voxel
function grid.ray_at(size, position, direction, precision)
  local function index(coordinate, count)
    return math.floor(math.min(math.max(coordinate, 0), count - 1))
  end
  local corner = vec(index(position.x, size[1]), index(position.y, size[2]),
    index(position.z, size[3]))
  return { corner = corner, direction = grid.convert(direction, precision.real),
    offset = sums.new(grid.convert(position - corner, precision.real), precision.offset) }
end

---How far a ray flies before it is in the grid.
---@param size integer[]
---@param position gpusim.Vec
---@param direction gpusim.Vec
---@return number distance infinite if it misses
---@return integer axis of the face that it comes through; 0 if it starts inside
function grid.approach(size, position, direction)
  if position.x >= 0 and position.x < size[1] and position.y >= 0 and position.y < size[2]
    and position.z >= 0 and position.z < size[3] then
    return 0.0, 0
  end
  local entry, exit, entry_axis = -math.huge, math.huge, 0
  for axis, name in ipairs(AXES) do
    local start, speed = position[name], direction[name]
    if speed ~= 0 then
      local low, high = -start / speed, (size[axis] - start) / speed
      if math.min(low, high) > entry then entry, entry_axis = math.min(low, high), axis end
      exit = math.min(exit, math.max(low, high))
    elseif start < 0 or start >= size[axis] then
      exit = -math.huge
    end
  end
  return entry < exit and exit > 0 and entry or math.huge, entry_axis
end

---Where `approach` ends. That is exactly on the face, however far the ray has come.
---@param size integer[]
---@param position gpusim.Vec
---@param direction gpusim.Vec
---@param distance number
---@param entry_axis integer
---@return gpusim.Vec
function grid.entry_point(size, position, direction, distance, entry_axis)
  local point = position + distance * direction
  for axis, name in ipairs(AXES) do
    if axis == entry_axis then point[name] = direction[name] > 0 and 0.0 or size[axis] + 0.0 end
  end
  return point
end

---Flies through voxels of label 0.
---@param domain gpusim.photon.Domain
---@param ray gpusim.photon.Ray
---@param axis integer
---@return number distance infinite if it meets no medium
---@return integer axis of the last wall
function grid.cross_void(domain, ray, axis)
  local distance = sums.new(0.0, ray.offset.residue ~= nil)
  while domain.label_at(grid.voxel(ray)) == 0 do
    local length, wall_axis = grid.wall_ahead(ray)
    local normal = grid.normal(ray.direction, wall_axis)
    if not grid.contains(domain.size, grid.voxel(ray) + normal) then return math.huge, axis end
    ray.offset = sums.plus(ray.offset, length * ray.direction)
    grid.pass_wall(ray, grid.voxel(ray) + normal, wall_axis)
    distance, axis = sums.plus(distance, length), wall_axis
  end
  return distance.value, axis
end

return grid
