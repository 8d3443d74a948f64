-- The numbers that MCX reports about a whole run.
local maps = require "gpusim.photon.mcx.maps"

---@class gpusim.photon.McxTotals
---@field photons integer
---@field detected integer
---@field launched number weight
---@field absorbed {value: number, stderr: number} as a share of that
---@field normaliser number
---@field milliseconds number in kernels

---@param job gpusim.photon.McxJob
---@param results table of its model
---@param facts gpusim.RunFacts
---@return gpusim.photon.McxTotals
return function(job, results, facts)
  local photons = results.photons.entered
  return {
    photons = photons,
    detected = math.floor(results.detected.value * photons + 0.5),
    launched = results.launched.value * results.photons.value,
    absorbed = results.absorbed,
    normaliser = maps.normaliser(job, results),
    milliseconds = 1e3 * facts.seconds,
  }
end
