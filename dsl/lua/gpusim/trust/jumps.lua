-- Finds steps in what quasi-random points integrate. Each batch has one point in each of its
-- cells along an axis. A step near a cell's edge leaves all batches on the same side, so that they
-- agree on a value that is off by up to a few jumps over the samples.
local statistics = require "gpusim.native.statistics"

local jumps = {}

jumps.CELLS = 256 -- in the profile along one axis

---Where a sampler's first points lie. Each batch follows one axis.
---@class gpusim.Profile
---@field axes integer
---@field is_kept fun(): boolean whether this row's point is among them
---@field cell fun(cells: integer): integer from 0, where each axis has so many

---@alias gpusim.Profiles {least: gpusim.Array, greatest: gpusim.Array}

-- All 32 batches miss a step that 3.5 such errors of them should meet once in 2,700 runs.
local JUMPS_IN_ERROR = 2

---The error that steps leave, whatever the batches' spread is.
---@param estimate gpusim.Estimate
---@param range number of all samples, which bounds a jump
---@param samples number
---@param read_profiles fun(): gpusim.Profiles
---@return number
function jumps.least_error(estimate, range, samples, read_profiles)
  local bound = JUMPS_IN_ERROR * range / samples
  if estimate.stderr >= bound or estimate.stderr <= 1e-15 * math.abs(estimate.value)
    and estimate.stderr < 1e-6 * bound then
    return bound
  end
  local profiles = read_profiles()
  return JUMPS_IN_ERROR / samples * math.max(statistics.largest_jump(profiles.least, jumps.CELLS),
    statistics.largest_jump(profiles.greatest, jumps.CELLS))
end

return jumps
