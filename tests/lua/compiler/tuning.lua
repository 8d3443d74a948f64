-- Knobs change no result, and the tuner's comparison notices one that does change.
local Trial = require "gpusim.tuning.trial"
local gs = require "gpusim"
local t = require "harness"

-- The CPU has few knobs, and each costs a compilation.
local function agrees_with_lua(keys_for, tunings, cpu_tunings)
  local expected = t.with({ backend = "lua" }, function() return t.as_lists(t.run(keys_for())) end)
  for _, tuning in ipairs(t.backend == "cuda" and tunings or cpu_tunings) do
    local keys = keys_for()
    keys.tuning = tuning
    t.close(t.as_lists(t.run(keys)), expected, 1e-9, require("gpusim.tuning.knobs").text(tuning))
  end
end

-- Three costly events, one of them rare, and draws before the choice among them.
local function walk(samples, per)
  return {
    samples = samples,
    source = function(ctx) return { x = ctx.rng:normal(), y = 0.0, bounces = 0 } end,
    step = function(s, ctx)
      local u = ctx.rng:uniform()
      s.x, s.y = s.y + u, 0.5 * s.x
      if u < 0.05 then
        s.x, s.bounces = math.sin(s.x) * ctx.rng:exponential(), s.bounces + 1
      elseif u < 0.4 then
        s.y = math.cos(s.y) * math.log(ctx.rng:uniform())
        ctx.out.turns:add(s.y)
      else
        s.x = math.atan(s.x) + math.exp(-s.y ^ 2)
      end
      return u < 0.93
    end,
    integrand = function(s, ctx)
      ctx.out.bounces:add(s.bounces)
      ctx.out.place:add(s.x + s.y)
    end,
    reduce = { turns = gs.histogram { bins = 5, lo = -2, hi = 1, per = per },
      place = gs.tally { per = per }, bounces = gs.sum { type = "i64", per = per } },
  }
end

local WALK_TUNINGS = {
  {}, { refill = 0, unroll = 1 }, { refill = 20, unroll = 4, block = 32 },
  { refill = 0, samples_per_thread = 3 },
}

t.test("a walk gives the same whatever its lanes wait for", function()
  agrees_with_lua(function() return walk(5003) end, WALK_TUNINGS, { { simd = true } })
end)

t.test("so does one in segments", function()
  local offsets = { 0, 0, 3, 700, 702, 702, 4001 }
  agrees_with_lua(function() return walk(gs.segments { offsets = offsets }, "segment") end,
    WALK_TUNINGS, { { samples_per_thread = 7 } })
end)

t.test("a model that sets `regroup` is told to remove it", function()
  local keys = walk(10)
  keys.tuning = { regroup = 0 }
  t.fails(function() gs.model(keys) end, "remove it from `tuning`")
end)

t.test("waiting lanes still report the lowest sample that fails", function()
  local function failure(tuning)
    local keys = walk(5003)
    keys.tuning, keys.max_steps = tuning, 60
    return t.fails(function() t.run(keys) end, "max_steps = 60"):match("%(sample (%d+)")
  end
  t.equal(failure { refill = 5 }, t.with({ backend = "lua" }, failure))
end)

local function lookups()
  local field = gs.array { fields = { { "u", "f64" }, { "v", "i32" } }, shape = { 9, 10 },
    fill = function(i, j) return { u = math.sin(i + 2 * j), v = i * j } end }
  return {
    samples = 70001,
    integrand = function(_, ctx)
      local sum = 0.0
      for i = 1, 9 do
        local cell = field:get(i, ctx.rng:integer(10))
        sum = sum + cell.u / cell.v
      end
      ctx.out.spread:add(sum)
      ctx.out.highest:add(sum)
      return sum
    end,
    reduce = { spread = gs.histogram { bins = 4, lo = -1, hi = 1 }, highest = gs.max() },
  }
end

t.test("so do unrolling, lockstep, the grid's size and layouts", function()
  local relaid = { unroll_loops = 0, layouts = { field = "tiled(4, 4)", spread = "global" } }
  agrees_with_lua(lookups, {
    relaid, { unroll = 4, block = 32, samples_per_thread = 5 }, { lockstep = true, block = 96 },
    { samples_per_thread = 1, block = 32, layouts = { field = "soa", spread = "registers" } },
  }, { relaid, { simd = false } })
end)

t.test("a copy in another layout follows its array", function()
  local values = gs.array { shape = { 3, 2 }, fill = 1 }
  local model = gs.model { samples = 3, tuning = { layouts = { values = "soa" } },
    integrand = function(i) return values:get(i, 2) end }
  t.equal(gs.run(model).integral.value, 1)
  values:set(2, 2, 4)
  t.equal(gs.run(model).integral.value, 2)
  t.equal(values.layout, "aos")
end)

t.test("knobs reach the kernel's text", function()
  local function source(tuning)
    local keys = lookups()
    keys.tuning = tuning
    return t.compile(gs.model(keys)).source
  end
  assert(source { block = 96 }:find("#define GS_BLOCK 96\n", 1, true))
  assert(source { registers = 255 }:find("#define GS_LEAST_BLOCKS 1\n", 1, true))
  assert(source { layouts = { spread = "global" } }:find("gs_global<spread_out%d_plan>"))
  local function loops(text) return text:match("gs_flow gs_sample%(.-\n}"):find("for %(;;%)") end
  assert(loops(source { unroll_loops = 8 }) and not loops(source { unroll_loops = 9 }))
end)

t.test("a wrong knob is named", function()
  local function with(tuning)
    return function()
      local keys = lookups()
      keys.tuning = tuning
      t.run(keys)
    end
  end
  t.fails(with { blocks = 64 }, "unknown key 'blocks' in `tuning`", "'block'")
  t.fails(with { block = 100 }, "`block` in `tuning`", "multiple of 32")
  t.fails(with { unroll = 3 }, "1, 2, 4, 8 or 16")
  t.fails(with { refill = -1 }, "from 0 to 100")
  t.fails(with { lockstep = 1 }, "`lockstep` in `tuning` must be true or false, not 1")
  t.fails(with { layouts = { spred = "global" } }, "'spred'", "'spread'")
  t.fails(with { layouts = { spread = "soa" } }, "'spread' in `tuning`")
  t.fails(with { layouts = { field = "shared" } }, "layout", "'shared'")
end)

t.test("the comparison allows rounding, and nothing more", function()
  local trial = { plan = { model = { real = "f64" } } }
  local function results(cell, count, stderr)
    return { grid = { value = gs.array { shape = { 3 }, fill = { 1e6, cell, 0 } } },
      hits = { value = count }, flat = { value = 2.0, stderr = stderr } }
  end
  local expected = results(1, 1 << 60, 1e-17)
  t.equal(Trial.differences(trial, expected, results(1 + 1e-6, 1 << 60, 3e-17)), {})
  t.equal(Trial.differences(trial, expected, results(2, (1 << 60) + 1, 1e-3)),
    { "flat", "grid", "hits" })
  t.equal(Trial.differences(trial, expected, results(0 / 0, 1 << 60, 1e-17)), { "grid" })
  local function hits(depth)
    return { hits = { value = { x = gs.array { shape = { 1 }, fill = 1e3 },
      depth = gs.array { shape = { 1 }, fill = depth } } } }
  end
  t.equal(Trial.differences(trial, hits(1e-16), hits(-1e-16)), {})
  t.equal(Trial.differences(trial, hits(1e-6), hits(2e-6)), { "hits" })
end)
