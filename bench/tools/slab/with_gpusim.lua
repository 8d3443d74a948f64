-- The shares of a beam of neutrons that a slab reflects and transmits.
local gs = require "gpusim"

local thickness, albedo = 2, 0.9

return gs.model {
  real = "f32",
  math = "fast",
  rng = "xoshiro",
  source = function() return { depth = 0, cosine = 1 } end,
  step = function(neutron, ctx)
    neutron.depth = neutron.depth - neutron.cosine * math.log(ctx.rng:uniform())
    neutron.cosine = 2 * ctx.rng:uniform() - 1
    return ctx.rng:uniform() < albedo and neutron.depth >= 0 and neutron.depth <= thickness
  end,
  integrand = function(neutron, ctx)
    if neutron.depth < 0 then ctx.out.reflected:add() end
    if neutron.depth > thickness then ctx.out.transmitted:add() end
  end,
  reduce = { reflected = gs.count(), transmitted = gs.count() },
}
