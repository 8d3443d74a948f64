-- The six-dimensional product peak, by plain Monte Carlo.
local gs = require "gpusim"

return gs.model {
  name = "product_peak",
  samples = gs.const("samples", 1e9),
  real = gs.const("real", "f64"),
  math = gs.const("math", "exact"),
  source = gs.box { dim = 6 },
  integrand = function(x)
    local f = 1
    for i = 1, #x do f = f / (50 ^ -2 + (x[i] - 0.5) ^ 2) end
    return f
  end,
}
