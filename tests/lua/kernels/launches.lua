-- gs.run and `drive`: streams, params, consts and steps.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local scale, shift = gs.param("scale", 2), gs.param("shift", 1 << 40, "i64")

local function uniform_model(keys)
  keys.samples = 100
  keys.reduce = { sum = gs.sum(), shift = gs.max { type = "i64" } }
  function keys.integrand(_, ctx)
    local u = ctx.rng:uniform()
    ctx.out.sum:add(u)
    ctx.out.shift:add(shift())
    return scale() * u
  end
  return gs.model(keys)
end

t.test("each launch takes a stream that none has had, unless it is given one", function()
  local model, seen = uniform_model {}, {}
  local function sum(stream) return gs.run(model, { stream = stream }).sum.value end
  for _, value in ipairs { sum(), sum(2), sum(), sum(), sum(0xffffffff) } do
    for _, earlier in ipairs(seen) do assert(math.abs(value - earlier) > 1e-6) end
    seen[#seen + 1] = value
  end
  t.close({ sum(0), sum(2), sum(1), sum(3) }, { table.unpack(seen, 1, 4) })
  assert(math.abs(gs.run(uniform_model { seed = 1 }, { stream = 0 }).sum.value - seen[1]) > 1e-6)
end)

t.test("params, seeds and counts change without a new kernel", function()
  local model = uniform_model {}
  local first = gs.run(model, { stream = 0 })
  t.close(first.integral.value, 2 * first.sum.value / 100)
  t.equal(first.shift.value, 1 << 40)
  local loads = t.session.loads.cached + t.session.loads.compiled
  for k = 1, 50 do
    local results = t.with({ seed = k }, function()
      return gs.run(model, { samples = k, params = { scale = k, shift = math.maxinteger - k } })
    end)
    t.close(results.integral.value, results.sum.value)
    t.equal(results.shift.value, math.maxinteger - k)
  end
  t.equal(t.session.loads.cached + t.session.loads.compiled, loads)
  t.close(gs.run(model, { stream = 0 }), first)
end)

t.test("drive launches its model, accumulates, and reads params", function()
  local model = uniform_model { drive = function(run)
    local a, b = run { stream = 7 }, run { samples = 300, stream = 8 }
    run { stream = 7 }
    local both = run { samples = 300, stream = 8, accumulate = true }
    t.close(both.sum.value, a.sum.value + b.sum.value)
    t.close(both.integral.value, (a.integral.value + 3 * b.integral.value) / 4)
    local flat = run { params = { scale = 0 } }
    return { scale = scale(), ratio = a.integral.value * 100 / a.sum.value,
      flat = flat.integral.value }
  end }
  local results, facts = gs.run(model, { params = { scale = 5 } })
  t.close(results, { scale = 5, ratio = 5, flat = 0 })
  t.equal(facts.samples, 900)
  t.fails(function() return scale() end, "only inside kernels and `drive`", "gs.const")
  t.fails(function() gs.run(uniform_model { drive = function() end }) end, "must return a table")
end)

t.test("a captured value that changes between launches takes effect", function()
  local settings, offset = { factor = 2 }, 0
  local model = gs.model { samples = 3, integrand = function(i)
    return settings.factor * i + offset
  end }
  t.equal(gs.run(model).integral.value, 4)
  settings.factor = 3
  t.equal(gs.run(model).integral.value, 6)
  offset = 1
  t.equal(gs.run(model).integral.value, 7)
end)

t.test("gs.box fills its bounds, and weighs with its volume", function()
  local results = t.run {
    samples = 2000,
    source = gs.box { lo = { -1, 10 }, hi = { 2, 10.5 } },
    integrand = function(x, ctx)
      for axis = 1, #x do
        ctx.out.least:add(axis, x[axis])
        ctx.out.most:add(axis, x[axis])
      end
      ctx.out.volume:add(1)
      return x[1] * x[2]
    end,
    reduce = { least = gs.min { shape = { 2 } }, most = gs.max { shape = { 2 } },
      volume = gs.tally() },
  }
  t.near({ results.least.value, results.most.value }, { { -0.99, 10.01 }, { 1.99, 10.49 } }, 0.01)
  t.equal(results.volume, { value = 1.5, stderr = 0 })
  t.consistent(results.integral, 1.5 * 0.5 * 10.25)
  local tiny = { samples = 1, real = "f32", source = gs.box { dim = 5, hi = 1e-10 } }
  t.fails(function() t.run(tiny) end, "volume of gs.box", "1e-50", "f64")
end)

variants.test_blocks("step runs while it returns true, up to max_steps", function()
  local longest, n = gs.param("longest", 1000, "i32"), variants.size(200, 20000, 2000000)
  local model = gs.model {
    samples = n,
    max_steps = 1000,
    source = function(ctx) return { left = ctx.index % 100 == 0 and longest() or 1 } end,
    step = function(s, ctx)
      ctx.out.steps:add()
      s.left = s.left - 1
      if s.left > 0 then return true end
    end,
    reduce = { steps = gs.count() },
  }
  t.equal(gs.run(model), { steps = { value = n // 100 * 1099 } })
  t.fails(function() gs.run(model, { params = { longest = 1001 }, stream = 3 }) end,
    "launches.lua:", "max_steps = 1000", "(sample 100, stream 3)")
end)
