-- Large tallies are finished in one pass, in whatever order their cells are stored.
local gs = require "gpusim"
local t = require "harness"

local SHAPE, SAMPLES = { 67, 45, 51 }, 64

t.test("a large tally has the values and errors of a small one, in each order and type", function()
  local function large(options)
    options.shape, options.batches = SHAPE, 4
    return gs.tally(options)
  end
  local reduce = { plain = large {}, tiled = large { tile = { 2, 4, 2 }, type = "f32" },
    spread = large { spread = true }, small = gs.tally { shape = { 8 }, batches = 4 } }
  local function place(cell) return 8 * cell + 3, 46 - 5 * cell, 6 * cell + 3 end
  local results = t.run { samples = SAMPLES, reduce = reduce, integrand = function(_, ctx)
    local cell, value = ctx.rng:integer(8), ctx.rng:uniform()
    local i, j, k = place(cell)
    ctx.out.small:add(cell, value)
    for _, name in ipairs { "plain", "tiled", "spread" } do ctx.out[name]:add(i, j, k, value) end
  end }
  for name, tolerance in pairs { plain = 1e-12, tiled = 1e-7, spread = 1e-12 } do
    for _, field in ipairs { "value", "stderr" } do
      local array, expected = results[name][field], results.small[field]
      local taller = gs.array { type = array.type, shape = { 67, 45, 53 } }
      taller:fill(array, { 1, 1, 3 }, taller.shape) -- which takes it straight from a GPU
      t.close(taller:get(59, 11, 47), expected:get(7), tolerance, name)
      t.equal({ array.shape, array.type }, { SHAPE, name == "tiled" and "f32" or "f64" })
      t.close(array:sum(), expected:sum(), tolerance, name)
      for cell = 1, 8 do t.close(array:get(place(cell)), expected:get(cell), tolerance, name) end
    end
  end
end)

t.test("values beyond f32 are refused, and one sample gives no errors", function()
  local value = gs.param("value", 1e60)
  local model = gs.model { samples = 1,
    reduce = { cells = gs.tally { shape = SHAPE, type = "f32" } },
    integrand = function(_, ctx) ctx.out.cells:add(1, 1, 1, value()) end }
  t.fails(function() gs.run(model) end, "f32")
  local cells = gs.run(model, { params = { value = 2 } }).cells
  t.equal(cells.value:sum(), 2)
  assert(gs.isnan(cells.stderr:get(2, 2, 2)))
end)
