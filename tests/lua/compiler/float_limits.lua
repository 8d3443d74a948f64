-- Draws and samplers at the limits of a float: the right value, or a refusal.
local gs = require "gpusim"
local t = require "harness"

local samplers = { vegas = gs.vegas, sobol = gs.sobol }

t.test("a box gives neither edge, and a uniform number is never 1/2", function()
  local results = t.run {
    samples = 1e8, real = "f32", source = gs.box { lo = { 1000, 0 }, hi = { 1001, 1 } },
    integrand = function(x, ctx)
      if x[1] <= 1000 or x[1] >= 1001 or x[2] == 0.5 or x[2] == 1 then ctx.out.wrong:add() end
      if x[2] < 5e-8 then ctx.out.rare:add() end
    end,
    reduce = { wrong = gs.count(), rare = gs.count() },
  }
  t.equal(results.wrong.value, 0)
  assert(results.rare.value >= 1 and results.rare.value <= 14, "Poisson's count with a mean of 5")
  t.fails(function()
    t.run { real = "f32", source = gs.box { lo = { 1e6 }, hi = 1e6 + 1 },
      integrand = function() end }
  end, "too few numbers", 'use real = "f64"')
end)

t.test("VEGAS reaches far into both tails of a normal and an exponential number", function()
  local case = gs.param("case", 0, "i32")
  local model = gs.model {
    samples = 1e5, real = "f32", sampler = gs.vegas(),
    source = function(ctx) return { z = ctx.rng:normal(), e = ctx.rng:exponential() } end,
    integrand = function(s)
      if case() <= 2 then return gs.erfc((6.7 - (3 - 2 * case()) * s.z) * math.sqrt(2)) / 2 end
      return case() == 3 and math.exp(0.8 * s.e) or s.e ^ -0.8
    end,
  }
  local tail = gs.erfc(6.7 / math.sqrt(2.5)) / 2
  for number, exact in ipairs { tail, tail, 5, gs.gamma(0.2) } do
    local integral = gs.run(model, { params = { case = number } }).integral
    t.consistent(integral, exact, "case " .. number)
    assert(integral.stderr < 0.001 * exact)
  end
end)

t.test("but not past the least of f32's numbers, where a slower tail still has 0.2%", function()
  t.fails(function()
    t.run { samples = 1e5, real = "f32", sampler = gs.vegas(),
      source = function(ctx) return ctx.rng:exponential() end,
      integrand = function(e) return math.exp(0.93 * e) end }
  end, "f32 cannot resolve")
end)

for name, sampler in pairs(samplers) do
  t.test("rng:integer is even in its low and high bits under " .. name, function()
    local count = gs.param("count", 1, "i64")
    local model = gs.model {
      samples = 1e5, real = "f32", sampler = sampler(),
      source = function(ctx) return { ctx.rng:integer(count()) - 1, ctx.rng:uniform() } end,
      integrand = function(x, ctx)
        assert(x[1] >= 0 and x[1] < count())
        ctx.out.low:add(x[1] % 4 == 1 and 1 or 0)
        return (x[1] < count() // 3 and 2 or 1) * x[2]
      end,
      reduce = { low = gs.tally() },
    }
    for _, size in ipairs { 12, 3 << 23, 3 << 33, 3 << 61 } do
      local results = gs.run(model, { params = { count = size } })
      t.consistent(results.integral, 2 / 3, "the lowest third of " .. size)
      t.consistent(results.low, 1 / 4, "the low bits of " .. size)
    end
  end)
end

local power = gs.param("power", 0)

local function pole_at_one(real, sampler)
  return gs.model { samples = 2e6, real = real, sampler = sampler, source = gs.box { dim = 2 },
    integrand = function(x) return (1 - x[2]) ^ -power() end }
end

samplers.plain = function() end
for name, sampler in pairs(samplers) do
  t.test("f32 refuses a pole at 1 that it cannot resolve, " .. name, function()
    local model = pole_at_one("f32", (sampler()))
    t.fails(function() gs.run(model, { params = { power = 0.85 } }) end, "f32 cannot resolve",
      "draw 2", 'use real = "f64"')
    t.consistent(gs.run(model, { params = { power = -0.5 } }).integral, 2 / 3)
  end)
end

t.test("f64 has its own limit", function()
  t.fails(function() gs.run(pole_at_one("f64", gs.vegas()), { params = { power = 0.95 } }) end,
    "f64 cannot resolve", "change variables")
end)

t.test("VEGAS in f32 resolves a pole at an upper edge of 0, but no peak in a wide box", function()
  local function run(lo, hi, f)
    return t.run({ samples = 1e5, real = "f32", sampler = gs.vegas(),
      source = gs.box { lo = { 0, lo }, hi = { 1, hi } },
      integrand = function(x) return f(x[2]) end,
    }).integral
  end
  t.consistent(run(-1, 0, function(x) return (-x) ^ -0.75 end), 4)
  t.fails(function() run(-1e5, 1e5, function(x) return math.exp(-x * x) end) end,
    "f32 cannot resolve")
end)
