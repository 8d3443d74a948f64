-- The box of voxels where a narrow beam enters. Every packet adds to the first few of them, which
-- takes a GPU longer than all other deposits unless they have many copies.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local vec = require "gpusim.vec"

local spot = {}

local EDGE, VOXELS_BEHIND = 32, 4

---@class gpusim.photon.Spot
---@field size integer[]
---@field before gpusim.Vec the voxels that lie before it on each axis

local Narrow = { __call = function(self, rng) return self.emit(rng) end }

---The same source, known to start near one ray. Kernels may call this too.
---@param source gpusim.photon.Source
---@param beam gpusim.photon.Beam
---@return gpusim.photon.Source
function spot.narrow(source, beam)
  return setmetatable({ emit = source, beam = beam }, Narrow) --[[@as any]]
end

---@param source any
---@return gpusim.photon.Beam? if it is narrow
function spot.beam_of(source)
  return type(source) == "table" and getmetatable(source) == Narrow and source.beam or nil
end

---@param source gpusim.photon.Source
---@param domain gpusim.photon.Domain
---@return gpusim.photon.Spot?
function spot.find(source, domain)
  local beam = spot.beam_of(source)
  if not beam then return nil end
  local distance = grid.approach(domain.size, beam.position, beam.direction)
  if distance == math.huge then return nil end
  local ray = grid.ray_at(domain.size, beam.position + distance * beam.direction, beam.direction,
    { real = gs.f64, offset = false })
  -- A function of the model's may read params, which only kernels can.
  if not domain.has_label_function then grid.cross_void(domain, ray, 0) end
  local centre, size, before = grid.voxel(ray) + (EDGE / 2 - VOXELS_BEHIND) * beam.direction, {}, {}
  for axis, middle in ipairs { centre:unpack() } do
    size[axis] = math.min(EDGE, domain.size[axis])
    before[axis] = math.max(math.min(math.floor(middle) - EDGE // 2, domain.size[axis] - EDGE), 0)
  end
  return { size = size, before = vec(table.unpack(before)) }
end

return spot
