-- Three-vectors. In a kernel they are three numbers in registers. Products and lengths try the
-- textbook's formula, and rescale where that would overflow or underflow on the way.
local hypot = require("gpusim.native.math").hypot
local primitives = require "gpusim.kernel.primitives"
local scaling = require "gpusim.scaling"

local detach, is_finite = primitives.detach, primitives.is_finite

---@class gpusim.Vec
---@field x number
---@field y number
---@field z number
---@operator add(gpusim.Vec): gpusim.Vec
---@operator sub(gpusim.Vec): gpusim.Vec
---@operator mul(gpusim.Vec|number): gpusim.Vec
---@operator div(gpusim.Vec|number): gpusim.Vec
---@operator unm: gpusim.Vec
local Vec = {}
Vec.__index = Vec

---@param x number
---@param y number
---@param z number
---@return gpusim.Vec
local function new(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec) end

---A number stands for itself in each component.
---@param a gpusim.Vec|number
---@return number, number, number
local function components(a)
  if type(a) == "number" then return a, a, a end
  return a.x, a.y, a.z
end

---@param operate fun(a: number, b: number): number
---@return fun(a: gpusim.Vec|number, b: gpusim.Vec|number): gpusim.Vec
local function componentwise(operate)
  return function(a, b)
    local ax, ay, az = components(a)
    local bx, by, bz = components(b)
    return new(operate(ax, bx), operate(ay, by), operate(az, bz))
  end
end

Vec.__add = componentwise(function(a, b) return a + b end)
Vec.__sub = componentwise(function(a, b) return a - b end)
Vec.__mul = componentwise(function(a, b) return a * b end)
Vec.__div = componentwise(function(a, b) return a / b end)

function Vec:__unm() return new(-self.x, -self.y, -self.z) end

---@param other gpusim.Vec
function Vec:__eq(other) return self.x == other.x and self.y == other.y and self.z == other.z end

function Vec:__tostring() return ("(%s, %s, %s)"):format(self.x, self.y, self.z) end

---@return number, number, number
function Vec:unpack() return self.x, self.y, self.z end

---A float, so that a product of integers cannot wrap around.
---@param a number
---@param b number
---@return number
local function float_product(a, b)
  return math.type(b) == "integer" and a * 1.0 * b or a * b
end

---@param a number[]
---@param b number[]
---@param root number about the square root of the largest float, and a power of 2
---@return number # Σ a b, whose terms are too large for a float but may cancel
local function cancelling_sum(a, b, root)
  local large, small = 0.0, 0.0
  for i = 1, #a do
    local shrunk = (a[i] / root) * (b[i] / root)
    local is_large = math.abs(detach(shrunk)) > 0x1p-8
    large = large + (is_large and shrunk or 0.0)
    small = small + (is_large and 0.0 or a[i] / 16 * b[i])
  end
  return (large * root * (root / 16) + small) * 16
end

---@param a number[]
---@param b number[]
---@return number # Σ a b, which is an integer if they all are
local function sum_of_products(a, b)
  local whole, sum = a[1] * b[1], float_product(a[1], b[1])
  for i = 2, #a do whole, sum = whole + a[i] * b[i], sum + float_product(a[i], b[i]) end
  if math.type(whole) == "integer" then return whole end
  if is_finite(sum) then return sum end
  local largest = 0.0
  for i = 1, #a do largest = math.max(largest, math.abs(a[i] * 1.0), math.abs(b[i] * 1.0)) end
  -- Terms of f64 overflow only with a factor that no f32 reaches.
  if detach(largest) > 0x1p129 then return cancelling_sum(a, b, 0x1p513) end
  return cancelling_sum(a, b, 0x1p65)
end

---@param other gpusim.Vec
---@return number
function Vec:dot(other)
  return sum_of_products({ self.x, self.y, self.z }, { other.x, other.y, other.z })
end

---@param other gpusim.Vec
---@return gpusim.Vec
function Vec:cross(other)
  local function minor(a, b, c, d) return sum_of_products({ a, -c }, { b, d }) end
  return new(minor(self.y, other.z, self.z, other.y), minor(self.z, other.x, self.x, other.z),
    minor(self.x, other.y, self.y, other.x))
end

---@param v gpusim.Vec
---@return number
local function float_norm2(v)
  return float_product(v.x, v.x) + float_product(v.y, v.y) + float_product(v.z, v.z)
end

---The length squared.
---@return number
function Vec:norm2()
  local whole = self.x * self.x + self.y * self.y + self.z * self.z
  return math.type(whole) == "integer" and whole or float_norm2(self)
end

---@param v gpusim.Vec
---@return gpusim.Vec scaled away from the ends of the range
---@return number length of that
---@return number factor that restores both
local function rescaled(v)
  local x, y, z = v.x * 1.0, v.y * 1.0, v.z * 1.0
  local factor, inverse = scaling.away_from_limits(math.max(math.abs(x), math.abs(y), math.abs(z)))
  local scaled = new(x, y, z) * factor
  return scaled, hypot(hypot(scaled.x, scaled.y), scaled.z), inverse
end

---@return number
function Vec:norm()
  local square = float_norm2(self)
  if scaling.is_ordinary(square) then return math.sqrt(square) end
  local _, length, factor = rescaled(self)
  return length * factor
end

---@return gpusim.Vec
function Vec:normalized()
  local square = float_norm2(self)
  if scaling.is_ordinary(square) then return Vec.__mul(self, 1 / math.sqrt(square)) end
  local scaled, length = rescaled(self)
  return scaled / length
end

---@param x number
---@param y number
---@param z number
---@return gpusim.Vec
function Vec.new(x, y, z)
  if x == nil or y == nil or z == nil then error("a vec has three components: vec(x, y, z)", 0) end
  return new(x, y, z)
end

---A direction drawn evenly from the unit sphere, with two draws.
---@param rng gpusim.Rng
---@return gpusim.Vec
function Vec.isotropic(rng)
  local z, azimuth = 2 * rng:uniform() - 1, 2 * math.pi * rng:uniform()
  local radius = math.sqrt(1 - z * z)
  return new(radius * math.cos(azimuth), radius * math.sin(azimuth), z)
end

---The module has the methods too, so vec.dot(a, b) is a:dot(b).
---@class gpusim.vec: gpusim.Vec
---@overload fun(x: number, y: number, z: number): gpusim.Vec
local vec = setmetatable({}, {
  __index = Vec,
  __call = function(_, x, y, z) return Vec.new(x, y, z) end,
}) --[[@as gpusim.vec]]
return vec
