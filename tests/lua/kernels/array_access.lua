-- Arrays that kernels read and write.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local EXTREMES = { u8 = 255, u16 = 65535, i32 = -1 << 31, u32 = (1 << 32) - 1,
  i64 = math.mininteger, f32 = 2 ^ 100, f64 = 0.1 }
local SHAPE = { 7, 5 }

local function value_at(type, i, j) return i == 3 and j == 2 and EXTREMES[type] or 10 * i + j end

for _, layout in ipairs { "aos", "soa", gs.aosoa(4), gs.tiled { 2, 3 } } do
  t.test("numbers of every type and records, in " .. layout, function()
    local inputs, reduce, fields = {}, {}, {}
    local function record_at(i, j)
      local record = {}
      for type in pairs(EXTREMES) do record[type] = value_at(type, i, j) end
      return record
    end
    for type in pairs(EXTREMES) do
      table.insert(fields, 1, { type, type })
      inputs[type] = gs.array { type = type, shape = SHAPE, layout = layout,
        fill = function(i, j) return value_at(type, i, j) end }
      reduce[type] = gs.array { type = type, shape = { 5, 7 }, layout = layout }
    end
    inputs.records = gs.array { fields = fields, shape = SHAPE, layout = layout, fill = record_at }
    reduce.records = gs.array { fields = fields, shape = { 5, 7 }, layout = layout }
    local results = t.run {
      samples = 35,
      integrand = function(index, ctx)
        local i, j = (index - 1) // 5 + 1, (index - 1) % 5 + 1
        for name, input in pairs(inputs) do ctx.out[name]:set(j, i, input:get(i, j)) end
      end,
      reduce = reduce,
    }
    for name, result in pairs(results) do
      t.equal(result.value, variants.tabulate({ 5, 7 }, function(j, i)
        return name == "records" and record_at(i, j) or value_at(name, i, j)
      end), name)
    end
  end)
end

variants.test_blocks("rows that stream from memory, for any count", function()
  local rows = variants.size(300, 10007, 5000011)
  local numbers = gs.array { type = "i32", shape = { rows } }
  local pairs_of = gs.array { fields = { { "a", "f32" }, { "b", "u16" } }, shape = { rows },
    layout = gs.aosoa(32) }
  t.run {
    samples = rows,
    integrand = function(i)
      numbers:set(i, i)
      pairs_of:set(i, { a = 0.5, b = i % 2 })
    end,
    reduce = { numbers = numbers, pairs_of = pairs_of },
  }
  local reader = gs.model {
    integrand = function(i, ctx)
      local pair = pairs_of:get(i)
      ctx.out.total:add(numbers:get(i) + pair.a * pair.b)
    end,
    reduce = { total = gs.sum() },
  }
  for _, n in ipairs { 1, 33, rows // 2, rows } do
    t.equal(gs.run(reader, { samples = n }).total.value, n * (n + 1) // 2 + (n + 1) // 2 / 2)
  end
  t.fails(function() gs.run(reader, { samples = rows + 50, stream = 0 }) end, "array_access.lua:",
    "out of range 1.." .. rows, ("(sample %d)"):format(rows + 1))
end)

t.test("host edits and kernel writes meet between launches", function()
  local input = gs.array { shape = { 3 }, fill = { 1, 2, 3 } }
  local state = gs.array { shape = { 4 }, fill = 100 }
  local model = gs.model {
    samples = 3,
    integrand = function(i)
      state:set(i, state:get(i) + input:get(i))
      state:set(i, state:get(i) * 2)
    end,
    reduce = { state = state },
  }
  t.equal(gs.run(model).state.value, { 202, 204, 206, 100 })
  input:set(2, -4)
  state:set(3, 0)
  gs.run(model)
  input:scale(0)
  t.equal(gs.run(model).state.value, { 812, 800, 12, 100 })
  input = gs.array { shape = { 3 }, fill = -12 }
  t.equal(gs.run(model).state.value, { 1600, 1576, 0, 100 })
end)

t.test("a result can be the next launch's input, and stays as it was", function()
  local offset = gs.param("offset", 0)
  local writer = gs.model {
    samples = 3,
    integrand = function(i, ctx) ctx.out.cells:add(i, i + offset()) end,
    reduce = { cells = gs.sum { shape = { 3 } } },
  }
  local cells = gs.run(writer).cells.value
  gs.run(writer, { params = { offset = 50 } })
  local function reversed(i) return i * cells:get(#cells + 1 - i) / cells.shape[1] end
  t.close(t.run { samples = 3, integrand = reversed }.integral.value, 10 / 9)
end)

t.test("a bad index or value fails the run", function()
  local index, value = gs.param("index", 1), gs.param("stored", 1)
  local bytes = gs.array { type = "u8", shape = { 2, 3 } }
  local model = gs.model {
    samples = 1,
    integrand = function(_, ctx)
      bytes:set(1, index(), value())
      ctx.out.cells:add(1, index() + 1, 1)
    end,
    reduce = { bytes = bytes, cells = gs.sum { shape = { 1, 3 } } },
  }
  local function run(params) return function() gs.run(model, { params = params }) end end
  t.fails(run { index = 4 }, "index 4 is out of range 1..3 on axis 2", "sample 1")
  t.fails(run { index = 0 }, "index 0 is out of range")
  t.fails(run { index = 3 }, "index 4 is out of range 1..3 on axis 2 of 'cells'")
  t.fails(run { index = 1.5 }, "1.5")
  t.fails(run { stored = 256 }, "256", "u8")
end)

t.test("a kernel cannot write an array that is not in `reduce`", function()
  local cells = gs.array { shape = { 1 } }
  local model = gs.model { samples = 1, integrand = function(i) cells:set(i, 1) end }
  t.fails(function() t.compile(model) end, "array_access.lua:", "named in the model's `reduce`")
end)
