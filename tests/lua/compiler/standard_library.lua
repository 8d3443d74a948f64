-- The standard library on corner values that only the run knows. host/standard_library.lua has
-- those that are known at compile time.
local agree = require "agree"
local gs = require "gpusim"
local t = require "harness"

local MAX, MIN, INFINITY, NAN = math.maxinteger, math.mininteger, math.huge, 0 / 0
local FLOATS = { 0.0, -0.0, 0.5, -0.5, 3.0, -2.5, 0x1p53, 0x1p63, -0x1p63, 1e300, -1e300, 5e-324,
  INFINITY, -INFINITY, NAN }

agree.test("rounding what no integer holds", {
  rows = agree.grid(FLOATS), is_strict = true,
  function(x) return (select(2, math.modf(x))) end,
  function(x)
    local whole, part = math.modf(x)
    return whole + part, whole == INFINITY, whole ~= whole, whole == x, whole < -1e30
  end,
  function(x) return math.type((math.modf(x))), math.type(math.ceil(x)) end,
  function(x) return math.floor(x) >= 0x1p63, math.ceil(x) > -INFINITY, math.floor(x) <= x end,
  function(x) return gs.isfinite((math.modf(x))), gs.isnan(math.floor(x)) end,
  function(x) return math.tointeger(math.floor(x)), math.tointeger(x), tonumber(x) end,
  function(x) return math.abs(x), math.sqrt(x), math.deg(x), math.rad(x), math.floor(x) / 1 end,
})

agree.test("pairs of floats", {
  rows = agree.grid(FLOATS, FLOATS), is_strict = true,
  function(x, y) return math.min(x, y), math.max(x, y), math.fmod(x, y), math.atan(x, y) end,
  function(x, y) return math.log(x, y), math.min(x, y, 1.0), math.max(NAN, x, y) end,
})

local function first_turns(first, last, step)
  local turns, latest = 0, nil
  for i = first, last, step do
    turns, latest = turns + 1, i
    if turns == 3 then break end
  end
  return turns, latest
end

agree.test("the bounds of `for`", {
  rows = agree.grid({ 1, MAX - 1, MIN + 1 }, FLOATS, { 1, -1, MAX }), is_strict = true,
  first_turns,
  function(_, x, step) return first_turns(x, 2.0, step) end,
  function(_, x, step) return first_turns(0.5, x, step) end,
  function(first, _, step) return first_turns(first, NAN, step) end,
  function(first) return first_turns(first, INFINITY, 1) end,
})

local function powers(base, last)
  local rows = {}
  for n = -last, last do
    table.insert(rows, { tonumber((base == 2 and "0x1p" or "1e") .. n), base, n })
  end
  return rows
end

