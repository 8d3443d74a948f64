-- The sum of a point's coordinates, in -D dim=N dimensions.
local gs = require "gpusim"

return gs.model {
  samples = 1,
  source = gs.box { dim = gs.const("dim", 200) },
  integrand = function(x)
    local sum = 0
    for i = 1, #x do sum = sum + x[i] end
    return sum
  end,
}
