-- Times a process of gpusim.hep: its whole chain, or with -D stored=LAYOUT its matrix elements
-- alone, from momenta that are already on the device. -D example=FILE takes that file's process.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local timing = require "timing"

local SQRTS = 1500

local example, samples = gs.const("example", ""), gs.const("samples", 1000000)
local process = example ~= "" and select(2, dofile(example))
  or hep.generate(gs.const("process", ""))
local layout, has_fixed_beams = gs.const("stored", ""), gs.const("fixed_beams", false)

if layout == "" then
  local cuts = {}
  for leg = 5, #process.particles do
    table.insert(cuts, { "pt", of = leg, min = 20 })
    table.insert(cuts, { "eta", of = leg, min = -5, max = 5 })
    for other = 5, leg - 1 do table.insert(cuts, { "delta_r", of = { other, leg }, min = 0.4 }) end
  end
  local model = hep.study { process = process, sqrts = SQRTS, cuts = cuts, phase_space = "rambo",
    samples = samples }
  return gs.const("timed", true) and timing(model) or model
end

local momenta = gs.array { shape = { samples, #process.particles, 4 }, layout = layout }
local generator = gs.model {
  samples = samples,
  source = hep.collisions { process = process, sqrts = SQRTS },
  integrand = function(p, ctx) hep.store(momenta, ctx.index, p) end,
  reduce = { momenta = momenta },
}
gs.run(generator)

local model = hep.matrix_elements { process = process, momenta = momenta,
  sqrts = has_fixed_beams and SQRTS or nil }
return timing(model, function(results)
  return { me2_mean = results.me2.value:sum() / samples }
end)
