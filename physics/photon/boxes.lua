-- Boxes of whole voxels that hold one medium, through which light flies without looking at them.
-- Positions count from the corner of the grid's middle voxel, which keeps them small.
local vec = require "gpusim.vec"

local AXES = { "x", "y", "z" }

---It covers [low, high) on each axis.
---@class gpusim.photon.Box
---@field low gpusim.Vec
---@field high gpusim.Vec

---@param of fun(name: string, axis: integer): number
---@return gpusim.Vec
local function by_axis(of) return vec(of("x", 1), of("y", 2), of("z", 3)) end

---@param domain gpusim.photon.Domain
---@param cover gpusim.photon.Cover
---@param epsilon number of the floats
---@return gpusim.photon.Boxes
return function(domain, cover, epsilon)
  local size = domain.size
  local middle = by_axis(function(_, axis) return size[axis] // 2 end)
  local hair = math.max(table.unpack(size)) * epsilon -- a length that rounding does not lose

  ---@class gpusim.photon.Boxes
  local boxes = { middle = middle }

  ---@param first gpusim.Vec
  ---@param last gpusim.Vec
  ---@return gpusim.photon.Box
  function boxes.of_voxels(first, last)
    return { low = (first - (middle + 1)) * 1.0, high = (last - middle) * 1.0 }
  end

  local whole = boxes.of_voxels(vec(1, 1, 1), vec(table.unpack(size)))

  ---The limits tell the compiler that a point in the box is in the grid.
  ---@param voxel gpusim.Vec
  ---@return gpusim.photon.Box
  function boxes.around(voxel)
    if domain.is_uniform then return whole end
    local number = math.max(1, cover.number_at(voxel)) -- an empty voxel has none
    local function corner(side)
      return by_axis(function(_, axis) return cover.corners:get(number, side, axis) end)
    end
    local function within_grid(point)
      return by_axis(function(name)
        return math.min(whole.high[name], math.max(whole.low[name], point[name]))
      end)
    end
    local box = boxes.of_voxels(corner(1), corner(2))
    return { low = within_grid(box.low), high = within_grid(box.high) }
  end

  ---It may say no for a point on a wall, where that saves a comparison.
  ---@param box gpusim.photon.Box
  ---@param point gpusim.Vec
  ---@return boolean
  function boxes.contains(box, point)
    local function is_within(name, axis)
      local x, low, high = point[name], box.low[name], box.high[name]
      if domain.is_uniform and size[axis] % 2 == 0 then return math.abs(x) < high end
      return x >= low and x < high
    end
    local x, y, z = is_within("x", 1), is_within("y", 2), is_within("z", 3)
    return x and y and z
  end

  ---@param box gpusim.photon.Box
  ---@param point gpusim.Vec which rounding may have put just outside
  ---@return gpusim.Vec
  local function clamped(box, point)
    return by_axis(function(name)
      return math.min(box.high[name] - hair, math.max(box.low[name], point[name]))
    end)
  end
  boxes.clamped = clamped

  ---The same, but off the walls, so that `contains` says yes.
  ---@param box gpusim.photon.Box
  ---@param point gpusim.Vec
  ---@return gpusim.Vec
  function boxes.interior(box, point)
    return clamped({ low = box.low + hair, high = box.high }, point)
  end

  ---@param point gpusim.Vec in the grid
  ---@return gpusim.Vec
  function boxes.voxel_at(point)
    return by_axis(function(name) return math.floor(point[name]) + (middle[name] + 1) end)
  end

  ---The voxel of a box that a ray is in. On a wall between two, it is the one ahead, so that a ray
  ---never comes back to a wall that it has crossed.
  ---@param box gpusim.photon.Box
  ---@param position gpusim.Vec
  ---@param direction gpusim.Vec
  ---@return gpusim.Vec
  function boxes.voxel_of_ray(box, position, direction)
    local nudge = by_axis(function(name) return direction[name] >= 0 and hair or -hair end)
    return boxes.voxel_at(clamped(box, position + nudge))
  end

  ---@param box gpusim.photon.Box
  ---@param direction gpusim.Vec
  ---@return gpusim.Vec the corner that a ray heads for
  local function far_corner(box, direction)
    return by_axis(function(name)
      return direction[name] >= 0 and box.high[name] or box.low[name]
    end)
  end

  ---@param box gpusim.photon.Box
  ---@param position gpusim.Vec
  ---@param direction gpusim.Vec
  ---@return number distance to the wall ahead
  ---@return integer axis of that wall
  function boxes.wall_ahead(box, position, direction)
    local gap, nearest, nearest_axis = far_corner(box, direction) - position, math.huge, 1
    for axis, name in ipairs(AXES) do
      local distance = math.abs(gap[name] / direction[name])
      if distance < nearest then nearest, nearest_axis = distance, axis end
    end
    return nearest, nearest_axis
  end

  ---@param box gpusim.photon.Box
  ---@param position gpusim.Vec
  ---@param direction gpusim.Vec
  ---@param axis integer
  ---@return gpusim.Vec the position, but exactly on the wall that lies ahead on that axis
  function boxes.onto_wall(box, position, direction, axis)
    local wall = far_corner(box, direction)
    return by_axis(function(name, i) return i == axis and wall[name] or position[name] end)
  end

  return boxes
end
