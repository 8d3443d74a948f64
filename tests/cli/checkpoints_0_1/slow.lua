-- Too slow to run again when its checkpoint is opened. The integral is 1/2.
local gs = require "gpusim"

return gs.model {
  samples = 2e8,
  real = gs.const("real", "f64"),
  source = gs.box { dim = 1 },
  integrand = function(x, ctx)
    local y = x[1]
    for _ = 1, 20 do y = (y + ctx.rng:uniform()) % 1 end
    if y < 0.25 then ctx.out.low:add() end
    return y
  end,
  reduce = { low = gs.count() },
}
