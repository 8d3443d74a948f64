-- Each function of the standard library, on every combination of corner values that are known at
-- compile time. A kernel gives exactly what Lua gives, and stops where Lua raises an error.
local agree = require "agree"
local gs = require "gpusim"
local primitives = require "gpusim.kernel.primitives"
local t = require "harness"

local NIL = {} -- stands for nil in the lists below
local MAX, MIN = math.maxinteger, math.mininteger
local NUMBERS = { 0, 1, -1, 2, 10, MAX, MIN, 0.0, -0.0, 2.0, -2.5, 1e308, 5e-324, 0x1p63, -0x1p63,
  1 / 0, -1 / 0, 0 / 0 }
local OTHERS = { "10", "9", "-3", "0", " 0x10 ", "2.0", "9007199254740993", "1\0", "", "a", true,
  false, NIL, { 1 } }
local ANY = table.move(OTHERS, 1, #OTHERS, #NUMBERS + 1, { table.unpack(NUMBERS) })
local FEW = { 0, 2, -3, MIN, -0.0, 2.5, 1 / 0, 0 / 0, "10", "9", "a", false, NIL }
local POSITIONS = { NIL, -1, 0, 1, 2, 3, 4, 5, 2.0, 1.5, "2", false, MAX, MIN }
local TEXTS = { "", "ab cd", "1,22", "é\0", 12, NIL }

local function shown(values)
  local texts = {}
  for i = 1, values.n do
    local value = values[i]
    texts[i] = type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  return "(" .. table.concat(texts, ", ") .. ")"
end

-- What the call returns while a kernel is compiled; nil if the compiler does not get past it.
local function evaluate(f, arguments)
  local results
  local function keep(...) results = table.pack(...) end
  local _, problem = pcall(t.compile, gs.model { integrand = function()
    primitives.at_compile_time(keep, f(table.unpack(arguments, 1, arguments.n)))
  end })
  return results, problem
end

local function difference(f, arguments)
  local expected = table.pack(pcall(f, table.unpack(arguments, 1, arguments.n)))
  local actual, problem = evaluate(f, arguments)
  if not expected[1] then
    if actual then return "Lua fails, but a kernel gives " .. shown(actual) end
    local is_located = type(problem) == "table" or problem:find("standard_library.lua:%d+:")
    return not is_located and "no line in: " .. problem or nil
  end
  expected = table.pack(table.unpack(expected, 2, expected.n))
  if not actual then return ("Lua gives %s, but: %s"):format(shown(expected), problem) end
  for i = 1, math.max(actual.n, expected.n) do
    if actual.n ~= expected.n or not agree.matches(actual[i], expected[i], 1e-15, true) then
      return ("Lua gives %s, but a kernel %s"):format(shown(expected), shown(actual))
    end
  end
end

-- The lists hold the values of each argument.
local function same(name, f, ...)
  local rows, count = agree.grid(...), select("#", ...)
  t.test(("%s with %d arguments"):format(name, count), function()
    local problems = {}
    for _, row in ipairs(rows) do
      row.n = count
      for i = 1, count do
        if row[i] == NIL then row[i] = nil end
      end
      local problem = difference(f, row)
      if problem and #problems < 8 then table.insert(problems, shown(row) .. ": " .. problem) end
    end
    if #problems > 0 then error({ message = table.concat(problems, "\n") }) end
  end)
end

local BINARY = { atan = true, fmod = true, log = true, max = true, min = true, ult = true }
for name in ("abs acos asin atan ceil cos deg exp floor fmod log max min modf rad sin sqrt tan "
  .. "tointeger type ult"):gmatch("%a+") do
  same("math." .. name, math[name])
  same("math." .. name, math[name], ANY)
  if BINARY[name] then same("math." .. name, math[name], FEW, FEW) end
end
same("math.log", math.log, { 1000, 0x1p29, 243 }, { 2, 10, 2.0, "2", "10", 3 })
same("math.max", math.max, { 1, 0 / 0, "9" }, { 1.0, 2, "10" }, { 0 / 0, 1, "1" })

for _, name in ipairs { "type", "tonumber", "rawlen", "getmetatable", "assert", "next" } do
  same(name, _G[name])
  same(name, _G[name], ANY)
end
same("tostring", tostring)
same("tostring", tostring, NUMBERS)
same("tostring", tostring, { "a", true, NIL, setmetatable({}, { __tostring = function() end }),
  setmetatable({}, { __tostring = function() return 1.5 end }) })
same("tonumber", tonumber, { "10", "z", "1.5", 10, NIL }, { NIL, 2, 36, 37, 8.0, "16", false })
same("rawequal", rawequal, { 1 })
same("rawequal", rawequal, FEW, FEW)
same("rawget", rawget, { { 5, [0] = 6, [2.5] = 7 }, "a" }, FEW)
same("rawset", function(key, value) return rawget(rawset({}, key, value), key) end, FEW, { 1, NIL })
same("select", function(n) return select(n, "a", nil, "c") end, POSITIONS)
same("ipairs' iterator", ipairs {}, { { 5, 6 } }, { 0, 1, 2, MAX })

for _, operator in ipairs { "+", "-", "*", "/", "//", "%", "^", "&", "<<", "..", "<", "<=",
  "==" } do
  same(operator, load(("return function(a, b) return a %s b end"):format(operator),
    "@standard_library.lua")(), FEW, FEW)
end

same("for", function(first, last, step)
  local turns, latest = 0, nil
  for i = first, last, step do turns, latest = turns + 1, i end
  return turns, latest
end, { 1, 1.0, "1", 0 / 0 }, { 2, -2.5, "2", NIL }, { 1, -1, 0.5, "1", 0, 0 / 0 })

-- Tables

local function list(length)
  local made = {}
  for i = 1, length do made[i] = 10 * i end
  return made
end

local function contents(l) return l[0], l[1], l[2], l[3], l[4], l[5], l[6] end

local LENGTHS, NEAR = { 0, 1, 3 }, { NIL, 0, 1, 2, 4, 2.0, "3", 1.5 }

same("table.insert", function(length, ...)
  local l = list(length)
  table.insert(l, ...)
  return contents(l)
end, LENGTHS, POSITIONS, { 7, NIL })
same("table.remove", function(length, position)
  local l = list(length)
  l[0] = "zero"
  return table.remove(l, position), contents(l)
end, LENGTHS, POSITIONS)
same("table.unpack", table.unpack, { list(3), { nil, 2, nil, 4 }, "ab" }, NEAR, NEAR)
same("table.unpack", table.unpack, { list(3) }, { MIN, MAX }, { MIN, MIN + 1, MAX })
same("table.concat", table.concat, { {}, { 1, "b", 2.0 }, { 1, {} }, "ab" },
  { NIL, ",", 0, false }, { NIL, 2, "2", 1.5 }, { NIL, 0, 2.0, 4 })
same("table.move", function(first, last, position, is_other)
  local l = list(3)
  return contents(table.move(l, first, last, position, is_other and { 1 } or nil))
end, { 1, 2, "2", MAX }, { 0, 3, 2.0, MIN, NIL }, { 0, 1, 2, 4, MAX }, { false, true })
same("table.pack", function(...) return table.pack(...).n, contents(table.pack(...)) end,
  { 1, NIL }, { 2, NIL })
same("table.sort", function(a, b, c, is_before)
  local l = { a, b, c }
  table.sort(l, is_before)
  return contents(l)
end, { 3, "3", MIN }, { -1 / 0, "10", 4 }, { 2.5, "9" }, { NIL, false, function(a, b)
  return a > b
end })

-- Metamethods see the same reads and writes, in the same order.
same("proxies", function(name, a, b, c)
  local log, cells = "", list(3)
  local proxy = setmetatable({}, {
    __len = function() return 3 end,
    __index = function(_, key)
      log = log .. " get" .. key
      return cells[key]
    end,
    __newindex = function(_, key, value) log, cells[key] = log .. " set" .. key, value end,
  })
  if name == "insert" then table.insert(proxy, a, b) end
  if name == "remove" then table.remove(proxy, a) end
  if name == "unpack" then table.unpack(proxy, a, b + c) end
  if name == "concat" then table.concat(proxy, "", a, b) end
  if name == "move" then table.move(proxy, a, b, c) end
  if name == "copy" then table.move(proxy, a, b, c, {}) end
  return (log:gsub(" set4$", ""))
end, { "insert", "remove", "unpack", "concat", "move", "copy" }, { 1, 2, 3 }, { 3 }, { 1, 2, 5 })

-- Strings

for _, name in ipairs { "len", "lower", "upper", "reverse", "packsize" } do
  same("string." .. name, string[name], TEXTS)
end
for name, f in pairs { sub = string.sub, byte = string.byte, len = utf8.len, offset = utf8.offset,
  codepoint = utf8.codepoint, char = utf8.char } do
  same(name, f, TEXTS, { NIL, 2, -1, MIN, "2", 1.5 }, { NIL, 3 })
end
same("string.rep", string.rep, TEXTS, { 0, 2, 2.0, 1.5 }, { NIL, "," })
same("string.char", string.char, { 65, "66", 256, NIL })
same("string.pack", function(...) return string.unpack("<i2d", string.pack("<i2d", ...)) end,
  { 1, 1 << 20 }, { -0.0, 0 / 0, "1" })

local PATTERNS = { "", "%w+", "(%w)(%w)", "()", "^%w", "x", "[", 2 }
same("string.find", string.find, TEXTS, PATTERNS, { NIL, 3 }, { NIL, true })
same("string.match", string.match, TEXTS, PATTERNS)
same("string.gmatch", function(...)
  local found = ""
  for a, b in string.gmatch(...) do found = ("%s %s/%s"):format(found, a, b) end
  return found
end, TEXTS, PATTERNS, { NIL, 3 })
same("string.gsub", string.gsub, { "ab cd", 1223, NIL }, PATTERNS, { "<%0>", "%2", 5, NIL, true,
  { ab = "X", a = 1.5, cd = false, [2] = "two", c = {} }, string.upper, tostring,
  setmetatable({}, { __index = function(_, key) return key .. key end }),
  function(a, b) return b and b .. a end }, { NIL, 1 })
same("utf8.codes", function(text, is_lax)
  local sum = 0
  for position, code in utf8.codes(text, is_lax) do sum = sum + position * code end
  return sum
end, { "", "aé€", "\xff", "\u{7fffffff}" }, { false, true })

local SHOWN = setmetatable({}, { __tostring = function() return "shown" end })
local DIRECTIVES = { "%d", "%5s", "%-6.2s|", "%q", "%x", "%.3f", "%g", "%a", "%c", "%%", "100%",
  "%y", "%s%s", "%5%", "a\0%s", 7 }
same("string.format", string.format, DIRECTIVES)
same("string.format", string.format, DIRECTIVES,
  { 65, 2.0, -2.5, MIN, 1 / 0, "10", "a\0", true, NIL, SHOWN })
