-- Tallies, histograms and the integral: weights, edges, accuracy, and errors that are honest.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

t.test("estimates take the weight, and raw reducers do not", function()
  local results = t.run {
    samples = 4,
    source = function(ctx)
      ctx.out.early:add(1)
      return ctx.index, ctx.index / 2
    end,
    integrand = function(i, ctx)
      for _, name in ipairs { "tally", "sum", "mean" } do ctx.out[name]:add(i) end
      ctx.out.weights:add(ctx.weight)
      ctx.out.cells:add(i % 2 + 1, 10)
      ctx.out.bins:add(i, 3)
      if i > 1 then return 6 end
    end,
    reduce = { early = gs.tally(), tally = gs.tally(), sum = gs.sum(), mean = gs.mean(),
      weights = gs.sum(), cells = gs.tally { shape = { 2 } }, unused = gs.tally(),
      bins = gs.histogram { bins = 2, lo = 0, hi = 4 } },
  }
  -- The weights are 0.5, 1, 1.5 and 2.
  t.close(results.early, { value = 1.25, stderr = math.sqrt(1.25 / 3 / 4) })
  t.close(results.tally, { value = 3.75, stderr = math.sqrt(32.25 / 3 / 4) })
  t.close(results.integral, { value = 6.75, stderr = math.sqrt(78.75 / 3 / 4) })
  t.close(results.cells, { value = { 7.5, 5 },
    stderr = { math.sqrt(275 / 3 / 4), math.sqrt(150 / 3 / 4) } })
  t.close({ results.bins.value, results.bins.over }, { { 0.375, 1.875 }, 1.5 })
  t.close(results.mean, { value = 2.5, count = 4, stddev = math.sqrt(5 / 3),
    stderr = math.sqrt(5 / 3 / 4) })
  t.equal({ results.sum.value, results.weights.value }, { 10, 5 })
  t.equal({ results.unused.value, results.unused.stderr }, { 0, math.huge })
end)

