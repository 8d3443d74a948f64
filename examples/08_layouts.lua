-- Lesson 8: layouts. Where numbers lie in memory changes the speed, but neither the model's text
-- nor its results. Probes a grid of wind records at random cells.
--   ./dev run examples/08_layouts.lua -D array=soa -D reducer=global
--   build/gpusimc examples/08_layouts.lua --report -D 'array=tiled(8,8)'
local gs = require "gpusim"

local array_layout = gs.const("array", "aos")      -- or soa, aosoa(32), tiled(8,8)
local reducer_layout = gs.const("reducer", "auto") -- or registers, shared, global, replicated(64)
local size = gs.const("size", 256)

local wind = gs.array {
  fields = { { "u", "f32" }, { "v", "f32" }, { "w", "f32" }, { "density", "f32" } },
  shape = { size, size },
  layout = array_layout,
  fill = function(i, j)
    local x, y = 2 * math.pi * i / size, 2 * math.pi * j / size
    return { u = math.sin(x) * math.cos(y), v = -math.cos(x) * math.sin(y), w = 0.5, density = 1.2 }
  end,
}

return gs.model {
  name = "layouts",
  samples = 1e7,
  real = "f32",
  -- In "aos", a record of 16 bytes comes in one load.
  source = function(ctx) return wind:get(ctx.rng:integer(size), ctx.rng:integer(size)) end,
  -- The mean density of kinetic energy, which is 0.45.
  integrand = function(air, ctx)
    local speed2 = air.u ^ 2 + air.v ^ 2 + air.w ^ 2
    ctx.out.speed:add(math.sqrt(speed2))
    return air.density * speed2 / 2
  end,
  reduce = { speed = gs.histogram { bins = 8, lo = 0.4, hi = 1.2, layout = reducer_layout } },
}
