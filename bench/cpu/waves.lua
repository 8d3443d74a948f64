-- An integrand whose time goes into math functions.
local gs = require "gpusim"

return gs.model {
  name = "waves",
  samples = gs.const("samples", 1e8),
  real = gs.const("real", "f64"),
  math = gs.const("math", "exact"),
  source = gs.box { dim = 4 },
  integrand = function(x)
    return math.sin(3 * x[1]) * math.exp(-x[2] * x[2]) * math.log(1 + x[3]) + x[4] ^ 1.7
  end,
}
