-- Lesson 10: a population. The fissions of one generation of neutrons are the sources of the next,
-- and k is the number of new neutrons for each old one. This bare sphere of plutonium is the
-- problem PUb-1-0-SP of Sood, Forster and Parsons, whose radius makes k exactly 1.
--   ./dev run examples/10_criticality.lua -D generations=200
local gs = require "gpusim"

local radius = gs.param("radius", 6.082547) -- in cm
local generations, settling = gs.const("generations", 100), gs.const("settling", 10)
local FISSION, CAPTURE, SCATTERING = 0.081600, 0.019584, 0.225216 -- per cm
local TOTAL, NEUTRONS_A_FISSION = FISSION + CAPTURE + SCATTERING, 2.84

-- Each run is given the sites that the one before has collected. The first has one, at the centre.
local SITE = { { "x", "f32" }, { "y", "f32" }, { "z", "f32" } }
local bank = gs.input("bank", { default = gs.array { fields = SITE, shape = { 1 } },
  resizable = true })

return gs.model {
  name = "criticality",
  samples = 1e5, -- in each generation
  real = "f32",
  source = function(ctx) return bank:get(ctx.rng:integer(#bank)) end,
  step = function(at, ctx)
    local path, cosine = ctx.rng:exponential() / TOTAL, 2 * ctx.rng:uniform() - 1
    local across, angle = path * math.sqrt(1 - cosine ^ 2), 2 * math.pi * ctx.rng:uniform()
    at.x, at.y = at.x + across * math.cos(angle), at.y + across * math.sin(angle)
    at.z = at.z + path * cosine
    if at.x ^ 2 + at.y ^ 2 + at.z ^ 2 > radius() ^ 2 then return false end
    local reaction = TOTAL * ctx.rng:uniform()
    if reaction < FISSION then
      for _ = 1, math.floor(NEUTRONS_A_FISSION + ctx.rng:uniform()) do ctx.out.sites:add(at) end
    end
    return reaction >= FISSION + CAPTURE
  end,
  reduce = { sites = gs.collect { fields = SITE, capacity = 2e5, overflow = "grow" } },

  drive = function(run)
    -- Each generation resembles the one before, which a series allows for in its error bar.
    local k, sites = gs.series(), nil
    for generation = 1, settling + generations do
      local results, facts = run { inputs = { bank = sites } }
      sites = results.sites
      if generation > settling then k:add(sites.count / facts.samples) end
    end
    return { k = k:result() }
  end,
}
