-- Walks in lanes that refill do what they do in the Lua interpreter.
local compile = require "gpusim.compile"
local gs = require "gpusim"
local t = require "harness"

local function refilling(keys)
  local model = gs.model(keys)
  assert(compile.model(t.session, model).source:find("lanes that refill", 1, true),
    "it does not run in lanes that refill")
  return model
end

local function agree(model, options)
  options = options or {}
  options.stream = 3
  local actual = t.as_lists(gs.run(model, options))
  t.close(actual, t.as_lists(t.with({ backend = "lua" }, function()
    return gs.run(model, options)
  end)), 1e-11)
end

local GENERATORS = { { rng = "philox", rng_bits = 32 }, { rng = "philox7" }, { rng = "xoshiro" } }

-- A few walks are far longer than the rest, and so outlast their lanes.
for _, keys in ipairs(GENERATORS) do
  t.test(("a sample keeps its state and its numbers from %s, %d bits"):format(keys.rng,
    keys.rng_bits or 52), function()
    local out, scale = gs.array { type = "f64", shape = { 1501, 2 } }, gs.param("scale", 1.5)
    keys.samples, keys.reduce, keys.seed = 1501, { out = out }, 0x123456789a
    function keys.source(ctx)
      local u = ctx.rng:uniform()
      return { x = u < 0.3 and ctx.rng:uniform() or u, y = 0.0, start = u, gain = math.exp(scale()),
        is_odd = ctx.index % 2 == 1, is_low = u < 0.5, was_low = true, steps = 0,
        least = ctx.index % 97 == 0 and 150 or 0, visits = { u, 0.0, 0.0, 1.0 } }
    end
    function keys.step(s, ctx)
      s.steps, s.x, s.y = s.steps + 1, s.y, s.x
      s.is_low, s.was_low = s.was_low, s.is_low
      if s.is_low then
        repeat s.x = s.x + ctx.rng:uniform() / s.gain until ctx.rng:uniform() < 0.6
      elseif s.is_odd then
        local place = ctx.rng:integer(4)
        s.visits[place] = s.visits[place] + s.y
      end
      return s.steps < s.least or ctx.rng:uniform() < 0.75
    end
    function keys.integrand(s, ctx)
      out:set(ctx.index, 1, s.x + 2 * s.y + s.start * s.gain + s.visits[s.steps % 4 + 1])
      out:set(ctx.index, 2, s.steps + (s.was_low and ctx.rng:uniform() or -0.5))
    end
    agree(refilling(keys))
  end)
end

t.test("each lane loads its own numbers, of any type", function()
  local function column(type, factor)
    return gs.array { type = type, shape = { 50 }, fill = function(i) return i * factor end }
  end
  local columns = { column("u8", 5), column("u16", 1300), column("i32", -7), column("u32", 1 << 26),
    column("i64", -(1 << 40)), column("f32", 0.25), column("f64", 0.1) }
  local records = gs.array { shape = { 50 },
    fields = { { "a", "f32" }, { "b", "i32" }, { "c", "f32" }, { "d", "u32" }, { "e", "f32" },
      { "f", "i32" }, { "g", "f32" } },
    fill = function(i)
      return { a = i / 4, b = -i, c = i + 0.5, d = i << 25, e = -i / 8, f = 3 * i, g = i * i }
    end }
  local halves, wholes, large = { 0.5, 2.5, -1.5 }, { 4, -9, 700 }, { 1 << 40, 5, -(1 << 35) }
  local out = gs.array { type = "f64", shape = { 700, 10 } }
  agree(refilling { samples = 700, reduce = { out = out },
    source = function() return { sums = { 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0 } } end,
    step = function(s, ctx)
      -- The other lanes' places lie far outside the arrays.
      local sums, place = s.sums, ctx.rng:integer(50)
      if ctx.rng:uniform() < ctx.index / 700 then place = place * 100000 end
      if place <= 50 then
        for k, numbers in ipairs(columns) do sums[k] = sums[k] + numbers:get(place) end
        local r, k = records:get(place), place % 3 + 1
        sums[8] = sums[8] + r.a + 2 * r.b + 3 * r.c + 5 * r.d + 7 * r.e + 11 * r.f + 13 * r.g
        sums[9], sums[10] = sums[9] + halves[k] + wholes[k], sums[10] + large[k]
      end
      return ctx.rng:uniform() < 0.7
    end,
    integrand = function(s, ctx)
      for k in gs.unroll(1, 10) do out:set(ctx.index, k, s.sums[k]) end
    end })
end)

