-- Writes random functions of two integers and two floats, as Lua text, from math.random.
--
-- Variables keep one type, so that no integer becomes a float. Floats stay small multiples of 1/16,
-- so that all arithmetic is exact, with or without fused multiply-adds. Nothing can fail.
--
-- Odd seeds share records and closures between variables, which the compiler may refuse in two ways
-- (about one function in a hundred). Even seeds have to compile.
local random = math.random

local PRELUDE = [[
local PRIMES = { 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37 }
local ROWS = { { 4 }, { -1, 1 << 40, 6 }, { 9, 8, 7, 6, 5, 4, 3, 2, 1, 0 } }
local KINDS = { { i = 3, f = 0.5 }, { i = -8, f = 2.0, o = 1 }, { i = 1 << 31, f = -7.25 } }
local NUMERALS, NAMES = { '7', ' 0x10 ', '-3' }, { a = 'bb', x = false }
local WORDS = { '12', 'abc', '', '-0x1' }
local function copy(r) return { i = r.i, f = r.f, o = r.o } end
local function twice(v) return 2 * v end
local function tame(x) return x // 0.0625 % 4096 * 0.0625 - 128 end
local function list(n, v) local l = {} for i = 1, n do l[i] = v ~ i end return l end
]]

-- $x is an expression of kind x, and @x a variable. The kinds: integer, float, boolean, optional
-- integer, record, list, matrix, list of records (p), function (g), string, small integer (k),
-- constant, plain float (y), integer's numeral (d) and word that may be one (w).
local LEAVES = {
  i = { "@i", "@i", "@i", "$c", "@r.i" },
  f = { "$y" },
  y = { "@f", "@f", "@r.f", "0.5", "-3.0", "0.0", "1.0", "17.25" },
  b = { "@b", "@b", "true", "false" },
  o = { "@o", "nil", "@i", "@r.o" },
  k = { "(@i % 5)", "(@i & 15)", "(@i % 7 - 3)", "2", "1" },
  c = { "0", "1", "2", "3", "7", "(-1)", "(-5)", "31", "32", "64", "255", "0x7fffffff",
    "0x80000000", "0xffffffff", "(-0x80000000)", "(1 << 62)", "0x7fffffffffffffff", "(1 << 63)" },
  s = { "@s", "'a'", "'bb'", "'ccc'" },
  d = { "NUMERALS[@i % 3 + 1]", "(@b and '2' or '5')", "('10')" },
  w = { "WORDS[@i % 4 + 1]", "(@b and '2' or @o)", "$d" },
  r = { "$R(@r)", "{ i = @i, f = @f }" },
  l = { "list(3, @i)", "list(10, @i)", "list(9, 0)" },
  m = { "{ list(4, @i), list(4, 1), list(4, @i) }", "{ list(2, @i), list(2, 5) }" },
  p = { "{ $n, $n, $n }", "{ $n, $n, $n, $n, $n, $n, $n, $n, $n }" },
  n = { "{ i = @i, f = @f }" },
  g = { "$G", "math.abs" },
}
local BRANCHES = {
  i = { "($i + $i)", "($i - $i)", "($i * $i)", "($i + $k)", "($k * $k)", "(- $i)", "(~$i)",
    "($i & $i)", "($i | $i)", "($i ~ $i)", "($i << $k)", "($i >> $k)", "($i << $i)", "($k << $k)",
    "($i // ($i | 1))", "($i % ($i | 1))", "($i // 4)", "($i % 6)", "($k // 3)", "($i >> 33)",
    "($i & 0xffffffff)", "math.fmod($i, 5)", "math.abs($i)", "math.min($i, $i)", "math.max($i, $k)",
    "math.floor($f)", "math.ceil($f)", "($b and $i or $i)", "($o or $i)", "#$s", "@g($i)", "$k",
    "(-PRIMES[$i % 12 + 1])", "(PRIMES[$i] or $i)", "(ROWS[$i % 3 + 1][$k] or $i)", "(@l[$k] or 0)",
    "#ROWS[$i % 3 + 1]", "KINDS[$i % 3 + 1].i", "@l[$i % 3 + 1]", "@l[$i % #@l % 3 + 1]", "@l[2]",
    "@m[$i % 2 + 1][$i % 2 + 1]", "@m[1][$i % 2 + 1]", "@p[$i % 3 + 1].i", "($r).i" },
  f = { "($f + $f)", "($f - $f)", "($y * $y)", "(- $f)", "($f / 4)", "($f // 2)", "($f % 3)",
    "($k * $y)", "($k / 2)", "math.abs($f)", "math.min($f, $f)", "($b and $f or $f)", "($y) ^ 2",
    "KINDS[$i % 3 + 1].f", "@p[$i % 3 + 1].f", "(math.floor($f) + 0.5)" },
  b = { "($i < $i)", "($i <= $i)", "($i == $i)", "($i ~= $k)", "($k > $k)", "($i >= $c)",
    "($f < $f)", "($f >= $y)", "($f == $f)", "($i < $f)", "($f <= $k)", "(not $b)", "($b and $b)",
    "($b or $b)", "($b == $b)", "($o == nil)", "(not $o)", "($o == $o)", "($s == $s)",
    "($s < $s)", "($i % 2 == 0)", "($i % 3 == 1)" },
  o = { "($b and $i or nil)", "($o and $i)", "($o or $o)", "KINDS[$i % 3 + 1].o",
    "rawget(@l, $k)" },
  s = { "($b and $s or $s)", "({ 'a', 'bb', 'x', 'a' })[$i % 4 + 1]" },
  r = { "{ i = $i, f = tame($f), o = $o }", "($b and $r or $r)", "$R(@p[$i % 3 + 1])" },
  g = { "($b and $G or $g)" },
}
-- Without and with sharing.
local SHARING = { R = { "copy", "" }, G = { "twice", "@g" }, P = { "2", "$i % 3 + 1" } }
local LIBRARY = {
  i = { "tonumber($d)", "math.tointeger($d)", "($d + $i)", "math.floor($d)", "(math.modf($f))",
    "math.floor(math.log(1 << ($i & 31), 2))", "math.floor(math.log(1000, $b and 10 or 2))",
    "math.fmod($i, $i | 1)", "math.max(table.unpack(@l, 1, 3))", "(select(2, $o, $i))",
    "select(-1, $i, ($i))", "select('#', $o, ($o))", "table.pack($i, ($o)).n", "rawlen(@l)",
    "rawlen($s)", "utf8.len($s)", "#($s):rep(2, ', ')", "#('%4s|%q'):format($s, $d)",
    "#table.concat({ $d, 1 }, $s)", "select(2, ($s):gsub('b', 'x'))", "select(2, next(@l))",
    "(assert($i))", "(string.unpack('<i2', string.pack('<i2', $d)))" },
  f = { "select(2, math.modf($f))", "math.fmod($f, 3)", "math.max($f, $f, $y)", "math.abs($d)",
    "math.sqrt(($y) ^ 2)", "tonumber($b and '0.5' or '-2e1')", "2 ^ ($i % 7 - 3)" },
  b = { "math.ult($i, $i)", "(math.type($o) == 'integer')", "(type($w) == 'string')",
    "rawequal($o, $i)", "(tostring($b) == 'true')", "(($s):match('^b') ~= nil)",
    "(math.type(math.floor($y / 0)) == 'float')", "(math.modf($y / 0) == math.huge)",
    "(($s):upper() == 'BB')", "(getmetatable($w) == nil)" },
  o = { "tonumber($w)", "math.tointeger($w)", "math.tointeger($f)", "tonumber($s, 16)",
    "(($s):byte(2))", "(($s):find('c', 2))" },
  s = { "($s):sub(2)", "(($s):gsub('^.', NAMES))", "('%.2s'):format($s)", "math.max($s, 'b')",
    "(($s):gsub('c+', function() return @b and 'a' end))", "tostring($s)" },
}
local STATEMENTS = {
  "@I = $i", "@I = $i", "@I = $i", "@f = tame($f)", "@b = $b", "@o = $o", "@s = $s", "@r = $r",
  "@I, @o = $i, $o", "@r.i = $i", "@r.f = tame($f)", "@r.o = $o", "@l[$i % 3 + 1] = $i",
  "@l[1] = $i", "do local l = @l l[$i % #l + 1] = $i end", "@m[$i % 2 + 1][$i % 2 + 1] = $i",
  "@m[2][$i % 2 + 1] = $i", "@p[$i % 3 + 1].i = $i", "@p[$P] = $n", "@g = $g",
  "do local v = @o if v then @I = v + $i end end", "a, b = b, a",
  "do local v = @i if v >= 0 and v < 9 then @I = PRIMES[v + 1] * v end end",
  "do local l = {} for k = 1, 66 do l[k] = k * $i @I = $i end @I = -l[$i % 66 + 1] end",
  "do local l = {} for k = 1, 66 do l[k] = k < $i end l[$k % 9 + 1] = $b @b = not l[2] end",
  "do local l = { $i } for _ = 1, 65 do l[#l + 1] = l[#l] + $i end @I = -l[$i % #l + 1] end",
}
local LIBRARY_STATEMENTS = {
  "do local l = { $i, $i, $k } table.sort(l) @I = l[1] - l[2] end",
  "do local l = { $i, $i, $k } table.sort(l, math.ult) @I = l[$i % 3 + 1] end",
  "do local l = @l table.insert(l, $i % 3 + 1, $i) @I = table.remove(l, $i % 3 + 1) end",
  "do local l = { $i } table.insert(l, $i) @I, @o = table.remove(l, 1), table.remove(l, 2) end",
  "do local l = ({ { 1, $i }, { $i } })[$i % 2 + 1] @o = table.remove(l, #l + 1) or l[2] end",
  "do local l = ({ { 1, $i }, { $i } })[$i % 2 + 1] @I, @o = table.remove(l), l[1] end",
  "table.move(@l, 1, $i % 3, 2)", "table.move(@l, 2, 3, $i % 2 + 1, @l)",
  "rawset(@l, $i % 3 + 1, $i)", "for _, v in pairs { v = $i, u = $i } do @I = @i * 3 + v end",
  "for v in ($d):gmatch('%d') do @I = @i * 3 + v end",
  "for _, v in utf8.codes('aé') do @I = @i ~ v end",
  "@I = setmetatable({}, { __index = function(_, k) return k + @i end })[$i]",
}
local LOOPS = { "for %s = 1, 3 do", "for %s = 1, 18 do", "for %s = $k, $k do",
  "for %s = $k, -2, -2 do", "for %s = 0, $k, $i %% 3 + 1 do", "for _, %s in ipairs(@l) do",
  "for _, %s in ipairs(ROWS[$i %% 3 + 1]) do" }
