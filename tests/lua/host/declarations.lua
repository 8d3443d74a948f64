-- Mistakes in a model's keys, reducers, segments and options.
local gs = require "gpusim"
local t = require "harness"

local function one() return 1 end

local function refuses(constructor, options, ...)
  t.fails(function() constructor(options) end, "declarations.lua:", ...)
end

t.test("an unknown key suggests the nearest one", function()
  refuses(gs.model, { integrant = one }, "unknown key 'integrant'", "did you mean 'integrand'")
  refuses(gs.tally, { shpe = { 2 } }, "gs.tally", "did you mean 'shape'")
  refuses(gs.histogram, { bin = 2 }, "gs.histogram", "did you mean 'bins'")
  refuses(gs.reducer, { identity = 0, combined = one }, "did you mean 'combine'")
  refuses(gs.collect, { capacty = 1 }, "did you mean 'capacity'")
  refuses(gs.stack, { field = {} }, "did you mean 'fields'")
  refuses(gs.segments, { offset = {} }, "did you mean 'offsets'")
  refuses(gs.box, { dims = 2 }, "did you mean 'dim'")
  refuses(gs.sum, { layout = "shard" }, "did you mean 'shared'")
  refuses(gs.sum, { per = "segments" }, "did you mean 'segment'")
  t.fails(function() return gs.histogramm end, "did you mean 'histogram'")
  local model = gs.model { integrand = one }
  gs.param("width", 1)
  t.fails(function() gs.run(model, { sample = 1 }) end, "did you mean 'samples'")
  t.fails(function() gs.run(model, { params = { widht = 1 } }) end, "did you mean 'width'")
end)

t.test("a model's values are checked", function()
  for key, case in pairs {
    samples = { 0.5, "0.5" }, real = { "f16", "f16" }, math = { true, "true" }, seed = { -1, "-1" },
    rng = { "xorshiro", "'xoshiro'" }, rng_bits = { 53, "1 to 52" }, source = { 3, "a function" },
    max_steps = { 0, "at least 1" }, nonfinite = { "skip", "'count'" }, name = { 3, "a string" },
    sampler = { "vegas", "gs.vegas()" }, reduce = { gs.sum(), "named reducers" },
  } do
    refuses(gs.model, { integrand = one, [key] = case[1] }, key, case[2])
  end
  refuses(gs.model, {}, "needs a `source`")
  refuses(gs.model, { integrand = one, reduce = { gs.sum() } }, "needs a name")
  refuses(gs.model, { integrand = one, reduce = { total = gs.sum } }, "'total'", "gs.sum()")
  refuses(gs.model, { integrand = one, reduce = { integral = gs.sum() } }, "'integral'", "taken")
end)

t.test("a reducer's values are checked", function()
  refuses(gs.histogram, { bins = 0, lo = 0, hi = 1 }, "bins", "not 0")
  refuses(gs.histogram, { bins = 1, lo = 1, hi = 1 }, "lo < hi")
  refuses(gs.histogram, { bins = 1, lo = 0, hi = math.huge }, "`hi`", "finite")
  refuses(gs.tally, { type = "i32" }, '"f32" or "f64"')
  refuses(gs.sum, { shape = { 3, 0 } }, "from 1 to 2^36 cells")
  refuses(gs.replicated, 0, "gs.replicated", "not 0")
  refuses(gs.reducer, { combine = one }, "identity", "nil")
  refuses(gs.reducer, { identity = { flag = true }, combine = one }, "'flag'", "a number")
  refuses(gs.reducer, { identity = 0 }, "combine", "a function")
  refuses(gs.collect, { fields = { "x" }, capacity = 1 }, "a name and a type")
  refuses(gs.stack, { fields = { { "x", "f32" } } }, "capacity")
  refuses(gs.box, { dim = 2, lo = { 0 } }, "a list of 2 numbers")
  refuses(gs.box, { lo = { 0, 1 } }, "axis 2")
end)

