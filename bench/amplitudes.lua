-- Times an example of gpusim.hep: its whole chain, or with -D stored=LAYOUT its matrix elements
-- alone, from momenta that are already on the device.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local timing = require "timing"

local example, process = dofile(gs.const("example", ""))
local samples, layout = gs.const("samples", 1000000), gs.const("stored", "")
local has_fixed_beams, sqrts = gs.const("fixed_beams", false), gs.const("sqrts", 1500.0)

if layout == "" then
  return timing(gs.model {
    drive = function() return (gs.run(example, { samples = samples })) end,
  })
end

local momenta = gs.array { shape = { samples, #process.particles, 4 }, layout = layout }
local generator = gs.model {
  samples = samples,
  source = hep.collisions { process = process, sqrts = sqrts },
  integrand = function(p, ctx) hep.store(momenta, ctx.index, p) end,
  reduce = { momenta = momenta },
}
gs.run(generator)

local model = hep.matrix_elements { process = process, momenta = momenta,
  sqrts = has_fixed_beams and sqrts or nil }
return timing(model, function(results)
  return { me2_mean = results.me2.value:sum() / samples }
end)
