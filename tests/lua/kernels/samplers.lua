-- VEGAS, Sobol and tolerances, on every back end.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local N = variants.size(2000, 1e5, 1e6)

-- Short training keeps the interpreter quick.
local function vegas(options)
  options = options or {}
  options.bins, options.training = not options.map and 32 or nil, variants.size(320, 4096, 65536)
  options.warmup = not options.map and 5 or nil
  return gs.vegas(options)
end

local function each_sampler(name, body)
  t.test(name .. ", plain", function() body(function() return nil end, "plain") end)
  t.test(name .. ", vegas", function() body(vegas, "vegas") end)
  t.test(name .. ", vegas with strata", function()
    body(function() return vegas { points = "strata" } end, "vegas")
  end)
  t.test(name .. ", sobol", function() body(gs.sobol, "sobol") end)
end

each_sampler("any source, with steps and tallies beside the integral", function(sampler)
  local results, facts = t.run {
    samples = N,
    sampler = sampler(),
    source = function(ctx)
      return { z = ctx.rng:normal(), die = ctx.rng:integer(6), u = ctx.rng:uniform(), tosses = 0 },
        2
    end,
    step = function(s, ctx)
      s.tosses = s.tosses + 1
      return ctx.rng:uniform() < 0.5
    end,
    integrand = function(s, ctx)
      ctx.out.die:add(s.die)
      ctx.out.u:add(s.u, s.u)
      ctx.out.weight:add(ctx.weight)
      ctx.out.mean:add(s.u)
      ctx.out.index:add(ctx.index)
      ctx.out.segment:add(ctx.segment)
      return (1 + s.z ^ 2) * s.tosses
    end,
    reduce = {
      die = gs.tally(),
      u = gs.histogram { bins = 2, lo = 0, hi = 1 },
      weight = gs.sum(),
      mean = gs.mean(),
      index = gs.sum(),
      segment = gs.max(),
    },
  }
  t.consistent(results.integral, 2 * 2 * 2)
  t.consistent(results.die, 2 * 3.5)
  for bin, expected in ipairs { 0.25, 0.75 } do
    t.consistent({ value = results.u.value:get(bin), stderr = results.u.stderr:get(bin) }, expected)
  end
  t.near(results.weight.value / N, 2, 0.1)
  t.consistent(results.mean, 0.5)
  -- What the warm-up added is gone, and every sample has an index of its own.
  t.equal({ facts.samples, results.mean.count, results.index.value }, { N, N, N * (N + 1) / 2 })
  t.equal(results.segment.value, 1)
end)

each_sampler("cases that broke other integrators", function(sampler)
  local case, half_width = gs.param("case", 0, "i32"), gs.param("half_width", 1)
  local model = gs.model {
    samples = N,
    sampler = sampler(),
    source = function(ctx)
      local x, width = {}, 2 * half_width()
      for i = 1, 4 do x[i] = (ctx.rng:uniform() - 0.5) * width end
      return x, width ^ (case() == 3 and 2 or 4)
    end,
    integrand = function(x, ctx)
      ctx.out.one:add(1)
      ctx.out.huge:add(1e60)
      if case() == 1 then return 0 end
      if case() == 2 then return 1 end
      if case() == 3 then return x[1] ^ 2 + x[2] ^ 2 < 1 and 1 or 0 end
      if case() == 4 then return math.log(x[1]) end
      return math.cos(x[1] + 0.5)
    end,
    reduce = { one = gs.tally(), huge = gs.tally() },
  }
  local function run(number, half, samples)
    local params = { case = number, half_width = half }
    return gs.run(model, { params = params, samples = samples, stream = 100 })
  end
  local zero = run(1, 0.5).integral
  t.equal({ zero.value, zero.stderr, zero.chi2_dof or 0, zero.q or 1 }, { 0, math.huge, 0, 1 })

  local constant = run(2, math.sqrt(70))
  t.close(constant.integral.value, 78400, 1e-10)
  t.near(constant.integral.stderr, 0, 1e-6)
  t.close({ constant.one.value, constant.huge.value }, { 78400, 78400e60 }, 1e-10)

  t.consistent(run(3, 5).integral, math.pi)
  t.fails(function() run(4, 0.5) end, "not finite", "(sample ")
  for _, samples in ipairs { 20, 255, 257 } do
    t.consistent(run(5, 0.5, samples).integral, math.sin(1), samples .. " points")
  end
end)

