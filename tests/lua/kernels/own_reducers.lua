-- gs.reducer, and the types of the other raw reducers.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"
local vec = require "gpusim.vec"

local N = variants.size(500, 20000, 2000000)

local function plus(a, b) return a + b end

local function gcd(a, b)
  while b ~= 0 do a, b = b, a % b end
  return a
end

variants.test_blocks("a combine over numbers, records, lists and objects", function()
  local results = t.run {
    samples = N,
    integrand = function(i, ctx)
      ctx.out.whole:add(i + (1 << 40))
      ctx.out.widened:add(i + 0.5)
      ctx.out.divisor:add(i * 6 + 12)
      ctx.out.range:add { lo = i, hi = i / 2 }
      ctx.out.best:add { i, 0 }
      ctx.out.vector:add(vec(1, i, 0.5))
      ctx.out.narrow:add(i % 200)
    end,
    reduce = {
      whole = gs.reducer { identity = 0, combine = plus },
      widened = gs.reducer { identity = 0, combine = plus },
      divisor = gs.reducer { identity = 0, combine = gcd },
      range = gs.reducer { identity = { lo = math.maxinteger, hi = 0 }, combine = function(a, b)
        a.lo, a.hi = math.min(a.lo, b.lo), math.max(a.hi, b.hi)
        return a
      end },
      best = gs.reducer { identity = { 0, 0 }, combine = function(a, b)
        return { math.max(a[1], b[1]), math.max(math.min(a[1], b[1]), a[2], b[2]) }
      end },
      vector = gs.reducer { identity = vec(0, 0, 0), combine = plus },
      narrow = gs.reducer { identity = 0, combine = math.max, type = "u8" },
    },
  }
  local total = N * (N + 1) // 2
  t.equal(results.whole.value, total + (N << 40))
  t.equal(math.type(results.whole.value), "integer")
  t.equal(results.widened.value, total + N / 2)
  t.equal(results.divisor.value, 6)
  t.equal(results.range.value, { lo = 1, hi = N / 2 })
  t.equal(results.best.value, { N, N - 1 })
  t.equal(results.vector.value, vec(N, total, N / 2))
  t.equal(results.narrow.value, 199)
end)

t.test("a combine never has to join two identities", function()
  local function log_sum(a, b)
    local most = math.max(a, b)
    return most + math.log(math.exp(a - most) + math.exp(b - most))
  end
  local function pooled(a, b)
    return { n = a.n + b.n, mean = (a.n * a.mean + b.n * b.mean) / (a.n + b.n) }
  end
  local results = t.run {
    samples = 5,
    integrand = function(i, ctx)
      ctx.out.log_sum:add(1000 + math.log(i))
      ctx.out.pooled:add(1, { n = 1, mean = i })
    end,
    reduce = {
      log_sum = gs.reducer { identity = -math.huge, combine = log_sum },
      pooled = gs.reducer { identity = { n = 0, mean = 0 }, combine = pooled, shape = { 2 } },
    },
  }
  t.close(results.log_sum.value, 1000 + math.log(15))
  t.close(results.pooled.value, { n = { 5, 0 }, mean = { 3, 0 } })
end)

t.test("a combine reads captured lists, and its errors fail the run", function()
  local ranks = { 0, 5, 9, 2 }
  local model = gs.model {
    samples = N,
    integrand = function(i, ctx)
      ctx.out.total:add(1)
      ctx.out.ranked:add(i % 4 + 1)
    end,
    reduce = {
      total = gs.reducer { identity = 0, combine = function(a, b)
        assert(a + b <= N, "too many")
        return a + b
      end },
      ranked = gs.reducer { identity = 1, combine = function(a, b)
        return ranks[a] > ranks[b] and a or b
      end },
    },
  }
  t.equal(gs.run(model), { total = { value = N }, ranked = { value = 3 } })
  t.fails(function() gs.run(model, { samples = N + 1 }) end, "own_reducers.lua:", "too many")
  t.equal(gs.run(model).total.value, N)
end)

t.test("a combine that returns the wrong thing is refused", function()
  local function run(identity, combine, value)
    return function()
      t.run { samples = 3, integrand = function(_, ctx) ctx.out.r:add(value) end,
        reduce = { r = gs.reducer { identity = identity, combine = combine } } }
    end
  end
  t.fails(run(0, function() end, 1), "reducer 'r'", "number", "nil")
  t.fails(run({ best = 0 }, function(a) return a.best end, { best = 1 }), "reducer 'r'", "record")
  t.fails(run({ best = 0 }, function(a) return a end, { bets = 1 }), "no field 'bets'",
    "did you mean 'best'")
end)

local TYPES = { "u8", "u16", "i32", "u32", "i64", "f32", "f64" }
local LIMITS = { u8 = { 0, 255 }, u16 = { 0, 65535 }, i32 = { -1 << 31, (1 << 31) - 1 },
  u32 = { 0, (1 << 32) - 1 }, i64 = { math.mininteger, math.maxinteger },
  f32 = { -math.huge, math.huge }, f64 = { -math.huge, math.huge } }

t.test("results have the type asked for, and an unused extreme has that type's limit", function()
  local reduce = {}
  for _, type in ipairs(TYPES) do
    for _, kind in ipairs { "sum", "min", "max", "count" } do
      reduce[kind .. type] = gs[kind] { type = type, shape = { 2 } }
    end
  end
  local results = t.run {
    samples = 20,
    integrand = function(i, ctx)
      for name in pairs(reduce) do
        if name:find("count") then ctx.out[name]:add(1) else ctx.out[name]:add(1, i) end
      end
    end,
    reduce = reduce,
  }
  for _, type in ipairs(TYPES) do
    for kind, expected in pairs { sum = { 210, 0 }, count = { 20, 0 },
      min = { 1, LIMITS[type][2] }, max = { 20, LIMITS[type][1] } } do
      t.equal(results[kind .. type].value, expected, kind .. type)
      t.equal(results[kind .. type].value.type, type)
    end
  end
end)

t.test("a value or a total that does not fit the type fails the run", function()
  local value = gs.param("value", 1)
  local model = gs.model {
    samples = 300,
    integrand = function(_, ctx) ctx.out.small:add(value()) end,
    reduce = { small = gs.sum { type = "u8" } },
  }
  t.equal(gs.run(model, { samples = 255 }).small.value, 255)
  t.fails(function() gs.run(model) end, "'small'", "300", "u8")
  t.fails(function() gs.run(model, { params = { value = 0.5 } }) end, "'small'", "0.5", "sample 1")
end)
