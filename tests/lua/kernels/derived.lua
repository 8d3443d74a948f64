-- Derived results. With u uniform, a = u² and b = u: E a / E b = 2/3, and the ratio's error comes
-- from the variance of (a - 2b/3) / E b, which is 4 (1/5 - 1/3 + 4/27) = 8/135.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local RATIO_SD = math.sqrt(8 / 135)
local samples = variants.size(2048, 65536, 1 << 22)
local rate = gs.param("rate", 0.5)

local function within(actual, expected, share, what)
  t.near(actual / expected, 1, share, what)
end

local function keys(changes)
  local all = {
    samples = samples, tuning = { simd = false }, -- which compiles sooner
    source = function(ctx) return ctx.rng:uniform() end,
    integrand = function(u, ctx)
      ctx.out.a:add(u * u)
      ctx.out.big:add(1e6 * u)
      ctx.out.twin:add(1e6 * u + 1e-4 * ctx.rng:normal())
      ctx.out.where:add(u)
      return u
    end,
    reduce = { a = gs.tally(), big = gs.tally(), twin = gs.tally(), never = gs.tally(),
      where = gs.histogram { bins = 4, lo = 0, hi = 1 }, n = gs.count() },
    derived = {
      ratio = function(r) return r.a / r.integral end,
      doubled = function(r) return 2 * r.integral end,
      gap = function(r) return r.twin - r.big end,
      constant = function(r) return r.big / r.integral end,
      discounted = function(r) return math.exp(-rate()) * r.ratio end,
      shares = function(r) return r.where / r.where:sum() end,
      pair = function(r) return { r.where[1] + r.where:get(2), r.where:sum() } end,
      unknown = function(r) return r.never / r.a end,
    },
  }
  for key, value in pairs(changes) do all[key] = value end
  return all
end

local plain = gs.model(keys {})

t.test("errors allow for correlations, however strong", function()
  local r, root = gs.run(plain, { stream = 0, params = { rate = 1 } }), math.sqrt(samples)
  t.close(r.ratio.value, r.a.value / r.integral.value)
  t.consistent(r.ratio, 2 / 3)
  within(r.ratio.stderr, RATIO_SD / root, 0.08, "ratio")
  within(r.doubled.stderr, 2 * r.integral.stderr, 1e-6, "doubled")
  within(r.gap.stderr, 1e-4 / root, 0.08, "a gap of 3e-10 of the spread")
  t.consistent(r.gap, 0)
  t.near(r.constant.stderr / r.constant.value, 0, 1e-12)
  t.close({ r.discounted.value, r.discounted.stderr },
    { r.ratio.value / math.exp(1), r.ratio.stderr / math.exp(1) }, 1e-9)
  t.close(r.shares.value, r.where.value:tolist())
  for bin = 1, 4 do within(r.shares.stderr:get(bin), math.sqrt(3 / 16) / root, 0.45, "a share") end
  within(r.pair.stderr:get(1), 0.5 / root, 0.45, "two bins")
  t.near(r.pair.stderr:get(2), 0, 1e-14, "all bins")
  t.equal({ r.unknown.stderr, r.unknown.note }, { math.huge, "no error bar: 'never' has none" })
end)

t.test("they pool accumulated launches, and the rounds of a tolerance", function()
  gs.run(plain)
  local r = gs.run(plain, { accumulate = true })
  within(r.ratio.stderr, RATIO_SD / math.sqrt(2 * samples), 0.08)
  local rounds, facts = gs.run(plain, { rtol = 0.4 / math.sqrt(samples) })
  t.equal(facts.samples > samples, true)
  within(rounds.ratio.stderr, RATIO_SD / math.sqrt(facts.samples), 0.08)
end)

t.test("without an integral, a tolerance applies to them", function()
  local goal = RATIO_SD / math.sqrt(1.5 * samples)
  local r = gs.run(gs.model {
    samples = samples, reduce = { a = gs.tally(), b = gs.tally() },
    source = function(ctx)
      local u = ctx.rng:uniform()
      ctx.out.a:add(u * u)
      ctx.out.b:add(u)
    end,
    derived = { ratio = function(r) return r.a / r.b end, ninth = function(r) return r.b / 9 end },
  }, { atol = goal })
  t.equal({ r.ratio.converged, r.ratio.stderr <= goal }, { true, true })
  t.consistent(r.ratio, 2 / 3)
end)

-- The direct tally of a - 2b/3 has the error that the ratio must have.
local function linearised(changes)
  changes.reduce = { a = gs.tally(), residual = gs.tally() }
  changes.derived = { ratio = function(r) return r.a / r.integral end }
  function changes.integrand(u, ctx)
    ctx.out.a:add(u * u)
    ctx.out.residual:add(2 * (u * u - 2 / 3 * u))
    return u
  end
  return keys(changes)
end

for name, sampler in pairs { sobol = gs.sobol(), vegas = gs.vegas { warmup = 2, training = 512 },
  strata = gs.vegas { warmup = 2, training = 512, points = "strata" } } do
  t.test("errors hold under " .. name, function()
    local r = t.run(linearised { sampler = sampler })
    t.consistent(r.ratio, 2 / 3)
    within(r.ratio.raw_stderr or r.ratio.stderr, r.residual.raw_stderr or r.residual.stderr, 0.15)
  end)
end