local KINDS = { "i", "i", "f", "b", "o", "s", "r", "r", "l", "m", "p" }

local function any(list) return list[random(#list)] end

local Writer = {}
Writer.__index = Writer

function Writer:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

-- @I is an integer that may be assigned, which a loop's own variable may not.
function Writer:variable(kind)
  local found = {}
  for _, variable in ipairs(self.scope) do
    if variable.kind == kind:lower() and not (kind == "I" and variable.is_counter) then
      found[#found + 1] = variable.name
    end
  end
  return any(found)
end

function Writer:expand(template, depth)
  return (template:gsub("([$@])(%a)", function(sigil, kind)
    if sigil == "@" then return self:variable(kind) end
    if SHARING[kind] then return self:expand(SHARING[kind][self.shares and 2 or 1], depth) end
    if LIBRARY[kind] and depth > 0 and random(5) == 1 then
      return self:expand(any(LIBRARY[kind]), depth - 1)
    end
    local is_leaf = not BRANCHES[kind] or depth <= 0 or random(4) == 1
    return self:expand(any(is_leaf and LEAVES[kind] or BRANCHES[kind]), depth - 1)
  end))
end

function Writer:line(template) table.insert(self.lines, self:expand(template, 2)) end

function Writer:declare(kind, value)
  local name = self:name(kind)
  self:line(("local %s = %s"):format(name, value or kind == "f" and "tame($f)" or "$" .. kind))
  table.insert(self.scope, { kind = kind, name = name })
end

-- `exits` are the statements that can leave this block.
function Writer:block(depth, exits, counter)
  local outer = #self.scope
  if counter then table.insert(self.scope, { kind = "i", name = counter, is_counter = true }) end
  for _ = 1, random(3) do self:statement(depth, exits) end
  if random(3) == 1 then self:line(("if $b then %s end"):format(any(exits))) end
  for i = #self.scope, outer + 1, -1 do self.scope[i] = nil end
end

local function with(list, ...) return { ..., table.unpack(list) } end

function Writer:loop(depth, exits)
  local counter, label, form = self:name("k"), self:name("continue"), random(#LOOPS + 3) - #LOOPS
  local closing = form == 2 and ("until %s > 3 or $b end"):format(counter)
    or form == 3 and ("if %s < 4 and $b then goto %s end end"):format(counter, counter)
    or form == 1 and "end end" or "end"
  local opening = form <= 0 and LOOPS[form + #LOOPS]
    or "do local %s = 0 " .. ({ "while %s < 5 and $b do", "repeat", "::%s::" })[form]
  self:line(opening:format(counter, counter) .. (form > 0 and (" %s = %s + 1"):format(counter,
    counter) or "") .. " do")
  if form ~= 3 then exits = with(exits, "break") end
  self:block(depth - 1, with(exits, "goto " .. label), counter)
  self:line(("end ::%s:: %s"):format(label, closing))
end

function Writer:branch(depth, exits)
  self:line("if $b then")
  self:block(depth - 1, exits)
  for _, clause in ipairs { "elseif $b then", "else" } do
    if random(3) == 1 then
      self:line(clause)
      self:block(depth - 1, exits)
    end
  end
  if random(6) == 1 then self:line(any(exits)) end
  self:line("end")
end

-- It sees no other closure, which could be made to call it back.
function Writer:closure(depth)
  local name, outer = self:name("g"), self.scope
  self.scope = { { kind = "g", name = "own" } }
  for _, variable in ipairs(outer) do
    if variable.kind ~= "g" then table.insert(self.scope, variable) end
  end
  self:line(("local function %s(v) local own = math.abs"):format(name))
  self:block(depth - 1, { "return $i" }, "v")
  self:line("return v + $i end")
  self.scope = outer
  table.insert(outer, { kind = "g", name = name })
end

function Writer:statement(depth, exits)
  local choice = random(depth > 0 and 1 or 9, 20)
  if choice <= 4 then
    self:branch(depth, exits)
  elseif choice <= 7 then
    self:loop(depth, exits)
  elseif choice == 8 then
    self:closure(depth)
  elseif choice <= 11 then
    self:declare(any(KINDS))
  else
    self:line(any(choice <= 13 and LIBRARY_STATEMENTS or STATEMENTS) .. ";")
  end
end

local RESULTS = "return a, b, x, @i, @i, @f, @b, @o, @s, @r.i, @l[a % 3 + 1], @m[2][1], @p[2].i"

local random_kernel = {}

local function shares(seed) return seed % 2 == 1 end

function random_kernel.text(seed)
  math.randomseed(seed)
  local writer = setmetatable({ lines = { PRELUDE, "return function(a, b, x, y)" }, names = 0,
    shares = shares(seed),
    scope = { { kind = "i", name = "a" }, { kind = "i", name = "b" }, { kind = "f", name = "x" },
      { kind = "f", name = "y" } } }, Writer)
  for _, first in ipairs { { "r", "$n" }, { "b", "a < b" }, { "o", "nil" }, { "s", "'a'" },
    { "g", "math.abs" }, { "l" }, { "m" }, { "p" } } do
    writer:declare(first[1], first[2])
  end
  for _ = 1, random(2, 5) do writer:statement(3, { "return $i, $i" }) end
  writer:line(RESULTS .. " end")
  return table.concat(writer.lines, "\n")
end

function random_kernel.load(seed)
  return assert(load(random_kernel.text(seed), "=seed " .. seed))()
end

local ALLOWED_REFUSALS = { "a run-time choice may have made this the same table",
  "is a function made in an earlier turn" }

-- What `compile` returns, or nil after a refusal that the language allows for this seed. Any other
-- failure is raised, with the function's text.
function random_kernel.compile(seed, compile)
  local compiles, outcome = pcall(compile, random_kernel.load(seed))
  if compiles then return outcome end
  local problem = type(outcome) == "table" and outcome.message or outcome
  for _, text in ipairs(ALLOWED_REFUSALS) do
    if shares(seed) and problem:find(text, 1, true) then return nil end
  end
  error({ message = ("seed %d: %s\n%s"):format(seed, problem, random_kernel.text(seed)) })
end

-- The first and last seed of a test. GPUSIM_SEEDS=FIRST-LAST picks others.
function random_kernel.seeds(default)
  local range = os.getenv("GPUSIM_SEEDS") or default
  local first, last = range:match("^(%d+)-(%d+)$")
  assert(first and tonumber(first) <= tonumber(last), "GPUSIM_SEEDS is no range: " .. range)
  return tonumber(first), tonumber(last)
end

-- The usual seeds all compile. Of others, one in fifty may be refused, or a single one.
function random_kernel.check_compared(compared, first, last)
  local count = last - first + 1
  local allowed = os.getenv("GPUSIM_SEEDS") and math.min(1 + count // 50, count - 1) or 0
  assert(compared >= count - allowed, ("only %d of %d functions compiled"):format(compared, count))
end

return random_kernel
