-- The direction numbers of Sobol's sequence, from their initial values and primitive polynomials.
-- A polynomial over GF(2) is an integer, whose bit k is the coefficient of x^k.
local INITIAL_DIGITS = require("gpusim.sobol.joe_kuo"):gsub("\n", "")

local BITS = 32

---Whether the powers of x run through all remainders but 0 before they return to 1.
---@param polynomial integer with a constant term
---@param degree integer
---@return boolean
local function is_primitive(polynomial, degree)
  local function power_of_x(exponent)
    local power = 1
    for bit = degree - 1, 0, -1 do
      local square = 0
      for place = degree - 1, 0, -1 do
        square = square << 1
        square = square ~ (square >> degree) * polynomial ~ (power >> place & 1) * power
      end
      power = square << (exponent >> bit & 1)
      power = power ~ (power >> degree) * polynomial
    end
    return power
  end
  local order = (1 << degree) - 1
  if power_of_x(order) ~= 1 then return false end
  for factor = 3, order, 2 do
    if order % factor == 0 and power_of_x(order // factor) == 1 then return false end
  end
  return true
end

---Joe and Kuo take the primitive polynomials in ascending order.
---@param polynomial integer
---@param degree integer
---@return integer polynomial
---@return integer degree
local function next_primitive(polynomial, degree)
  repeat
    polynomial = polynomial + 2
    degree = degree + (polynomial >> degree + 1)
  until is_primitive(polynomial, degree)
  return polynomial, degree
end

---@return fun(count: integer): integer the next so many bits of the initial values
local function bit_reader()
  local digit, held, held_count = 0, 0, 0
  return function(count)
    while held_count < count do
      digit, held_count = digit + 1, held_count + 4
      held = held << 4 | tonumber(INITIAL_DIGITS:sub(digit, digit), 16)
    end
    held_count = held_count - count
    return held >> held_count & (1 << count) - 1
  end
end

---@param dim integer up to 1,024
---@return integer[][] # for each axis, the 32-bit fraction that each bit of a point's index flips
return function(dim)
  local axes, read, polynomial, degree = { {} }, bit_reader(), 1, 0
  for k = 1, BITS do axes[1][k] = 1 << BITS - k end
  for axis = 2, dim do
    polynomial, degree = next_primitive(polynomial, degree)
    local v = {}
    for k = 1, degree do v[k] = (read(k - 1) << 1 | 1) << BITS - k end
    for k = degree + 1, BITS do
      v[k] = v[k - degree] >> degree
      for back = 1, degree do v[k] = v[k] ~ (polynomial >> degree - back & 1) * v[k - back] end
    end
    axes[axis] = v
  end
  return axes
end
