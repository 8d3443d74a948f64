-- Lesson 4: `step`. Neutrons enter a slab head-on and scatter until they leave or are absorbed.
-- Walks differ in length; with `step`, a thread that is done takes its next neutron at once.
local gs = require "gpusim"

local thickness = gs.param("thickness", 2) -- in mean free paths
local albedo = gs.param("albedo", 0.9)     -- the chance that a collision scatters

return gs.model {
  name = "neutron_slab",
  samples = 1e7,
  real = "f32",
  rng = "xoshiro", -- cheaper than Philox for long walks
  source = function() return { depth = 0, cosine = 1, collisions = 0 } end,
  -- Called again for as long as it returns true.
  step = function(neutron, ctx)
    neutron.depth = neutron.depth + neutron.cosine * ctx.rng:exponential()
    if neutron.depth < 0 or neutron.depth > thickness() then return false end
    neutron.collisions = neutron.collisions + 1
    neutron.cosine = 2 * ctx.rng:uniform() - 1
    return ctx.rng:uniform() < albedo()
  end,
  integrand = function(neutron, ctx)
    if neutron.depth < 0 then
      ctx.out.reflected:add(1)
    elseif neutron.depth > thickness() then
      ctx.out.transmitted:add(1)
    else
      ctx.out.absorbed:add(1)
    end
    ctx.out.collisions:add(neutron.collisions)
  end,
  reduce = {
    reflected = gs.tally(),
    transmitted = gs.tally(),
    absorbed = gs.tally(),
    collisions = gs.mean(),
  },
}
