-- Integrands whose tails, second peaks or steps VEGAS could lose. Each has an integral of 1.
local gs = require "gpusim"
local t = require "harness"

local shape, width = gs.param("shape", 0, "i32"), gs.param("width", 1)
local PEAK, TWO_PEAKS, TWO_BOXES, DECAY, POLE = 1, 2, 3, 4, 5

local function product(x, factor)
  local total = 1.0
  for i = 1, #x do total = total * factor(x[i]) end
  return total
end

local function peak(x, centre)
  return product(x, function(y)
    return math.exp(-((y - centre) / width()) ^ 2 / 2) / (width() * math.sqrt(2 * math.pi))
  end)
end

local function box(x, from)
  return product(x, function(y) return y > from and y < from + width() and 1 / width() or 0 end)
end

local function integrand(x)
  if shape() == PEAK then return peak(x, 0.7) end
  if shape() == TWO_PEAKS then return (peak(x, 0.3) + peak(x, 0.7)) / 2 end
  if shape() == TWO_BOXES then return (box(x, 0.2137) + box(x, 0.61)) / 2 end
  if shape() == DECAY then
    return product(x, function(y) return math.exp(-y / width()) / width() end)
  end
  return product(x, function(y) return (1 - width()) * y ^ -width() end)
end

local function model_in(dim, options)
  return gs.model { sampler = gs.vegas(options), source = gs.box { dim = dim },
    integrand = integrand }
end

---A case is a shape, its width, the samples, the seeds, and a bound on the raw error.
local function check(model, cases)
  for _, case in ipairs(cases) do
    for seed = 1, case[4] do
      local options = { params = { shape = case[1], width = case[2] }, samples = case[3],
        stream = 0 }
      local integral = t.with({ seed = seed }, function()
        return gs.run(model, options).integral
      end)
      local what = ("shape %d, seed %d"):format(case[1], seed)
      t.consistent(integral, 1, what)
      local spread = integral.raw_stderr or integral.stderr
      assert(spread < case[5], what .. " has an error of " .. spread)
    end
  end
end

t.test("the tails of narrow peaks, and a pole", function()
  check(model_in(1), { { PEAK, 1e-5, 1e7, 1, 3e-6 }, { DECAY, 1e-5, 3e5, 2, 1e-4 },
    { POLE, 0.8, 3e5, 2, 1e-3 } })
end)

t.test("a constant is within its error, which is that of the map's rounding", function()
  local options = { params = { shape = POLE, width = 0 }, samples = 1e5 }
  local integral = gs.run(model_in(4), options).integral
  assert(math.abs(integral.value - 1) <= 3 * integral.stderr and integral.stderr < 1e-13)
end)

t.test("a pole leaves no skew, also with strata", function()
  for _, points in ipairs { "sobol", "strata" } do
    check(model_in(2, { points = points }), { { POLE, 0.8, 1e5, 12, 2e-3 } })
  end
end)

t.test("both of two peaks, and both of two boxes", function()
  check(model_in(4), { { TWO_PEAKS, 0.01, 1e5, 6, 5e-3 }, { TWO_BOXES, 0.1, 1e5, 6, 2e-2 } })
end)

t.test("a peak in 30 dimensions", function()
  check(model_in(30), { { PEAK, 0.05, 1e5, 1, 2e-2 } })
end)

t.test("a saved map whose outer bins hide the tails is graded", function()
  local bins = 1024
  local edges = gs.array { shape = { 1, bins + 1 }, fill = function(_, i)
    if i == 1 or i == bins + 1 then return (i - 1) / bins end
    return 0.7 + 1e-5 * gs.normal_quantile((i - 1) / bins)
  end }
  check(model_in(1, { map = edges }), { { PEAK, 1e-5, 1e6, 3, 1e-4 } })
end)
