-- An error bar holds, or there is none. Every expected value is a closed form.
local gs = require "gpusim"
local t = require "harness"

local knob = gs.param("knob", 1)

local function with_seed(seed, model, options)
  options.stream = 0
  return t.with({ seed = seed }, function() return gs.run(model, options) end)
end

local function has_no_bar(estimate, reason)
  t.equal(estimate.stderr, math.huge)
  assert(estimate.note:find(reason, 1, true), estimate.note)
end

-- Of the runs that give a bar, the RMS pull and the largest; and how many give none.
local function pulls(model, options, exact, seeds)
  local squares, largest, without = 0, 0, 0
  for seed = 1, seeds do
    local integral = with_seed(seed, model, options).integral
    local pull = math.abs(integral.value - exact) / integral.stderr
    without = without + (integral.stderr == math.huge and 1 or 0)
    squares, largest = squares + pull ^ 2, math.max(largest, pull)
  end
  return math.sqrt(squares / math.max(seeds - without, 1)), largest, without
end

t.test("a rare event has no bar before it happens, and a tolerance waits for it", function()
  local model = gs.model { samples = 1e3,
    integrand = function(_, ctx) return ctx.rng:uniform() < knob() and 1 or 0 end }
  local params = { knob = 3e-6 }
  local early = with_seed(1, model, { params = params }).integral
  t.equal(early.value, 0)
  has_no_bar(early, "every sample is 0")
  local late = with_seed(1, model, { params = params, rtol = 0.3, samples = 1e8 }).integral
  assert(late.converged)
  t.consistent(late, 3e-6)
end)

t.test("a lognormal mean has a bar when its tail is light, and none when it is heavy", function()
  local model = gs.model { samples = 2e4,
    integrand = function(_, ctx) return math.exp(knob() * ctx.rng:normal() - knob() ^ 2 / 2) end }
  local rms, _, without = pulls(model, { params = { knob = 0.7 } }, 1, 60)
  t.near(rms, 1, 0.25)
  t.equal(without, 0)
  t.equal(select(3, pulls(model, { params = { knob = 6 } }, 1, 20)), 20)
  local options = { params = { knob = 6 }, rtol = 0.3, samples = 1e6 }
  local integral = with_seed(2, model, options).integral
  assert(not integral.converged)
  assert(integral.raw_stderr < math.huge)
end)

for name, sampler in pairs { plain = false, sobol = gs.sobol() } do
  t.test(name .. " points that meet only the foot of a peak give no bar", function()
    local model = gs.model { samples = 1 << 14, sampler = sampler or nil,
      source = gs.box { dim = 1 },
      integrand = function(x) return math.exp(-((x[1] - 0.7) / 1e-5) ^ 2 / 2) end }
    local _, largest, without = pulls(model, {}, 1e-5 * math.sqrt(2 * math.pi), 20)
    assert(largest < 3.5 and without > 10, largest)
  end)
end

t.test("Sobol's bar covers a step that all batches miss, and a pole", function()
  local model = gs.model { samples = 1 << 16, sampler = gs.sobol(), source = gs.box { dim = 1 },
    integrand = function(x) return knob() > 0 and (x[1] < knob() and 1 or 0) or x[1] ^ -0.5 end }
  for _, edge in ipairs { 0.5000003, 0.24999 } do
    local _, largest, without = pulls(model, { params = { knob = edge } }, edge, 5)
    assert(largest < 3.5 and without == 0, largest)
  end
  local rms, _, without = pulls(model, { params = { knob = 0 } }, 2, 40)
  assert(rms < 1.25 and without < 10, rms)
end)

t.test("a tolerance reads all of the data that a model takes by index", function()
  local rows = 3 << 20
  local integral = t.run({ samples = rows, integrand = function(i) return (i - 0.5) / rows end },
    { rtol = 0.01 }).integral
  t.near(integral.value, 0.5, 1e-9)
end)

