-- gs.discrete, gs.tabulated, gs.multivariate_normal and gs.interp, and histograms' own bins.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local samples = variants.size(1500, 100000, 1e8)

local function array(list) return gs.array { shape = { #list }, fill = list } end

local function consistent_cells(result, expected, what)
  for i, value in ipairs(expected) do
    local cell = { value = result.value:get(i), stderr = math.sqrt(value * (1 - value) / samples) }
    if value == 0 then t.equal(cell.value, 0, what) else t.consistent(cell, value, what) end
  end
end

local weights = gs.input("weights", array { 1, 0, 3, 4, 0 })
local knots = gs.input("knots", array { 0, 1 })
local edges = gs.input("edges", array { -1, 0, 0.5, 1, 3, 4 })

for _, real in ipairs { "f64", "f32" } do
  t.test("draws follow their tables, which follow their inputs, in " .. real, function()
    local index, line = gs.discrete(weights), gs.interp { x = knots, y = knots }
    local peak = gs.tabulated { x = { -1, 0, 1, 3, 4 }, density = { 0, 0, 2, 1, 0 } }
    local choices = { gs.discrete { 1, 0 }, gs.discrete { 0, 0, 1 } }
    local model = gs.model {
      samples = samples, real = real, tuning = { simd = real == "f64" },
      integrand = function(_, ctx)
        local rng, side = ctx.rng, ctx.rng:integer(2)
        ctx.out.index:add(rng:draw(index), 1)
        ctx.out.peak:add(rng:draw(peak))
        assert(rng:draw(choices[side]) == 2 * side - 1)
        return line(rng:uniform())
      end,
      reduce = { index = gs.tally { shape = { 7 } }, peak = gs.histogram { edges = edges } },
    }
    local r = gs.run(model)
    consistent_cells(r.index, { 1 / 8, 0, 3 / 8, 1 / 2, 0, 0, 0 }, "gs.discrete")
    consistent_cells(r.peak, { 0, 1 / 18, 3 / 18, 2 / 3, 1 / 9 }, "gs.tabulated")
    local loads = t.session.loads.compiled + t.session.loads.cached
    r = gs.run(model, { inputs = { weights = { 0, 0, 0, 0, 0, 1e-300, 3e-300 },
      knots = { -1, 0.25, 0.5, 7 }, edges = { -9, -1, 2, 3.5, 4, 9 } } })
    consistent_cells(r.index, { 0, 0, 0, 0, 0, 1 / 4, 3 / 4 }, "other weights")
    consistent_cells(r.peak, { 0, 11 / 18, 13 / 36, 1 / 36, 0 }, "other edges")
    t.equal(r.peak.edges, { -9, -1, 2, 3.5, 4, 9 })
    t.consistent(r.integral, 0.5)
    t.equal(t.session.loads.compiled + t.session.loads.cached, loads, "kernels loaded")
    t.fails(function() gs.run(model, { inputs = { weights = { 1, -2 } } }) end, "2", "negative")
    t.fails(function() gs.run(model, { inputs = { edges = { 1, 2 } } }) end, "keep its length of 6")
    consistent_cells(gs.run(model).index, { 1 / 8, 0, 3 / 8, 1 / 2, 0, 0, 0 }, "its own again")
  end)

  t.test("interpolation and bins are exact at and beside their knots in " .. real, function()
    local x, squares, n = {}, {}, 200
    for i = 1, n do
      x[i] = gs.f32(1.07 ^ i * (i > n / 2 and 100 or 1))
      squares[i] = x[i] ^ 2
    end
    local points, step = array(x), real == "f32" and 0x1p-23 or 0x1p-52
    local line = gs.interp { x = x, y = squares }
    local power = gs.interp { x = x, y = squares, scale = "log", outside = "extrapolate" }
    local held = gs.interp { x = { 0, 1 }, y = { 3, 5 }, outside = "clamp" }
    local cut = gs.interp { x = { 0, 1 }, y = { 3, 5 }, outside = 0 }
    local edge = gs.interp { x = { 1 - 1e-9, 1, 2, 2 + 1e-9, 2 + 2e-9, 4, 4 + 1e-9 },
      y = { 9, 1, 2, 50, 20, 40, 1 }, scale = "log" } -- its jumps are too steep for f32
    local function is_near(a, b) return math.abs(a / b - 1) < 64 * step end
    local r = t.run {
      samples = n - 1, real = real, tuning = { simd = real == "f32" },
      integrand = function(i, ctx)
        local at, after = points:get(i), points:get(i + 1)
        assert(line(at) == gs[real](at * at) and line(after) == gs[real](after * after))
        assert(is_near(line((at + after) / 2), (at * at + after * after) / 2))
        assert(is_near(power(1.01 * at), (1.01 * at) ^ 2) and is_near(power(0.5 * at), at * at / 4))
        assert(held(at) == 5 and held(-at) == 3 and cut(at) == 0 and cut(0.25) == 3.5)
        local beyond = 2 + i / 100
        assert(math.abs(edge(beyond) - 10 * beyond) < 1e-4 and math.abs(edge(1.5) - 1.5) < 1e-4)
        ctx.out.at:add(at)
        ctx.out.below:add(after * (1 - step))
        ctx.out.decades:add(i)
        ctx.out.wide:add(i == 1 and 99999999 or 100000000)
        ctx.out.wide:add(1e7 * i, 0)
        ctx.out.plane:add(i, i % 2, 2)
      end,
      reduce = { at = gs.histogram { edges = x }, below = gs.histogram { edges = points },
        decades = gs.histogram { bins = 3, lo = 0.1, hi = 100, scale = "log" },
        wide = gs.histogram { bins = 2, lo = 1e4, hi = 1e12, scale = "log" },
        plane = gs.histogram2d { x = { 1, 4, 10 }, y = { bins = 3, lo = 0, hi = 3 } } },
    }
    local even = variants.tabulate({ n - 1 }, function() return 1 / (n - 1) end)
    t.close({ r.at.value, r.below.value }, { even, even })
    t.equal(r.decades.edges, { 0.1, 1, 10, 100 })
    t.close({ r.decades.value:scale(n - 1), r.decades.over * (n - 1) }, { { 0, 9, 90 }, 100 })
    t.close(r.wide.value:scale(n - 1), { 1, 198 })
    t.close(r.plane.value:scale(n - 1), { { 2, 4, 0 }, { 6, 6, 0 } })
    t.close({ r.plane.x_edges, r.plane.y_edges, r.plane.outside * (n - 1) },
      { { 1, 4, 10 }, { 0, 1, 2, 3 }, 380 })
    t.close(power(3), 9, 1e-12, "on the host")
  end)
end

t.test("a multivariate normal has its covariance, even a singular one", function()
  local covariance = { { 4, 2e-6, 4, 0 }, { 2e-6, 2e-12, 3e-6, 0 }, { 4, 3e-6, 5, 0 },
    { 0, 0, 0, 0 } }
  local normal = gs.multivariate_normal { mean = { 1, 0, -1, 7 }, covariance = covariance }
  local r = t.run {
    samples = samples, reduce = { all = gs.covariance { dim = 4 } },
    integrand = function(_, ctx)
      local x = ctx.rng:draw(normal)
      assert(math.abs(x[3] + 1 - (x[1] - 1) / 2 - 1e6 * x[2]) < 1e-12 and x[4] == 7)
      ctx.out.all:add(x)
    end,
  }
  for i, mean in ipairs { 1, 0, -1 } do
    t.near(r.all.mean:get(i), mean, 4 * math.sqrt(covariance[i][i] / samples))
    for j = 1, 3 do
      t.near(r.all.value:get(i, j), covariance[i][j],
        4 * math.sqrt(2 * covariance[i][i] * covariance[j][j] / samples))
    end
  end
end)

-- VEGAS has several kernels, which take long to compile on the CPU.
for name, sampler in pairs { plain = false, sobol = gs.sobol(),
  vegas = t.backend ~= "cpu" and gs.vegas { warmup = 2, training = 512 } or nil } do
  t.test("a source's draws and infinite boxes are right under " .. name, function()
    local index, shape = gs.discrete { 1, 2, 1 }, gs.param("shape", 0.5)
    local ramp = gs.tabulated { x = { 0, 3 }, density = { 0, 1 } }
    local box = gs.box { lo = { 1, -math.huge, -math.huge }, hi = { math.huge, math.huge, -2 } }
    local exact = { gamma = 0.5, large_gamma = 12, beta = 0.25, t_squared = 1.25, poisson = 30,
      binomial = 3, bernoulli = 0.2, index = 2, ramp = 2 }
    local reduce = {}
    for key in pairs(exact) do reduce[key] = gs.tally() end
    local r = t.run {
      samples = variants.size(1024, 65536, 1 << 24), sampler = sampler, reduce = reduce,
      tuning = { simd = false }, -- which would take long to compile
      source = function(ctx)
        local rng, x, weight = ctx.rng, box(ctx)
        local draws = { gamma = rng:gamma(shape()), large_gamma = rng:gamma(4, 3),
          beta = rng:beta(shape(), 1.5), t_squared = rng:student_t(10) ^ 2,
          poisson = rng:poisson(30),
          binomial = rng:binomial(10, 0.3), bernoulli = rng:bernoulli(0.2) and 1 or 0,
          index = rng:draw(index), ramp = rng:draw(ramp) }
        assert(not rng.point or rng.drawn == 14, "one dimension for each inversion")
        return draws, weight * math.exp(1 - x[1] - x[2] ^ 2 + x[3] + 2) / math.sqrt(math.pi)
      end,
      integrand = function(draws, ctx)
        for key, value in pairs(draws) do ctx.out[key]:add(value) end
        return 1 + draws.gamma
      end,
    }
    t.consistent(r.integral, 1.5)
    for key, mean in pairs(exact) do t.consistent(r[key], mean, key) end
  end)
end

t.test("a bad parameter is an error with its line", function()
  local which, line = gs.param("which", 1, "i32"), gs.interp { x = { 0, 1 }, y = { 0, 1 } }
  local cases = {
    { "`sd` of rng:normal must be finite and not", function(rng, x) rng:normal(0, -x) end },
    { "`shape` of rng:gamma must be positive", function(rng, x) rng:gamma((x - x) / (x - x)) end },
    { "rng:bernoulli must be from 0 to 1, not 4", function(rng, x) rng:bernoulli(x + 1) end },
    { "`n` of rng:binomial, 0.5, has no integer", function(rng, x) rng:binomial(x / 8, 0) end },
    { "rng:uniform needs lo <= hi", function(rng, x) rng:uniform(x, 1) end },
    { "called at 6.0, which is outside its grid", function(_, x) line(x) end },
  }
  local model = gs.model { samples = 1, tuning = { simd = false }, integrand = function(_, ctx)
    cases[which()][2](ctx.rng, which())
  end }
  for i, case in ipairs(cases) do
    t.fails(function() gs.run(model, { params = { which = i } }) end, case[1],
      ("data_tables.lua:%d:"):format(debug.getinfo(case[2], "S").linedefined))
  end
  local function fails(draw, message)
    local keys = { samples = 1, integrand = function(_, ctx) draw(ctx.rng) end }
    t.fails(function() t.run(keys) end, message)
  end
  fails(function(rng) rng:beta(1) end, "rng:beta takes (a, b), but got 1 argument")
  fails(function(rng) rng:normal(0, nil) end, "`sd` of rng:normal must be a number")
  fails(function(rng) rng:poisson(-1) end, "`mean` of rng:poisson must be from 0 to 1e15, not -1")
  fails(function(rng) rng:draw { 1, 2 } end, "rng:draw takes what gs.discrete")
  if t.backend ~= "lua" then fails(function() gs.discrete { 1 } end, "cannot call gs.discrete") end
end)

t.test("what f32 cannot hold is refused", function()
  local function fails(source, ...)
    t.fails(function()
      t.run { samples = 64, real = "f32", nonfinite = "count", tuning = { simd = false },
        source = source, integrand = function() return 0 end }
    end, 'use real = "f64"', ...)
  end
  local faint = gs.interp { x = { 0, 1 }, y = { 2e-46, 3e-46 } }
  local narrow = gs.tabulated { x = { 1e9, 1e9 + 1 }, density = { 1, 1 } }
  fails(function(ctx) return faint(ctx.rng:uniform()) end, "`y` of gs.interp reaches 3e-46")
  fails(function(ctx) return ctx.rng:draw(narrow) end, "too few numbers")
  fails(gs.box { dim = 3, hi = math.huge, scale = 4e12 }, "infinite gs.box")
end)

t.test("bad tables are refused", function()
  local function fails(make, given, ...) t.fails(function() make(given) end, ...) end
  fails(gs.discrete, { 1, -1 }, "data_tables.lua:", "entry 2 of the weights", "negative")
  fails(gs.discrete, { 0, 0 }, "all zero")
  fails(gs.discrete, {}, "at least 1 number")
  fails(gs.discrete, { 1, 0 / 0 }, "entry 2", "finite")
  fails(gs.discrete, { 1, "2" }, "entry 2", "'2'")
  fails(gs.tabulated, { x = { 0, 2, 1 }, density = { 1, 1, 1 } }, "sorted", "entry 3 is 1")
  fails(gs.tabulated, { x = { 0, 1 }, density = { 1, 1, 1 } }, "same length, not 2 and 3")
  fails(gs.interp, { x = { 1, 1 }, y = { 1, 2 } }, "strictly increasing")
  fails(gs.interp, { x = { 1, 2 }, y = { 1, 0 }, scale = "log" }, "`y`", "entry 2 is 0")
  fails(gs.histogram, { edges = { 1, 3, 2 } }, "`edges` of gs.histogram must be sorted")
  fails(gs.histogram, { edges = { 1, 2 }, bins = 1 }, "either `edges`, or")
  fails(gs.histogram, { bins = 2, lo = 0, hi = 1, scale = "log" }, "positive `lo`")
  fails(gs.histogram2d, { x = { 0, 1 } }, "`y` of gs.histogram2d")
  local function covariance(matrix, ...)
    fails(gs.multivariate_normal, { mean = { 0, 0, 0 }, covariance = matrix }, ...)
  end
  covariance({ { 1, 0.9, -0.9 }, { 0.9, 1, 0.9 }, { -0.9, 0.9, 1 } }, "not positive semidefinite")
  covariance({ { 1, 1, 1 }, { 1, 1, 0.9999 }, { 1, 0.9999, 1 } }, "not positive semidefinite")
  covariance({ { 1, 0, 0 }, { 0, -1e-30, 0 }, { 0, 0, 1 } }, "variance 2 is")
  covariance({ { 1, 0.5, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, "symmetric")
  covariance({ { 1 } }, "the shape {3, 3}")
end)
