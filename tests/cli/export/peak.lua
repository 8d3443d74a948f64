-- VEGAS's map follows the peak, and so leaves out most of what the tallies count.
local gs = require "gpusim"

return gs.model {
  samples = 2000,
  sampler = gs.vegas { bins = 32, training = 512, warmup = 6 },
  source = gs.box { dim = 3 },
  integrand = function(x, ctx)
    ctx.out.volume:add(1)
    ctx.out.spread:add(x[1] * x[2])
    return math.exp(-400 * ((x[1] - 0.5) ^ 2 + (x[2] - 0.5) ^ 2 + (x[3] - 0.5) ^ 2))
  end,
  reduce = { volume = gs.tally(), spread = gs.histogram { bins = 8, lo = 0.05, hi = 0.9 } },
}
