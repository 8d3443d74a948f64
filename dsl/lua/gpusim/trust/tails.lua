-- What the largest samples say of an error bar. These are checks of MCNP's kind: the largest
-- sample's share of the variance, the variance of the variance, and the slope of the tail. The
-- constants are calibrated by `./dev bench coverage`.
local statistics = require "gpusim.native.statistics"

local tails = {}

tails.STRIPES = 256

-- A deviation of 5 standard deviations is no sign of a tail, however few the samples are.
local ORDINARY_SQUARE = 25
local LEAST_TELLING_SHARE, LONE_SHARE = 0.002, 0.9
local SOUND_VARIANCE_OF_VARIANCE = 0.02
local MOST_IN_TAIL, MOST_IN_TIP, FEWEST_FOR_SLOPE = 96, 16, 4
-- The chance of a value above x falls as x^(-1 / slope), so from this slope there is no variance.
local CRITICAL_SLOPE = 0.5

local LOG_RANKS = {}
for place = 1, MOST_IN_TAIL + 1 do
  LOG_RANKS[place] = math.log(-math.log(1 - (place - 0.5) / tails.STRIPES))
end

---@alias gpusim.Extremes {least: gpusim.Array, greatest: gpusim.Array}

---@param x number
---@param greatest number
---@return number
local function clamped(x, greatest) return math.min(math.max(x, 0), greatest) end

---The stripes' deviations on the side that reaches farther, from the largest down, and the offset
---that measures them from the other side's end, where a power law would start.
---@param extremes gpusim.Extremes
---@param mean number
---@return number[] deviations
---@return number offset
local function far_side(extremes, mean)
  local above, below = extremes.greatest:max() - mean, mean - extremes.least:min()
  local side = above >= below and extremes.greatest or extremes.least
  return statistics.deviations(side, mean, above >= below and 1 or -1), math.min(above, below)
end

---Hill's estimate from the `count` largest values. Some stripes hide a second large sample, which
---their expected ranks allow for.
---@param values number[]
---@param count integer
---@return number
local function slope_of(values, count)
  local rise, run = 0.0, 0.0
  for place = 1, count do
    rise = rise + math.log(values[place] / values[count + 1])
    run = run + LOG_RANKS[count + 1] - LOG_RANKS[place]
  end
  return count > 0 and rise / run or 0
end

---@param deviations number[]
---@param offset number
---@param samples number
---@return number slope of the tail
---@return number slope of its tip, which is flatter if the values are bounded
---@return integer count of the values in the tail
local function slopes(deviations, offset, samples)
  local most = math.min(MOST_IN_TAIL, math.max(samples // 32, math.min(samples // 8, 24)))
  local values = {}
  for place = 1, math.min(math.floor(most) + 1, #deviations) do
    local value = deviations[place] + offset
    if value <= 1e-14 * (deviations[1] + offset) then break end
    values[place] = value
  end
  local count = #values - 1
  return slope_of(values, count), slope_of(values, math.min(count, MOST_IN_TIP)), count
end

---@param deviations number[]
---@param root number of the sum of all squared deviations
---@param ordinary number the share of that sum which one sample may have
---@return number
local function variance_of_variance(deviations, root, ordinary)
  local sum = 0.0
  for _, deviation in ipairs(deviations) do
    local excess = (deviation / root) ^ 2 - ordinary
    if excess > 0 then sum = sum + excess * excess end
  end
  return sum
end

---@param deviations number[]
---@return number
local function root_sum_of_squares(deviations)
  local sum = 0.0
  for _, deviation in ipairs(deviations) do sum = sum + (deviation / deviations[1]) ^ 2 end
  return deviations[1] * math.sqrt(sum)
end

---How much wider an error bar must be. If there can be none, that is infinite, with a reason.
---@param extremes gpusim.Extremes of the stripes
---@param estimate gpusim.Estimate
---@param samples number
---@param is_quasi_random boolean
---@return number
---@return string?
function tails.factor(extremes, estimate, samples, is_quasi_random)
  local mean, root = estimate.value, estimate.stderr * samples
  local largest = math.max(extremes.greatest:max() - mean, mean - extremes.least:min())
  if root == 0 or (largest / root) ^ 2 < LEAST_TELLING_SHARE then return 1 end
  local deviations, offset = far_side(extremes, mean)
  if (deviations[1] or 0) <= 0 then return 1 end
  -- A lone sample may be the foot of a peak, and says nothing of its height.
  local whole_root = math.max(root, root_sum_of_squares(deviations))
  local share = (deviations[1] / whole_root) ^ 2
  if share - ORDINARY_SQUARE / samples > LONE_SHARE then
    return math.huge, "one sample makes nearly all of the variance"
  end
  local slope, tip, count = slopes(deviations, math.min(offset, math.abs(mean)), samples)
  if count < FEWEST_FOR_SLOPE and slope > 1e-6 and samples >= tails.STRIPES then
    return math.huge, "a few unequal samples make the whole estimate"
  end
  local skew_factor = 1
  if is_quasi_random then
    -- Each batch has about one point where the tail is, and so few values leave a skewed mean.
    local tip_height = deviations[1] - deviations[math.min(#deviations, 32)]
    skew_factor = 1 + 4 * math.min(slope, tip) * clamped(4 * tip_height / root - 1, 1)
    root = whole_root
  end
  local spread = variance_of_variance(deviations, root, ORDINARY_SQUARE / samples)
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
