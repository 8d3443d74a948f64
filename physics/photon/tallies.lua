-- How a map's cells are stored. That is the same on every device, so that a checkpoint can move
-- between them; only the number of batches that fill at a time follows the device's cache.
local check = require "gpusim.check"
local gs = require "gpusim"

local tallies = {}

tallies.CACHED_CELLS = 1 << 22
local FEW_COPIES = 4

---@class gpusim.photon.Spot
---@field first integer[]
---@field last integer[]
---@field batches? integer

---@class gpusim.photon.TallyOptions
---@field shape integer[] voxels, gates and any layers
---@field type? string
---@field batches? integer
---@field hot? gpusim.photon.Spot voxels that most packets cross, in a tally with one gate
---@field may_tile boolean

---Batches that fill at the same time spare hot voxels a queue, for as long as they fit the cache,
---and so does spreading those voxels over its lines. In a larger grid they get copies of their own,
---and tiles keep a packet's next deposit near its last.
---@param options gpusim.photon.TallyOptions
---@return gpusim.Reducer
---@return gpusim.photon.Spot? spot if it has one
function tallies.new(options)
  local shape, cells = check.shape(options.shape, "the shape of a map")
  local batches = check.integer(options.batches or cells <= 1 << 20 and 16 or 8, "`batches`", 2,
    1024)
  local copies = math.max(1, math.min(batches, tallies.CACHED_CELLS // cells))
  while batches % copies ~= 0 do copies = copies - 1 end
  local layout, hot, spot, tile = gs.replicated(1), options.hot, nil, {}
  if hot and copies <= FEW_COPIES then
    local first, last = hot.first, hot.last
    spot = { first = { first[1], first[2], first[3], 1 }, last = { last[1], last[2], last[3], 1 },
      batches = batches }
    layout = gs.hot_spot { first = spot.first, last = spot.last, outside = layout }
  end
  for axis, extent in ipairs(shape) do tile[axis] = axis <= 3 and math.min(extent, 2) or 1 end
  return gs.tally {
    shape = shape, type = options.type, batches = batches, interleave = "auto", layout = layout,
    tile = options.may_tile and cells > tallies.CACHED_CELLS and tile or nil,
    spread = hot ~= nil and spot == nil,
  }, spot
end

return tallies
