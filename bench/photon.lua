-- Times one of MCX's input files, and how long it takes to load.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local timed = require "timing"

local start = os.clock()
local model = photon.model(photon.read_mcx(gs.const("input", "")))
local load_seconds = os.clock() - start

return timed(model, function(results)
  return { absorbed = results.absorbed, detected = results.detected, load_seconds = load_seconds }
end)
