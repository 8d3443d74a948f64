-- Lesson 2: options and reducers, on a Gaussian peak in the unit cube.
--   ./dev run examples/02_peak.lua -D dim=4 -D width=0.2
local gs = require "gpusim"

local dim = gs.const("dim", 3)       -- folded into the kernel: a new value recompiles
local width = gs.param("width", 0.1) -- a kernel argument: a new value does not

return gs.model {
  name = "peak",
  samples = 1e7,
  real = "f32",
  source = gs.box { dim = dim },
  integrand = function(x, ctx)
    local r2 = 0
    for i = 1, #x do r2 = r2 + (x[i] - 0.5) ^ 2 end
    local f = math.exp(-r2 / (2 * width() ^ 2))
    ctx.out.radius:add(math.sqrt(r2), f)
    ctx.out.highest:add(f)
    return f
  end,
  reduce = {
    radius = gs.histogram { bins = 10, lo = 0, hi = 0.5 },
    highest = gs.max(),
  },
}
