-- The mean of a function over a region, from uneven samples: its integral over that of 1.
local gs = require "gpusim"

---What the checks of an error bar have added to the variance that the samples' spread gives.
---@param estimate gpusim.Estimate
---@return number
local function added_variance(estimate)
  return estimate.raw_stderr and estimate.stderr ^ 2 - estimate.raw_stderr ^ 2 or 0
end

---The spread of the sum tells how the two errors are correlated. That holds only for the plain
---spreads, since each bar is widened on its own, so any widening is added afterwards.
---@param integral gpusim.Estimate
---@param volume gpusim.Estimate the integral of 1
---@param sum gpusim.Estimate the integral of the function plus 1
---@return gpusim.Estimate
return function(integral, volume, sum)
  local function variance(estimate) return (estimate.raw_stderr or estimate.stderr) ^ 2 end
  local mean, note = integral.value / volume.value, integral.note or volume.note
  local covariance = (variance(sum) - variance(integral) - variance(volume)) / 2
  local raw = math.abs(variance(integral) - 2 * mean * covariance + mean ^ 2 * variance(volume))
  local total = raw + added_variance(integral) + mean ^ 2 * added_variance(volume)
  local function stderr(own)
    return gs.isfinite(own) and math.sqrt(own) / volume.value or math.huge
  end
  if volume.stderr == math.huge and integral.stderr < math.huge then note = volume.note end
  return { value = mean, stderr = stderr(total), raw_stderr = note and stderr(raw), note = note }
end
