-- What is checked of a gs.layout, and what it costs.
local gs = require "gpusim"
local own_layouts = require "gpusim.layout"
local t = require "harness"
local variants = require "variants"

local function cells(shape) return shape[1] * shape[2] end

local function array_in(index, size)
  return gs.array { shape = { 3, 4 }, layout = gs.layout { size = size or cells, index = index } }
end

t.test("a layout must be one-to-one and in range", function()
  t.fails(function() array_in(function(_, i, j) return (i - 1) * 3 + j end) end,
    "not one-to-one", "{1, 4} and {2, 1} at 4")
  t.fails(function() array_in(function(_, i, j) return i * 4 + j end) end, "{3, 1} at 13", "12")
  t.fails(function() array_in(function() return 0 end) end, "{1, 1} at 0")
  t.fails(function() array_in(function() return 1.5 end) end, "{1, 1} at 1.5")
  t.fails(function() array_in(function() end) end, "{1, 1} at nil")
  t.fails(function() array_in(print, function() return -1 end) end, "the size of the layout")
  t.fails(function() gs.layout { size = cells } end, "the index of gs.layout")
  t.fails(function() gs.layout { size = cells, index = cells, name = "aos" } end, "'aos'")
  t.fails(function() gs.sum { layout = gs.morton } end, "`shape`")
  t.fails(function() gs.tally { shape = { 4 }, tile = { 2 }, layout = gs.morton } end, "`tile`")
end)

t.test("a layout cannot change after its check", function()
  local function read(array)
    return function() t.run { samples = 3, integrand = function(i) return array:get(i, 1) end } end
  end
  local turn, turns = 0, gs.array { shape = { 1 }, type = "i32" }
  local moving = array_in(function(_, i, j) return ((i - 1) * 4 + j + turn) % 12 + 1 end)
  turn = 1
  t.fails(read(moving), "has moved the cell {1, 1}")
  t.fails(read(array_in(function(_, i, j) return (i - 1) * 4 + j + turns:get(1) end)),
    "cannot use an array")
end)

t.test("Morton order interleaves the bits that each axis has", function()
  local shapes = { { 7 }, { 8, 8 }, { 3, 70 }, { 33, 1, 5 }, { 5, 9, 3 }, { 2, 3, 4, 5 } }
  for _, shape in ipairs(shapes) do
    t.equal(own_layouts.order(gs.morton, shape).places, variants.tabulate(shape, function(...)
      local indices, place, to = { ... }, 0, 0
      for bit = 0, 7 do
        for axis = #shape, 1, -1 do
          if 1 << bit < shape[axis] then
            place, to = place | (indices[axis] - 1 >> bit & 1) << to, to + 1
          end
        end
      end
      return place
    end))
  end
end)

t.test("a tuning can name a layout, and the tuner tries those that suit", function()
  local columns = gs.layout { name = "columns", size = cells,
    index = function(shape, i, j) return (j - 1) * shape[1] + i end }
  gs.layout { name = "cubes", size = function(shape) return cells(shape) * shape[3] end,
    index = cells }
  local field = gs.array { shape = { 4, 8 }, fill = function(i, j) return 10 * i + j end }
  local function model(layout)
    return gs.model { samples = 4, tuning = { layouts = { field = layout } },
      integrand = function(i) return field:get(i, 2 * i) end }
  end
  for _, layout in ipairs { columns, "columns", "morton" } do
    t.equal(gs.run(model(layout)).integral.value, 30)
    t.equal(tostring(t.compile(model(layout)).relaid[field].layout), tostring(layout))
  end
  local tried = {}
  for _, group in ipairs(require "gpusim.tuning.candidates" { compilation = t.compile(model()),
    session = t.session, job = {}, plan = { writable = {} }, writes = { [field] = 0 } }) do
    for _, knobs in ipairs(group) do tried[knobs.layouts and knobs.layouts.field or ""] = true end
  end
  assert(tried.columns and tried.morton and not tried.cubes)
end)
