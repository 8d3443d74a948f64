-- Whether a model's packets walk through boxes of one medium and leave marks, or walk from voxel to
-- voxel and leave their track. The media and the grid decide, unless `estimator` does.
local check = require "gpusim.check"
local live = require "gpusim.photon.live"
local new_store = require "gpusim.photon.voxel_store"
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
local MOST_LIVE_THICKNESS = 0.75 -- a sweep of mua had better keep its kernel

---@class gpusim.photon.Cover
---@field is_used boolean
---@field number_at fun(voxel: gpusim.Vec): integer its box; one medium alone needs none
---@field corners gpusim.Array the first and last voxels of each box, as floats
---@field scatterings number for each voxel edge that is flown, as a mean over the media's volume
---@field crossings number of boxes' walls, likewise
---@field update fun()

---@param domain gpusim.photon.Domain
---@param cover gpusim.photon.Cover
---@return table<integer, number> shares of the media's volume, by label
---@return number crossings
local function survey(domain, cover)
  local size, shares, crossings, count = domain.size, {}, 0, 0
  for probe = 1, PROBES do
    local function index(stride, axis) return math.floor(probe * stride % 1 * size[axis]) + 1 end
    local voxel = vec(index(STRIDE.x, 1), index(STRIDE.y, 2), index(STRIDE.z, 3))
    local label = domain.label_at(voxel)
    if label > 0 then
      count, shares[label] = count + 1, (shares[label] or 0) + 1
      local box = not domain.is_uniform and cover.number_at(voxel)
      for axis = 1, 3 do
        local width = box and cover.corners:get(box, 2, axis) - cover.corners:get(box, 1, axis) + 1
        crossings = crossings + 0.5 / (width or size[axis])
      end
    end
  end
  for label, probes in pairs(shares) do shares[label] = probes / count end
  return shares, crossings / math.max(count, 1)
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@return string? why the walk must stop at every voxel
local function need_for_voxels(options, domain)
  return domain.varies_by_voxel and "`optics` gives each voxel a medium of its own"
    or domain.labels.is_function and "`labels` is a function"
    or (options.split or options.mix) and "voxels hold two media"
    or options.output == "length" and 'output = "length" weighs each voxel\'s path at its start'
    or (options.replay or type(options.record) == "table" and options.record.photon)
      and "a replay must take the very same steps"
    or nil
end

---The track has no noise where light does not scatter, and marks are too far apart for light that
---is absorbed within a voxel. A map of energy is meant to add up to the share absorbed.
---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@return boolean
local function media_suit_marks(options, domain)
  local thickness = domain.has_live_media and MOST_LIVE_THICKNESS or MOST_THICKNESS
  local length = math.max(table.unpack(domain.size)) * domain.unit
  return options.output ~= "energy"
    and not domain.may_have("mua", thickness / domain.unit, math.huge)
    and domain.may_have("mus", LEAST_SCATTERINGS / length, math.huge)
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Cover
return function(options, setup)
  local domain, is_folded = setup.domain, setup.is_folded.volume
  local estimator = check.choice(options.estimator or "auto", ESTIMATORS, "`estimator`")
  local size, store = domain.size, new_store(is_folded)
  local usual_most = size[1] * size[2] * size[3] // VOXELS_A_BOX
  local cover = { number_at = store.get, scatterings = 1, crossings = 1 }
  local covered, shares = {}, nil -- the labels that it was last made for

  ---@return boolean has_few_enough
  local function find_boxes()
    if domain.is_uniform then return true end
    local numbers, corners = domain.labels.array:boxes(estimator == "auto" and usual_most or nil)
    if not (numbers and corners) then return false end
    store.set(numbers)
    cover.corners = live.refill(cover.corners, corners:convert { type = "f32" },
      not is_folded and usual_most or nil)
    return true
  end

  ---@return boolean has_boxes
  local function measure()
    if covered ~= domain.labels.array then
      shares = nil
      if find_boxes() then shares, cover.crossings = survey(domain, cover) end
      covered = domain.labels.array
    end
    cover.scatterings = 0
    for label, share in pairs(shares or {}) do
      cover.scatterings = cover.scatterings + share * domain.media[label].mus * domain.unit
    end
    return shares ~= nil
  end

  ---@return boolean whether marks give more accuracy in the same time
  local function pays()
    return media_suit_marks(options, domain) and measure()
      and cover.scatterings * math.max(table.unpack(size)) > LEAST_SCATTERINGS
      and cover.crossings < MOST_CROSSINGS * math.sqrt(math.max(cover.scatterings, 1))
  end

  function cover.update()
    local obstacle = need_for_voxels(options, domain) or precision.obstacle_to_boxes(options, setup)
    if estimator == "marks" and obstacle then
      check.fail('estimator = "marks" cannot be used, because %s', obstacle)
    end
    cover.is_used = estimator == "marks" and measure()
      or estimator == "auto" and not obstacle and pays()
  end

  cover.update()
  return cover --[[@as gpusim.photon.Cover]]
end