t.test("offsets start at 0, are whole and never decrease", function()
  local function floats(list) return gs.array { shape = { #list }, fill = list } end
  refuses(gs.segments, { offsets = { 1, 2 } }, "start at 0, not 1")
  refuses(gs.segments, { offsets = { 0, 5, 4 } }, "offset 3 is 4 after 5")
  refuses(gs.segments, { offsets = floats { 0, -1 } }, "offset 2 is -1 after 0")
  refuses(gs.segments, { offsets = { 0, 1.5 } }, "offset 2", "1.5")
  refuses(gs.segments, { offsets = floats { 0, 1.5 } }, "gs.segments", "1.5")
  refuses(gs.segments, { offsets = {} }, "from 1 to 2^31 numbers")
  refuses(gs.segments, { offsets = gs.array { shape = { 2, 2 } } }, "one axis")
  refuses(gs.segments, {}, "a list or an array")
  refuses(gs.segments, { offsets = { 0, 1 }, lanes = 0 }, "lanes")
end)

t.test("misuse inside a kernel reads the same when compiled and interpreted", function()
  local reduce = { total = gs.sum(), grid = gs.tally { shape = { 2, 2 } }, n = gs.count() }
  for expected, integrand in pairs {
    ["did you mean 'total'"] = function(_, ctx) ctx.out.totl:add(1) end,
    ["did you mean 'index'"] = function(_, ctx) return ctx.indx end,
    ["did you mean 'uniform'"] = function(_, ctx) return ctx.rng:unifrom() end,
    ["ctx is read-only"] = function(_, ctx) ctx.weight = 2 end,
    ["with a colon"] = function(_, ctx) ctx.out.total.add(1) end,
    ["ctx.out.grid:add(i, j, v)"] = function(_, ctx) ctx.out.grid:add(1, 1) end,
    ["ctx.out.n:add()"] = function(_, ctx) ctx.out.n:add(2) end,
    ["the value for 'total' must be a number"] = function(i, ctx) ctx.out.total:add(i > 0) end,
    ["what the integrand returns must be a number"] = function() return {} end,
  } do
    for _, backend in ipairs { "cpu", "lua" } do
      t.with({ backend = backend }, function()
        refuses(t.run, { samples = 1, integrand = integrand, reduce = reduce }, expected)
      end)
    end
  end
  refuses(t.run, { integrand = one, reduce = { s = gs.sum { per = "segment" } } }, "'s'",
    "gs.segments")
end)

t.test("a reducer that memory cannot hold is named", function()
  refuses(t.run, { integrand = function(_, ctx) ctx.out.dose:add(1, 1, 1) end,
    reduce = { dose = gs.tally { shape = { 1 << 18, 1 << 18 }, batches = 1000 } } },
    "'dose'", "1000 `batches`", "GiB")
end)

t.test("-D gives a const its default's type, and a param its own", function()
  local defines = { n = "1e3", x = "2", flag = "false", word = "007", k = "2.5", bad = "many" }
  t.with({ defines = defines }, function()
    t.equal({ gs.const("n", 1), gs.const("x", 0.5), gs.const("flag", true), gs.const("word", ""),
      gs.const("unset", 3) }, { 1000, 2, false, "007", 3 })
    t.equal({ math.type(gs.const("n", 1)), math.type(gs.const("x", 0.5)) }, { "integer", "float" })
    t.fails(function() gs.const("bad", 1) end, "-D bad must be a number, not 'many'")
    t.fails(function() gs.const("bad", true) end, "true or false")
    t.fails(function() gs.param("k", 1, "i32") end, "-D k must be an integer")
    t.fails(function() gs.param("n", 1) end, "both a gs.const and a gs.param")
    t.fails(function() gs.const("list", {}) end, "a number, a boolean or a string")
    t.fails(function() return 2 * gs.param("p", 1) end, "as in p()")
  end)
end)
