-- gs.top, gs.covariance and gs.quantiles, against sorted lists and two passes over the same values.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local N = variants.size(400, 5000, 50000)

-- The values of f on some uniform numbers, as a list and as an array.
local function values(f)
  local list, state = {}, 1
  for i = 1, N do
    state = state * 6364136223846793005 + 1442695040888963407
    list[i] = f(((state >> 11) + 0.5) / 2 ^ 53, i)
  end
  return list, gs.array { shape = { N }, fill = list }
end

local function greatest(list, k, first, last)
  local own = table.move(list, first, last, 1, {})
  table.sort(own, function(a, b) return a > b end)
  return variants.tabulate({ k }, function(i) return own[i] or -math.huge end)
end

variants.test_blocks("gs.top keeps the greatest values, with their ties", function()
  local list, array = values(function(u) return math.floor(u * N / 4) - N / 4 + 3 end)
  local results = t.run {
    samples = gs.segments { offsets = { 0, 3, 3, N } },
    integrand = function(i, ctx)
      ctx.out.all:add(array:get(i))
      ctx.out.own:add(array:get(i))
      ctx.out.rising:add(i % 2 + 1, i)
    end,
    reduce = { all = gs.top { k = 32 }, own = gs.top { k = 5, per = "segment" },
      rising = gs.top { k = 2, shape = { 2 } } },
  }
  t.equal(results.all.value, greatest(list, 32, 1, N))
  t.equal(results.own, { present = { 1, 0, 1 },
    value = { greatest(list, 5, 1, 3), greatest(list, 5, 1, 0), greatest(list, 5, 4, N) } })
  t.equal(results.rising.value, { { N, N - 2 }, { N - 1, N - 3 } })
end)

t.test("gs.covariance keeps its digits under a large mean, with weights", function()
  -- The deviations and weights have so few bits that only the last divisions here round.
  local a, a_array = values(function(u) return math.floor(u * 64) / 64 end)
  local b, b_array = values(function(u, i) return math.floor(u * u * 64) / 64 + i % 3 end)
  local sum, squares, x, y, xx, xy, yy, count = 0, 0, 0, 0, 0, 0, 0, 0
  for i = 1, N do
    local w = i % 4
    sum, squares, x, y = sum + w, squares + w * w, x + w * a[i], y + w * b[i]
    xx, xy, yy = xx + w * a[i] * a[i], xy + w * a[i] * b[i], yy + w * b[i] * b[i]
    count = count + math.min(w, 1)
  end
  local divisor = sum - squares / sum
  local across = (xy - x * y / sum) / divisor
  for _, reproducible in ipairs { false, true } do
    local result = t.run {
      samples = N, reproducible = reproducible,
      integrand = function(i, ctx)
        ctx.out.c:add({ 1e12 + a_array:get(i), b_array:get(i) - 1e9, 7.1 }, i % 4)
      end,
      reduce = { c = gs.covariance { dim = 3 } },
    }.c
    t.close(result, {
      value = { { (xx - x * x / sum) / divisor, across, 0 },
        { across, (yy - y * y / sum) / divisor, 0 }, { 0, 0, 0 } },
      mean = { 1e12 + x / sum, y / sum - 1e9, 7.1 }, count = count,
      effective_count = sum * sum / squares,
    }, 1e-12)
  end
end)

t.test("gs.covariance has cells, many dimensions, and NaN where it has too few points", function()
  local results = t.run {
    samples = gs.segments { offsets = { 0, 1, 1, 6 } },
    integrand = function(i, ctx)
      local wide = {}
      for axis = 1, 17 do wide[axis] = axis * i end
      ctx.out.own:add { i }
      ctx.out.wide:add(wide)
    end,
    reduce = { own = gs.covariance { dim = 1, per = "segment" },
      wide = gs.covariance { dim = 17 } },
  }
  local nan = 0 / 0
  t.close(results.own, { value = { { { nan } }, { { nan } }, { { 2.5 } } }, count = { 1, 0, 5 },
    mean = { { 1 }, { nan }, { 4 } }, effective_count = { 1, 0, 5 }, present = { 1, 0, 1 } })
  t.close(results.wide.value, variants.tabulate({ 17, 17 }, function(i, j) return 3.5 * i * j end))
end)

local LEVELS = { 0, 0.001, 0.1, 0.3, 0.5, 0.7, 0.99, 1 }

