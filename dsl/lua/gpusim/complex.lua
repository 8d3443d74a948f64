-- Complex numbers. In a kernel they are two numbers in registers and cost nothing more.
local hypot = require("gpusim.native").math.hypot

---@class gpusim.Complex
---@field re number
---@field im number
---@operator add(gpusim.Complex|number): gpusim.Complex
---@operator sub(gpusim.Complex|number): gpusim.Complex
---@operator mul(gpusim.Complex|number): gpusim.Complex
---@operator div(gpusim.Complex|number): gpusim.Complex
---@operator pow(gpusim.Complex|number): gpusim.Complex
---@operator unm: gpusim.Complex
local Complex = {}
Complex.__index = Complex

---The parts are floats, so that products of whole ones cannot wrap around.
---@param re number
---@param im? number
---@return gpusim.Complex
local function new(re, im)
  return setmetatable({ re = re * 1.0, im = (im or 0) * 1.0 }, Complex)
end
Complex.new = new

---@alias gpusim.ComplexOrReal any a complex or a number, which then costs no work for its 0

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__add(a, b)
  if type(a) == "number" then return new(a + b.re, b.im) end
  if type(b) == "number" then return new(a.re + b, a.im) end
  return new(a.re + b.re, a.im + b.im)
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__sub(a, b) return a + -b end

function Complex:__unm() return new(-self.re, -self.im) end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__mul(a, b)
  if type(a) == "number" then return new(a * b.re, a * b.im) end
  if type(b) == "number" then return new(a.re * b, a.im * b) end
  return new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__div(a, b)
  if type(b) == "number" then return new(a.re / b, a.im / b) end
  return a * b:conj() * (1 / b:abs2())
end

---@param z gpusim.Complex
---@param power integer at least 0
---@return gpusim.Complex
local function whole_power(z, power)
  local result = new(1)
  while power > 0 do
    if power % 2 == 1 then result = result * z end
    z, power = z * z, power // 2
  end
  return result
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__pow(a, b)
  if type(a) == "number" then a = new(a) end
  if math.type(b) ~= "integer" then return (a:log() * b):exp() end
  return b < 0 and 1 / whole_power(a, -b) or whole_power(a, b)
end

---@param other gpusim.Complex
function Complex:__eq(other) return self.re == other.re and self.im == other.im end

function Complex:__tostring() return ("(%s, %s)"):format(self.re, self.im) end

---@return gpusim.Complex
function Complex:conj() return new(self.re, -self.im) end

---The modulus squared.
---@return number
function Complex:abs2() return self.re * self.re + self.im * self.im end

---@return number
function Complex:abs() return hypot(self.re, self.im) end

---@return number
function Complex:arg() return math.atan(self.im, self.re) end

---@param modulus number
---@param angle number
---@return gpusim.Complex
function Complex.polar(modulus, angle)
  return new(modulus * math.cos(angle), modulus * math.sin(angle))
end

---@return gpusim.Complex
function Complex:exp() return Complex.polar(math.exp(self.re), self.im) end

---@return gpusim.Complex
function Complex:log() return new(math.log(self:abs()), self:arg()) end

---The root whose real part is not negative.
---@return gpusim.Complex
function Complex:sqrt()
  local larger = math.sqrt((math.abs(self.re) + self:abs()) / 2)
  local smaller = larger > 0 and self.im / (2 * larger) or 0.0
  if self.re >= 0 then return new(larger, smaller) end
  return new(math.abs(smaller), self.im < 0 and -larger or larger)
end

---The module has the methods too, so complex.exp(z) is z:exp().
---@class gpusim.complex: gpusim.Complex
---@field i gpusim.Complex
---@overload fun(re: number, im?: number): gpusim.Complex
local complex = setmetatable({ i = new(0, 1) }, {
  __index = Complex,
  __call = function(_, re, im) return new(re, im) end,
}) --[[@as gpusim.complex]]
return complex
