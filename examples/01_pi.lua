-- Lesson 1: the smallest model. The unit disc's area is pi.
--   ./dev run examples/01_pi.lua -n 1e9
local gs = require "gpusim"

return gs.model {
  name = "pi",
  samples = 1e7,
  -- Points spread evenly over the square, each weighted with its area.
  source = gs.box { dim = 2, lo = -1, hi = 1 },
  -- The mean of this number times the weight is the result `integral`.
  integrand = function(x) return x[1] ^ 2 + x[2] ^ 2 < 1 and 1 or 0 end,
}
