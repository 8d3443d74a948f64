-- Derivatives beside every kind of reducer and draw: they change no value, and back ends agree.
local gs = require "gpusim"
local t = require "harness"

local a, b = gs.param("a", 0.7), gs.param("b", 1.3, "f64")
local curve = gs.interp { x = { 0, 1, 2, 5 }, y = { 0, 2, 1, 7 } }
local by_columns = gs.layout {
  size = function(shape) return shape[1] * shape[2] end,
  index = function(shape, i, j) return (j - 1) * shape[1] + i end,
}

local SINGLE = { quantiles = gs.quantiles { levels = { 0.5 } }, top = gs.top { k = 2 },
  least = gs.min(), sum = gs.sum(), mean = gs.mean(), batched = gs.tally { batches = 8 },
  own = gs.reducer { identity = 0, combine = function(p, q) return math.max(p, q) end } }
local GRIDS = { ordered = gs.tally { shape = { 3, 3 }, layout = by_columns },
  staged = gs.tally { shape = { 3, 3 }, interleave = 2 },
  tiled = gs.tally { shape = { 3, 3 }, tile = { 2, 2 } } }

local reduce = { plane = gs.histogram2d { x = { 0, 0.5, 1 }, y = { 0, 0.5, 1 } },
  covariance = gs.covariance { dim = 2 },
  records = gs.collect { fields = { { "x", "f64" } }, capacity = 100 } }
for _, reducers in ipairs { SINGLE, GRIDS } do
  for name, reducer in pairs(reducers) do reduce[name] = reducer end
end

local model = gs.model {
  samples = 100, reduce = reduce, tuning = { simd = false }, -- which compiles sooner
  source = function(ctx) return { x = a() * ctx.rng:uniform() }, b() end,
  step = function(s, ctx)
    s.x = s.x / 2 + ctx.rng:gamma(a() + 1, b()) / 10
    return ctx.rng:bernoulli(a() / 2)
  end,
  integrand = function(s, ctx)
    local x, rng, out = s.x, ctx.rng, ctx.out
    local row, u = rng:integer(3), rng:uniform()
    for name in pairs(SINGLE) do out[name]:add(x) end
    for name in pairs(GRIDS) do out[name]:add(row, 2, x) end
    out.plane:add(u, u * u, x)
    out.covariance:add { x, x * x }
    out.records:add { x = x }
    return curve(x) + rng:normal(x, a()) ^ 2 + rng:beta(a(), b()) + rng:binomial(5, a())
  end,
}

local function run(backend, names)
  return t.with({ backend = backend }, function()
    return t.as_lists((gs.run(model, { stream = 0, derivatives = names, reproducible = true })))
  end)
end

t.test("derivatives change no value, and no layout changes them", function()
  local results = run("lua", { "a", "b" })
  t.close(results.ordered.derivatives, results.tiled.derivatives)
  t.close(results.staged.derivatives.a.value, results.tiled.derivatives.a.value)
  assert(results.plane.derivatives.a.value[1][1] ~= 0)
  for _, result in pairs(results) do result.derivatives = nil end
  t.close(results, run("lua", {}), 1e-13)
end)

t.test("this back end agrees with the interpreter", function()
  t.close(run(t.backend, { "a" }), run("lua", { "a" }), 1e-9)
end)