each_sampler("tolerances", function(sampler)
  local offset = gs.param("offset", 0)
  local model = gs.model {
    samples = 500,
    sampler = sampler(),
    source = gs.box { dim = 2 },
    integrand = function(x) return (x[1] < x[2] and 1 or -1) + offset() end,
  }
  local goal = variants.size(0.012, 1e-3, 1e-4)
  local results, facts = gs.run(model, { rtol = goal / 2, params = { offset = 2 }, samples = 1e9,
    stream = 0 })
  t.consistent(results.integral, 2)
  assert(results.integral.converged
    and results.integral.stderr <= goal / 2 * results.integral.value)
  assert(facts.samples < 3 / goal ^ 2, "far more samples than plain sampling needs")

  results = gs.run(model, { atol = goal, samples = 1e9, stream = 1000 })
  assert(results.integral.converged and results.integral.stderr <= goal)

  -- The integral is 0, so no relative error can be reached: with a cap, and without one.
  results, facts = gs.run(model, { rtol = 1e-3, samples = 3000, stream = 2000 })
  t.equal({ results.integral.converged, facts.samples }, { false, 3000 })
  assert(t.notes[#t.notes]:find("above the tolerance") or t.notes[#t.notes]:find("VEGAS"))
  t.equal(gs.run(model, { rtol = 1e-4, stream = 3000 }).integral.converged, false)
end)

each_sampler("accumulating goes on where the last run stopped", function(sampler)
  local model = gs.model {
    samples = N,
    sampler = sampler(),
    source = gs.box { dim = 1 },
    integrand = function(x, ctx)
      ctx.out.count:add()
      return x[1] < 0.3 and x[1] or 0
    end,
    reduce = { count = gs.count() },
  }
  local first = gs.run(model, { stream = 0 })
  local both = gs.run(model, { samples = 7 * N, accumulate = true, stream = 100 })
  t.equal(both.count.value, 8 * N)
  t.consistent(both.integral, 0.045)
  assert(both.integral.stderr < first.integral.stderr / 2)
end)

each_sampler("a failed run leaves nothing to add to", function(sampler)
  local limit = gs.param("limit", 1)
  local model = gs.model {
    samples = 200,
    sampler = sampler(),
    source = gs.box { dim = 1 },
    integrand = function(x, ctx)
      assert(x[1] < limit(), "too high")
      ctx.out.index:add(ctx.index)
      return x[1]
    end,
    reduce = { index = gs.sum() },
  }
  gs.run(model)
  t.fails(function() gs.run(model, { accumulate = true, params = { limit = 0.5 } }) end, "too high")
  t.equal(gs.run(model, { accumulate = true }).index.value, 200 * 201 // 2)
end)

each_sampler("runs on neighbouring streams share no numbers", function(sampler)
  local model = gs.model {
    samples = 100,
    sampler = sampler(),
    source = gs.box { dim = 1 },
    integrand = function(x, ctx)
      ctx.out.drawn:add { u = ctx.rng:uniform() }
      return x[1]
    end,
    reduce = { drawn = gs.collect { fields = { { "u", "f64" } }, capacity = 1000 } },
  }
  local seen = {}
  for stream = 1, 3 do
    local drawn = gs.run(model, { stream = stream, atol = 0, samples = 1000 }).drawn
    t.equal(drawn.count, 1000)
    for i = 1, drawn.count do
      local u = drawn.value.u:get(i)
      assert(not seen[u], "a number was drawn twice")
      seen[u] = true
    end
  end
end)

local function peak(x) return math.exp(-200 * ((x[1] - 0.3) ^ 2 + (x[2] - 0.6) ^ 2)) end

t.test("a saved map gives the trained error with no warm-up", function()
  local path = os.tmpname()
  local function run(sampler)
    return t.run({ samples = N, sampler = sampler, source = gs.box { dim = 2 },
      integrand = peak }).integral
  end
  local trained = run(vegas { save = path, beta = 0 })
  local map = gs.load(path)
  os.remove(path)
  t.equal({ map.shape, map:get(1, 1), map:get(2, 33) }, { { 2, 33 }, 0, 1 })
  t.near({ map:get(1, 17), map:get(2, 17) }, { 0.3, 0.6 }, 0.03, "the medians")
  local again = run(vegas { map = map, beta = 0 })
  t.consistent(again, math.pi / 200)
  t.equal(again.evaluations, N)
  assert(trained.evaluations > N and again.stderr < 1.5 * trained.stderr)
  assert(again.stderr < run(nil).stderr / 5)
  t.fails(function()
    t.run { sampler = vegas { map = map }, source = gs.box { dim = 3 }, integrand = peak }
  end, "a row of edges for each of the source's 3 draws")
end)

t.test("chi2 finds iterations that disagree", function()
  local integral = t.run({
    samples = N,
    sampler = vegas { points = "strata" },
    source = gs.box { dim = 1 },
    integrand = function(x, ctx) return x[1] + (ctx.index > 0.8 * N and 1 or 0) end,
  }).integral
  assert(integral.chi2_dof > 50 and integral.q < 1e-6)
  assert(t.notes[#t.notes]:find("iterations agree poorly"))
end)

t.test("q is the tail of chi-squared", function()
  local keys = { samples = N, source = gs.box { dim = 2 }, integrand = peak }
  for iterations, tail in pairs {
    [2] = function(chi2) return gs.erfc(math.sqrt(chi2 / 2)) end,
    [5] = function(chi2) return math.exp(-chi2 / 2) * (1 + chi2 / 2) end,
  } do
    keys.sampler = vegas { iterations = iterations }
    local integral = t.run(keys).integral
    t.close(integral.q, tail(integral.chi2_dof * (iterations - 1)))
  end
end)

t.test("a source whose draws vary needs dim, and its later draws are pseudo-random", function()
  local keys = {
    samples = N,
    sampler = vegas(),
    source = function(ctx)
      local x, y
      repeat x, y = ctx.rng:uniform(), ctx.rng:uniform() until x < y
      return x
    end,
    integrand = function(x) return x end,
  }
  t.fails(function() t.run(keys) end, "the source draws from 2 to", "gs.vegas{dim = ...}")
  keys.sampler = vegas { dim = 3 }
  t.consistent(t.run(keys).integral, 1 / 3)
end)

t.test("counting the draws and warming up leave written arrays as they were", function()
  local visits = gs.array { type = "i32", shape = { 100 } }
  t.run {
    samples = 100,
    sampler = vegas(),
    source = function(ctx)
      visits:set(ctx.index, visits:get(ctx.index) + 1)
      return { ctx.rng:uniform(), ctx.rng:uniform() }
    end,
    integrand = peak,
    reduce = { visits = visits },
  }
  t.equal({ visits:min(), visits:max() }, { 1, 1 })
end)

t.test("what samplers refuse", function()
  local function refused(keys, message)
    t.fails(function() t.run(keys) end, message)
  end
  local box = gs.box { dim = 2 }
  refused({ sampler = vegas(), integrand = peak }, "needs a `source`")
  refused({ sampler = vegas(), source = box }, "adapts to the `integrand`")
  refused({ sampler = vegas(), source = box, integrand = function() end, samples = 100 },
    "returns none")
  refused({ sampler = gs.sobol(), source = function() return 1 end }, "the source draws 0 numbers")
  refused({ sampler = gs.sobol(), source = box, samples = gs.segments { offsets = { 0, 5 } } },
    "must be a count")
  refused({ sampler = vegas(), source = box, integrand = peak,
    reduce = { each = gs.count { per = "segment" } } }, "'each' cannot have per")
  refused({ sampler = gs.sobol(), source = box,
    reduce = { grid = gs.tally { shape = { 2 }, interleave = 2 } } }, "nor a sampler")
  refused({ sampler = gs.vegas, source = box }, "must be gs.vegas() or gs.sobol()")
  t.fails(function() gs.vegas { iteration = 3 } end, "did you mean 'iterations'?")
  t.fails(function() gs.vegas { beta = 1, points = "sobol" } end, 'needs points = "strata"')
  t.fails(function() gs.vegas { beta = 2 } end, "`beta` of gs.vegas must be from 0 to 1")
end)

t.test("a sequence that is used up starts again under new scramblings", function()
  local scramblings = require "gpusim.samplers.scramblings"
  local kernel = scramblings.kernel(gs.model { source = gs.box { dim = 1 }, integrand = peak }, 1)
  local round, launches, shifts = scramblings.rounds(kernel, {}), {}, {}
  local generator = require("gpusim.native.random").new_generator("philox", 1, 0)
  local function launch(_, rows, accumulate, before)
    table.insert(launches, { rows, accumulate, before, kernel.first_point.default })
    table.insert(shifts, kernel.keys:get(1, 1).shift)
    return {}, rows
  end
  round(64, launch, generator)
  t.equal(select(2, round(1 << 37, launch, generator)), 1 << 37)
  t.equal(launches, { { 64, false, 0, 0 }, { (1 << 37) - 64, true, 64, 2 },
    { 64, true, 1 << 37, 0 } })
  assert(shifts[1] == shifts[2] and shifts[2] ~= shifts[3])
end)

t.test("each of Sobol's 32 batches is a net", function()
  local cells = t.run({
    samples = 32 * 64,
    sampler = gs.sobol(),
    source = gs.box { dim = 9 },
    integrand = function(x, ctx)
      local batch = (ctx.index - 1) % 32 + 1
      ctx.out.square:add(batch, math.floor(8 * x[1]) + 1, math.floor(8 * x[2]) + 1)
      ctx.out.line:add(batch, math.floor(64 * x[9]) + 1)
    end,
    reduce = {
      square = gs.count { shape = { 32, 8, 8 } }, line = gs.count { shape = { 32, 64 } },
    },
  })
  for _, counts in pairs(cells) do
    t.equal({ counts.value:min(), counts.value:max() }, { 1, 1 })
  end
end)
