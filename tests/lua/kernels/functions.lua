-- Calls, closures, metatables, modules and compile-time work.
local agree = require "agree"
local complex = require "gpusim.complex"
local gs = require "gpusim"
local t = require "harness"
local vec = require "gpusim.vec"

local HALF <const> = 0.5
local QUARTER <const> = HALF * HALF
local LABEL <const> = "label"
local double, triple = function(v) return 2 * v end, function(v) return 3 * v end

local function none() end
local function pair(a) return a, a + 1 end
local function count(...) return select("#", ...) end
local function power(x, n) return n == 0 and 1 or x * power(x, n - 1) end
local function scaler(factor) return function(v) return factor * v end end
local by_five, by_six = scaler(5), scaler(6)

local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  return total
end

local function roots(b, c)
  local discriminant = b * b - 4 * c
  if discriminant < 0 then return end
  return (-b - math.sqrt(discriminant)) / 2, (-b + math.sqrt(discriminant)) / 2
end

local function values(list)
  local i = 0
  return function() i = i + 1 return list[i] end
end

local function range(last)
  return function(_, i) if i < last then return i + 1 end end, nil, 0
end

local SQUARES = {}
for i = 1, 30 do SQUARES[i] = i * i end

package.preload.shapes = load "local M = {k = 3} function M.area(r) return M.k * r * r end return M"

agree.test("calls and closures", {
  function(a) return pair(a), pair(a) end,
  function(a) local p, q, r = pair(a) return p, q, r, (pair(a)), #{ pair(a), pair(a) } end,
  function(a) return count(), count(nil, nil), count(none()), count((none())), count(pair(a)) end,
  function(a, n) return sum(), sum(a, n, 3), select(-1, a, n), select(2, a, n, 5) end,
  function(a) return sum(a, table.unpack(SQUARES)) end,
  function(a, n) local all = table.pack(a, nil, n) return all.n, table.unpack(all, 1, all.n) end,
  function(a, n) local p, q = roots(a, n) if p then return q - p end return "none" end,
  function(_, _, x) return power(x, 5), double(x), triple(x), by_five(x), by_six(x) end,
  function(_, _, x) return x * HALF + QUARTER, LABEL end,
  function(a) local k <const> = a * 2 return (function() return k + a end)() end,
  function(a) local function add(v) a = a + v end for i = 1, 30 do add(i) end return a end,
  function(a, n) return (a > 0 and double or triple)(n), (a > 0 and math.sin or math.cos)(n) end,
  function(a, n) local f = scaler(n) if a > 0 then f = scaler(a) end return f(10) end,
  function(a, n)
    local f = double
    if a > 0 then local calls = a f = function(v) calls = calls + v return calls end end
    return f(n), f(n)
  end,
  function(a)
    local fs = {}
    for i = 1, 20 do local k = a * i fs[i] = function() return k + i end end
    return fs[3](), fs[20]()
  end,
  function(a) local function fib(k) return k < 2 and k or fib(k - 1) + fib(k - 2) end
    return a * fib(12) end,
  function(a) local s = 0 for v in values(SQUARES) do s = s + v * a end return s end,
  function(a) local s = 0 for i in range(a) do s = s + i end return s end,
  function(_, _, x) return require("shapes").area(x) end,
  -- Lua reads a local operand only when it operates.
  function(a) local function bump() a = a + 1 return 10 end return a + bump(), a < bump() end,
  function(a)
    local list, i = { 0, 0 }, 1
    local function bump() i = 2 return a end
    list[i] = bump()
    return list[1], list[2]
  end,
})

local Shape = {}
Shape.__index = Shape
function Shape:scaled(k) return k * self:area() end
local Square, Disc = setmetatable({}, Shape), setmetatable({}, Shape)
Square.__index, Disc.__index = Square, Disc
function Square:area() return self.side ^ 2 end
function Disc:area() return math.pi * self.radius ^ 2 end
local SHAPES = { setmetatable({ side = 2 }, Square), setmetatable({ radius = 1 }, Disc),
  setmetatable({ side = 3 }, Square), setmetatable({ radius = 0.5 }, Disc) }

local Boxed = {}
local function boxed(v) return setmetatable({ v = v }, Boxed) end
local function unboxed(b) return type(b) == "table" and b.v or b end
for i, name in ipairs { "add", "sub", "mul", "div", "mod", "pow", "idiv", "band", "bor", "bxor",
  "shl", "shr", "concat", "unm", "bnot", "len", "call" } do
  Boxed["__" .. name] = function(p, q) return 1000 * i + 10 * unboxed(p) + unboxed(q) end
end
function Boxed.__eq(p, q) return p.v == q.v end
function Boxed.__lt(p, q) return unboxed(p) < unboxed(q) end
function Boxed.__le(p, q) return unboxed(p) <= unboxed(q) and 0 end

agree.test("metatables", {
  function(_, n, x) return SHAPES[n]:scaled(x), getmetatable(SHAPES[n]) == Disc end,
  function(a, _, x)
    local shape = a > 0 and setmetatable({ side = x }, Square) or setmetatable({ radius = x }, Disc)
    return shape:scaled(2)
  end,
  function(_, _, x) local s = 0 for _, shape in ipairs(SHAPES) do s = s + shape:scaled(x) end
    return s end,
  function(a, n) local b = boxed(a) return b + n, n - b, b * b, b / n, b % n, n ^ b, b // n end,
  function(a, n) local b = boxed(a) return b & n, n | b, b ~ b, b << n, b >> n, b .. n end,
  function(a, n) local b = boxed(a) return -b, ~b, #b, b(n), rawlen(b), rawequal(b, boxed(a)) end,
  function(a, n) local p, q = boxed(a), boxed(n) return p == q, p ~= q, p < q, p >= n, p == a end,
  function(a) return setmetatable({}, { __index = function(_, k) return k * 2 end })[a] end,
  function(a) return setmetatable({ 5, 6 }, { __index = function() return 0 end })[a] end,
  function(a) return setmetatable({ p = a > 0 and a or nil }, { __index = { p = 9 } }).p end,
  function(a)
    local log = setmetatable({}, { __newindex = function(self, k, v) rawset(self, k, v * 2) end })
    log.p = a
    log.q = 1
    log.q = a
    return log.p, log.q, rawget(log, "r")
  end,
  function(a)
    local s = 0
    for i in pairs(setmetatable({}, { __pairs = function() return range(a) end })) do s = s + i end
    return s
  end,
})

