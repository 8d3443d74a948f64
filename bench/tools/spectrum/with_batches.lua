-- The histogram with 4,096 energies in a sample, which share one stream, as in the other tools.
local gs = require "gpusim"

return gs.model {
  real = "f32",
  math = "fast",
  rng = "xoshiro",
  integrand = function(_, ctx)
    local rng = ctx.rng
    for _ = 1, 4096 do
      local share = math.cos(math.pi / 2 * rng:uniform()) ^ 2
      local energy = -math.log(rng:uniform()) - share * math.log(rng:uniform())
      if energy >= 0 and energy < 8 then ctx.out.energy:add(math.floor(32 * energy) + 1) end
    end
  end,
  reduce = { energy = gs.count { shape = { 256 } } },
}
