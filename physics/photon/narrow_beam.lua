-- Sources that start near one ray. Every packet adds to the first few voxels on it, which takes a
-- GPU longer than all other deposits unless they have many copies.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"

local narrow_beam = {}

local EDGE, VOXELS_BEHIND = 32, 4

local Narrow = { __call = function(self, rng) return self.emit(rng) end }

---The same source, known to start near one ray. Kernels may call this too.
---@param source gpusim.photon.Source
---@param beam gpusim.photon.Beam
---@return gpusim.photon.Source
function narrow_beam.mark(source, beam)
  return setmetatable({ emit = source, beam = beam }, Narrow) --[[@as any]]
end

---@param source any
---@return gpusim.photon.Beam? if it is narrow
function narrow_beam.of(source)
  return type(source) == "table" and getmetatable(source) == Narrow and source.beam or nil
end

---The box of voxels where the beam meets a medium, if the source is narrow and does.
---@param source gpusim.photon.Source
---@param domain gpusim.photon.Domain
---@return {first: integer[], last: integer[]}?
function narrow_beam.entry_box(source, domain)
  local beam = narrow_beam.of(source)
  if not beam then return nil end
  local distance = grid.approach(domain.size, beam.position, beam.direction)
  if distance == math.huge then return nil end
  local ray = grid.ray_at(domain.size, beam.position + distance * beam.direction, beam.direction,
    { real = gs.f64, offset = false })
  -- A function of the model's may read params, which only kernels can.
  if not domain.has_label_function then grid.cross_void(domain, ray, 0) end
  local centre, first, last = grid.voxel(ray) + (EDGE / 2 - VOXELS_BEHIND) * beam.direction, {}, {}
  for axis, middle in ipairs { centre:unpack() } do
    local before = math.max(math.min(math.floor(middle) - EDGE // 2, domain.size[axis] - EDGE), 0)
    first[axis], last[axis] = before + 1, math.min(before + EDGE, domain.size[axis])
  end
  return { first = first, last = last }
end

return narrow_beam