t.test("errors hold over strata, and in each segment", function()
  local half = samples // 2
  local r = t.run {
    samples = gs.segments { offsets = { 0, half + 1, 2 * samples } },
    integrand = function(_, ctx)
      local u, size = ctx.rng:uniform(), ctx.segment == 1 and 1 or 100
      for _, out in ipairs { { ctx.out.a, ctx.out.b }, { ctx.out.own_a, ctx.out.own_b } } do
        out[1]:add(size * u * u)
        out[2]:add(size * u)
      end
    end,
    reduce = { a = gs.tally(), b = gs.tally(), own_a = gs.tally { per = "segment" },
      own_b = gs.tally { per = "segment" } },
    derived = { ratio = function(r) return r.a / r.b end,
      ratios = function(r) return r.own_a / r.own_b end,
      whole = function(r) return r.own_b:sum() / r.b end },
  }
  within(r.ratio.stderr, RATIO_SD * math.sqrt(1 / half + 1e4 / (3 * half)) / 101, 0.1)
  within(r.ratios.stderr:get(1), RATIO_SD / math.sqrt(half), 0.1)
  within(r.ratios.stderr:get(2), RATIO_SD / math.sqrt(3 * half), 0.1)
  t.near({ r.whole.value, r.whole.stderr }, { 1, 0 }, 1e-12)
end)

t.test("cells are found in any layout, and a pole nearby withdraws the bar", function()
  local reduce = { plain = gs.tally { shape = { 4, 4 } }, zero = gs.tally(),
    tiled = gs.tally { shape = { 4, 4 }, tile = { 3, 3 } },
    ordered = gs.tally { shape = { 4, 4 }, layout = gs.morton },
    spot = gs.tally { shape = { 4, 4 },
      layout = gs.hot_spot { first = { 2, 2 }, last = { 3, 3 } } } }
  local r = t.run {
    samples = 2048, reduce = reduce,
    integrand = function(_, ctx)
      local i, j, v = ctx.rng:integer(4), ctx.rng:integer(4), ctx.rng:uniform()
      for name in pairs(reduce) do
        if name ~= "zero" then ctx.out[name]:add(i, j, v) end
      end
      ctx.out.zero:add(v - 0.5)
    end,
    derived = { gaps = function(r) return r.tiled + r.ordered + r.spot - 3 * r.plain end,
      same = function(r) return r.spot end, pole = function(r) return 1 / r.zero end },
  }
  t.near({ r.gaps.value:max(), r.gaps.value:min(), r.gaps.stderr:max() }, { 0, 0, 0 }, 1e-14)
  t.close({ r.same.value, r.same.stderr }, { r.plain.value:tolist(), r.plain.stderr:tolist() },
    1e-9)
  t.equal(r.pole.stderr, math.huge)
end)

t.test("any batches will do, and a kink nearby widens the bar", function()
  local r = t.run {
    samples = samples, tuning = { simd = false },
    reduce = { a = gs.tally { batches = 7 }, b = gs.tally { batches = 10 }, noise = gs.tally(),
      large = gs.tally { shape = { (1 << 18) + 1 }, interleave = "auto" } },
    integrand = function(_, ctx)
      local u = ctx.rng:uniform()
      ctx.out.a:add(u * u)
      ctx.out.b:add(u)
      ctx.out.large:add(5, u)
      ctx.out.noise:add((u - 0.5) * (ctx.index % 2 * 2 - 1))
    end,
    derived = { ratio = function(r) return r.a / r.b end,
      one = function(r) return r.large[5] / r.b end,
      above = function(r) return math.max(r.noise, 0) end,
      below = function(r) return math.max(-r.noise, 0) end,
      far = function(r) return math.max(r.noise - 1, 0) end,
      endless_if_made_up = function(r)
        repeat until r.b < 1
        return 0
      end },
  }
  t.consistent(r.ratio, 2 / 3)
  within(r.ratio.stderr, RATIO_SD / math.sqrt(samples), 0.12)
  t.near({ r.one.value, r.one.stderr, r.far.value, r.far.stderr }, { 1, 0, 0, 0 }, 1e-12)
  local flat, noise = r.above.value == 0 and r.above or r.below, r.noise
  t.near(flat.stderr, math.max(0, noise.stderr - math.abs(noise.value) / 3), noise.stderr / 8)
end)

t.test("a tally that cannot be read is refused before any sample runs", function()
  local function run(read)
    return function()
      t.run { samples = 1, integrand = function() error("it has run") end, derived = { x = read },
        reduce = { n = gs.count(), huge = gs.tally { shape = { 1025, 1024 }, batches = 2 },
          staged = gs.tally { shape = { 2 }, interleave = 2 } } }
    end
  end
  t.fails(run(function(r) return r.integrl end), "derived.lua:", "reads 'integrl'", "'integral'?")
  t.fails(run(function(r) return r.n end), "can read only `integral`, tallies")
  t.fails(run(function(r) return r.staged[1] end), "`interleave`")
  t.fails(run(function(r) return r.huge:sum() end), "at most 2^20 cells")
end)

t.test("mistakes are named", function()
  local function run(derived) return function() t.run(keys { derived = derived }) end end
  t.fails(run { x = function() end }, "derived.lua:", "must be a number", "not nil")
  t.fails(run { x = function(r) return r.x end }, "depends on itself")
  t.fails(run { a = print }, "'a' in `derived` is taken")
  t.fails(run { x = 1 }, "'x' in `derived` must be a function")
  t.fails(run { print }, "needs a name")
end)
