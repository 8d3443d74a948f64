-- What the largest samples say of an error bar. These are checks of MCNP's kind: the largest
-- sample's share of the variance, the variance of the variance, and the slope of the tail. The
-- constants are calibrated by `./dev bench coverage`.
local statistics = require "gpusim.native.statistics"

local tails = {}

tails.STRIPES = 256 -- as in dsl/native/tails.c

-- A deviation of 5 standard deviations is no sign of a tail, however few the samples are.
local ORDINARY_SQUARE = 25
local LEAST_TELLING_SHARE, LONE_SHARE = 0.002, 0.9
local SOUND_VARIANCE_OF_VARIANCE = 0.02
local MOST_IN_TAIL, FEWEST_FOR_SLOPE = 96, 4
-- The chance of a value above x falls as x^(-1 / slope), so from this slope there is no variance.
local CRITICAL_SLOPE = 0.5

---@class gpusim.Extremes
---@field cells gpusim.Array each stripe's least and greatest value
---@field lowest number of all
---@field highest number

---@param x number
---@param greatest number
---@return number
local function clamped(x, greatest) return math.min(math.max(x, 0), greatest) end

---How much wider an error bar must be. If there can be none, that is infinite, with a reason.
---@param extremes gpusim.Extremes of the stripes
---@param estimate gpusim.Estimate
---@param samples number
---@param is_quasi_random boolean
---@return number
---@return string?
function tails.factor(extremes, estimate, samples, is_quasi_random)
  local mean, root = estimate.value, estimate.stderr * samples
  local above, below = extremes.highest - mean, mean - extremes.lowest
  if root == 0 or (math.max(above, below) / root) ^ 2 < LEAST_TELLING_SHARE then return 1 end
  -- Only the side that reaches farther counts. A power law would start at the other's end.
  local cells, sign = extremes.cells, above >= below and 1 or -1
  local most = math.floor(math.min(MOST_IN_TAIL, math.max(samples // 32,
    math.min(samples // 8, 24))))
  local tail = statistics.measure_tail(cells, mean, sign, math.min(above, below, math.abs(mean)),
    most)
  if not tail then return 1 end
  -- A lone sample may be the foot of a peak, and says nothing of its height.
  local share = (tail.largest / math.max(root, tail.root)) ^ 2
  if share - ORDINARY_SQUARE / samples > LONE_SHARE then
    return math.huge, "one sample makes nearly all of the variance"
  end
  local slope, tip, count = tail.slope, tail.tip_slope, tail.count
  if count < FEWEST_FOR_SLOPE and slope > 1e-6 and samples >= tails.STRIPES then
    return math.huge, "a few unequal samples make the whole estimate"
  end
  local skew_factor = 1
  if is_quasi_random then
    -- Each batch has about one point where the tail is, and so few values leave a skewed mean.
    skew_factor = 1 + 4 * math.min(slope, tip) * clamped(4 * tail.tip_height / root - 1, 1)
    root = math.max(root, tail.root)
  end
  local spread = statistics.variance_of_variance(cells, mean, sign, root, ORDINARY_SQUARE / samples)
  local is_steep = count >= FEWEST_FOR_SLOPE
    and slope > CRITICAL_SLOPE * (1 + 1.5 / math.sqrt(count))
  if is_steep and (tip > CRITICAL_SLOPE or tip > 0.35 and spread > 0.03) then
    return math.huge, "the largest samples fall off too slowly to have a variance"
  end
  local nearness = clamped((math.min(slope, 2 * tip) - 0.4) / 0.15, 1)
  return math.max(skew_factor, 1 + 4 * clamped(spread - SOUND_VARIANCE_OF_VARIANCE, 0.25)
    + nearness * clamped(6 * math.sqrt(spread) - 0.3, 1.5))
end

---The same under strata, where only the largest sample is known. With no slope to go by, the bar
---must cover the heaviest tail that such a share is common in.
---@param largest number the most by which one row has moved the value
---@param estimate gpusim.Estimate
---@param samples number
---@return number
function tails.factor_for_strata(largest, estimate, samples)
  if estimate.stderr == 0 then return 1 end
  local share = (largest / estimate.stderr) ^ 2 - ORDINARY_SQUARE / samples
  return 1 + clamped((math.max(share - 0.02, 0) / 0.07) ^ 2, 4)
end

return tails
