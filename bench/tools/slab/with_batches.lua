-- The slab with 4,096 neutrons in a sample, which then share one stream, as in the other tools.
local gs = require "gpusim"

local thickness, albedo = 2, 0.9

return gs.model {
  real = "f32",
  math = "fast",
  rng = "xoshiro",
  integrand = function(_, ctx)
    local depth, cosine, left, reflected, transmitted = 0, 1, gs.i32(4096), gs.i32(0), gs.i32(0)
    repeat
      depth = depth - cosine * math.log(ctx.rng:uniform())
      cosine = 2 * ctx.rng:uniform() - 1
      reflected = gs.i32(reflected + (depth < 0 and 1 or 0))
      transmitted = gs.i32(transmitted + (depth > thickness and 1 or 0))
      if ctx.rng:uniform() >= albedo or depth < 0 or depth > thickness then
        depth, cosine, left = 0, 1, left - 1
      end
    until left <= 0
    ctx.out.reflected:add(reflected)
    ctx.out.transmitted:add(transmitted)
  end,
  reduce = { reflected = gs.sum { type = "i64" }, transmitted = gs.sum { type = "i64" } },
}
