-- Derivatives against closed forms.
local complex = require "gpusim.complex"
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"
local variants = require "variants"

local N = variants.size(1500, 100000, 20000000)

local a, b = gs.param("a", 0.7), gs.param("b", 1.3)
local BOTH = { "a", "b" }
local SINGLY = { simd = false } -- compiles sooner; the walk and f32 run in SIMD lanes

local function below(z) return gs.erfc(-z / math.sqrt(2)) / 2 end
local function density(z) return math.exp(-z * z / 2) / math.sqrt(2 * math.pi) end

local function cell(result, ...)
  return { value = result.value:get(...), stderr = result.stderr:get(...) }
end

local function expect(result, exact)
  for name, value in pairs(exact) do t.consistent(result.derivatives[name], value, name) end
end

local function lesson(defines)
  local model = t.example("13_greeks", defines)
  model.tuning = SINGLY
  return model
end

local D1, D2, DISCOUNT = 0.35, 0.15, math.exp(-0.05)

t.test("Black and Scholes's Greeks", function()
  local results = gs.run(lesson {}, { samples = N, stream = 0 })
  expect(results.integral, { spot = below(D1), sigma = 100 * density(D1),
    rate = 100 * DISCOUNT * below(D2), years = 10 * density(D1) + 5 * DISCOUNT * below(D2) })
end)

t.test("a digital option's, by its score", function()
  local results = gs.run(lesson { digital = true },
    { samples = N, stream = 0, derivatives = { "spot", "sigma", "rate" } })
  local peak = DISCOUNT * density(D2)
  expect(results.integral, { spot = peak / 20, sigma = -peak * D1 / 0.2,
    rate = peak / 0.2 - DISCOUNT * below(D2) })
  t.equal(results.integral.derivatives.years, nil)
end)

t.test("a Poisson moment, and a result that is derived from it", function()
  local results = t.run {
    samples = N, derivatives = BOTH, tuning = SINGLY,
    integrand = function(_, ctx)
      local count = ctx.rng:poisson(a() * b())
      ctx.out.mean:add(count)
      return count ^ 2
    end,
    reduce = { mean = gs.tally() },
    derived = { variance = function(r) return (r.integral - r.mean ^ 2) / b() end },
  }
  expect(results.integral, { a = 1.3 * (1 + 2 * 0.7 * 1.3), b = 0.7 * (1 + 2 * 0.7 * 1.3) })
  expect(results.variance, { a = 1, b = 0 })
end)

-- In a rod of length L whose collisions, at the rate a, send a particle either way, 2 / (2 + a L)
-- of the particles get through. An absorption b is a weight, which alone would pass exp(-b L).
t.test("a walk's transmission, by its cross-sections", function()
  local length = 2
  local results = t.run({
    samples = N, derivatives = BOTH,
    source = function() return { x = 0, way = 1, path = 0, collisions = 0 } end,
    step = function(p, ctx)
      local room = p.way > 0 and length - p.x or p.x
      local flight = math.min(ctx.rng:exponential() / gs.detach(a), room)
      ctx:score(-a() * flight)
      p.x, p.path = p.x + p.way * flight, p.path + flight
      if flight == room then return false end
      ctx:score(math.log(a()))
      if p.collisions == 0 then ctx.out.first:add(p.x) end
      p.way, p.collisions = ctx.rng:uniform() < 0.5 and 1 or -1, p.collisions + 1
      return true
    end,
    integrand = function(p, ctx)
      if p.way < 0 then return end
      ctx.out.through:add(1)
      return math.exp(-b() * p.path)
    end,
    reduce = { through = gs.tally(), first = gs.histogram { bins = 2, lo = 0, hi = 2 } },
  })
  expect(results.through, { a = -2 * length / (2 + 0.7 * length) ^ 2 })
  t.equal(results.through.derivatives.b, { value = 0, stderr = 0 })
  local function transmission(scatter, absorb)
    local k = math.sqrt(absorb * (absorb + scatter))
    return 1 / (gs.cosh(k * length) + (absorb + scatter / 2) / k * gs.sinh(k * length))
  end
  expect(results.integral, { a = (transmission(0.7001, 1.3) - transmission(0.6999, 1.3)) / 2e-4,
    b = (transmission(0.7, 1.3001) - transmission(0.7, 1.2999)) / 2e-4 })
  local first = results.first.derivatives.a
  t.consistent(cell(first, 1), math.exp(-0.7))
  t.consistent(cell(first, 2), 2 * math.exp(-1.4) - math.exp(-0.7))
end)

-- The point is uniform from 0 to b, so the integral is (exp(a b) - 1) / a.
local function weighted(keys)
  keys.derivatives, keys.tuning = BOTH, not keys.real and SINGLY or nil
  function keys.source(ctx)
    local u = ctx.rng:uniform()
    if not keys.sampler then ctx.out.early:add(a()) end
    return { u = u, x = b() * u }, b()
  end
  function keys.integrand(s, ctx)
    ctx.out.halves:add(s.u < 0.5 and 1 or 2, s.x)
    return math.exp(a() * s.x)
  end
  keys.reduce = { early = not keys.sampler and gs.tally() or nil,
    halves = gs.tally { shape = { 2 } } }
  return gs.model(keys)
end

local GROWTH = math.exp(0.7 * 1.3)
local OF_WEIGHTED = { a = 1.3 * GROWTH / 0.7 - (GROWTH - 1) / 0.49, b = GROWTH }

