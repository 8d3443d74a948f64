-- An integer for each voxel, as kernels read it. Layers and shapes repeat a few columns of voxels.
-- Stored once each, those stay in the cache where a large volume would not.
local gs = require "gpusim"
local live = require "gpusim.photon.live"

local LEAST_REPEATS, MOST_CACHED_VOXELS = 8, 1 << 20

---@class gpusim.photon.VoxelStore
---@field set fun(array: gpusim.Array) which it may keep, and overwrite with the next
---@field get fun(voxel: gpusim.Vec): integer

---@param array gpusim.Array
---@param most integer
---@return string[]? columns the bytes of each distinct one, unless there are too many
---@return integer[]? numbers of the column at each x and y
local function distinct_columns(array, most)
  local nx, ny = table.unpack(array.shape)
  local bytes, known, columns, numbers = array:tobytes(), {}, {}, {}
  local length = #bytes // (nx * ny)
  for place = 1, nx * ny do
    local column = bytes:sub((place - 1) * length + 1, place * length)
    if not known[column] then
      if #columns == most then return nil end
      table.insert(columns, column)
      known[column] = #columns
    end
    numbers[place] = known[column]
  end
  return columns, numbers
end

---@param is_folded boolean
---@return gpusim.photon.VoxelStore
return function(is_folded)
  local has_columns = false
  ---@type gpusim.Array, gpusim.Array, gpusim.Array
  local whole, index, distinct

  local function set(array)
    local nx, ny, nz = table.unpack(array.shape)
    local most, columns, numbers = math.min(nx * ny // LEAST_REPEATS, 0xffff), nil, nil
    if nx * ny * nz > MOST_CACHED_VOXELS then columns, numbers = distinct_columns(array, most) end
    has_columns = columns ~= nil
    if not columns then
      whole = live.refill(whole, array)
      return
    end
    if is_folded then most = #columns end
    index = live.refill(not is_folded and index or nil, gs.array { shape = { nx * ny },
      type = most > 0xff and "u16" or "u8", fill = numbers }:reshape { nx, ny })
    distinct = live.refill(distinct, gs.array { type = array.type, shape = { #columns, nz },
      bytes = table.concat(columns) }, most)
  end

  local function get(voxel)
    if has_columns then return distinct:get(index:get(voxel.x, voxel.y), voxel.z) end
    return whole:get(voxel:unpack())
  end

  return { set = set, get = get }
end
