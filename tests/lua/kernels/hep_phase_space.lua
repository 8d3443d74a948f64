-- RAMBO in kernels.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local t = require "harness"

local SQRTS, SAMPLES = 10, t.backend == "lua" and 1000 or 50000

local function two_body(s, a, b)
  return math.sqrt((s - (a + b) ^ 2) * (s - (a - b) ^ 2)) / (8 * math.pi * s)
end

-- By quadrature over the squared mass of the first two.
local function three_body(a, b, c)
  local lo, hi, steps, sum = (a + b) ^ 2, (SQRTS - c) ^ 2, 20000, 0
  for i = 1, steps do
    local s = lo + (hi - lo) * (i - 0.5) / steps
    sum = sum + two_body(s, a, b) * two_body(SQRTS ^ 2, math.sqrt(s), c)
  end
  return sum * (hi - lo) / steps / (2 * math.pi)
end

local FOUR_MASSLESS = (math.pi / 2) ^ 3 * SQRTS ^ 4 / (6 * 2) * (2 * math.pi) ^ -8

local CASES = {
  { masses = { 1, 3 }, volume = two_body(SQRTS ^ 2, 1, 3), is_flat = true },
  { masses = { 0, 0, 0, 0 }, volume = FOUR_MASSLESS, is_flat = true },
  { masses = { 0, 0, 0, 0 }, volume = FOUR_MASSLESS, method = "sequential" },
  { masses = { 4, 0, 3 }, volume = three_body(4, 0, 3) },
  { masses = { 4, 0, 3 }, volume = three_body(4, 0, 3), method = "sequential" },
}
for _, case in ipairs(CASES) do
  case.source = hep.rambo { sqrts = SQRTS, masses = case.masses, method = case.method }
end

t.test("momenta are on shell, sum to the total, and fill the right volume evenly", function()
  local results = t.run {
    samples = SAMPLES,
    math = "fast",
    integrand = function(_, ctx)
      for k in gs.unroll(1, #CASES) do
        local p, weight = CASES[k].source(ctx)
        local rest = hep.momentum(SQRTS, 0, 0, 0)
        for i in gs.unroll(1, #p) do
          ctx.out.error:add(math.abs(p[i]:mass2() - CASES[k].masses[i] ^ 2) / SQRTS ^ 2)
          rest = rest - p[i]
        end
        ctx.out.error:add(math.sqrt(rest.e ^ 2 + rest:dot3(rest)) / SQRTS)
        ctx.out.volume:add(k, weight / CASES[k].volume)
        ctx.out.angle:add(k, weight / CASES[k].volume * 3 * p[#p]:cos_theta() ^ 2)
        ctx.out.energy:add(k, weight / CASES[k].volume * p[#p].e)
      end
    end,
    reduce = { error = gs.max(), volume = gs.mean { shape = { #CASES } },
      angle = gs.mean { shape = { #CASES } }, energy = gs.mean { shape = { #CASES } } },
  }
  t.near(results.error.value, 0, 1e-12)
  local function at(result, k)
    return { value = result.value:get(k), stderr = result.stderr:get(k) }
  end
  for k, case in ipairs(CASES) do
    if case.is_flat then
      t.close(results.volume.value:get(k), 1)
    else
      t.consistent(at(results.volume, k), 1, "volume " .. k)
    end
    t.consistent(at(results.angle, k), 1, "isotropy " .. k)
    if #case.masses == 4 then t.consistent(at(results.energy, k), SQRTS / 4, "energy " .. k) end
  end
end)

for name, sampler in pairs { vegas = gs.vegas { warmup = 3 },
  sobol = gs.sobol() } do
  t.test("RAMBO under " .. name, function()
    local case = CASES[name == "vegas" and 5 or 4]
    local integral = t.run { samples = 2 * SAMPLES, sampler = sampler, source = case.source,
      integrand = function() return 1 end }.integral
    t.consistent(integral, case.volume)
    assert(integral.stderr < 0.03 * case.volume)
  end)
end

t.test("bad masses are refused", function()
  local function rambo(masses) return function() hep.rambo { sqrts = 1, masses = masses } end end
  t.fails(rambo { 0 }, "the number of outgoing particles")
  t.fails(rambo { 0, -1 }, "a mass cannot be -1")
  t.fails(rambo { 0.5, 0.5 }, "above the sum of the outgoing masses")
  t.fails(rambo(3), "must be a list")
end)
