-- Test integrands on the unit cube, each with its exact value beside the estimate.
--   ./dev run examples/integrands.lua -D f=B2 -D sampler=vegas -n 1e8
--   ./dev run examples/integrands.lua -D f=prodexp -D dim=5 -D sampler=sobol
local gs = require "gpusim"
local complex = require "gpusim.complex"

local abs, atan, cos, exp = math.abs, math.atan, math.cos, math.exp
local pi, sin, sqrt = math.pi, math.sin, math.sqrt

---@param d integer
---@param term fun(i: integer): any
local function sum(d, term)
  local total = term(1)
  for i = 2, d do total = total + term(i) end
  return total
end

---@param d integer
---@param factor fun(i: integer): any
local function product(d, factor)
  local total = factor(1)
  for i = 2, d do total = total * factor(i) end
  return total
end

---Each takes the dimension, and gives the function of a point and its integral, 0 by default.
---@alias Integrand fun(d: integer): function, number?

---@type table<string, Integrand>
local integrands = {}

---@alias Term fun(x: number, i: integer): number

---@param scale number
---@param term Term
local function sum_of(scale, term)
  return function(x) return scale * sum(#x, function(i) return term(x[i], i) end) end
end

---@param scale number
---@param factor Term
local function product_of(scale, factor)
  return function(x) return scale * product(#x, function(i) return factor(x[i], i) end) end
end

---@param x number
local function tent(x) return abs(4 * x - 2) - 1 end

-- The 17 test integrands of gVEGAS

function integrands.sum(d) return sum_of(sqrt(12 / d), function(x) return x - 0.5 end) end
function integrands.sqsum(d)
  return sum_of(sqrt(45 / (4 * d)), function(x) return x ^ 2 - 1 / 3 end)
end
function integrands.sumsqroot(d)
  return sum_of(sqrt(18 / d), function(x) return sqrt(x) - 2 / 3 end)
end
function integrands.prodones() return product_of(1, function(x) return x < 0.5 and -1 or 1 end) end
function integrands.prodx(d) return product_of(12 ^ (d / 2), function(x) return x - 0.5 end) end
function integrands.hellekalek()
  return product_of(1, function(x) return (x - 0.5) / sqrt(12) end)
end
function integrands.roosarnoldone(d) return sum_of(1 / d, tent) end
function integrands.roosarnoldtwo(d) return product_of(1 / sqrt((4 / 3) ^ d - 1), tent) end
function integrands.rst(d) return product_of(2 ^ -d / sqrt((13 / 12) ^ d - 1), tent) end

function integrands.prodexp(d)
  local c = (15 * exp(15) + 15) / (13 * exp(15) + 17)
  return product_of(c ^ (d / 4), function(x) return gs.tanh(15 * (x - 0.5)) end)
end

function integrands.prodcub()
  return product_of(1, function(x) return sqrt(7) * (8 * (x - 0.5) ^ 3 - 2.4 * (x - 0.5)) end)
end

function integrands.sumfifj(d)
  assert(d >= 2, "sumfifj needs at least 2 dimensions")
  local signs = sum_of(1, function(x) return x > 1 / 6 and x < 2 / 3 and 1 or -1 end)
  return function(x) return sqrt(2 / (d * (d - 1))) * (signs(x) ^ 2 - d) / 2 end
end

function integrands.sumfonefj(d)
  assert(d >= 2, "sumfonefj needs at least 2 dimensions")
  local function p(x)
    return ((27.20917094 * x - 36.1925085) * x + 8.983337562) * x + 0.7702079855
  end
  return function(x) return p(x[1]) * sum(d - 1,
    function(i) return p(x[i + 1]) end) / sqrt(d - 1) end
end

function integrands.roosarnoldthree(d)
  return product_of(1 / sqrt((pi ^ 2 / 8) ^ d - 1), function(x) return pi / 2 * sin(pi * x) - 1 end)
end

function integrands.sobolprod(d)
  local k = product(d, function(i) return 1 + 1 / (3 * (i + 1) ^ 2) end) - 1
  return product_of(1 / sqrt(k), function(x, i) return (2 * x - 1) / (i + 1) end)
end

function integrands.oscill(d)
  local phase, mean = sum_of(1, function(x) return x end), (2 * sin(0.5)) ^ d * cos(d / 2)
  return function(x) return cos(phase(x)) - mean end
end

function integrands.prpeak(d)
  local peak = product_of(1, function(x) return 1 / (1 + (x - 0.5) ^ 2) end)
  return function(x) return peak(x) - (2 * atan(0.5)) ^ d end
end

-- Genz's six families, with the difficulty a(i) and the shift u(i) on each axis

local difficulty = gs.const("difficulty", 3.0)
local function a(i) return difficulty * (1 + 1 / i) / 2 end
local function u(i) return 0.25 + 0.5 * (i * (sqrt(5) - 1) / 2 % 1) end
local slope = sum_of(1, function(x, i) return a(i) * x end)

function integrands.genz_oscillatory(d)
  local function wave(i) return (complex.polar(1, a(i)) - 1) / complex(0, a(i)) end
  return function(x) return cos(2 * pi * u(1) + slope(x)) end,
    (complex.polar(1, 2 * pi * u(1)) * product(d, wave)).re
end

function integrands.genz_product_peak(d)
  return product_of(1, function(x, i) return 1 / (a(i) ^ -2 + (x - u(i)) ^ 2) end),
    product(d, function(i) return a(i) * (atan(a(i) * (1 - u(i))) + atan(a(i) * u(i))) end)
end

function integrands.genz_corner_peak(d)
  assert(d <= 16, "genz_corner_peak's exact value is known here for at most 16 dimensions")
  local function corners(i, base)
    return i > d and 1 / base or (corners(i + 1, base) - corners(i + 1, base + a(i))) / (i * a(i))
  end
  return function(x) return (1 + slope(x)) ^ -(d + 1) end, corners(1, 1)
end

function integrands.genz_gaussian(d)
  local square = sum_of(1, function(x, i) return (a(i) * (x - u(i))) ^ 2 end)
  return function(x) return exp(-square(x)) end, product(d, function(i)
    return sqrt(pi) / (2 * a(i)) * (gs.erf(a(i) * (1 - u(i))) + gs.erf(a(i) * u(i)))
  end)
end

function integrands.genz_continuous(d)
  local distance = sum_of(1, function(x, i) return a(i) * abs(x - u(i)) end)
  return function(x) return exp(-distance(x)) end,
    product(d, function(i) return (2 - exp(-a(i) * u(i)) - exp(-a(i) * (1 - u(i)))) / a(i) end)
end

function integrands.genz_discontinuous(d)
  local function is_inside(x) return x[1] <= u(1) and (d < 2 or x[2] <= u(2)) end
  return function(x) return is_inside(x) and exp(slope(x)) or 0 end,
    product(d, function(i) return gs.expm1(a(i) * (i <= 2 and u(i) or 1)) / a(i) end)
end

-- Four benchmarks: a product peak, a narrow Gaussian, a kinked product and two Gaussians

local usual_dimensions = { B1 = 6, B2 = 8, B3 = 10, B4 = 4 }

---@param centre number
local function distance2(centre) return sum_of(1, function(x) return (x - centre) ^ 2 end) end

function integrands.B1(d)
  local inverse = product_of(1, function(x) return 50 ^ -2 + (x - 0.5) ^ 2 end)
  return function(x) return 1 / inverse(x) end, (100 * atan(25)) ^ d
end

function integrands.B2(d)
  return function(x) return exp(-625 * distance2(0.5)(x)) end, (sqrt(pi) * gs.erf(12.5) / 25) ^ d
end

function integrands.B3() return product_of(1, function(x) return abs(4 * x - 2) end), 1 end

function integrands.B4(d)
  return function(x) return exp(-100 * distance2(1 / 3)(x)) + exp(-100 * distance2(2 / 3)(x)) end,
    2 * (sqrt(pi) * (gs.erf(10 / 3) + gs.erf(20 / 3)) / 20) ^ d
end

---@generic T
---@param option string
---@param default string
---@param choices table<string, T>
---@return T
---@return string name
local function choose(option, default, choices)
  local name, names = gs.const(option, default), {}
  for known in pairs(choices) do names[#names + 1] = known end
  return choices[require("gpusim.check").choice(name, names, "-D " .. option)], name
end

local integrand, name = choose("f", "B1", integrands)
local dim = gs.const("dim", usual_dimensions[name] or 4)
local real = gs.const("real", "f64")
local source = gs.box { dim = dim }
local f, exact = integrand(dim)

return gs.model {
  name = name,
  real = real,
  rng_bits = real == "f64" and 32 or nil, -- one word for each number, which is plenty here
  sampler = choose("sampler", "plain", { plain = false, vegas = gs.vegas(),
    strata = gs.vegas { points = "strata" }, sobol = gs.sobol() }),
  source = source,
  integrand = f,
  drive = function(run) return { integral = run().integral, exact = exact or 0 } end,
}
