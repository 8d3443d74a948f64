-- The numbers that MCX reports about a whole run.

---@class gpusim.photon.McxTotals
---@field photons integer
---@field detected integer
---@field launched number weight
---@field absorbed {value: number, stderr: number} as a share of that
---@field normaliser number
---@field milliseconds number in kernels

---@param results table of a narrowed job's model
---@param facts gpusim.RunFacts
---@return gpusim.photon.McxTotals
return function(results, facts)
  local photons = results.photons.entered
  return {
    photons = photons,
    detected = math.floor(results.detected.value * photons + 0.5),
    launched = results.launched.value * results.photons.value,
    absorbed = results.absorbed,
    normaliser = results.normaliser and results.normaliser.value or 1.0,
    milliseconds = 1e3 * facts.seconds,
  }
end
