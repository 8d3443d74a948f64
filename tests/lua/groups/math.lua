-- The math functions of groups against the C library's, which stock Lua calls.
local agree = require "agree"
local gs = require "gpusim"
local native_math = require "gpusim.native.math"
local t = require "harness"

local ROWS, INFINITY = 4000, math.huge
local FORMATS = { f32 = { digits = 23, bias = 127 }, f64 = { digits = 52, bias = 1023 } }

local function rounded(x, real)
  if real == "f64" or x ~= x then return x end
  if math.abs(x) >= 0x1.ffffffp127 then return x * INFINITY end
  return (string.unpack("f", string.pack("f", x)))
end

local function between(low, high) return low + (high - low) * math.random() end

local function any_size(format) return 2 ^ between(-format.bias - format.digits, format.bias) end
local function signed(format) return any_size(format) * (math.random(2) == 1 and 1 or -1) end
local function moderate() return between(-4, 4) end
local function within_one() return between(-1, 1) end
local function near_one() return 1 + between(-1, 1) * 2 ^ between(-30, 0) end
local function exponent(format) return between(-0.9, 0.75) * format.bias end
local function in_tails() return math.abs(math.random(0, 1) - 2 ^ between(-45, -1)) end

-- The function, its greatest error in units of the last place, and sources of arguments.
local CASES = {
  exp = { math.exp, 1, exponent, moderate, signed },
  log = { math.log, 1, any_size, near_one, moderate },
  -- The reference is itself a quotient of polynomials, with rounding errors of its own.
  quantile = { native_math.normal_quantile, 8, function() return math.random() end, in_tails },
  pow = { function(x, y) return x ^ y end, 4, moderate, near_one, any_size },
  atan2 = { math.atan, 4, moderate, signed }, hypot = { gs.hypot, 4, moderate, signed },
  atan = { function(x) return math.atan(x) end, 4, moderate, signed },
  asin = { math.asin, 4, within_one }, acos = { math.acos, 4, within_one },
}
for _, name in ipairs { "sin", "cos", "tan", "cbrt", "expm1", "log2", "log10", "log1p", "sinh",
  "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc" } do
  CASES[name] = { rawget(gs, name) or math[name], 4, moderate, signed, exponent }
end
local IS_BINARY = { pow = true, atan2 = true, hypot = true }

local function specials(format)
  local least = 2.0 ^ (1 - format.bias)
  return { 0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, INFINITY, -INFINITY, 0 / 0, least, least / 2,
    least * 2.0 ^ -format.digits, 2.0 ^ format.bias * (2 - 2.0 ^ -format.digits) }
end

local function arguments_for(case, real, varies_slowly)
  local special = specials(FORMATS[real])
  return gs.array { type = real, shape = { ROWS }, fill = function(row)
    if row > #special * #special then return case[3 + row % (#case - 2)](FORMATS[real]) end
    return special[(varies_slowly and (row - 1) // #special or row) % #special + 1]
  end }
end

local function is_right(actual, exact, real, ulps)
  local expected, format = rounded(exact, real), FORMATS[real]
  if expected ~= expected then return actual ~= actual end
  if math.abs(expected) == INFINITY then return actual == expected end
  if exact == 0 and actual == 0 then return 1 / actual == 1 / exact end
  local power = math.floor(math.log(math.max(math.abs(exact), 2.0 ^ (1 - format.bias)), 2))
  return math.abs(actual - exact) <= ulps * 2.0 ^ (power - format.digits)
end

for _, real in ipairs { "f32", "f64" } do
  t.test("functions in " .. real .. " are accurate, at special values too", function()
    math.randomseed(1)
    local xs, ys, reduce = {}, {}, {}
    for name, case in pairs(CASES) do
      xs[name], ys[name] = arguments_for(case, real), arguments_for(case, real, true)
      reduce[name] = gs.array { type = real, shape = { ROWS } }
    end
    local function evaluate(name, row)
      if IS_BINARY[name] then return CASES[name][1](xs[name]:get(row), ys[name]:get(row)) end
      return CASES[name][1](xs[name]:get(row))
    end
    local results = t.run { samples = ROWS, real = real, reduce = reduce, integrand = function(row)
      for name, array in pairs(reduce) do array:set(row, evaluate(name, row)) end
    end }
    local problems = {}
    for name, case in pairs(CASES) do
      for row = 1, ROWS do
        local actual, exact = results[name].value:get(row), evaluate(name, row)
        if not is_right(actual, exact, real, case[2]) then
          table.insert(problems, ("%s(%a, %a) is %a, not %a"):format(name, xs[name]:get(row),
            ys[name]:get(row), actual, exact))
          break
        end
      end
    end
    assert(#problems == 0, table.concat(problems, "\n"))
  end)

  -- Models round such results down to integers.
  t.test("whole powers and their logarithms are exact in " .. real, function()
    local rows = {}
    for base = -12, 40 do
      for power = 0, FORMATS[real].digits do
        local value = base ^ power
        if math.abs(value) <= 2 ^ FORMATS[real].digits then
          table.insert(rows, { base + 0.0, power + 0.0, value })
        end
      end
    end
    agree.check { rows = rows, tolerance = 0, keys = { real = real },
      function(base, power) return base ^ power, 2 ^ -power, math.log(2 ^ power, 2) end,
      function(base, _, value) return base == 10 and math.log(value, 10) end }
  end)
end
