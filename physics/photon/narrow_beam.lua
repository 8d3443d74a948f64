-- Sources that start near one ray. Every packet adds to the first few voxels on it, which takes a
-- GPU longer than all other deposits unless they have many copies.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"

local narrow_beam = {}

local EDGE, VOXELS_BEHIND = 32, 4

---The box of voxels where the beam meets a medium, if the source is narrow and does.
---@param emitter gpusim.photon.Emitter
---@param domain gpusim.photon.Domain
---@return {first: integer[], last: integer[]}?
function narrow_beam.entry_box(emitter, domain)
  if emitter.count > 1 or not emitter.designs[1].is_narrow then return nil end
  local beam = emitter.designs[1].at
  local distance = grid.approach(domain.size, beam.position, beam.direction)
  if distance == math.huge then return nil end
  local ray = grid.ray_at(domain.size, beam.position + distance * beam.direction, beam.direction,
    { real = gs.f64, offset = false })
  -- A function of the model's may do what only kernels can.
  if not domain.labels.is_function then grid.cross_void(domain, ray, 0) end
  local centre, first, last = grid.voxel(ray) + (EDGE / 2 - VOXELS_BEHIND) * beam.direction, {}, {}
  for axis, middle in ipairs { centre:unpack() } do
    local before = math.max(math.min(math.floor(middle) - EDGE // 2, domain.size[axis] - EDGE), 0)
    first[axis], last[axis] = before + 1, math.min(before + EDGE, domain.size[axis])
  end
  return { first = first, last = last }
end

return narrow_beam