local WEIGHTS = { gamma = 3, alpha = 1, beta = 2, [2] = 5, [1] = 4 }

agree.test("strings, pairs and the table library", {
  function(a) local s = 0 for _, w in pairs(WEIGHTS) do s = s * 7 + w * a end return s end,
  function() local s = "" for key in pairs(WEIGHTS) do s = s .. key end return s end,
  function(a) local s = 0 for k, v in pairs { q = a, p = 2 } do s = s * 9 + v + #k end return s end,
  function(a) local r = { p = a, q = 1 } for k in pairs(r) do r[k] = nil end return next(r) end,
  function(a) local s = 0 for i, v in ipairs { a, 2, nil, 4 } do s = s + i * v end return s end,
  function(a) local s = 0 for i, v in pairs(SQUARES) do s = s + i * v * a end return s end,
  function(a) local r = {} for i = 1, 3 do r["k" .. i] = a * i end return r.k2 end,
  function() return ("%d:%5.2f%%"):format(3, 0.5), ("ab"):rep(2):upper(), ("abc"):byte(2) end,
  function() return tonumber("0x10"), tonumber("7", 8), tostring(1.5), "a" < "b", 1 .. 2 end,
  function(a) for digit in ("1,2,3"):gmatch("%d") do a = a * tonumber(digit) end return a end,
  function() return table.concat({ 1, "b", 2.5 }, "-"), (("a b"):gsub(" ", "_")), utf8.len "é" end,
  function(a) return (a > 0 and "up" or "down"):upper() .. "!", tostring(a > 0) end,
  function(a, n) local l = { a } table.insert(l, n) table.insert(l, 1, 9) return l[1], l[3] end,
  function(a, n) local l = { 5, 6, 7 } table.insert(l, n, a) return table.unpack(l) end,
  function(a, n) local l = { a, 6, 7, 8 } return table.remove(l, n), table.remove(l), #l, l[1] end,
  function(a, n) return table.unpack(table.move({ a, n, 3 }, 1, 3, 2)) end,
  function(a, n) local l = { a, 2, n, -a } table.sort(l) return table.unpack(l) end,
  function(a, n)
    local l = {}
    for i = 1, 30 do l[i] = (a + i * n * 7) % 31 end
    table.sort(l, function(p, q) return p > q end)
    return l[1], l[15], l[30]
  end,
  function(a, n)
    local l = { { key = a }, { key = n + 0.5 }, { key = 1.25 } }
    table.sort(l, function(p, q) return p.key < q.key end)
    return l[1].key, l[3].key
  end,
})

local UP = vec(0, 0, 1)

agree.test("vec and complex", {
  function(a, _, x, y) return (2 * vec(x, y, a) - UP / 4 + -UP * x):unpack() end,
  function(a, _, x, y) local v = vec(x, y, a) return v:dot(UP), v:norm(), v:cross(UP):unpack() end,
  function(a, _, x, y) return vec(x, y, a):normalized().x, vec(0, 0, a) == UP end,
  function(a, _, x) local v = UP for _ = 1, a do v = v + vec(x, 1, 0) end return v:unpack() end,
  function(_, n, x, y) local z = complex(x, y) z = (z * z - 1) / (z + n) return z.re, z.im end,
  function(a, _, x, y) local z = complex(x, y) ^ a return z.re, z.im end,
  function(_, _, x, y) local z = complex(x, y):sqrt():log():exp() ^ y return z:abs(), z:arg() end,
})

t.test("vec and complex follow their definitions", function()
  local function parts(z) return { z.re, z.im } end
  t.equal({ vec(1, 2, 3):cross(vec(4, 5, 6)):unpack() }, { -3, 6, -3 })
  t.equal({ vec(1, 2, 3):dot(vec(4, 5, 6)), vec(2, 3, 6):norm() }, { 32, 7 })
  t.close(parts(complex(1, 2) * complex(3, -4)), { 11, 2 })
  t.close(parts(complex(11, 2) / complex(3, -4)), { 1, 2 })
  t.close(parts(complex(-3, -4):sqrt()), { 1, -2 })
  t.close(parts((complex.i * math.pi):exp()), { -1, 0 })
  t.close(parts(complex.i ^ complex.i), { math.exp(-math.pi / 2), 0 })
  t.close(parts(complex(1, 1) ^ -2), { 0, -0.5 })
  t.close(parts(complex(0) ^ 0.5), { 0, 0 })
  t.equal(complex(1 << 32, 0):abs2(), 0x1p64)
end)

t.test("a change to what a kernel captured reaches the next run", function()
  local scale, list, helpers = 1, { 1, 2 }, { f = double }
  local model = gs.model { samples = 2, reduce = { total = gs.sum() },
    integrand = function(i, ctx) ctx.out.total:add(helpers.f(list[i]) * scale + #list) end }
  t.equal(gs.run(model).total.value, 10)
  list[2] = 5
  t.equal(gs.run(model).total.value, 16)
  scale, list[3], helpers.f = 10, 0, triple
  t.equal(gs.run(model).total.value, 186)
end)
