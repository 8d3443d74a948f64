-- A histogram of energies from Maxwell's distribution, in 256 bins up to 8 kT.
local gs = require "gpusim"

return gs.model {
  real = "f32",
  math = "fast",
  integrand = function(_, ctx)
    local rng = ctx.rng
    local share = math.cos(math.pi / 2 * rng:uniform()) ^ 2
    ctx.out.energy:add(-math.log(rng:uniform()) - share * math.log(rng:uniform()))
  end,
  reduce = { energy = gs.histogram { bins = 256, lo = 0, hi = 8 } },
}
