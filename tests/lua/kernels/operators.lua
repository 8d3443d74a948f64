-- Every operator and mathematical function, with every sign and the edge cases.
local agree = require "agree"
local gs = require "gpusim"
local t = require "harness"

local MAX, MIN, INFINITY, NAN = math.maxinteger, math.mininteger, math.huge, 0 / 0
local INTEGERS = { MIN, MIN + 1, -(1 << 31) - 1, -(1 << 31), -65, -64, -63, -7, -2, -1, 0, 1, 2, 7,
  31, 32, 63, 64, (1 << 31) - 1, 1 << 31, 1 << 32, (1 << 53) + 1, MAX }
local FLOATS = { -INFINITY, -0x1p63, -7.5, -2.0, -1.0, -0.5, -0.0, 0.0, 0.5, 1.0, 2.0, 7.5, 0x1p53,
  0x1p63, 1e300, INFINITY, NAN }

local function compared(a, b) return a == b, a ~= b, a < b, a <= b, a > b, a >= b end

agree.test("integers", {
  rows = agree.grid(INTEGERS, INTEGERS),
  compared,
  function(a, b) return a + b, a - b, a * b, -a, a / b, math.type(a + b), math.type(a / b) end,
  function(a, b) if b ~= 0 then return a // b, a % b, math.fmod(a, b) end end,
  function(a) return a // 2, a // -2, a // 7, a // -1, a // 1, a // (1 << 62), a // MIN end,
  function(a) return a % 2, a % -2, a % 7, a % -1, a % 1, a % MAX, a % MIN end,
  function(a) if a ~= 0 then return -7 // a, 7 // a, -7 % a, MIN // a, MIN % a end end,
  function(a, b) return a & b, a | b, a ~ b, ~a, a << b, a >> b end,
  function(a) return a << 1, a >> 1, a << 63, a >> 63, a << 64, a >> -3, 1 << a, -1 >> a end,
  function(a, b) return math.abs(a), math.min(a, b), math.max(a, b, 3), math.ult(a, b) end,
  function(a) return math.floor(a), math.ceil(a), math.tointeger(a), math.modf(a) end,
  function(a) return a + 1 > a, a - 1 < a, a * 2 // 2, -a < 0, math.abs(a) >= 0 end,
  function(a, b) a, b = a & 0xffffffff, b & 0xffffffff return a + b, a - b, a * b, -a, ~a end,
  function(a, b) a, b = a & 0xffffffff, b % 40 return a << b, a >> b, a // (b + 1), a < b - 9 end,
  function(a, b) a, b = (a & 0xffffffff) - (1 << 31), b % 3 - 1 return a * b, -a, a + b end,
  function(a) return gs.u32(a & 0xffffffff) * 3, gs.i32(a >> 33) + (1 << 31) end,
})

agree.test("floats", {
  rows = agree.grid(FLOATS, FLOATS),
  compared,
  function(x, y) return x + y, x - y, x * y, x / y, x // y, x % y, x ^ y, math.fmod(x, y) end,
  function(x, y) return not (x < y), not (x >= y), x == x, x ~= x, x - x end, -- luacheck: ignore
  function(x) return 1 / -x, 1 / (x + 0), 1 / (x - 0.0), 1 / (0 - x), 1 / (x * 0), 0 / x end,
  function(x, y) return 1 / (-x + y), 1 / (-x - y), 1 / (-x * y), 1 / (x % y) end,
  function(x) return x ^ 0, x ^ 1, x ^ 2, x ^ 3, x ^ -1, x ^ -2, x ^ 0.5, 1 / x ^ 0.5, 2 ^ x end,
  function(x) return x % 1, x % -2, x // 1, x // -2, x / 4, x / 3 end,
  function(x, y) return math.min(x, y), math.max(x, y), math.abs(x), math.sqrt(x) end,
  function(x) if math.abs(x) < 1e18 then return math.floor(x), math.ceil(x), math.modf(x) end end,
  function(x) return math.tointeger(x), math.type(x), tonumber(x), gs.isnan(x), gs.isfinite(x) end,
  function(x) if math.tointeger(x) then return x | 0, x >> 1, ~x end end,
})

agree.test("an integer with a float", {
  rows = agree.grid(INTEGERS, FLOATS),
  compared,
  function(a, x) return compared(x, a) end,
  function(a, x) return a + x, a * x, a / x, a // x, a % x, x - a end,
  function(a) return a < 1.5, a <= -1.5, a == 2.0, a == 2.5, 0.5 < a, -2.0 >= a, a > 0x1p53 end,
  function(a) return a < 0x1p63, a <= -0x1p63, a > -INFINITY, a < NAN, a ~= NAN, NAN <= a end,
  function(_, x) return x < MAX, x == MAX, x <= MIN, x < (1 << 53) + 1, 2 == x end,
  function(a) return a + "1", "2" * a, a + "0.5" end,
})

