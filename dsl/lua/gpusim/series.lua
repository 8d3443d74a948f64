-- gs.series: the mean of values that follow each other, such as one for each generation, with an
-- error that allows for their autocorrelation.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"
local trust = require "gpusim.trust"

local MOST_BATCHES = 2048 -- longer series are averaged in batches first, which bounds the work
local FEWEST_EFFECTIVE = 4

---@class gpusim.Series
---@field values number[]
local Series = {}
Series.__index = Series

---@param self any
local function check_self(self)
  if getmetatable(self) ~= Series then
    check.fail("call a series' methods with a colon, as in s:add(x)")
  end
end

---@param x number
function Series:add(x)
  check_self(self)
  if type(x) ~= "number" or not primitives.is_finite(x) then
    check.fail("a series takes a finite number, such as a result's `value`, not %s",
      check.describe(x))
  end
  self.values[#self.values + 1] = x + 0.0
end

---@param deviations number[]
---@param lag integer
---@return number
local function covariance(deviations, lag)
  local sum = 0.0
  for i = 1, #deviations - lag do sum = sum + deviations[i] * deviations[i + lag] end
  return sum / #deviations
end

---Geyer's initial monotone sequence: sums of neighbouring covariances are positive and fall, so
---the rest is noise from the first that is not.
---@param deviations number[]
---@return number variance of the mean
local function variance_of_mean(deviations)
  local count, variance = #deviations, covariance(deviations, 0)
  local sum, least, lags = -variance, math.huge, 0
  while lags + 1 < count do
    least = math.min(least, covariance(deviations, lags) + covariance(deviations, lags + 1))
    if least <= 0 then break end
    sum, lags = sum + 2 * least, lags + 2
  end
  -- Each covariance falls short by the variance of the mean, which was subtracted. A short series
  -- cannot prove that its values offset each other.
  sum = sum * (1 + math.max(2 * lags - 1, 0) / count)
  return math.max(sum / count, variance / (count - 1) / math.max(1, math.log(count, 10) - 1))
end

---@param deviations number[]
---@return number[] means of equal batches, which may leave out the last few values
---@return number share of the values that are in them
local function batched(deviations)
  local length, means = (#deviations + MOST_BATCHES - 1) // MOST_BATCHES, {}
  for batch = 1, #deviations // length do
    local sum = 0.0
    for i = (batch - 1) * length + 1, batch * length do sum = sum + deviations[i] end
    means[batch] = sum / length
  end
  return means, #means * length / #deviations
end

---@class gpusim.SeriesResult: gpusim.Estimate
---@field effective_count number of independent values that would give the same error

---@return gpusim.SeriesResult
function Series:result()
  check_self(self)
  local values, count = self.values, #self.values
  if count == 0 then check.fail("the series has no values yet") end
  local offset, unit, deviations = 0.0, 0.0, {}
  for _, x in ipairs(values) do offset = offset + (x - values[1]) / count end
  local result = { value = values[1] + offset, stderr = 0.0, effective_count = count + 0.0 }
  for _, x in ipairs(values) do unit = math.max(unit, math.abs(x - result.value)) end
  if unit > 0 then
    for i, x in ipairs(values) do deviations[i] = (x - result.value) / unit end
    local means, share = batched(deviations)
    local variance = variance_of_mean(means) * share
    result.stderr = unit * math.sqrt(variance)
    result.effective_count = covariance(deviations, 0) * count / (count - 1) / variance
  elseif result.value == 0 then
    trust.withdraw(result, "all values are 0")
  end
  if result.effective_count < FEWEST_EFFECTIVE then
    trust.withdraw(result, "the series is too short for how slowly it changes; add more values")
  end
  return result
end

---@return gpusim.Series
return function(...)
  if select("#", ...) > 0 then check.fail("gs.series takes no arguments") end
  return setmetatable({ values = {} }, Series)
end
