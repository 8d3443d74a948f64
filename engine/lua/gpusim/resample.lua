-- gs.resample takes its one random number from a stream of its own, as a launch would.
local bulk = require "gpusim.bulk"
local generators = require "gpusim.native.random"

local UNIFORM_BITS = 52

---@param session gpusim.Session
---@param weights gpusim.Array|number[]
---@param count integer?
---@return gpusim.Array
return function(session, weights, count)
  local seed = session.settings.seed or session.drive_seed or 0
  local generator = generators.new_generator("philox", seed, session:take_stream())
  generators.start_row(generator, 0)
  return bulk.resample(weights, count, generators.uniform(generator, UNIFORM_BITS))
end
