-- A walk that ends after each step with the chance 1/4. It has 4 steps on average, each 1 long.
local gs = require "gpusim"

local has_mean, offset = gs.const("mean", false), gs.const("offset", 0)

return gs.model {
  samples = 3000,
  source = function() return { length = 0.0 } end,
  step = function(s, ctx)
    local flight = ctx.rng:exponential()
    if has_mean then ctx.out.flights:add(flight) end
    s.length = s.length + flight
    return ctx.rng:uniform() > 0.25
  end,
  integrand = function(s) return offset + s.length end,
  reduce = { flights = has_mean and gs.mean() or nil },
}
