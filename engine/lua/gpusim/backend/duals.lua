-- Dual numbers, with which the `lua` back end differentiates. They share no rule with the compiler.
--
-- A dual is a list of a number's derivatives, with its `value`. Operators reach it by metamethods,
-- and functions written in C by the stand-ins that duals_in_place.lua puts in their place. Nothing
-- here may use a global, since those are replaced too.
local branch_cut = require "gpusim.branch_cut"
local host = require "gpusim.native.host"
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.standard"

local getmetatable, setmetatable, select, type = getmetatable, setmetatable, select, type
local math, unpack = standard.math, table.unpack
local cos, exp, log, sin, sqrt, pi = math.cos, math.exp, math.log, math.sin, math.sqrt, math.pi
local copysign, cosh, hypot, lgamma = special.copysign, special.cosh, special.hypot, special.lgamma

local Dual = {}
local NONE = {}

---@param x any
---@return any
local function plain(x)
  if getmetatable(x) == Dual then return x.value end
  return x
end

---@param ... any
---@return any ...
local function all_plain(...)
  local count, values = select("#", ...), { ... }
  for i = 1, count do values[i] = plain(values[i]) end
  return unpack(values, 1, count)
end

---The chain rule. A derivative of 0 stays 0, whatever the slope.
---@param value number
---@param a any
---@param by_a number
---@param b? any
---@param by_b? number
---@return any
local function chained(value, a, by_a, b, by_b)
  a, b = getmetatable(a) == Dual and a or NONE, getmetatable(b) == Dual and b or NONE
  if value ~= value or #a + #b == 0 then return value end
  local dual = { value = value }
  for i = 1, #a > 0 and #a or #b do
    local of_a, of_b = a[i] or 0, b[i] or 0
    dual[i] = (of_a ~= 0 and by_a * of_a or 0.0) + (of_b ~= 0 and by_b * of_b or 0.0)
  end
  return setmetatable(dual, Dual)
end

