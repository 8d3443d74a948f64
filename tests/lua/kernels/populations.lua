-- Inputs that each run is given anew, searches, and the lessons that use them.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local function loads() return t.session.loads.cached + t.session.loads.compiled end
local ONCE = t.backend == "lua" and 0 or 1

local function counting(rows, type)
  return gs.array { type = type, shape = { rows }, fill = function(i) return i end }
end

local function has_note(text)
  return table.concat(t.notes, "\n"):find(text, 1, true) ~= nil
end

t.test("one kernel takes arrays of any first extent, in every layout", function()
  local fields, own = { { "a", "u8" }, { "b", "f64" } }, {}
  local function number(i, j) return 3 * i + j end
  local function record(i, j) return { a = i % 100, b = number(i, j) } end
  for i, layout in ipairs { "aos", "soa", gs.aosoa(4), gs.tiled { 4, 2 } } do
    own[i] = {
      gs.input("records" .. i, gs.array { fields = fields, shape = { 1, 3 }, layout = layout }),
      gs.input("numbers" .. i, gs.array { type = "i32", shape = { 1, 3 }, layout = layout }),
    }
  end
  local model = gs.model { reduce = { sums = gs.sum { shape = { 4 } } },
    integrand = function(i, ctx)
      for k in gs.unroll(1, 4) do
        local records, numbers = own[k][1], own[k][2]
        local cell = records:get(i, records.shape[2])
        local mirrored = numbers:get(numbers.shape[1] + 1 - i, 2)
        ctx.out.sums:add(k, cell.a + i * cell.b + mirrored * #records)
      end
    end }
  local before = loads()
  for _, rows in ipairs { 5, 300, 1, 97 } do
    local inputs, expected = {}, 0
    for i = 1, 4 do
      inputs["records" .. i] = gs.array { fields = fields, shape = { rows, 3 }, fill = record }
      inputs["numbers" .. i] = gs.array { type = "i32", shape = { rows, 3 }, fill = number,
        layout = own[i][2].layout }
    end
    for i = 1, rows do expected = expected + i % 100 + i * number(i, 3) + number(i, 2) * rows end
    t.equal(gs.run(model, { samples = rows, inputs = inputs }).sums.value,
      { expected, expected, expected, expected })
    t.fails(function() gs.run(model, { samples = rows + 1, inputs = inputs }) end,
      ("index %d is out of range 1..%d"):format(rows + 1, rows))
  end
  t.equal(loads() - before, ONCE)
  t.equal(own[1][1].shape, { 1, 3 })
end)

t.test("collected records are the next run's input, in the order of their samples", function()
  local fields = { { "parent", "i32" }, { "x", "f32" } }
  local bank = gs.input("bank", gs.array { fields = { fields[2], fields[1] }, shape = { 0 } })
  local model = gs.model { reduce = { next = gs.collect { fields = fields, capacity = 1e5 } },
    integrand = function(i, ctx)
      for k = 1, i % 4 do ctx.out.next:add { parent = i, x = bank:get(i).x + k } end
    end }
  local expected, given, after_first = {}, {}, nil
  for i = 1, 2000 do expected[i], given[i] = i, { parent = 0, x = i } end
  for generation = 1, 3 do
    local results, children = gs.run(model, { samples = #expected, inputs = { bank = given } }), {}
    for i, x in ipairs(expected) do
      for k = 1, i % 4 do children[#children + 1] = x + k end
    end
    expected, given = children, generation == 1 and results.next or results.next.value
    if generation == 3 then t.equal(results.next.value.x, expected) end
    after_first = after_first or loads()
  end
  t.equal(loads(), after_first)
end)

t.test("buffers swap, and a result may be the input of the launch that writes it anew", function()
  local old, new = gs.input("old", counting(50)), gs.input("new", counting(50))
  local model = gs.model { samples = 50, reduce = { new = new },
    integrand = function(i) new:set(i, old:get(i % #old + 1)) end }
  local a, b = counting(50), counting(50)
  for _ = 1, 3 do
    assert(gs.run(model, { inputs = { old = a, new = b } }).new.value == b)
    a, b = b, a
  end
  t.equal({ a:get(1), a:get(50), b:get(1), new:get(1) }, { 4, 3, 3, 1 })
  local results = gs.run(model)
  for _ = 1, 3 do results = gs.run(model, { inputs = { old = results.new } }) end
  t.equal({ new:get(1), new:get(50) }, { 5, 4 })
  gs.run(model, { inputs = { old = new, new = old } })
  t.equal({ old:get(1), new:get(1) }, { 6, 5 })
  if t.backend ~= "lua" then
    t.fails(function() gs.run(model, { inputs = { new = old } }) end, "are the same array")
  end
end)

t.test("a drive sees the inputs of its own run, and so do its runs", function()
  local values = gs.input("values", counting(2))
  local model = gs.model { reduce = { sum = gs.sum() },
    integrand = function(i, ctx) ctx.out.sum:add(values:get(i)) end,
    drive = function(run)
      local inner = run { samples = 3, inputs = { values = { 10, 20, 30 } } }
      return { inner = inner.sum.value, outer = run { samples = #values }.sum.value }
    end }
  t.equal(gs.run(model, { inputs = { values = counting(4) } }), { inner = 60, outer = 10 })
  t.equal(gs.run(model), { inner = 60, outer = 3 })
end)

t.test("an input in a gs.layout takes arrays of its own shape", function()
  local plane = gs.input("plane", gs.array { shape = { 3, 2 }, layout = gs.morton })
  local model = gs.model { samples = 3, reduce = { sum = gs.sum() },
    integrand = function(i, ctx) ctx.out.sum:add(i * plane:get(i, 2)) end }
  for _, layout in ipairs { "soa", gs.morton } do
    local given = gs.array { shape = { 3, 2 }, layout = layout, fill = math.max }
    t.equal(gs.run(model, { inputs = { plane = given } }).sum.value, 2 + 4 + 9)
  end
  t.fails(function() gs.run(model, { inputs = { plane = gs.array { shape = { 4, 2 } } } }) end,
    "shape {3, 2}, not {4, 2}")
end)

t.test("races are found in an array of any extent", function()
  if t.backend == "lua" then return end
  local places = gs.input("places", counting(0, "i32"))
  local first, second = gs.input("first", counting(0)), gs.input("second", counting(0))
  local model = gs.model { reduce = { first = first, second = second },
    integrand = function(i)
      first:set(places:get(i), i)
      second:set(places:get(i), -i)
    end }
  for _, rows in ipairs { 3, 1000 } do
    local inputs = { places = counting(rows, "i32"), first = counting(rows),
      second = counting(rows) }
    t.equal(gs.run(model, { samples = rows, inputs = inputs }).second.value:get(rows), -rows)
    inputs.places:set(1, rows)
    t.fails(function() gs.run(model, { samples = rows, inputs = inputs }) end,
      "several samples use cell " .. rows)
  end
end)

t.test("a kernel is never compiled again for an array in silence", function()
  if t.backend == "lua" then return end
  local sized, captured = gs.input("sized", counting(2)), counting(3)
  local model = gs.model { samples = 1, reduce = { sum = gs.sum() },
    integrand = function(_, ctx) ctx.out.sum:add(#sized + 100 * captured:get(#captured)) end }
  local function sum(rows)
    return gs.run(model, { inputs = { sized = counting(rows) } }).sum.value
  end
  t.equal(gs.run(model).sum.value, 302)
  local before = loads()
  t.equal({ sum(2), loads() - before, has_note "'sized'" }, { 302, 0, false })
  t.equal({ sum(5), sum(7), loads() - before }, { 305, 307, 1 })
  assert(has_note "any first extent of the input 'sized'")
  captured = counting(4)
  t.equal(sum(7), 407)
  assert(has_note "whenever 'captured' is set to another array")
end)

t.test("an array that does not suit its input is refused", function()
  local grid = gs.input("grid", gs.array { type = "f32", shape = { 2, 3 } })
  gs.input("triple", { default = counting(3), shape = { 3 } })
  local model = gs.model { reduce = { grid = grid }, integrand = function() grid:set(1, 1, 0) end }
  local function refused(inputs, ...)
    t.fails(function() gs.run(model, { inputs = inputs }) end, ...)
  end
  refused({ gird = grid }, "unknown key 'gird'", "'grid'")
  refused({ grid = gs.array { shape = { 2, 3 } } }, "'grid' must have the type f32, not f64")
  refused({ grid = gs.array { type = "f32", shape = { 5, 4 } } }, "shape {5, 3}, not {5, 4}")
  refused({ grid = grid:convert { layout = "soa" } }, "must have the layout aos")
  refused({ triple = counting(4) }, "shape {3}, not {4}")
  refused({ triple = 3 }, "takes an array")
  refused({ triple = { x = counting(3), y = counting(2) } }, "of one shape")
end)

t.test("a sample may choose among arrays, and ask for their extents", function()
  local short, long = counting(2), gs.input("long", counting(0))
  local model = gs.model { samples = 2, reduce = { sum = gs.sum() },
    integrand = function(i, ctx)
      local chosen = i == 1 and short or long
      ctx.out.sum:add(#chosen + 10 * chosen.shape[1])
    end }
  t.equal(gs.run(model, { inputs = { long = counting(5) } }).sum.value, 22 + 55)
end)

t.test("search counts the cells that are at most x", function()
  local edges = gs.input("edges", counting(0))
  local steps = gs.array { type = "i32", shape = { 5 }, fill = { 1, 1, 3, 3, 4 } }
  local model = gs.model { samples = 14, real = "f32",
    reduce = { found = gs.sum { shape = { 2, 14 } } },
    integrand = function(i, ctx)
      ctx.out.found:add(1, i, edges:search(i / 2 - 1))
      ctx.out.found:add(2, i, steps:search(i / 2 - 1))
    end }
  local function counts(cells)
    local all = {}
    for i = 1, 14 do
      all[i] = 0
      for _, cell in ipairs(cells) do all[i] = all[i] + (cell <= i / 2 - 1 and 1 or 0) end
    end
    return all
  end
  local uneven = { 0, 1 + 1e-12, 2, 2, 2, 5.5, 0 / 0 }
  for _, cells in ipairs { {}, { 2 }, uneven, counting(8):tolist() } do
    t.equal(gs.run(model, { inputs = { edges = cells } }).found.value,
      { counts(cells), counts(steps:tolist()) })
  end
  t.equal({ steps:search(3), steps:search(0 / 0) }, { 4, 0 })
  t.fails(function() gs.array { shape = { 2, 2 } }:search(1) end, "one axis")
end)

local function lesson(name, defines, samples)
  t.session.inputs = {}
  local before = loads()
  local results = gs.run(t.example(name, defines), { samples = samples })
  t.equal(loads() - before, ONCE, "compilations")
  return results
end

t.test("lesson 10: Sood's sphere is critical", function()
  local samples = variants.size(300, 10000, 1000000)
  local k = lesson("10_criticality", { generations = 40 }, samples).k
  t.consistent(k, 1)
  assert(k.stderr < 0.5 / math.sqrt(samples))
end)

t.test("lesson 11: a particle filter agrees with Kalman's", function()
  local samples = variants.size(1000, 50000, 3000000)
  local results = lesson("11_particle_filter", { steps = 20 }, samples)
  -- From the joint normal density of the observations. The spreads are a filter's in NumPy.
  t.close({ results.mean_exact, results.log_likelihood_exact },
    { 0.1835487919, -31.268740505 }, 1e-9)
  t.near(results.mean, results.mean_exact, 4 * 0.47 / math.sqrt(samples))
  t.near(results.log_likelihood, results.log_likelihood_exact, 4 * 6.7 / math.sqrt(samples))
end)

t.test("lesson 12: an American put", function()
  if t.backend == "lua" then -- with one date it is a European one, which is worth 3.844
    return t.consistent(lesson("12_american_put", { dates = 1 }, 5000).price, 3.8443)
  end
  t.consistent(lesson("12_american_put", {}, variants.size(0, 40000, 1000000)).price, 4.478)
end)

t.test("a sum that stays on the device is a result of its own", function()
  local model = gs.model { samples = 3, integrand = function(i, ctx) ctx.out.sums:add(i, i) end,
    reduce = { sums = gs.sum { shape = { 100000 }, on_device = true } } }
  local first = gs.run(model).sums.value
  local second = gs.run(model, { accumulate = true }).sums.value
  t.equal({ first.shape, first:get(3), first:sum(), second:sum() }, { { 100000 }, 3, 6, 12 })
  t.fails(function() gs.sum { shape = { 2, 2 }, on_device = true } end, "a `shape` of one axis")
end)
