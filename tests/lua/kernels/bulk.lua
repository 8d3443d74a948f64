-- Operations on whole arrays, against plain Lua. On `cuda` their arrays lie on the GPU.
local arrays = require "gpusim.array"
local gs = require "gpusim"
local native_bulk = require "gpusim.native.bulk"
local t = require "harness"

local SIZES = { 0, 1, 7, 8, 9, 16, 17, 511, 513, 2500 }
if t.backend ~= "lua" then table.insert(SIZES, 16 * 32 * 32 + 3) end

local function placed(array)
  if t.backend ~= "cuda" then return array end
  local copy = arrays.like(array)
  require("gpusim.native.vegas").copy_on(t.session:backend().handle, copy, array)
  return copy
end

local function list(type, values, layout)
  return placed(gs.array { type = type, shape = { #values }, fill = values, layout = layout })
end

local function tabulate(count, f)
  local values = {}
  for i = 1, count do values[i] = f(i) end
  return values
end

math.randomseed(18)

t.test("prefix sums of every type", function()
  for _, size in ipairs(SIZES) do
    for _, type in ipairs(size < 600 and arrays.element_types or { "i32", "f64" }) do
      local values, sum = tabulate(size, function() return math.random(0, 255) end), 0
      local sums = list(type, values):cumsum()
      t.equal(sums.type, type:find "f" and "f64" or "i64")
      t.equal(sums, tabulate(size, function(i)
        sum = sum + values[i]
        return sum
      end), type .. size)
    end
  end
  t.equal(list("i32", tabulate(40, function() return -3 end)):cumsum(),
    tabulate(40, function(i) return -3 * i end))
  t.equal(list("u32", tabulate(40, function() return 1 << 31 end)):cumsum(),
    tabulate(40, function(i) return i << 31 end))
  t.equal(list("i64", { 1 << 60, 1, -3 }, gs.aosoa(2)):cumsum(),
    { 1 << 60, (1 << 60) + 1, (1 << 60) - 2 })
end)

t.test("sums of floats never fall, stand still at a 0, and have the host's bits", function()
  local values = tabulate(40000, function() return math.random(0, 1) * 1e9 ^ math.random() end)
  local sums, plain = list("f64", values):cumsum():tolist(), 0
  for i, value in ipairs(values) do
    local before = sums[i - 1] or 0
    plain = plain + value
    assert(value == 0 and sums[i] == before or value > 0 and sums[i] >= before, i)
    assert(math.abs(sums[i] - plain) <= 1e-12 * plain, i)
  end
  t.equal(gs.array { shape = { #values }, fill = values }:cumsum(), sums)
end)

t.test("sorts are stable", function()
  for _, size in ipairs(SIZES) do
    for type, draw in pairs {
      i32 = function() return math.random(-20, 20) end,
      i64 = function() return math.random(0) end,
      f32 = function() return math.random(-1000, 1000) / 8 end,
      f64 = function() return (math.random() - 0.5) * 1e9 ^ math.random(-9, 9) end,
      u32 = function() return math.random(0, 255) << 24 | 0xff00 end,
    } do
      local values, order = tabulate(size, draw), tabulate(size, function(i) return i end)
      table.sort(order, function(a, b)
        return values[a] < values[b] or values[a] == values[b] and a < b
      end)
      local array = list(type, values)
      t.equal(array:argsort(), order, type .. size)
      t.equal(array:sort(), tabulate(size, function(i) return values[order[i]] end))
      t.equal(array:sort().type, type)
    end
  end
end)

t.test("NaN sorts last, and the zeros are equal", function()
  for type, least in pairs { f64 = 2 ^ -1074, f32 = 2 ^ -149 } do
    local odd = list(type, { 0 / 0, 0.0, math.huge, -0.0, -(0 / 0), -math.huge, least, 0.0, -1 })
    t.equal(odd:argsort(), { 6, 9, 2, 4, 8, 7, 3, 1, 5 })
  end
  t.equal(list("i32", { 2 ^ 31 - 1, -2 ^ 31, 0, -1 }):argsort(), { 2, 4, 3, 1 })
  t.equal(list("i64", { math.maxinteger, math.mininteger, 0 }):argsort(), { 2, 3, 1 })
end)

t.test("take gives rows in the array's layout", function()
  local fields = tabulate(10, function(i) return { "f" .. i, arrays.element_types[i % 7 + 1] } end)
  local function record(i, j)
    local cell = {}
    for k, field in ipairs(fields) do cell[field[1]] = 20 * i + 3 * j + k end
    return cell
  end
  local picks = { 7, 1, 1, 5, 7, 2 }
  for _, layout in ipairs { "aos", "soa", gs.aosoa(4), gs.tiled { 2, 2 }, gs.morton } do
    for _, form in ipairs {
      { fields = fields, fill = record },
      { type = "u16", fill = function(i, j) return 10 * i + j end },
    } do
      form.shape, form.layout = { 7, 3 }, layout
      local array = gs.array(form)
      local rows, taken = array:tolist(), placed(array):take(list("u8", picks))
      t.equal(taken, tabulate(#picks, function(i) return rows[picks[i]] end))
      t.equal({ taken.layout, taken.shape }, { layout, { 6, 3 } })
      t.equal(array:take(picks), taken:tolist())
      t.equal(placed(array):take {}.shape, { 0, 3 })
    end
  end
end)

t.test("take checks its indices, even those that were right once", function()
  local array = list("f64", { 3, 1, 2 })
  t.fails(function() array:take(list("i32", { 1, 4 })) end, "index 4 is out of range 1..3",
    "entry 2")
  t.fails(function() array:take { 0 } end, "index 0 is out of range")
  t.fails(function() array:take(list("f64", { 1 })) end, "integer type")
  local order = array:argsort()
  t.fails(function() list("f64", { 1, 2 }):take(order) end, "index 3 is out of range 1..2")
  order:set(1, 9)
  t.fails(function() array:take(order) end, "index 9")
end)

t.test("resampling gives each weight its share, rounded up or down", function()
  for _, size in ipairs { 1, 9, 513, 5000 } do
    for _, count in ipairs { 0, 1, 100, 7001 } do
      local weights = tabulate(size, function() return math.random(0, 1) * 2 ^ math.random(20) end)
      weights[math.random(size)] = 2 ^ math.random(26)
      local array, children, before = list("f32", weights), {}, 1
      local parents, total = gs.resample(array, count):tolist(), array:sum()
      t.equal(#parents, count)
      for _, parent in ipairs(parents) do
        assert(parent >= before and parent <= size)
        children[parent], before = (children[parent] or 0) + 1, parent
      end
      for i, weight in ipairs(weights) do
        assert(math.abs((children[i] or 0) - count * weight / total) < 1, i)
      end
    end
  end
end)

t.test("resampling crosses long stretches without weight", function()
  local heavy = { [3] = 1, [9000] = 4100, [9001] = 31, [20000] = 868 }
  local weights, expected = tabulate(21000, function(i) return heavy[i] or 0 end), {}
  for i, weight in ipairs(weights) do
    for _ = 1, weight do expected[#expected + 1] = i end
  end
  t.equal(gs.resample(list("i32", weights), #expected), expected)
end)

t.test("resampling has no bias, and follows the seed", function()
  local weights, seconds = list("i32", { 7, 3 }), 0
  for _ = 1, 1000 do seconds = seconds + gs.resample(weights, 1):get(1) - 1 end
  t.near(seconds, 300, 4 * math.sqrt(1000 * 0.3 * 0.7))
  local function draws(seed)
    t.session:reset()
    return t.with({ seed = seed }, function()
      return table.concat(tabulate(40, function() return gs.resample(weights, 1):get(1) end))
    end)
  end
  assert(draws(1) == draws(1) and draws(1) ~= draws(2))
end)

t.test("bad weights and arrays are refused", function()
  t.fails(function() gs.resample(list("f64", { 3, -1 })) end, "weight 2 of gs.resample is -1")
  t.fails(function() gs.resample(list("f32", { 0 / 0, 1 })) end, "weight 1", "finite")
  t.fails(function() gs.resample(list("f64", { 1, math.huge })) end, "weight 2", "finite")
  t.fails(function() gs.resample(list("f64", { 0, 0 })) end, "sum to 0", "too small")
  t.fails(function() gs.resample(list("f64", { 1e308, 1e308 })) end, "too large")
  t.fails(function() gs.resample {} end, "at least one weight")
  t.fails(function() gs.resample({ 1 }, 1.5) end, "the count of gs.resample")
  t.fails(function() gs.array { shape = { 2, 2 } }:sort() end, "one axis, not 2")
  t.fails(function() gs.array { shape = { 2 }, fields = { { "w", "f32" } } }:cumsum() end,
    'a:field("w")')
  t.fails(function() list("f64", { 1 }):sort(true) end, "no arguments")
  t.fails(function() list("f64", { 1 }).sort() end, "with a colon")
end)

t.test("a collector's new records are sorted by sample, behind the settled ones", function()
  local count, settled, types = 3000, 5, tabulate(9, function() return "i32" end)
  local samples = tabulate(count, function() return math.random(0, 500) end)
  local order, words = tabulate(count, function(i) return i end), { count }
  for i, sample in ipairs(samples) do
    words[#words + 1] = sample
    for field = 1, #types do words[#words + 1] = i * field end
  end
  table.sort(order, function(a, b)
    local first, second = a > settled and samples[a] or -1, b > settled and samples[b] or -1
    return first < second or first == second and a < b
  end)
  local array = list("i64", words)
  for _, already in ipairs { settled, count } do
    for field, column in ipairs(native_bulk.sorted_columns(array, already, count, types)) do
      t.equal(column, tabulate(count, function(i) return order[i] * field end))
    end
  end
  t.equal(array:get(2 + 10 * (count - 1)), samples[order[count]])
end)

t.test("results outlive the reuse of memory", function()
  local ones, kept = list("i32", tabulate(9000, function() return 1 end)), {}
  local sums = ones:cumsum()
  for i = 1, 200 do
    local own = sums:take { i, 9000 }
    ones:cumsum():cumsum()
    kept[i // 10] = i % 10 == 0 and own or kept[i // 10]
  end
  for i = 1, 20 do t.equal(kept[i], { 10 * i, 9000 }) end
  t.equal(sums:get(9000), 9000)
end)