-- Models round these down, so the last bit counts.
for real, lasts in pairs { f64 = { 200, 22 }, f32 = { 100, 10 } } do
  local rows = powers(2, lasts[1])
  table.move(powers(10, lasts[2]), 1, 2 * lasts[2] + 1, #rows + 1, rows)
  agree.test("whole powers and their logarithms in " .. real, {
    rows = rows, keys = { real = real }, is_strict = true, tolerance = 0,
    function(x, base, n) return n < 0 or base ^ n == x and (-base) ^ n == (1 - n % 2 * 2) * x end,
    function(x, base, n) return base ~= 2 or 2 ^ n == x and 0.5 ^ (n // 2) * 2 ^ (n // 2) == 1 end,
    function(x, base) return math.log(x, base), math.log(x, base + 0.0) end,
    function(x, base) return math.log(x, base == 2 and "2" or "10") end,
  })
end

local NUMERALS = { "7", " 0x10 ", "-3", "abc", "", "1\0", "12" }
local MIXED = { "7", 8, "x", true, "9.0", 2.5, {} }
local NAMES = { a = "1", b = "22" }
local SHOWN = setmetatable({ text = "abc" }, { __tostring = function(self) return self.text end })
local Ranked = { __lt = function(a, b) return a.rank < b.rank end }

agree.test("one of several strings", {
  rows = agree.grid({ 1, 2, 3, 4, 5, 6, 7 }, { 1, 2, 3 }), is_strict = true,
  function(i) return tonumber(NUMERALS[i]), math.tointeger(NUMERALS[i]) end,
  function(i) return tonumber(NUMERALS[i], 16), rawlen(NUMERALS[i]), utf8.len(NUMERALS[i]) end,
  function(i) return tonumber(i > 3 and "2.5" or "1e2"), math.tointeger(MIXED[i]) end,
  function(i) return tonumber(i > 3 and "2" or i == 2 and i or nil), math.type(MIXED[i]) end,
  function(_, n) return math.abs(NUMERALS[n]), math.floor(NUMERALS[n]), math.modf(NUMERALS[n]) end,
  function(_, n) return math.fmod(NUMERALS[n], 0), math.ult(NUMERALS[n], 8), NUMERALS[n] // 2 end,
  function(i, n) return math.max(NUMERALS[i], NUMERALS[n]), math.min("10", NUMERALS[i]) end,
  function(i, n) return ("%5s|%q"):format(NUMERALS[n], i > 3), ("%d"):format(NUMERALS[n]) end,
  function(i) return (i > 3 and "%.1s" or "%-6s|"):format(SHOWN), ("%.2s"):format(i > 2) end,
  function(i) return (i > 3 and "ab" or "ba!"):gsub("%a", NAMES) end,
  function(i) return ("ab"):gsub("%a", function(c) return i > 3 and c:upper() end) end,
  function(i) return ("ab"):gsub("%a", { a = i > 3 and "x" or nil, b = "y" }) end,
  function(i, n) return table.concat({ "a", NUMERALS[n] }, i > 3 and "," or nil) end,
  function(i)
    local sum = 0
    for digit in NUMERALS[i]:gmatch("%d") do sum = sum + tonumber(digit) end
    return sum
  end,
  function(i, n)
    return math.max(setmetatable({ rank = i }, Ranked), setmetatable({ rank = 2 * n }, Ranked)).rank
  end,
})

local function counted(n, ...)
  return setmetatable({ n = n, ... }, { __len = function(self) return self.n end })
end

agree.test("lengths that depend on the run", {
  rows = agree.grid({ 1, 2, 3 }, { 0, 1 }), is_strict = true,
  function(i, past)
    local list = ({ { 1 }, { 1, 2 }, { 1, 2, 3 } })[i]
    return table.remove(list, #list + past), list[1], list[2], list[3]
  end,
  function(i)
    local list = ({ { 3 }, { 1 }, { 1, 2 } })[i]
    return table.remove(list), list[1], list[2]
  end,
  function(i, past)
    local list = counted(i - 1, 5, 6, 7)
    return table.remove(list, #list + past), list[1], list[2], list[3]
  end,
  function(i, past)
    local list = counted(i, 5, 6, 7, 8)
    table.insert(list, #list + past, 9)
    return list[1], list[2], list[3], list[4]
  end,
  function(i, past)
    local list = { 5, 6, 7, 8 }
    return table.remove(list, i + past + 0.0), #list, table.unpack(list)
  end,
  function(i, past) return table.unpack(table.move({ 1, 2, 3, 4 }, 1 + past, i, 2)) end,
  function(i) return table.concat(({ {}, { "a" }, { "a", 2 } })[i], "-") end,
})

t.test("ties and NaN sort alike on every back end", function()
  local function sorted()
    return t.run { samples = 200, integrand = function(_, ctx)
      local records, numbers = {}, {}
      for k = 1, 5 do
        records[k] = { key = ctx.rng:integer(3), name = k }
        numbers[k] = math.sqrt(ctx.rng:integer(9) - 3)
      end
      table.sort(records, function(a, b) return a.key < b.key end)
      table.sort(numbers)
      return records[2].name + (numbers[2] < 2 and 10 or 0)
    end }.integral.value
  end
  t.close(sorted(), t.with({ backend = "lua" }, sorted))
end)

-- Each is refused or fails at its line, where it could give another answer than Lua.
local function maybe(i) if i > 1 then return nil end end
local function pair(i) if i > 1 then return 1, 2 else return 1 end end
local function either(i) if i > 2 then return 3, 4 else return pair(i) end end

for _, case in ipairs {
  { function(i) return tonumber(("%.1f"):format(i / 3)) or 0 end, "made from run-time values" },
  { function(i) return math.tointeger(tostring(i)) or 0 end, "made from run-time values" },
  { function() return tostring({}) == tostring({}) and 1 or 0 end, "made from run-time values" },
  { function() return #("%s"):format(NAMES) end, "made from run-time values" },
  { function(i) return #("a"):gsub("a", { a = i }) end, "must be a value known" },
  { function(i) return tonumber(i, 10) end, "must be a value known" },
  { function() return #string.dump(pair) end, "cannot be a table, a function or userdata" },
  { function(i) return #{ i, nil, 3 } end, "element 2 is nil and element 3 is not" },
  { function(i) return select(3, table.unpack { i, nil, 3 }) end, "no definite length" },
  { function(i) return select("#", maybe(i)) end, "number of these values" },
  { function(i) return table.pack(either(i)).n end, "number of these values" },
  { function(i) return select(-1, pair(i)) or 0 end, "number of these values" },
  { function(i) return table.remove({ 1, 2 }, i + 1) or 0 end, "only if position <= #list" },
  { function(i) return math.floor(i / 0) + 1 == INFINITY and 1 or 0 end, "no integer repres" },
  { function(i) return gs.isfinite(math.ceil(i / 0) + 1) and 1 or 0 end, "no integer repres" },
  { function(i) return math.floor(i / 0) * 0 end, "no integer repres" },
  { function(i) return #math.type(-math.ceil(i * 1e30)) end, "no integer repres" },
  { function(i) return math.max(i, "2") end, "attempt to compare number with string" },
} do
  local place = ("standard_library.lua:%d:"):format(debug.getinfo(case[1], "S").linedefined)
  t.test(place .. " " .. case[2], function()
    t.fails(function() t.run { samples = 2, integrand = case[1] } end, place, case[2])
  end)
end
