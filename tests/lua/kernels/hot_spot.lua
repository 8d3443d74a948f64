-- gs.hot_spot changes where cells are kept, and no result.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local SHAPE, FIRST, LAST = { 9, 7 }, { 3, 2 }, { 6, 4 }
local SAMPLES = variants.size(63 * 4, 63 * 50, 63 * 5000)

local function spot(inside, outside)
  return gs.hot_spot { first = FIRST, last = LAST, inside = inside, outside = outside }
end

for _, layouts in ipairs { {}, { "shared", "global" }, { "registers", gs.replicated(3) } } do
  local layout = spot(table.unpack(layouts))
  t.test("each cell gets its own adds under " .. layout, function()
    local results = t.run {
      samples = SAMPLES,
      reduce = { codes = gs.sum { shape = SHAPE, type = "i64", layout = layout } },
      integrand = function(index, ctx)
        local i, j = index % 9 + 1, index // 9 % 7 + 1
        ctx.out.codes:add(i, j, 10 * i + j)
      end,
    }
    t.equal(results.codes.value,
      variants.tabulate(SHAPE, function(i, j) return (10 * i + j) * SAMPLES // 63 end))
  end)
end

local function higher(a, b) return a.height >= b.height and a or b end

-- Walkers that start in the box, and wander on a torus.
local function walkers(layout)
  local function options(own)
    own.shape, own.layout = SHAPE, layout
    return own
  end
  return gs.model {
    samples = variants.size(40, 2000, 1e5),
    nonfinite = "count",
    source = function(ctx) return { i = 4, j = 3, steps = 0 }, 1 + ctx.rng:uniform() end,
    step = function(walker, ctx)
      local i, j, value, out = walker.i, walker.j, ctx.rng:uniform(), ctx.out
      out.visits:add(i, j)
      out.sum:add(i, j, walker.steps % 8 == 0 and math.huge or value)
      out.least:add(i, j, value)
      out.tally:add(i, j, value)
      out.bins:add(i, j, value)
      out.mean:add(i, j, value)
      out.top:add(i, j, { height = value, step = walker.steps })
      walker.i = (i + ctx.rng:integer(3) - 3) % 9 + 1
      walker.j = (j + ctx.rng:integer(3) - 3) % 7 + 1
      walker.steps = walker.steps + 1
      return walker.steps < 20
    end,
    reduce = {
      visits = gs.count(options {}), sum = gs.sum(options {}),
      least = gs.min(options { type = "f32" }), mean = gs.mean(options {}),
      tally = gs.tally(options { tile = { 2, 2 } }),
      bins = gs.histogram(options { bins = 3, lo = 0.2, hi = 0.8 }),
      top = gs.reducer(options { identity = { height = -1.0, step = 0 }, combine = higher }),
    },
  }
end

t.test("every kind of reducer gives the results of a plain layout, over two launches", function()
  local function results(layout)
    local model = walkers(layout)
    gs.run(model, { stream = 0 })
    return t.as_lists((gs.run(model, { stream = 1, accumulate = true })))
  end
  local expected = results("global")
  assert(expected.sum.nonfinite > 0)
  t.close(results(spot()), expected, 1e-9)
end)

t.test("under a sampler, a box of one cell has the batches of the whole tally", function()
  local function results(layout)
    return t.as_lists((t.run {
      samples = 32 * 8, sampler = gs.sobol(), source = gs.box { dim = 2 },
      reduce = { strips = gs.tally { shape = { 3 }, batches = 8, layout = layout } },
      integrand = function(x, ctx) ctx.out.strips:add(1 + math.floor(3 * x[1]), x[2]) end,
    }))
  end
  t.close(results(gs.hot_spot { first = { 2 }, last = { 2 } }), results("auto"), 1e-9)
end)

t.test("a kernel can choose between reducers, and a float in the box widens them all", function()
  local function options() return { shape = { 3 }, layout = "hot_spot(2:2;shared;auto)" } end
  local own = options()
  own.identity, own.combine = 0, function(a, b) return a + b end
  local results = t.run {
    samples = 6,
    reduce = { odd = gs.count(options()), odd_spot = gs.count(options()), own = gs.reducer(own) },
    integrand = function(index, ctx)
      local chosen = index % 2 == 1 and ctx.out.odd or ctx.out.odd_spot
      chosen:add(index // 3 + 1)
      ctx.out.own:add(1, 1)
      ctx.out.own:add(2, 0.25)
    end,
  }
  t.equal({ results.odd.value, results.odd_spot.value, results.own.value },
    { { 1, 2, 0 }, { 1, 1, 1 }, { 6, 1.5, 0 } })
end)

t.test("a bad add is reported with the model's own name and indices", function()
  local function fails(add, message)
    t.fails(function()
      t.run { samples = 1, reduce = { grid = gs.sum { shape = SHAPE, layout = spot() } },
        integrand = function(index, ctx) add(ctx.out.grid, index) end }
    end, message)
  end
  fails(function(grid, one) grid:add(4, 7 + one, 1) end, "index 8 is out of range 1..7 on axis 2")
  fails(function(grid, one) grid:add(4, 3, one / 0) end, "the reducer 'grid' was given inf")
  fails(function(grid, one) grid:add(4, 2.5 + one, 1) end, "an index of 'grid'")
  fails(function(grid) grid:add(4) end, "called as ctx.out.grid:add(i, j, v)")
  fails(function(grid) grid:add(4, 3) end, "called as ctx.out.grid:add(i, j, v)")
end)

t.test("a box that does not fit its reducer is refused", function()
  local function refused(options, message)
    options.layout = options.layout or spot()
    t.fails(function() gs.sum(options) end, message)
  end
  refused({}, "only if it has a `shape`")
  refused({ shape = SHAPE, per = "segment" }, "and no `per`")
  refused({ shape = { 9 } }, "one range for each of the 1 axes of its `shape`, not 2")
  refused({ shape = { 9, 3 } }, "covers 2:4 on axis 2, which is not a range within 1:3")
  refused({ shape = { 9 }, layout = "hot_spot(1:2)" }, "must be written like")
  refused({ shape = { 9 }, layout = "hot_spot(1-2; auto; auto)" }, "has '1-2' for a range")
  t.fails(function() spot("sharde") end, "did you mean 'shared'?")
  t.fails(function() gs.hot_spot { first = { 1 }, last = { 1, 1 } } end, "an index for each axis")
  t.fails(function() gs.hot_spot { first = { 3 }, last = { 2 } } end, "index 1 of `last`")
end)