agree.test("math and gs functions", {
  rows = agree.grid({ -2.5, -1.0, -0.3, 0.0, 1e-9, 0.7, 1.0, 4.25 }, { -1.5, 0.0, 3.0 }, { 2, 10 }),
  function(x) return math.sin(x), math.cos(x), math.tan(x), math.asin(x), math.acos(x) end,
  function(x, y) return math.atan(x), math.atan(x, y), math.deg(x), math.rad(x), math.exp(x) end,
  function(x, _, n) return math.log(x), math.log(x, 2), math.log(x, 10), math.log(x, n) end,
  function(x, _, n) return math.sqrt(n), math.exp(n), n ^ 2, x ^ n, math.max(x, 0), math.pi * n end,
  function(x) return gs.erf(x), gs.erfc(x), gs.log1p(x), gs.expm1(x), gs.log2(x), gs.log10(x) end,
  function(x) return gs.sinh(x), gs.cosh(x), gs.tanh(x), gs.asinh(x), gs.acosh(x), gs.atanh(x) end,
  function(x, y) return gs.cbrt(x), gs.hypot(x, y), gs.copysign(x, y), gs.f32(x), gs.f64(x) end,
  function(x, _, n) return gs.gamma(x + 2.75), gs.lgamma(x + 2.75), gs.gamma(n) end,
  function(x) return x - math.floor(x), math.floor(x + 0.5) % 2, math.floor(x) / 2 end,
})

t.test("the functions that Lua lacks have their textbook values", function()
  t.close({ gs.erf(1), gs.erfc(1), gs.gamma(5), gs.lgamma(0.5), gs.cbrt(-27), gs.hypot(3, 4) },
    { 0.8427007929497149, 0.15729920705028513, 24, math.log(math.pi) / 2, -3, 5 })
end)

t.test("normal_quantile inverts erfc", function()
  local levels = { 1e-300, 1e-100, 1e-20, 1e-9, 1e-3, 0.02, 0.075, 0.3, 0.5, 0.6, 0.93, 1 - 1e-9 }
  local p = gs.array { shape = { #levels }, fill = levels }
  local quantiles = gs.array { shape = { #levels } }
  local found = t.run { samples = #levels, reduce = { quantiles = quantiles },
    integrand = function(i) quantiles:set(i, gs.normal_quantile(p:get(i))) end }.quantiles.value
  for i, level in ipairs(levels) do
    local z = found:get(i)
    t.equal(z < 0, level < 0.5)
    t.close(gs.erfc(math.abs(z) / math.sqrt(2)) / 2 / math.min(level, 1 - level), 1, 1e-11)
  end
end)

t.test("normal_quantile keeps its digits in f32", function()
  local levels = { 1e-30, 1e-9, 2.4e-4, 2.5e-4, 0.499999, 0.500001, 1 - 2 ^ -20 }
  for i = 1, 199 do table.insert(levels, i % 2 == 0 and i / 200 or (i / 200) ^ 3 / 2 + 1e-4) end
  local p = gs.array { type = "f32", shape = { #levels }, fill = levels }
  local quantiles = gs.array { shape = { #levels } }
  local found = t.run { samples = #levels, real = "f32", reduce = { quantiles = quantiles },
    integrand = function(i) quantiles:set(i, gs.normal_quantile(p:get(i))) end }.quantiles.value
  for i = 1, #levels do
    local z = found:get(i)
    local miss = (gs.erfc(-z / math.sqrt(2)) / 2 - p:get(i)) * math.sqrt(2 * math.pi)
    t.near(miss * math.exp(z * z / 2), 0, 7e-7 * math.abs(z))
  end
end)

local ORDINARY = {
  function(a, n, x, y) return x * y + a / n, x / 3, x % y, x % 0.75, x // y, 0 * x, x + 0 end,
  function(_, n, x, y) return y ^ x, x ^ n, x ^ 5, y ^ 1.5, y ^ -0.5, math.sqrt(y), math.log(y) end,
  function(_, _, x, y) return math.sin(x), math.cos(x), math.exp(x), math.atan(x, y) end,
  function(a, _, x) return math.floor(x * a), x < a, a + (1 << 40), math.max(x, 0.1) end,
  function(_, _, x) local s = 0 for i = 1, 20 do s = s + x / i end return s end,
  function(_, _, x) local nan = math.sqrt(x) return nan ~= nan, gs.isfinite(nan), nan >= 0 end,
  function(a) local c = 0 for _ = 0, 1, 0.01 do c = c + a end return c end,
}

for _, keys in ipairs { { real = "f32" }, { math = "fast" }, { real = "f32", math = "fast" } } do
  agree.test(("%s with %s math"):format(keys.real or "f64", keys.math or "exact"),
    { keys = keys, tolerance = keys.real and 4e-6 or 1e-13, table.unpack(ORDINARY) })
end

t.test("precision follows the model, and gs.f32 and gs.f64 convert", function()
  local tiny = gs.param("tiny", 0x1p-30)
  local found = t.run { real = "f32", samples = 1, reduce = { v = gs.sum { shape = { 4 } } },
    integrand = function(_, ctx)
      ctx.out.v:add(1, (1 + tiny()) - 1)
      ctx.out.v:add(2, (1 + gs.f64(tiny())) - 1)
      ctx.out.v:add(3, gs.f32(1 + gs.f64(tiny())) - 1)
      ctx.out.v:add(4, (1 + 0x1p-30) - 1)
    end }
  t.equal(found.v.value, { t.backend == "lua" and 0x1p-30 or 0, 0x1p-30, 0, 0x1p-30 })
end)
