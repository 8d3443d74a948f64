-- The model that calls.cpp calls.
local gs = require "gpusim"

local cells = gs.input("cells", gs.array { shape = { 4 }, fill = { 1, 2, 3, 4 } })
local extra = gs.input("extra", { resizable = true, default = gs.array { shape = { 0, 2 } } })
local shift, scale = gs.param("shift", 0, "i32"), gs.param("scale", 1)

return gs.model {
  samples = gs.segments { offsets = gs.array { type = "i32", shape = { 3 }, fill = { 0, 1, 4 } } },
  integrand = function(_, ctx)
    local value = cells:get((ctx.index - 1) % 4 + 1 + shift())
    ctx.out.draws:add(ctx.rng:uniform())
    if ctx.index <= #extra then value = value + extra:get(ctx.index, 2) end
    ctx.out.sums:add(scale() * value)
    ctx.out.kept:add { index = ctx.index }
  end,
  reduce = { sums = gs.sum { per = "segment" }, draws = gs.sum(),
    kept = gs.collect { fields = { { "index", "i64" } }, capacity = 4, overflow = "grow" } },
}