for name, keys in pairs {
  f32 = { real = "f32", math = "fast" },
  sobol = t.backend ~= "cpu" and { sampler = gs.sobol() } or nil,
  vegas = { sampler = gs.vegas { warmup = 2, training = 512, bins = 8 } },
  strata = { sampler = gs.vegas { warmup = 2, training = 512, bins = 8, points = "strata" } },
} do
  t.test("the source's weight, under " .. name, function()
    local results = gs.run(weighted(keys), { samples = math.min(N, 8192), stream = 0 })
    expect(results.integral, OF_WEIGHTED)
    t.consistent(cell(results.halves.derivatives.b, 2), 1.3 * 0.75)
    local early = results.early and results.early.derivatives
    if early then t.close({ early.a.value, early.b.value }, { 1.3, 0.7 }, 1e-6) end
  end)
end

t.test("segments, lanes, layouts and hot spots", function()
  local results = t.run {
    samples = gs.segments { offsets = { 0, 40, 100 }, lanes = 2 }, derivatives = { "a" },
    tuning = SINGLY,
    integrand = function(_, ctx)
      local value = a() ^ 2 * ctx.segment * ctx.lane
      ctx.out.own:add(value)
      for i = 1, 3 do ctx.out.hot:add(i, value * i) end
      return value
    end,
    reduce = { own = gs.tally { per = "segment" },
      hot = gs.tally { shape = { 3 }, layout = gs.hot_spot { first = { 2 }, last = { 2 } } } },
  }
  t.close(results.own.derivatives.a.value, { { 1.4, 2.8 }, { 2.8, 5.6 } })
  t.close(results.integral.derivatives.a.value, 12.6)
  t.close(results.hot.derivatives.a.value, { 12.6, 25.2, 37.8 })
end)

t.test("the error is the spread of the samples' own derivatives", function()
  local results = t.run {
    samples = 500, derivatives = { "a" }, tuning = SINGLY,
    integrand = function(_, ctx)
      local z = ctx.rng:normal()
      ctx.out.by_hand:add(z * math.cos(a() * z))
      ctx.out.root:add(math.sqrt(math.max(a() * z, 0)))
      ctx.out.root_by_hand:add(math.sqrt(math.max(z, 0) / 0.7) / 2)
      return math.sin(a() * z)
    end,
    reduce = { by_hand = gs.tally(), root = gs.tally(), root_by_hand = gs.tally() },
  }
  results.by_hand.derivatives, results.root_by_hand.derivatives = nil, nil
  t.close(results.integral.derivatives.a, results.by_hand)
  t.close(results.root.derivatives.a, results.root_by_hand)
end)

for real, edge in pairs { f32 = 88.5, f64 = 709.5 } do
  t.test("quotients near the ends of the range of " .. real, function()
    local large, power = gs.param("large", 1e25), gs.param("power", -1.25)
    local results = t.run {
      samples = 2, derivatives = { "a" }, real = real, tuning = SINGLY,
      math = real == "f32" and "fast" or "exact", reduce = { cells = gs.tally { shape = { 6 } } },
      integrand = function(i, ctx)
        local x, steep = large() * a(), math.exp((edge + i - 1) / 0.7 * a())
        local values = { 1 / x, 1 / math.sqrt(x * 1e5), x ^ power(), 1 / (1 + steep),
          a() / (steep - 1) ^ 2, 1 / (1 + math.exp(a())) }
        for k = 1, 6 do ctx.out.cells:add(k, values[k]) end
      end,
    }
    local values, slopes = results.cells.value, results.cells.derivatives.a.value
    for k, exponent in ipairs { -1, -0.5, -1.25 } do
      t.close(slopes:get(k) / values:get(k), exponent / 0.7, 1e-5)
    end
    t.near({ slopes:get(4), slopes:get(5) }, { 0, 0 }, 1e-30)
    t.close(slopes:get(6), -0.25 / gs.cosh(0.35) ^ 2, 1e-5)
  end)
end

t.test("samples that a param moves across a branch cut are refused", function()
  local which = gs.param("which", 1, "i32")
  local model = gs.model { samples = 400, derivatives = { "a" }, tuning = SINGLY,
    integrand = function(_, ctx)
      local z = complex(-1, ctx.rng:uniform() - a())
      if which() == 1 then return math.atan(z.im, z.re) end
      if which() == 2 then return z:sqrt().im end
      return which() == 3 and z:log().im or complex(z.im):arg()
    end }
  for i = 1, 4 do
    t.fails(function() gs.run(model, { params = { which = i } }) end, "derivatives.lua:",
      "at the branch cut")
  end
end)

t.test("a run resumes with its derivatives, and not with others", function()
  local model, path = weighted {}, os.tmpname()
  os.remove(path)
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  local whole = slicing.run(model, { samples = 400 })
  local part = slicing.run(model, { samples = 400, checkpoint = path, slice = 100, stop_after = 2 })
  assert(part.partial and part.results.integral.derivatives.a.stderr > 0)
  t.fails(function()
    slicing.run(model, { samples = 400, checkpoint = path, derivatives = "a" })
  end, "cannot resume")
  t.session:close_journal()
  local resumed, rows = slicing.run(model, { samples = 400, checkpoint = path, slice = 100 })
  t.equal(rows, 200)
  t.close(resumed.results, whole.results)
  t.fails(function() gs.run(model, { accumulate = true, derivatives = {} }) end,
    "the same `reproducible` and `derivatives`")
end)