local function all_reducers(per)
  return {
    count = gs.count { per = per }, sum = gs.sum { per = per }, least = gs.min { per = per },
    mean = gs.mean { per = per }, tally = gs.tally { per = per },
    grid = gs.sum { shape = { 5 }, layout = gs.replicated(1) },
    bins = gs.histogram { bins = 7, lo = -1, hi = 1, per = per },
    turns = gs.collect { fields = { { "x", "f64" } }, capacity = 9000 },
  }
end

local function feeding(samples, per)
  local pending = gs.stack { fields = { { "x", "f64" } }, capacity = 8 }
  return refilling { samples = samples, reduce = all_reducers(per),
    source = function(ctx)
      ctx.out.count:add()
      pending:push { x = ctx.rng:uniform() + ctx.lane + ctx.segment / 64 }
      return { x = 0.0 }
    end,
    step = function(s, ctx)
      s.x = pending:pop().x - ctx.rng:uniform()
      for _ = 1, 2 do
        if #pending < 6 and ctx.rng:uniform() < 0.4 then pending:push { x = s.x / 2 } end
      end
      ctx.out.sum:add(s.x)
      ctx.out.tally:add(s.x)
      ctx.out.grid:add(#pending % 5 + 1, s.x)
      if ctx.index % 16 == 3 then ctx.out.turns:add { x = s.x } end
      return not pending:empty()
    end,
    integrand = function(s, ctx)
      ctx.out.least:add(s.x)
      ctx.out.bins:add(s.x)
      if s.x > 0 then ctx.out.mean:add(s.x + (ctx.index - 1) // 64) end
    end }
end

t.test("reducers and stacks serve each sample once, for any count", function()
  local model = feeding(1)
  for _, samples in ipairs { 1, 31, 33, 255, 1025 } do agree(model, { samples = samples }) end
end)

t.test("lanes keep within their segments", function()
  local offsets = { 0 }
  for i, length in ipairs { 0, 1, 7, 31, 32, 33, 0, 40, 500, 3, 64 } do
    offsets[i + 1] = offsets[i] + length
  end
  agree(feeding(gs.segments { offsets = offsets, lanes = 2 }, "segment"))
end)

t.test("the lowest sample's failure is reported, however late it comes", function()
  local function chosen(name) return gs.param(name, 0, "i64") end
  local first, early, late, endless, last =
    chosen "first", chosen "early", chosen "late", chosen "endless", chosen "last"
  local model = refilling { samples = 20000, max_steps = 900,
    source = function(ctx)
      assert(ctx.index ~= first(), "first")
      return { steps = 0 }
    end,
    step = function(s, ctx)
      s.steps = s.steps + 1
      assert(ctx.index ~= early(), "early")
      if ctx.index == late() and s.steps == 500 then error("late in step " .. s.steps) end
      return ctx.index == late() or ctx.index == endless() or ctx.rng:uniform() < 0.7
    end,
    integrand = function(_, ctx) return assert(ctx.index ~= last(), "last") and 1 end }
  for _, case in ipairs {
    { { first = 70 }, "first (sample 70" }, { { last = 20000 }, "last (sample 20000" },
    { { first = 70, early = 69 }, "early (sample 69" }, { { first = 70, last = 66 }, "(sample 66" },
    { { early = 900, late = 40 }, "step 500 (sample 40" }, { { early = 96, last = 95 }, "last" },
    { { last = 300, endless = 299 }, "max_steps", "(sample 299" },
    { { late = 19999, first = 20000 }, "(sample 19999" }, { { late = 5, early = 4 }, "(sample 4" },
  } do
    local params = { first = 0, early = 0, late = 0, endless = 0, last = 0 }
    for name, sample in pairs(case[1]) do params[name] = sample end
    t.fails(function() gs.run(model, { params = params }) end, table.unpack(case, 2))
  end
end)

-- A fair walk from 3 ends at 10 before 0 in 3 of 10 cases, after 3 * 7 steps on average.
t.test("the gambler's ruin", function()
  local results = gs.run(refilling { samples = 400000,
    reduce = { won = gs.tally(), steps = gs.mean() },
    source = function() return { purse = 3, steps = 0 } end,
    step = function(s, ctx)
      s.purse, s.steps = s.purse + (ctx.rng:uniform() < 0.5 and 1 or -1), s.steps + 1
      return s.purse % 10 ~= 0
    end,
    integrand = function(s, ctx)
      ctx.out.won:add(s.purse // 10)
      ctx.out.steps:add(s.steps)
    end })
  t.consistent(results.won, 0.3)
  t.consistent(results.steps, 21)
end)