t.test("a mean is over the source's points, also under VEGAS", function()
  local results = t.run { samples = 1e5, sampler = gs.vegas(), source = gs.box { dim = 1 },
    reduce = { x = gs.mean(), halves = gs.mean { shape = { 2 } } },
    integrand = function(x, ctx)
      ctx.out.x:add(x[1])
      ctx.out.halves:add(x[1] < 0.5 and 1 or 2, x[1])
      return x[1] ^ 9
    end }
  t.consistent(results.x, 0.5)
  for half, exact in ipairs { 0.25, 0.75 } do
    t.consistent({ value = results.halves.value:get(half),
      stderr = results.halves.stderr:get(half) }, exact)
  end
end)

t.test("a mean's error counts samples, not adds", function()
  local results = t.run { samples = 1e4,
    reduce = { one = gs.mean(), cells = gs.mean { shape = { 1 } } },
    integrand = function(_, ctx)
      local x = ctx.rng:uniform()
      for _ = 1, 100 do
        ctx.out.one:add(x)
        ctx.out.cells:add(1, x)
      end
    end }
  local exact = math.sqrt(1 / 12 / 1e4)
  t.near(results.one.stderr / exact, 1, 0.03)
  t.near(results.cells.stderr:get(1) / exact, 1, 0.4)
end)

t.test("errors are right at any scale", function()
  local model = gs.model { samples = 1e6, reduce = { mean = gs.mean(), some = gs.tally() },
    integrand = function(_, ctx)
      local x = ctx.rng:uniform()
      ctx.out.mean:add(knob() * x)
      if x < 0.5 then ctx.out.some:add(knob()) end
      return knob() * x
    end }
  for _, scale in ipairs { 1e-280, 1e-170, 1e-145, 1, 1e145, 1e170, 1e280 } do
    local results = with_seed(1, model, { params = { knob = scale } })
    for name, spread in pairs { integral = 12 ^ -0.5, mean = 12 ^ -0.5, some = 0.5 } do
      t.near(results[name].stderr / scale * 1e3 / spread, 1, 0.01, name .. " at " .. scale)
      t.consistent(results[name], scale / 2, name .. " at " .. scale)
    end
  end
  for _, scale in ipairs { 1e-300, 1e300 } do
    local integral = with_seed(1, model, { params = { knob = scale } }).integral
    local is_too_small = integral.stderr < 0.99e-3 * scale / math.sqrt(12)
    assert(not is_too_small, integral.stderr)
  end
end)

t.test("a stratum without rows is an error", function()
  t.fails(function()
    t.run { samples = gs.segments { offsets = { 0, 10, 10, 20 } },
      integrand = function(_, ctx) return ctx.rng:uniform() end }
  end, "segment 2 has no rows", "'integral'")
end)

t.test("launches that carry a slow chain do not count as independent", function()
  local chains, launches, keep = 2000, 40, 0.99
  local state = gs.array { shape = { chains } }
  local model = gs.model { samples = chains, reduce = { state = state },
    integrand = function(i, ctx)
      local x = knob() * state:get(i) + math.sqrt(1 - knob() ^ 2) * ctx.rng:normal()
      state:set(i, x)
      return x
    end }
  gs.run(model, { params = { knob = 0 } })
  local results
  for launch = 1, launches do
    results = gs.run(model, { params = { knob = keep }, accumulate = launch > 1 })
  end
  local covariances = 0
  for a = 1, launches do
    for b = 1, launches do covariances = covariances + keep ^ math.abs(a - b) end
  end
  t.near(results.integral.stderr / (math.sqrt(covariances / chains) / launches), 1, 0.2)
end)

t.test("launches of one stream that are added up give no bar", function()
  local model = gs.model { samples = 1e3,
    integrand = function(_, ctx) return ctx.rng:uniform() end }
  gs.run(model, { stream = 7 })
  has_no_bar(gs.run(model, { stream = 7, accumulate = true }).integral, "the same stream")
end)
