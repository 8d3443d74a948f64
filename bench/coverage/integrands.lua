-- Forty integrands on the unit cube whose integrals have closed forms, from easy to hopeless.
local gs = require "gpusim"

local cos, exp, log, pi, sin, sqrt = math.cos, math.exp, math.log, math.pi, math.sin, math.sqrt

---@class bench.Integrand
---@field name string
---@field family string
---@field dim integer
---@field f fun(x: number[]): number
---@field exact number

---@type bench.Integrand[]
local all = {}
local family

---@param name string
---@param dim integer
---@param exact number
---@param f fun(x: number[]): number
local function add(name, dim, exact, f)
  table.insert(all, { name = name .. ", d = " .. dim, family = family, dim = dim, f = f,
    exact = exact })
end

---The same function of each coordinate, multiplied together.
---@param name string
---@param dim integer
---@param exact number on one axis
---@param factor fun(x: number, axis: integer): number
local function add_product(name, dim, exact, factor)
  add(name, dim, exact ^ dim, function(x)
    local product = 1.0
    for axis = 1, dim do product = product * factor(x[axis], axis) end
    return product
  end)
end

---@param x number[]
---@return number
local function sum(x)
  local total = 0.0
  for axis = 1, #x do total = total + x[axis] end
  return total
end

---@param x number
---@param width number
---@return number
local function bell(x, width) return exp(-(x / width) ^ 2 / 2) end

---@param centre number
---@param width number
---@return number
local function bell_area(centre, width)
  local scale = width * sqrt(2)
  return width * sqrt(pi / 2) * (gs.erf(centre / scale) + gs.erf((1 - centre) / scale))
end

---@param dim integer
---@param width number
local function add_gaussian(dim, width)
  add_product("Gaussian of width " .. width, dim, bell_area(0.7, width),
    function(x) return bell(x - 0.7, width) end)
end

---@param dim integer
---@param width number
local function add_lorentzian(dim, width)
  add_product("Lorentzian of width " .. width, dim,
    width * (math.atan(0.4 / width) + math.atan(0.6 / width)),
    function(x) return 1 / (1 + ((x - 0.4) / width) ^ 2) end)
end

family = "smooth"
for _, dim in ipairs { 1, 2, 4, 8 } do add_product("exp x", dim, exp(1) - 1, math.exp) end
for _, dim in ipairs { 1, 3, 10 } do
  add("cosine of the sum", dim, (2 * sin(0.5)) ^ dim * cos(dim / 2),
    function(x) return cos(sum(x)) end)
end
add_gaussian(2, 0.2)
add_gaussian(6, 0.3)
add_lorentzian(5, 0.3)
add("sum", 30, 15, sum)
add_product("fading slopes", 30, 1, function(x, axis) return 1 + (x - 0.5) / axis end)
add("corner peak", 3, 1 / 24, function(x) return (1 + sum(x)) ^ -4 end)

family = "peak"
add_gaussian(1, 1e-3)
add_gaussian(1, 1e-5)
add_gaussian(3, 0.03)
add_gaussian(6, 0.05)
add_gaussian(12, 0.1)
add_gaussian(30, 0.25)
add_lorentzian(1, 1e-4)
add_lorentzian(4, 0.02)
add("two Gaussians", 4, 2 * bell_area(1 / 3, 0.07) ^ 4, function(x)
  local first, second = 1.0, 1.0
  for axis = 1, 4 do
    first, second = first * bell(x[axis] - 1 / 3, 0.07), second * bell(x[axis] - 2 / 3, 0.07)
  end
  return first + second
end)

family = "singular"
for _, power in ipairs { 0.25, 0.5, 0.75 } do
  add_product("x^-" .. power, 1, 1 / (1 - power), function(x) return x ^ -power end)
end
add_product("(1 - x)^-0.6", 1, 2.5, function(x) return (1 - x) ^ -0.6 end)
add_product("log x", 1, -1, function(x) return log(x) end)
add_product("x^-1/3", 2, 1.5, function(x) return x ^ (-1 / 3) end)
add_product("x^-0.2", 8, 1.25, function(x) return x ^ -0.2 end)
add("(x + y)^-0.5", 2, 8 / 3 * (sqrt(2) - 1), function(x) return 1 / sqrt(sum(x)) end)

family = "ridge"
for _, width in ipairs { 0.003, 0.05 } do
  add("diagonal of width " .. width, 2,
    bell_area(0, width) * 2 - 2 * width ^ 2 * (1 - bell(1, width)),
    function(x) return bell(x[1] - x[2], width) end)
end
-- The sum modulo 1 is uniform, and the mean of cos^2n is a central binomial coefficient over 4^n.
for _, case in ipairs { { dim = 3, power = 400 }, { dim = 10, power = 8 } } do
  local half = case.power // 2
  add("planes of cos^" .. case.power, case.dim,
    exp(gs.lgamma(2 * half + 1) - 2 * gs.lgamma(half + 1) - half * log(4)),
    function(x) return cos(pi * sum(x)) ^ case.power end)
end
add("ring", 2, 2 * pi * 0.3 * 0.01 * sqrt(2 * pi),
  function(x) return bell(sqrt((x[1] - 0.5) ^ 2 + (x[2] - 0.5) ^ 2) - 0.3, 0.01) end)

family = "step"
add("step near 1/2", 1, 0.5000003, function(x) return x[1] < 0.5000003 and 1 or 0 end)
add("exp x up to a step near 1/4", 1, exp(0.2500004) - 1,
  function(x) return x[1] < 0.2500004 and exp(x[1]) or 0 end)
add("quarter disc", 2, pi / 4, function(x) return x[1] ^ 2 + x[2] ^ 2 < 1 and 1 or 0 end)
add("simplex", 5, 1 / 120, function(x) return sum(x) < 1 and 1 or 0 end)
add_product("small box", 4, 0.1, function(x) return x > 0.33 and x < 0.43 and 1 or 0 end)

return all
