-- A 256-bin histogram of a cheap source. `hot` is the share of the samples that one bin takes.
local gs = require "gpusim"

local hot = gs.const("hot", 0.0)

return gs.model {
  name = "histogram",
  samples = gs.const("samples", 1e9),
  real = "f32",
  integrand = function(_, ctx)
    local u = ctx.rng:uniform()
    ctx.out.spectrum:add(u < hot and 0 or u, 0.1)
  end,
  reduce = {
    spectrum = gs.histogram { bins = 256, lo = 0, hi = 1, layout = gs.const("layout", "auto") },
  },
}
