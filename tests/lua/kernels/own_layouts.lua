-- gs.layout and gs.morton, for arrays and reducers.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

-- Rows run to and fro, with a gap after each. The floats must not be rounded to an f32 model's.
local snake = gs.layout {
  name = "snake",
  size = function(shape) return shape[1] * (shape[2] + 1) end,
  index = function(shape, i, j)
    if i % 2 == 0 then j = shape[2] + 1 - j end
    return math.floor((i - 1) * (shape[2] + 1) + 2 ^ 30 + j + 0.5) - (1 << 30)
  end,
}

t.test("kernels and the host agree on the cells of arrays", function()
  local function code(i, j) return 100 * i + j end
  for _, layout in ipairs { snake, gs.morton } do
    local given = gs.array { shape = { 5, 19 }, type = "i32", layout = layout, fill = code }
    local written = gs.array { shape = { 5, 19 }, fields = { { "n", "u8" }, { "x", "f64" } },
      layout = layout }
    local results = t.run {
      samples = 5 * 19, real = "f32",
      integrand = function(row)
        local i, j = (row - 1) // 19 + 1, (row - 1) % 19 + 1
        written:set(i, j, { n = j, x = given:get(i, j) + given:get(2, 3) })
      end,
      reduce = { written = written },
    }
    t.equal(results.written.value, variants.tabulate({ 5, 19 }, function(i, j)
      return { n = j, x = code(i, j) + 203 }
    end))
    t.equal(given:convert { layout = "aos" }, variants.tabulate({ 5, 19 }, code))
    t.equal({ given:sum(), given:min() }, { 19 * 1500 + 5 * 190, 101 })
    assert(given.layout == layout)
  end
end)

t.test("a reducer's result does not depend on its layout", function()
  local function run(layout)
    local function options(own)
      own.shape, own.layout = { 3, 5 }, layout
      return own
    end
    return t.as_lists(t.run {
      samples = gs.segments { offsets = { 0, 300, 303, 700 }, lanes = 2 },
      integrand = function(_, ctx)
        local i, j, x = ctx.rng:integer(3), ctx.rng:integer(5), ctx.rng:uniform()
        for name in pairs { tally = 1, bins = 1, mean = 1, most = 1 } do
          ctx.out[name]:add(i, j, x)
        end
      end,
      reduce = {
        tally = gs.tally(options {}), mean = gs.mean(options {}),
        bins = gs.histogram(options { bins = 2, lo = 0, hi = 0.8, per = "segment" }),
        most = gs.reducer(options { identity = 0, combine = math.max, per = "segment" }),
      },
    })
  end
  local expected = run("auto")
  t.close(run(snake), expected)
  t.close(run("morton"), expected)
end)

t.test("an index out of range is named as the model gave it", function()
  t.fails(function()
    t.run { samples = 4, integrand = function(i, ctx) ctx.out.n:add(1, i) end,
      reduce = { n = gs.count { shape = { 3, 3 }, layout = gs.morton } } }
  end, "index 4 is out of range 1..3 on axis 2 of 'n'")
end)
