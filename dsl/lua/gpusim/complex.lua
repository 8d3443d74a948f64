-- Complex numbers. In a kernel they are two numbers in registers. Each operation tries the
-- textbook's formula, and rescales where that would overflow or underflow on the way.
local branch_cut = require "gpusim.branch_cut"
local primitives = require "gpusim.kernel.primitives"
local scaling = require "gpusim.scaling"
local special = require "gpusim.native.math"

local abs, copysign, hypot, is_ordinary = math.abs, special.copysign, special.hypot,
  scaling.is_ordinary
local detach, has_derivative, is_finite = primitives.detach, primitives.has_derivative,
  primitives.is_finite

local MOST_WHOLE_POWER = 0x1p24 -- of floats, which are all whole beyond it in f32

---@class gpusim.Complex
---@field re number
---@field im number
---@field conj fun(self: gpusim.Complex): gpusim.Complex
---@operator add(gpusim.Complex|number): gpusim.Complex
---@operator sub(gpusim.Complex|number): gpusim.Complex
---@operator mul(gpusim.Complex|number): gpusim.Complex
---@operator div(gpusim.Complex|number): gpusim.Complex
---@operator pow(gpusim.Complex|number): gpusim.Complex
---@operator unm: gpusim.Complex
local Complex = {}
Complex.__index = Complex

---@alias gpusim.ComplexOrReal any a complex or a number, which then costs no work for its 0

---Gives a metatable the textbook's arithmetic.
---@param meta table
---@return fun(re: number, im?: number): gpusim.Complex
local function define_arithmetic(meta)
  -- The parts are floats, so that products of whole ones cannot wrap around.
  local function new(re, im) return setmetatable({ re = re * 1.0, im = (im or 0) * 1.0 }, meta) end

  function meta.__add(a, b)
    if type(a) == "number" then return new(a + b.re, b.im) end
    if type(b) == "number" then return new(a.re + b, a.im) end
    return new(a.re + b.re, a.im + b.im)
  end

  function meta.__sub(a, b) return a + -b end

  function meta.__unm(z) return new(-z.re, -z.im) end

  function meta.conj(z) return new(z.re, -z.im) end

  function meta.__mul(a, b)
    if type(a) == "number" then return new(a * b.re, a * b.im) end
    if type(b) == "number" then return new(a.re * b, a.im * b) end
    return new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
  end

  function meta.__div(a, b)
    if type(b) == "number" then return new(a.re / b, a.im / b) end
    return a * b:conj() * (1 / b:abs2())
  end

  return new
end

-- Numbers of limited range keep that arithmetic, and share Complex's other members.
local Limited = {}
Limited.__index = Limited
Complex.limited_range = define_arithmetic(Limited)

local new = define_arithmetic(Complex)
local product = Complex.__mul
Complex.new = new

---For choosing between formulas.
---@param z gpusim.Complex
---@return number
local function size(z) return detach(math.max(abs(z.re), abs(z.im))) end

---@param z gpusim.Complex
---@return gpusim.Complex scaled away from the ends of the range
---@return number factor that restores it
local function rescaled(z)
  local factor, inverse = scaling.away_from_limits(size(z))
  -- copysign gives the factor z's precision, which may be more than the model's.
  return new(z.re * factor, z.im * factor), copysign(inverse, size(z))
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__sub(a, b)
  if type(a) ~= "number" then return a + -b end
  -- As with complex(a) - b, a real difference lies above the branch cut.
  return new(a - b.re, detach(b.im) == 0 and primitives.with_slope(0.0, b.im, -1.0) or -b.im)
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__mul(a, b)
  local z = product(a, b)
  if type(a) == "number" or type(b) == "number" or is_finite(abs(z.re) + abs(z.im)) then
    return z
  end
  -- A term can be √2 times as large as either part of the result.
  return product(product(a, 0.5), b) * 2
end

---x small / large, also where small / large underflows.
---@param x number
---@param small number
---@param large number
---@return number
local function times_ratio(x, small, large)
  local ratio, share = small / large, x / large
  local is_safer = abs(detach(ratio)) < 0x1p-120 and abs(detach(x)) > abs(detach(small))
    and is_finite(share)
  return is_safer and share * small or x * ratio
end