-- The least value that has at least each level's share of the weight at or below it.
local function exact_quantiles(list, weight_of)
  local order, total, found = {}, 0, {}
  for i = 1, N do
    if weight_of(i) > 0 then order[#order + 1], total = i, total + weight_of(i) end
  end
  table.sort(order, function(i, j) return list[i] < list[j] end)
  for k, level in ipairs(LEVELS) do
    local at, below = 1, weight_of(order[1])
    while 1000 * below < math.floor(1000 * level + 0.5) * total do
      at, below = at + 1, below + weight_of(order[at + 1])
    end
    found[k] = list[order[at]]
  end
  return found
end

t.test("gs.quantiles has its accuracy for any magnitude, sign, ties and weights", function()
  local function weight_of(i) return i % 5 end
  local data = gs.array { shape = { N } }
  local model = gs.model {
    samples = N,
    integrand = function(i, ctx) ctx.out.q:add(data:get(i), weight_of(i)) end,
    reduce = { q = gs.quantiles { levels = LEVELS } },
  }
  for case, f in pairs {
    wide = function(u, i) return (i % 3 == 0 and -1 or 1) * 10 ^ (631 * u - 323) end,
    cauchy = function(u) return math.tan(math.pi * (u - 0.5)) end,
    ties = function(u) return math.floor(5 * u) - 2 end,
  } do
    local list = values(f)
    for i, value in ipairs(list) do data:set(i, value) end
    local q = t.as_lists(gs.run(model).q)
    for k, exact in ipairs(exact_quantiles(list, weight_of)) do
      local what = ("%s at %s"):format(case, LEVELS[k])
      local accuracy = (case == "ties" or LEVELS[k] % 1 == 0) and 0 or 0.01
      t.near(q.value[k], exact, accuracy * math.abs(exact), what)
      assert(q.lower[k] <= exact and exact <= q.upper[k], what)
      t.near(q.upper[k], q.lower[k], accuracy * math.abs(exact), what)
    end
    t.equal(q.levels, LEVELS)
  end
end)

t.test("gs.quantiles resolves a narrow spread from an origin, and keeps to its range", function()
  local list, array = values(function(u) return 1e9 + u end)
  local function run(options)
    options.levels = LEVELS
    return t.run { samples = N, integrand = function(i, ctx) ctx.out.q:add(array:get(i)) end,
      reduce = { q = gs.quantiles(options) } }.q.value
  end
  t.near(run { origin = 1e9, accuracy = 1e-3, range = { 1e-7, 1 } },
    exact_quantiles(list, function() return 1 end), 1e-3)
  run { range = { 1, 1e10 } }
  assert(t.notes[#t.notes]:find("give it an `origin`"))
  t.fails(function() run { range = { 1, 10 } } end, "0.001 of 'q'", "outside its `range`")
end)

t.test("the source's and the sampler's weights count", function()
  -- Both are given the density 2x on (0, 1).
  local vegas = t.backend ~= "lua" and gs.vegas { points = "strata" } or nil
  for _, sampler in ipairs { false, vegas } do
    local results = t.run {
      samples = variants.size(4000, 100000, 100000), sampler = sampler or nil,
      source = function(ctx)
        local x = ctx.rng:uniform()
        return x, 2 * x
      end,
      integrand = function(x, ctx)
        ctx.out.c:add { x }
        ctx.out.q:add(x)
        return x * x
      end,
      reduce = { c = gs.covariance { dim = 1 },
        q = gs.quantiles { levels = { 0.25 }, range = { 0.01, 1 } } },
    }
    local error = 1 / math.sqrt(results.c.effective_count)
    t.near(results.c.mean, { 2 / 3 }, error)
    t.near(results.c.value, { { 1 / 18 } }, 0.3 * error)
    t.near(results.q.value, { 0.5 }, 2 * error)
  end
end)

t.test("bad options, points and weights are refused", function()
  local function adding(reducer, ...)
    local x, weight = ...
    return function()
      t.run { samples = 2, integrand = function(_, ctx) ctx.out.r:add(x, weight) end,
        reduce = { r = reducer } }
    end
  end
  t.fails(function() gs.top { k = 0 } end, "`k` of gs.top")
  t.fails(function() gs.covariance {} end, "`dim` of gs.covariance")
  t.fails(function() gs.quantiles { levels = { 50 } } end, "from 0 to 1, not 50")
  t.fails(function() gs.quantiles { levels = { 1 }, range = { 0, 1 } } end, "`range`")
  t.fails(adding(gs.covariance { dim = 2 }, { 1, 2, 3 }), "a list of 2 numbers")
  t.fails(adding(gs.covariance { dim = 1 }, { 1 }, -1), "no negative weights")
  t.fails(adding(gs.covariance { dim = 1 }, { 1 }, 1e200), "do not fit in f64")
  t.fails(adding(gs.quantiles { levels = { 1 }, range = { 1, 2 } }, 1 / 0), "not finite")
end)
