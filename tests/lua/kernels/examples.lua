-- The lessons, against known answers.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local N = variants.size(2000, 40000, 20000000)

local function run(name, defines, samples)
  return (gs.run(t.example(name, defines), { samples = samples, stream = 0 }))
end

local function cell(result, ...)
  return { value = result.value:get(...), stderr = result.stderr:get(...) }
end

local function below(z) return gs.erfc(-z / math.sqrt(2)) / 2 end

t.test("01: pi", function() t.consistent(run("01_pi", {}, N).integral, math.pi) end)

t.test("02: a Gaussian peak", function()
  local results, width = run("02_peak", { dim = 2, width = 0.2 }, N), 0.2
  t.consistent(results.integral, 2 * math.pi * (width * gs.erf(0.5 / width / math.sqrt(2))) ^ 2)
  local function outside(r) return 2 * math.pi * width ^ 2 * math.exp(-r ^ 2 / (2 * width ^ 2)) end
  for bin = 1, 10 do
    t.consistent(cell(results.radius, bin), outside((bin - 1) / 20) - outside(bin / 20))
  end
  assert(results.highest.value >= 0.98 and results.highest.value <= 1)
end)

-- Black and Scholes, for a spot of 100, a rate of 5% and a year.
local function call_price(strike, volatility)
  local z = (math.log(100 / strike) + 0.05) / volatility + volatility / 2
  return 100 * below(z) - strike * math.exp(-0.05) * below(z - volatility)
end

t.test("03: an Asian option, which with one date is a European one", function()
  local results = run("03_asian_option", {}, N // 4)
  t.consistent(results.geometric, results.geometric_exact)
  assert(results.price.value > results.geometric_exact and results.price.stderr < 0.03)
  t.close(run("03_asian_option", { dates = 1 }, 10).price.value, call_price(100, 0.2))
end)

t.test("04: a slab that only absorbs, and a half space", function()
  local slab = t.example "04_neutron_slab"
  local results = gs.run(slab, { samples = N, params = { albedo = 0 }, stream = 0 })
  t.consistent(results.transmitted, math.exp(-2))
  t.close(results.transmitted.value + results.absorbed.value, 1)
  -- A half space reflects 1 - H(1) sqrt(1 - albedo), where H solves Chandrasekhar's equation.
  local albedo, points = 0.9, 200
  local h = variants.tabulate({ points }, function() return 1 end)
  local function next_h(mu)
    local sum = 0
    for i = 1, points do sum = sum + h[i] * (i - 0.5) / (mu * points + i - 0.5) / points end
    return 1 / (math.sqrt(1 - albedo) + albedo / 2 * sum)
  end
  for _ = 1, 12 do
    for i = 1, points do h[i] = next_h((i - 0.5) / points) end
  end
  results = gs.run(slab, { samples = N, params = { thickness = 1000 }, stream = 0 })
  t.consistent(results.reflected, 1 - next_h(1) * math.sqrt(1 - albedo))
end)

t.test("05: equipartition", function()
  t.consistent(run("05_metropolis", { temperature = 3 }, N // 100).energy, 4.5)
end)

t.test("06: a sweep of option prices", function()
  local call = run("06_sweep", { paths = N // 2 }).call
  t.equal(call.value.shape, { 4, 3 })
  for i = 1, 4 do
    for j = 1, 3 do t.consistent(cell(call, i, j), call_price(80 + 10 * j, i / 10)) end
  end
end)

t.test("07: the highest hill", function()
  -- A disc of this radius is empty with a chance of exp(-12).
  local radius = math.sqrt(12 * 100 / math.pi / (5 * N))
  local summit = run("07_argmax", {}, 5 * N).summit.value
  t.near({ summit.x, summit.y }, { 1, -2 }, 1.5 * radius)
  t.near(summit.height, 1, 4.6 * radius ^ 2)
end)

t.test("08: the same results under every layout", function()
  local first
  for _, layouts in ipairs { { "aos", "auto" }, { "soa", "registers" }, { "aosoa(32)", "shared" },
    { "tiled(8,8)", "global" }, { "aos", "replicated(64)" } } do
    local results = run("08_layouts", { array = layouts[1], reducer = layouts[2], size = 50 }, N)
    t.consistent(results.integral, 0.45)
    t.close(results.speed.value:sum(), 1)
    first = first or { results.integral.value, results.speed.value:tolist() }
    t.close({ results.integral.value, results.speed.value }, first)
  end
end)

t.test("09: a shower keeps its energy, and ends as twice as many particles", function()
  local showers = N // 200
  local results = run("09_secondaries", { length = 1000 }, 4 * showers)
  t.consistent(results.stopped, 40)
  t.equal(results.escaped.count, 0)
  results = run("09_secondaries", { length = 8 }, math.min(showers, 1000))
  assert(results.escaped.count > 0 and results.escaped.dropped == 0)
  t.close(results.deposit.value:sum() + results.escaped.value.energy:sum()
    / math.min(showers, 1000), 20)
end)

t.test("segreduce: masked lanes are left out of sums and maxima", function()
  local lengths = { 4, 1, 2, 1, 3, 6, 1 }
  local function merged(unmasked, masked)
    return variants.tabulate({ 7, 64 }, function(segment, lane)
      return lane <= 32 and unmasked(lengths[segment], lane) or masked
    end)
  end
  local present = merged(function() return 1 end, 0)
  t.equal(run("segreduce"), { merged = { present = present,
    value = merged(function(length, lane) return length * lane end, 0) } })
  t.equal(run("segreduce", { op = "max" }), { merged = { present = present,
    value = merged(function(_, lane) return lane end, -math.huge) } })
end)