---Each gives a value, and then its slopes.
---@type table<string, fun(a: number, b: number): number, number, number>
local OPERATORS = {
  __add = function(a, b) return a + b, 1, 1 end,
  __sub = function(a, b) return a - b, 1, -1 end,
  __mul = function(a, b) return a * b, b, a end,
  __div = function(a, b) return a / b, 1 / b, b == 0 and 0 / 0 or -a / b / b end,
  __unm = function(a) return -a, -1, 0 end,
  __mod = function(a, b) return a % b, 1, -(a // b) end,
  __idiv = function(a, b) return a // b, 0, 0 end,
  __pow = function(a, b)
    return a ^ b, b == 0 and 0 or b * a ^ (b - 1), a > 0 and a ^ b * log(a) or a == 0 and 0 or 0 / 0
  end,
}

for name, operate in next, OPERATORS do
  Dual[name] = function(a, b)
    -- Lua asks the left operand first, though a vector on the right knows better.
    if type(plain(b)) == "table" then return getmetatable(b)[name](a, b) end
    local value, by_a, by_b = operate(plain(a), plain(b))
    return chained(value, a, by_a, b, by_b)
  end
end

---@param x any
---@return boolean
local function has_overflowed(x)
  for i = 1, getmetatable(x) == Dual and math.abs(x.value) > 0x1p900 and #x or 0 do
    if math.abs(x[i]) == math.huge then return true end
  end
  return false
end

-- In the tail of 1 / (1 + exp(x)), the divisor's derivative overflows, but the quotient is flat.
local divide = Dual.__div
function Dual.__div(a, b)
  local is_flat = has_overflowed(b) and type(plain(a)) == "number"
    and math.abs(plain(a) / b.value) <= 0x1p-900
  return divide(a, is_flat and b.value or b)
end

function Dual.__eq(a, b) return plain(a) == plain(b) end
function Dual.__lt(a, b) return plain(a) < plain(b) end
function Dual.__le(a, b) return plain(a) <= plain(b) end
function Dual.__concat(a, b) return plain(a) .. plain(b) end
function Dual.__tostring(a) return a.value .. "" end

---The derivative of lgamma, from its own differences, with Richardson's extrapolation.
---@param x number
---@return number
local function digamma(x)
  if x < 0 then return digamma(1 - x) - pi * cos(pi * x) / sin(pi * x) end
  if x < 8 then return digamma(x + 1) - 1 / x end
  local function difference(h) return (lgamma(x + h) - lgamma(x - h)) / (2 * h) end
  local h = x / 128
  return (15 * difference(h) - 6 * difference(2 * h) + difference(3 * h)) / 10
end

---By the names of gpusim.native.math. Each takes the arguments and the value, and gives the slopes.
---@type table<string, fun(x: number, value: number, second: number): number, number?>
local SLOPES = {
  abs = function(x) return copysign(1, x) end,
  sqrt = function(_, root) return 0.5 / root end,
  cbrt = function(_, root) return root ^ -2 / 3 end,
  exp = function(_, value) return value end,
  expm1 = exp,
  log = function(x, value, base)
    if not base then return 1 / x end
    return 1 / (x * log(base)), -value / (base * log(base))
  end,
  log2 = function(x) return log(exp(1), 2) / x end,
  log10 = function(x) return log(exp(1), 10) / x end,
  log1p = function(x) return 1 / (x + 1) end,
  sin = cos,
  cos = function(x) return -sin(x) end,
  tan = function(x) return cos(x) ^ -2 end,
  asin = function(_, angle) return 1 / cos(angle) end,
  acos = function(_, angle) return -1 / sin(angle) end,
  atan = function(y, _, x)
    x = x or 1
    return x / (x * x + y * y), -y / (x * x + y * y)
  end,
  sinh = cosh,
  cosh = special.sinh,
  tanh = function(x) return cosh(x) ^ -2 end,
  asinh = function(_, value) return 1 / cosh(value) end,
  acosh = function(x) return 1 / sqrt(x * x - 1) end,
  atanh = function(_, value) return cosh(value) ^ 2 end,
  erf = function(x) return exp(-x * x) * sqrt(4 / pi) end,
  erfc = function(x) return -exp(-x * x) * sqrt(4 / pi) end,
  gamma = function(x, value) return value * digamma(x) end,
  lgamma = digamma,
  normal_quantile = function(_, z) return sqrt(2 * pi) / exp(-z * z / 2) end,
  hypot = function(x, _, y)
    local length = hypot(x, y)
    if length == 0 then return 0, 0 end
    return x / length, y / length
  end,
  copysign = function(x, value) return copysign(1, x) * copysign(1, value), 0 end,
  deg = function() return 180 / pi end,
  rad = function() return pi / 180 end,
  fmod = function(x, rest, divisor) return 1, (rest - x) / divisor end,
}
SLOPES.atan2 = SLOPES.atan

---@type table<function, function>
local stand_ins = {}

---@param f function?
---@param slopes function
local function differentiate(f, slopes)
  if not f then return end
  stand_ins[f] = function(...)
    local a, b = ...
    if getmetatable(a) ~= Dual and getmetatable(b) ~= Dual then return f(...) end
    local value = f(all_plain(...))
    local by_a, by_b = slopes(plain(a), value, plain(b))
    return chained(value, a, by_a, b, by_b or 0)
  end
end

for name, slopes in next, SLOPES do
  differentiate(math[name], slopes)
  differentiate(special[name], slopes)
end
differentiate(host.f32, function() return 1 end)

local angle_of = stand_ins[math.atan]
stand_ins[math.atan] = function(y, x)
  local angle = angle_of(y, x)
  if x then branch_cut.refuse_jump_of_angle(y, x) end
  return angle
end

for _, f in ipairs { type, math.type, math.floor, math.ceil, math.tointeger, special.floor,
  special.ceil, special.trunc, standard.string.format } do
  stand_ins[f] = function(...) return f(all_plain(...)) end
end

local modf, to_number = math.modf, tonumber
stand_ins[modf] = function(x)
  local whole, rest = modf(plain(x))
  return whole, chained(rest, x, 1)
end
stand_ins[to_number] = function(...)
  return getmetatable((...)) == Dual and (...) or to_number(...)
end

stand_ins[primitives.detach] = plain
stand_ins[primitives.with_slope] = function(value, x, slope)
  return chained(plain(value), value, 1, x, plain(slope))
end
stand_ins[primitives.score_term] = function(log_p) return chained(0.0, log_p, 1) end
stand_ins[primitives.derivative] = function(x, number)
  return getmetatable(x) == Dual and x[number] or 0.0
end
stand_ins[primitives.has_derivative] = function(x)
  for i = 1, getmetatable(x) == Dual and #x or 0 do
    if x[i] ~= 0 then return true end
  end
  return false
end

---A param's value, which has the derivative 1 by its own name.
---@param value number
---@param name string
---@param names string[]
---@return any
local function seeded(value, name, names)
  local dual, is_named = { value = value }, false
  for i = 1, #names do
    dual[i], is_named = names[i] == name and 1.0 or 0.0, is_named or names[i] == name
  end
  return is_named and setmetatable(dual, Dual) or value
end

return { stand_ins = stand_ins, seeded = seeded, all_plain = all_plain }
