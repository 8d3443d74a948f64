-- A beam enters a stack of absorbing layers. Where is it absorbed, and how much gets through?
-- shield.c and shield.py supply the layers from their own memory, and -D from a file:
--   gpusim-run shield.lua -D absorption=layers.npy -D thickness=2
local gs = require "gpusim"

local absorption = gs.input("absorption", gs.array { shape = { 3 }, fill = { 0.1, 0.4, 0.2 } })
local thickness = gs.param("thickness", 1)

return gs.model {
  samples = 1e6,
  integrand = function(_, ctx)
    local depth = ctx.rng:exponential() -- in mean free paths
    for layer = 1, #absorption do
      depth = depth - absorption:get(layer) * thickness()
      if depth < 0 then
        ctx.out.absorbed:add(layer, 1)
        return 0
      end
    end
    return 1
  end,
  reduce = { absorbed = gs.tally { shape = { #absorption } } },
}
