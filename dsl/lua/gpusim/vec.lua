-- Three-vectors. In a kernel they are three numbers in registers and cost nothing more.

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

---@param other gpusim.Vec
---@return number
function Vec:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end

---@param other gpusim.Vec
---@return gpusim.Vec
function Vec:cross(other)
  return new(self.y * other.z - self.z * other.y, self.z * other.x - self.x * other.z,
    self.x * other.y - self.y * other.x)
end

---The length squared.
---@return number
function Vec:norm2() return Vec.dot(self, self) end

---@return number
function Vec:norm() return math.sqrt(Vec.norm2(self)) end

---@return gpusim.Vec
function Vec:normalized() return self * (1 / Vec.norm(self)) end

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
