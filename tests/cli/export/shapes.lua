-- What every_reducer.lua lacks: cells in other orders, checks that change an error, a walk, and
-- names that C cannot take.
local gs = require "gpusim"

local grid = gs.array { shape = { 5, 7 }, layout = gs.tiled { 2, 4 } }
local marks = gs.array { type = "i32", shape = { 5, 7 }, layout = gs.morton }
local weights = gs.input("weights", gs.array { shape = { 3 }, fill = { 1, 2, 4 } })
local pick = gs.discrete(gs.input("chances", gs.array { shape = { 3 }, fill = { 3, 0, 1 } }))
local line = gs.interp { x = { 0, 0.3, 1 }, y = { 1, 5, 2 } }
local turns = gs.param("class", 3, "i32")

return gs.model {
  name = 'odd "shapes" */ \\',
  samples = 2000,
  seed = 5,
  reproducible = gs.const("exact", false),
  source = function(ctx) return { x = ctx.rng:uniform(), steps = 0 } end,
  step = function(walk, ctx)
    walk.steps = walk.steps + 1
    ctx.out.repeated:add(walk.steps % 2 + 1, walk.x * walk.steps)
    ctx.out.per_step:add(walk.x + walk.steps)
    return walk.steps < turns() and ctx.rng:uniform() < 0.7
  end,
  integrand = function(walk, ctx)
    local out, x, i, j = ctx.out, walk.x, ctx.rng:integer(5), ctx.rng:integer(7)
    if ctx.index <= 35 then
      grid:set((ctx.index - 1) // 7 + 1, (ctx.index - 1) % 7 + 1, x)
      marks:set((ctx.index - 1) // 7 + 1, (ctx.index - 1) % 7 + 1, i)
    end
    out.ordered:add(i, j, x)
    out.tiled:add(i, j, x)
    out.spread:add(i, j, x)
    out.hot:add(i, j, x)
    out.plane:add(i, line(x), ctx.rng:draw(pick) + ctx.rng:poisson(x))
    out.heavy:add(x ^ -0.9)
    out.finished:add(j)
    out.zero:add(0)
    out["2 words\n#error"]:add(i, ctx.rng:integer(100))
    out.grown:add { x = x }
    out.top:add(i, x)
    out.covariance:add(i, { 1e6 + x, j }, x)
    out.quantiles:add(i, j, x - 0.5, x)
    return x * weights:get(i % 3 + 1)
  end,
  reduce = {
    grid = grid, marks = marks,
    ordered = gs.histogram { shape = { 5, 7 }, bins = 2, lo = 0, hi = 0.9, layout = gs.morton },
    repeated = gs.mean { shape = { 2 } }, per_step = gs.mean(),
    tiled = gs.tally { shape = { 5, 7 }, tile = { 2, 4 } },
    spread = gs.tally { shape = { 5, 7 }, spread = true },
    hot = gs.histogram { shape = { 5, 7 }, bins = 2, lo = 0.1, hi = 0.9,
      layout = gs.hot_spot { first = { 2, 3 }, last = { 3, 6 } } },
    plane = gs.histogram2d { shape = { 5 }, x = { bins = 3, lo = 1, hi = 4, scale = "log" },
      y = { 0, 2, 5 } },
    finished = gs.reducer { identity = { sum = 0 }, finish = function(state) return state end,
      add = function(state, j) return { sum = state.sum + j } end,
      combine = function(a, b) return { sum = a.sum + b.sum } end },
    heavy = gs.tally(), zero = gs.tally(), idle = gs.tally(),
    ["2 words\n#error"] = gs.min { shape = { 6 }, type = "u8" },
    top = gs.top { k = 3, shape = { 5 } }, covariance = gs.covariance { dim = 2, shape = { 6 } },
    quantiles = gs.quantiles { levels = { 0, 0.3 }, range = { 1e-5, 1 }, shape = { 5, 7 },
      layout = gs.morton },
    grown = gs.collect { fields = { { "x", "f64" } }, capacity = 2000, overflow = "grow" },
  },
}
