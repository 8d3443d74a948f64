-- Lesson 14: a histogram with derivatives, for 14_fit.py to fit. A particle decays, and a detector
-- measures the time with a normal error.
local gs = require "gpusim"

local lifetime, resolution = gs.param("lifetime", 1), gs.param("resolution", 0.5)

return gs.model {
  name = "decay_times",
  samples = 1e6,
  integrand = function(_, ctx)
    -- A time that moved with the params could change its bin, so both parts are held fixed.
    local decay = gs.detach(lifetime() * ctx.rng:exponential())
    local blur = gs.detach(resolution() * ctx.rng:normal())
    -- Their log densities, without constants. A histogram takes the score so far.
    ctx:score(-math.log(lifetime()) - decay / lifetime())
    ctx:score(-math.log(resolution()) - (blur / resolution()) ^ 2 / 2)
    ctx.out.times:add(decay + blur)
  end,
  reduce = { times = gs.histogram { bins = 32, lo = -0.5, hi = 7.5 } },
}