t.test("a bin holds its lower edge and not its upper one", function()
  local lo, hi, bins = -0.3, 0.7, 10
  local xs = { -1e300, 1e300 }
  for i = 0, bins do
    local edge = i < bins and lo + (hi - lo) * i / bins or hi
    table.move({ edge, edge - math.max(math.abs(edge) * 2 ^ -52, 1e-300) }, 1, 2, #xs + 1, xs)
  end
  local result = t.run {
    samples = #xs,
    integrand = function(i, ctx) ctx.out.h:add(xs[i], #xs * (i % 2 == 1 and 1 or 100)) end,
    reduce = { h = gs.histogram { bins = bins, lo = lo, hi = hi } },
  }.h
  t.close(result.value, variants.tabulate({ bins }, function() return 101 end))
  t.close({ result.under, result.over }, { 101, 101 })
  t.close(result.edges, variants.tabulate({ bins + 1 }, function(i) return lo + (i - 1) / 10 end))
  assert(result.under_stderr > 0 and result.over_stderr > 0)
end)

-- Over many streams, (value - truth) / stderr has a mean square near 1. With n pulls it scatters
-- by sqrt(2 / n); errors from 16 pairs of batches raise it to 16 / 14.
local function check_pulls(model, truths)
  local launches, squares = variants.size(100, 100, 300), {}
  for stream = 1, launches do
    local results = gs.run(model, { stream = stream })
    for name, truth in pairs(truths) do
      local value, stderr = results[name].value, results[name].stderr
      if type(value) ~= "number" then value, stderr = value:get(2), stderr:get(2) end
      squares[name] = (squares[name] or 0) + ((value - truth) / stderr) ^ 2 / launches
    end
  end
  for name, mean in pairs(squares) do t.near(mean, 1.07, 4 * math.sqrt(2.4 / launches), name) end
end

t.test("errors are honest, also when a sample adds many times or the mean is huge", function()
  check_pulls(gs.model {
    samples = variants.size(40, 300, 20000),
    integrand = function(_, ctx)
      local u = ctx.rng:uniform()
      for _ = 1, 5 do
        ctx.out.repeated:add(u)
        ctx.out.cells:add(2, u)
        ctx.out.bins:add(u)
      end
      local far = 1e9 + ctx.rng:normal()
      ctx.out.far:add(far)
      ctx.out.far_cells:add(2, far)
      ctx.out.far_mean:add(far)
      return u
    end,
    reduce = { repeated = gs.tally(), cells = gs.tally { shape = { 3 } }, far = gs.tally(),
      far_cells = gs.tally { shape = { 2 } }, far_mean = gs.mean(),
      bins = gs.histogram { bins = 2, lo = 0, hi = 1 } },
  }, { integral = 0.5, repeated = 2.5, cells = 2.5, bins = 2.5, far = 1e9, far_cells = 1e9,
    far_mean = 1e9 })
end)

for _, lanes in ipairs { 1, 2 } do
  t.test(("errors are honest under strata with very different means, %d lanes"):format(lanes),
    function()
      check_pulls(gs.model {
        samples = gs.segments { offsets = { 0, 21, 61, 80 }, lanes = lanes },
        integrand = function(_, ctx)
          local value = 1000 ^ (ctx.segment - 1) + ctx.rng:normal()
          ctx.out.cells:add(2, value)
          return value
        end,
        reduce = { cells = gs.tally { shape = { 2 } } },
      }, { integral = 1001001 * lanes, cells = 1001001 * lanes })
    end)
end

t.test("a spread of 1 on a mean of 1e9 is not lost", function()
  local n = variants.size(1000, 1e5, 1e9)
  local results = t.run {
    samples = n,
    integrand = function(i, ctx)
      ctx.out.mean:add(1e9 + i % 2 * 2 - 1)
      return 1e9 + i % 2 * 2 - 1
    end,
    reduce = { mean = gs.mean() },
  }
  t.close(results.mean.stddev, math.sqrt(n / (n - 1)), 1e-9)
  t.close(results.integral.stderr * math.sqrt(n - 1), 1, 1e-9)
  t.close(results.integral.value, 1e9)
end)

t.test("totals of an f32 model stay accurate, in a hot cell too", function()
  local n, tenth = variants.size(1000, 1e6, 4e9), gs.f32(0.1)
  local results = t.run {
    samples = n,
    real = "f32",
    integrand = function(i, ctx)
      ctx.out.sum:add(tenth)
      ctx.out.own:add(tenth)
      ctx.out.grid:add(i % 100 == 0 and i // 100 % 1000 + 2 or 1, tenth)
      ctx.out.count:add()
      return tenth
    end,
    reduce = { sum = gs.sum(), grid = gs.tally { shape = { 100000 } }, count = gs.count(),
      own = gs.reducer { identity = 0.0, combine = function(a, b) return a + b end } },
  }
  t.equal(results.count.value, n)
  t.close({ results.sum.value / n, results.own.value / n, results.integral.value },
    { tenth, tenth, tenth }, 1e-10)
  t.close({ results.grid.value:get(1), results.grid.value:sum() }, { 0.99 * tenth, tenth }, 1e-10)
end)

t.test("one sample has a value but no error", function()
  local results = t.run {
    samples = 1,
    integrand = function(_, ctx)
      ctx.out.cells:add(1, 3)
      return 3
    end,
    reduce = { cells = gs.tally { shape = { 1 }, type = "f32" }, mean = gs.mean() },
  }
  t.equal(results.integral, { value = 3, stderr = 0 / 0 })
  t.equal(results.cells, { value = { 3 }, stderr = { 0 / 0 } })
  t.equal(results.cells.value.type, "f32")
  t.equal(results.mean, { value = 0 / 0, stderr = 0 / 0, stddev = 0 / 0, count = 0 })
end)

local function poisoned(nonfinite, math_mode)
  local target = gs.param("target", 0, "i32")
  local names = { "tally", "sum", "most", "mean", "bins", "own" }
  return gs.model {
    samples = 5000,
    nonfinite = nonfinite,
    math = math_mode,
    source = function(ctx)
      ctx.out.early:add(1)
      return ctx.index, target() == 9 and ctx.index == 77 and math.huge or 1
    end,
    integrand = function(i, ctx)
      local bad = i % 1000 == 0 and (i == 2000 and -math.huge or math.sqrt(-i)) or 1
      local function value(k) return (target() == k or target() < 0) and bad or 1 end
      for k, name in ipairs(names) do ctx.out[name]:add(value(k)) end
      ctx.out.kept:add { x = value(7) }
      return value(8)
    end,
    reduce = { tally = gs.tally(), sum = gs.sum(), most = gs.max(), mean = gs.mean(),
      bins = gs.histogram { bins = 1, lo = 0, hi = 2 }, early = gs.tally(),
      own = gs.reducer { identity = 0, combine = function(a, b) return a + b end },
      kept = gs.collect { fields = { { "x", "f32" } }, capacity = 5000 } },
  }
end

for _, math_mode in ipairs { "exact", "fast" } do
  t.test("NaN fails the run, naming the reducer and the first sample, with math " .. math_mode,
    function()
      local model = poisoned("error", math_mode)
      for k, name in ipairs { "tally", "sum", "most", "mean", "bins", "own", "kept", "integral" } do
        t.fails(function() gs.run(model, { params = { target = k }, stream = 0 }) end,
          "estimates.lua:", "'" .. name .. "'", "not finite", "(sample 1000)")
      end
      t.fails(function() gs.run(model, { params = { target = 9 }, stream = 0 }) end,
        "'early'", "(sample 77)")
    end)
end

t.test('nonfinite = "count" leaves them out and says how many', function()
  local model = poisoned("count")
  local results = gs.run(model, { params = { target = -1 } })
  for name, result in pairs(results) do t.equal(result.nonfinite, name == "early" and 0 or 5) end
  t.equal({ results.sum.value, results.own.value, results.mean.count, results.kept.count },
    { 4995, 4995, 4995, 4995 })
  t.close({ results.integral.value, results.tally.value, results.bins.value },
    { 0.999, 0.999, { 0.999 } })
  results = gs.run(model, { params = { target = 9 } })
  t.close({ results.early.value, results.early.nonfinite }, { 0.9998, 1 })
end)

t.test("an f32 model bins tenths, and integers that f32 cannot tell apart", function()
  local results = t.run {
    samples = 10,
    real = "f32",
    integrand = function(i, ctx)
      ctx.out.tenths:add((i - 1) / 10)
      ctx.out.large:add(100000000 + i)
    end,
    reduce = { tenths = gs.histogram { bins = 10, lo = 0, hi = 1 },
      large = gs.histogram { bins = 10, lo = 100000001, hi = 100000011 } },
  }
  local even = variants.tabulate({ 10 }, function() return 0.1 end)
  t.close({ results.tenths.value, results.large.value }, { even, even })
end)

t.test("a kernel chooses its reducer at run time", function()
  local fates = { "reflected", "absorbed", "lost" }
  local results = t.run {
    samples = 5,
    integrand = function(i, ctx)
      local reducer = ctx.out.odd
      if i % 2 == 0 then reducer = ctx.out.even end
      reducer:add(i)
      ctx.out[fates[i % 3 + 1]]:add(i)
      ctx.out[i > 3 and "lost" or "absorbed"]:add(10)
    end,
    reduce = { odd = gs.sum(), even = gs.max(), reflected = gs.tally(), absorbed = gs.tally(),
      lost = gs.sum() },
  }
  t.equal({ results.odd.value, results.even.value, results.lost.value }, { 9, 4, 27 })
  t.close({ results.reflected.value, results.absorbed.value }, { 3 / 5, 35 / 5 })
end)
