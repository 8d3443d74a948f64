-- Data that changes between launches without another kernel.
local gs = require "gpusim"
local t = require "harness"

t.test("variables and a hot spot's place are arguments of the kernel", function()
  local height, column = gs.variable("x", 1.5), gs.variable("x", 2, "i32")
  local cells = gs.sum { shape = { 6 }, layout = gs.hot_spot { first = { 1 }, last = { 2 } } }
  gs.move_hot_spot(cells, { 1 })
  local model = gs.model { samples = 4, reduce = { cells = cells },
    integrand = function(_, ctx) ctx.out.cells:add(column(), height()) end }
  local source = t.compile(model).source
  t.equal(gs.run(model).cells.value:tolist(), { 0, 6, 0, 0, 0, 0 })
  height:set(2)
  column:set(5)
  gs.move_hot_spot(cells, { 4 })
  local results, facts = gs.run(model, { stream = 7 })
  t.equal(results.cells.value:tolist(), { 0, 0, 0, 0, 8, 0 })
  t.equal({ height(), column(), facts.stream }, { 2, 5, 7 })
  t.equal(t.compile(model).source, source)

  gs.move_hot_spot(cells, { 5 })
  t.fails(function() gs.run(model, { accumulate = true }) end, "has moved")
  t.fails(function() gs.move_hot_spot(cells, { 6 }) end, "index 1 of the hot spot")
  t.fails(function() column:set(0.5) end, "no integer representation")
end)

t.test("a preview reads params, and inputs can be told from other arrays", function()
  local width, list = gs.param("width", 3), gs.array { shape = { 2 }, fill = 4 }
  local input = gs.input("list", list)
  t.equal({ gs.preview(function() return width(), input:sum() end) }, { 3, 8 })
  t.fails(width, "only inside kernels")
  t.equal({ gs.is_input(input), gs.is_input(list) }, { true, false })
end)

t.test("an array is scaled along its last axes", function()
  local factors = gs.array { shape = { 2 }, fill = { 2, -3 } }
  for _, element in ipairs { "f32", "f64", "i32" } do
    local array = gs.array { type = element, shape = { 2, 2 }, fill = { { 1, 2 }, { 0, 4 } } }
    t.equal(array:scale(factors):tolist(), { { 2, -6 }, { 0, -12 } }, element)
  end
  local function cell(i, j) return i * j - 5 end
  local long = gs.array { type = "f32", shape = { 999, 3 }, fill = cell }
  long:scale(gs.array { shape = { 3 }, fill = { 1, -2, 4 } })
  t.equal({ long:get(700, 2), long:min(), long:max() },
    { -2 * cell(700, 2), -2 * cell(999, 2), 4 * cell(999, 3) })
  local steep = gs.array { shape = { 3001 },
    fill = function(i) return ({ 1e30, 1, -1e30 })[i % 3 + 1] end }
  t.equal(steep:sum(), 1001)
  t.fails(function() long:scale(1e36) end, "f32")
  long:set(500, 1, 0 / 0)
  assert(gs.isnan(long:min()) and gs.isnan(long:max()))
  t.fails(function() gs.array { shape = { 2, 3 } }:scale(factors) end, "the last axes")
end)
