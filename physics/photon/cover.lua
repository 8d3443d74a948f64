-- Whether a model's packets walk through boxes of one medium and leave marks, or walk from voxel to
-- voxel and leave their track. The media and the grid decide, unless `estimator` does.
local check = require "gpusim.check"
local precision = require "gpusim.photon.precision"
local vec = require "gpusim.vec"

local ESTIMATORS = { "auto", "marks", "track" }
local VOXELS_A_BOX = 16 -- on average; with fewer, the search for boxes is given up
local PROBES = 500
-- Steps that spread the probes evenly through a cube: powers of the root of x^4 = x + 1.
local STRIDE = vec(0.8191725133961645, 0.6710436067037893, 0.5497004779019703)
local LEAST_SCATTERINGS = 4 -- along the grid
-- For each voxel edge that is flown. Light that scatters more often can afford more walls.
local MOST_THICKNESS, MOST_CROSSINGS = 0.25, 0.12

---@class gpusim.photon.Cover
---@field number_at? fun(voxel: gpusim.Vec): integer its box; one medium alone needs none
---@field corners? gpusim.Array the first and last voxels of each box, as floats
---@field scatterings number for each voxel edge that is flown, as a mean over the media's volume
---@field crossings number of boxes' walls, likewise

---@param domain gpusim.photon.Domain
---@param cover gpusim.photon.Cover gets the two means
local function survey(domain, cover)
  local size, scatterings, crossings, count = domain.size, 0, 0, 0
  for probe = 1, PROBES do
    local function index(stride, axis) return math.floor(probe * stride % 1 * size[axis]) + 1 end
    local voxel = vec(index(STRIDE.x, 1), index(STRIDE.y, 2), index(STRIDE.z, 3))
    local label = domain.label_at(voxel)
    if label > 0 then
      count, scatterings = count + 1, scatterings + domain.medium_at(voxel, label).mus * domain.unit
      local box = cover.number_at and cover.number_at(voxel)
      for axis = 1, 3 do
        local width = box and cover.corners:get(box, 2, axis) - cover.corners:get(box, 1, axis) + 1
        crossings = crossings + 0.5 / (width or size[axis])
      end
    end
  end
  count = math.max(count, 1)
  cover.scatterings, cover.crossings = scatterings / count, crossings / count
end

---@param domain gpusim.photon.Domain
---@param most? integer boxes
---@return gpusim.photon.Cover?
local function new_cover(domain, most)
  local cover = {}
  if not domain.is_uniform then
    local number_at, corners = domain.find_boxes(most)
    if not corners then return nil end
    cover.number_at, cover.corners = number_at, corners:convert { type = "f32" }
  end
  survey(domain, cover)
  return cover
end

---The track has no noise where light does not scatter, and marks are too far apart for light that
---is absorbed within a voxel. A map of energy is meant to add up to the share absorbed.
---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@return gpusim.photon.Cover? if marks give more accuracy in the same time
local function cover_if_it_pays(options, domain)
  local size, unit = domain.size, domain.unit
  local longest = math.max(table.unpack(size))
  if options.output == "energy" or domain.may_have("mua", MOST_THICKNESS / unit, math.huge)
    or not domain.may_have("mus", LEAST_SCATTERINGS / (longest * unit), math.huge) then
    return nil
  end
  local cover = new_cover(domain, size[1] * size[2] * size[3] // VOXELS_A_BOX)
  local pays = cover and cover.scatterings * longest > LEAST_SCATTERINGS
    and cover.crossings < MOST_CROSSINGS * math.sqrt(math.max(cover.scatterings, 1))
  return pays and cover or nil
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@param clock gpusim.photon.Clock
---@param boundaries table<string, integer>
---@return gpusim.photon.Cover? none for the track
return function(options, domain, clock, boundaries)
  local estimator = check.choice(options.estimator or "auto", ESTIMATORS, "`estimator`")
  if estimator == "track" then return nil end
  local obstacle = domain.varies_by_voxel and "`optics` gives each voxel a medium of its own"
    or domain.has_label_function and "`labels` is a function"
    or precision.obstacle_to_boxes(options, domain, clock, boundaries)
  if estimator == "auto" then return not obstacle and cover_if_it_pays(options, domain) or nil end
  if obstacle then check.fail('estimator = "marks" cannot be used, because %s', obstacle) end
  return new_cover(domain)
end
