local t = require "harness"
local gs = require "gpusim.array"

local POINT = { { "id", "u8" }, { "x", "f64" }, { "n", "u16" } }

t.test("a new array is zero, and describes itself", function()
  local a = gs.array { shape = { 2, 3 } }
  t.equal(a:tolist(), { { 0, 0, 0 }, { 0, 0, 0 } })
  t.equal({ a.shape, a.type, a.layout, #a }, { { 2, 3 }, "f64", "aos", 2 })
  t.equal(a.fields, nil)
  t.equal(rawequal(a.shape, a.shape), true)
  t.equal(tostring(a), "array {2, 3} of f64, aos")
  t.equal({ gs.is_array(a), gs.is_array({}), gs.is_array(io.stdout) }, { true, false, false })
  local r = gs.array { fields = POINT, shape = { 1 }, layout = gs.aosoa(4) }
  t.equal(r.fields, POINT)
  t.equal(r.type, nil)
  t.equal(tostring(r), "array {1} of {id: u8, x: f64, n: u16}, aosoa(4)")
end)

t.test("every kind of fill", function()
  local function filled(fill) return gs.array { shape = { 2, 2 }, fill = fill }:tolist() end
  t.equal(filled(7), { { 7, 7 }, { 7, 7 } })
  t.equal(1 / filled(-0.0)[2][2], -math.huge)
  t.equal(filled(function(i, j) return 10 * i + j end), { { 11, 12 }, { 21, 22 } })
  t.equal(filled { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 } })
  t.fails(function() filled { { 1, 2 }, { 3 } } end, "axis 2 needs a list of 2, not a list of 1")
  t.fails(function() filled(function() end) end, "cell {1, 1} must be a number, not nil")
  t.fails(function() filled("1") end, "must be a number, not '1'")
  local point = { id = 1, x = 0.5, n = 3 }
  t.equal(gs.array { fields = POINT, shape = { 2 }, fill = point }:get(2), point)
  t.equal(gs.array { fields = POINT, shape = { 1 }, fill = { point } }:tolist(), { point })
end)

t.test("every layout holds the same cells", function()
  local function number(i, j, k) return 100 * i + 10 * j + k end
  local function point(i, j, k) return { id = i, x = j / 2, n = number(i, j, k) } end
  local shape = { 5, 3, 2 }
  local numbers = gs.array { type = "i32", shape = shape, fill = number }
  local points = gs.array { fields = POINT, shape = shape, fill = point }
  for _, layout in ipairs { "auto", "soa", gs.aosoa(1), gs.aosoa(3), gs.tiled { 2, 2, 3 } } do
    local a = gs.array { type = "i32", shape = shape, fill = number, layout = layout }
    t.equal(a:tolist(), numbers:tolist())
    t.equal(a:get(5, 2, 1), 521)
    t.equal(a:reshape { 30 }:get(7), 211)
    local r = points:convert { layout = layout }
    t.equal(r:tolist(), points:tolist())
    t.equal(r:field("n"):tolist(), numbers:tolist())
  end
  t.equal(numbers:convert { layout = "tiled(2,2,2)" }.layout, "tiled(2, 2, 2)")
end)

t.test("indices", function()
  local a, grid = gs.array { shape = { 8 } }, gs.array { shape = { 2, 3 } }
  a:set(8.0, 1.5)
  t.equal(a:get(8), 1.5)
  t.fails(function() a:get(9) end, "index 9 is out of range 1..8")
  t.fails(function() a:set(0, 1) end, "index 0 is out of range 1..8")
  t.fails(function() grid:get(1, 4) end, "index 4 is out of range 1..3 on axis 2")
  t.fails(function() a:get(1.5) end, "an index must be an integer, not 1.5")
  t.fails(function() a:get("1") end, "an index must be an integer, not '1'")
  t.fails(function() grid:get(1) end, "takes 2 indices, but got 1 argument")
  t.fails(function() a:set(1) end, "takes 1 index and a value")
end)

t.test("a value that does not fit never wraps", function()
  local ranges = { u8 = { 0, 255 }, u16 = { 0, 65535 }, u32 = { 0, (1 << 32) - 1 },
    i32 = { -(1 << 31), (1 << 31) - 1 } }
  for name, range in pairs(ranges) do
    local a = gs.array { type = name, shape = { 2 }, fill = range }
    for _, value in ipairs { range[1] - 1, range[2] + 1, 0.5, 0 / 0, math.huge } do
      t.fails(function() a:set(1, value) end, "does not fit in cell {1}: " .. name .. " holds")
    end
    t.equal(a:tolist(), range)
  end
  local wide = gs.array { type = "i64", shape = { 1 }, fill = math.maxinteger }
  t.equal(wide:get(1), math.maxinteger)
  t.fails(function() wide:set(1, 2 ^ 63) end, "does not fit")
  t.fails(function() wide:convert { type = "i32" } end, "9223372036854775807 does not fit")
  t.fails(function() gs.array { type = "f32", shape = { 1 }, fill = 1e39 } end, "too large for f32")
end)

t.test("a refused record changes nothing", function()
  local a = gs.array { fields = POINT, shape = { 1 } }
  t.fails(function() a:set(1, { id = 1, x = 1 }) end, "field 'n' of cell {1} is missing")
  t.fails(function() a:set(1, { id = 1, x = 1, n = -1 }) end, "-1 does not fit in field 'n'")
  t.fails(function() a:set(1, { idd = 1, x = 1, n = 1 }) end, "no field 'idd'; did you mean 'id'?")
  t.fails(function() a:set(1, 5) end, "must be a table with the fields 'id', 'x', 'n', not 5")
  t.equal(a:get(1), { id = 0, x = 0, n = 0 })
end)

t.test("arithmetic", function()
  local a = gs.array { shape = { 4 }, fill = { 1, 1e100, 1, -1e100 } }
  t.equal({ a:sum(), a:min(), a:max() }, { 2, -1e100, 1e100 })
  a:set(3, math.huge)
  t.equal(a:sum(), math.huge)
  a:set(3, 0 / 0)
  t.equal(a:max() ~= a:max(), true)
  t.equal(gs.array { type = "i64", shape = { 2 }, fill = { 1 << 60, 1 } }:sum(), (1 << 60) + 1)
  t.equal(gs.array { type = "i64", shape = { 4 }, fill = 1 << 62 }:sum(), 2 ^ 64)
  local counts = gs.array { type = "u8", shape = { 2 }, fill = { 2, 100 } }
  t.equal(rawequal(counts:scale(0.5), counts), true)
  t.fails(function() counts:scale(6) end, "300 does not fit in cell {2}")
  t.equal(counts:tolist(), { 1, 50 })
  t.fails(function() counts:sum(1) end, "works on the whole array")
  t.fails(function() gs.array { fields = POINT, shape = { 1 } }:sum() end, 'a:field("id")')
end)

t.test("empty arrays", function()
  local a = gs.array { shape = { 2, 0 }, layout = gs.tiled { 2, 2 }, fill = 1 }
  t.equal({ a:tolist(), a:sum() }, { { {}, {} }, 0 })
  t.fails(function() a:min() end, "an empty array has no min")
  t.fails(function() a:get(1, 1) end, "out of range 1..0")
end)

t.test("mistakes say what to write", function()
  local a = gs.array { shape = { 6 } }
  t.fails(function() return a[1] end, "write a:get(i)")
  t.fails(function() a[1] = 2 end, "write a:set(i, v)")
  t.fails(function() a.shape = {} end, "a:reshape")
  t.fails(function() a.get(1) end, "with a colon")
  t.fails(function() a:to_list() end, "an array has no 'to_list'; did you mean 'tolist'?")
  t.fails(function() a:reshape { 4 } end, "cannot reshape {6} (6 cells) to {4} (4 cells)")
  t.fails(function() a:field("x") end, "it holds plain numbers")
  t.fails(function() a:convert { layout = "shared" } end, "gs.aosoa(n)", "not 'shared'")
  t.fails(function() a:convert { layout = gs.tiled { 2, 2 } } end, "one extent for each")
  t.fails(function() gs.tiled(8, 8) end, "gs.tiled{8, 8}")
  t.fails(function() gs.aosoa(0) end, "page size")
  t.fails(function() gs.array { shpae = { 1 } } end, "did you mean 'shape'?")
  t.fails(function() gs.array { shape = { 1 }, type = "u8", fields = POINT } end, "not both")
  t.fails(function() gs.array { shape = { 1e5, 1e5, 1e5 } } end, "needs 7.451e+06 GiB")
  t.fails(function() gs.load("absent.npy") end, "cannot open", "absent.npy", "model's folder")
  t.fails(function() a:save("absent/a.npy") end, "cannot write absent/a.npy: No such file")
end)

t.test("the collector feels an array's size", function()
  local alive = setmetatable({}, { __mode = "v" })
  for i = 1, 40 do alive[i] = gs.array { type = "u8", shape = { 1 << 26 } } end
  local count = 0
  for _ in pairs(alive) do count = count + 1 end
  t.equal(count < 10, true)
end)