---Smith's method, with Baudin and Smith's care for parts of very different size.
---@param a gpusim.Complex
---@param b gpusim.Complex
---@return gpusim.Complex
local function scaled_quotient(a, b)
  local above, above_factor = rescaled(a)
  local below, below_factor = rescaled(b)
  local x, y, large, small = above.re, above.im, below.re, below.im
  if abs(detach(small)) > abs(detach(large)) then x, y, large, small = y, -x, small, -large end
  local denominator = large + small * (small / large)
  local function part(own, other)
    local term = times_ratio(other, small, large)
    if abs(detach(term)) > 0x1p-120 then return (own + term) / denominator end
    return own / denominator + times_ratio(other / denominator, small, large)
  end
  return new(part(x, y), part(y, -x)) * (above_factor / below_factor)
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__div(a, b)
  if type(b) == "number" then return new(a.re / b, a.im / b) end
  local above, square = type(a) == "number" and new(a) or a, b:abs2()
  if is_ordinary(square) and size(above) < 0x1p70 then
    local numerator = product(a, b:conj())
    if is_ordinary(abs(numerator.re)) and is_ordinary(abs(numerator.im)) then
      return numerator * (1 / square)
    end
  end
  return scaled_quotient(above, b)
end

---@param z gpusim.Complex
---@param power integer unsigned
---@return gpusim.Complex
local function repeated_product(z, power)
  local total = power & 1 == 1 and z or new(1)
  while power >> 1 ~= 0 do
    z, power = z * z, power >> 1
    if power & 1 == 1 then total = total * z end
  end
  return total
end

---@param z gpusim.Complex
---@param power integer
---@return gpusim.Complex
local function whole_power(z, power)
  local total = repeated_product(z, abs(power))
  if power >= 0 then return total end
  -- Inverting last rounds least, but the inverse of a result that fits may not.
  if is_ordinary(size(total)) then return 1 / total end
  return repeated_product(1 / z, -power)
end

---The parts may fit although the modulus, which is the product of two factors, does not.
---@param first number
---@param second number
---@param angle number
---@return gpusim.Complex
local function from_polar(first, second, angle) return Complex.polar(first, angle) * second end

---@param z gpusim.Complex
---@param power number
---@return gpusim.Complex
local function real_power(z, power)
  if math.type(power) == "integer" then return whole_power(z, power) end
  local fixed = detach(power)
  if not has_derivative(power) and fixed // 1 == fixed and abs(fixed) <= MOST_WHOLE_POWER then
    return whole_power(z, math.floor(fixed))
  end
  local scaled, factor = rescaled(z)
  local root = scaled:abs() ^ (power / 2) * factor ^ (power / 2)
  return from_polar(root, root, power * z:arg())
end

---@param a gpusim.ComplexOrReal
---@param b gpusim.ComplexOrReal
function Complex.__pow(a, b)
  a = type(a) == "number" and new(a) or new(a.re, a.im)
  if type(b) == "number" then return real_power(a, b) end
  if not has_derivative(b.im) and detach(b.im) == 0 then return real_power(a, b.re) end
  if detach(a.re) == 0 and detach(a.im) == 0 and detach(b.re) > 0 then return new(0) end
  return (a:log() * b):exp()
end

---@param other gpusim.Complex
function Complex:__eq(other) return self.re == other.re and self.im == other.im end

function Complex:__tostring() return ("(%s, %s)"):format(self.re, self.im) end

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
function Complex:exp()
  local is_large = detach(self.re) > 64
  local first = math.exp(is_large and self.re / 2 or self.re)
  return from_polar(first, is_large and first or 1.0, self.im)
end

---@return gpusim.Complex
function Complex:log()
  local larger, smaller = abs(self.re), abs(self.im)
  if detach(larger) < detach(smaller) then larger, smaller = smaller, larger end
  -- Near the unit circle, a rounded modulus has lost the digits of its logarithm.
  if detach(larger) > 0.5 and detach(larger) < 2 then
    return new(special.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, self:arg())
  end
  local scaled, factor = rescaled(self)
  return new(math.log(scaled:abs()) + math.log(factor), self:arg())
end

---The root whose real part is not negative. On the cut, the sign of the imaginary zero decides.
---@return gpusim.Complex
function Complex:sqrt()
  branch_cut.refuse_crossing(self.im, self.re)
  local scaled, factor = rescaled(self)
  local larger = math.sqrt((abs(scaled.re) + scaled:abs()) / 2) * math.sqrt(factor)
  local smaller = detach(larger) > 0 and abs(self.im) / larger / 2 or 0.0
  if detach(self.re) >= 0 then return new(larger, copysign(smaller, detach(self.im))) end
  return new(smaller, copysign(larger, detach(self.im)))
end

for name, member in pairs(Complex) do Limited[name] = Limited[name] or member end

---The module has the methods too, so complex.exp(z) is z:exp().
---@class gpusim.complex: gpusim.Complex
---@field i gpusim.Complex
---@overload fun(re: number, im?: number): gpusim.Complex
local complex = setmetatable({ i = new(0, 1) }, {
  __index = Complex,
  __call = function(_, re, im) return new(re, im) end,
}) --[[@as gpusim.complex]]
return complex
