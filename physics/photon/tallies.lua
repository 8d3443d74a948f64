-- How a map's cells are stored. That is the same on every device, so that a checkpoint can move
-- between them; only the number of batches that fill at a time follows the device's cache.
local check = require "gpusim.check"
local gs = require "gpusim"

local tallies = {}

local CACHED_CELLS = 1 << 22
local TILE = { 2, 2, 2, 1 }
local FEW_COPIES = 4

---@class gpusim.photon.Spot
---@field first integer[]
---@field last integer[]
---@field batches? integer

---@class gpusim.photon.TallyOptions
---@field size integer[]
---@field gates integer
---@field batches? integer
---@field hot? gpusim.photon.Spot voxels that most packets cross
---@field may_tile boolean

---Batches that fill at the same time spare hot voxels a queue, for as long as they fit the cache,
---and so does spreading those voxels over its lines. In a larger grid they get copies of their own,
---and tiles keep a packet's next deposit near its last.
---@param options gpusim.photon.TallyOptions
---@return gpusim.Reducer
---@return gpusim.photon.Spot? spot if it has one
function tallies.new(options)
  local size, gates, hot = options.size, options.gates, options.hot
  local cells = size[1] * size[2] * size[3] * gates
  local batches = check.integer(options.batches or cells <= 1 << 20 and 16 or 8, "`batches`", 2,
    1024)
  local copies = math.max(1, math.min(batches, CACHED_CELLS // cells))
  while batches % copies ~= 0 do copies = copies - 1 end
  local layout, spot = gs.replicated(1), nil
  if hot and copies <= FEW_COPIES then
    local first, last = hot.first, hot.last
    spot = { first = { first[1], first[2], first[3], 1 },
      last = { last[1], last[2], last[3], gates }, batches = batches }
    layout = gs.hot_spot { first = spot.first, last = spot.last, outside = layout }
  end
  return gs.tally {
    shape = { size[1], size[2], size[3], gates }, batches = batches, interleave = "auto",
    tile = options.may_tile and cells > CACHED_CELLS and TILE or nil, layout = layout,
    spread = hot ~= nil and spot == nil,
  }, spot
end

return tallies
