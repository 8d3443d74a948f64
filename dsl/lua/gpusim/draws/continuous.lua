-- Continuous distributions, for parameters that have been checked. Each is a smooth function of its
-- parameters and of standard draws, so a derivative follows its path.
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.draws.standard"

local detach, f64 = primitives.detach, primitives.f64

local continuous = {}

local PSEUDO_RANDOM = standard.PSEUDO_RANDOM

---Strictly between the bounds, if they have floats between them.
---@param rng gpusim.Draws
---@param lo number
---@param hi number
---@return number
function continuous.uniform(rng, lo, hi)
  local width, spacing = hi - lo, standard.is_f32() and 0x1p-23 or 0x1p-52
  local x = lo + width * standard.uniform(rng)
  local least = lo + math.min(math.abs(lo) * spacing, width / 2)
  local greatest = hi - math.min(math.abs(hi) * spacing, width / 2)
  return math.min(math.max(x, least), greatest)
end

---log(1 + t) less the first three terms of its series.
---@param t number above -1
---@return number
local function log_remainder(t)
  if math.abs(t) > 1 / 32 then return special.log1p(t) - t * (1 - t * (1 / 2 - 1 / 3 * t)) end
  local sum, last = 0.0, standard.is_f32() and 8 or 14
  for i in primitives.next_unrolled, last - 3, 0 do sum = 1 / (last + 1 - i) - t * sum end
  return -sum * t ^ 4
end

---Marsaglia and Tsang's rejection test of t = z / sqrt(9 d), rearranged so that its large terms
---have cancelled. It therefore holds for any d in f32.
---@param t number
---@param d number
---@param u number
---@return boolean
local function is_accepted(t, d, u)
  if u * math.min(1, 1 + t) >= 0.75 * d * t ^ 4 then return true end
  return t > -1 and u >= -special.expm1(3 * d * log_remainder(t))
end

---The log density of an accepted normal number, less a constant.
---@param z number
---@param shape number
---@return number
local function log_density_of_accepted(z, shape)
  local d = shape - 1 / 3
  local t = z / math.sqrt(9 * d)
  return d * (3 * special.log1p(t) - (1 + t) ^ 3) + (shape - 0.5) * math.log(d)
    - special.lgamma(shape)
end

---A gamma draw is factor × exp(-decay), where the decay is 0 unless the shape is below 1. A sampler
---supplies one number: the decay's, or else the first try's. Rejection is pseudo-random.
---@param rng gpusim.Draws
---@param shape number
---@return number factor
---@return number decay
local function gamma_parts(rng, shape)
  local decay, first_try = 0.0, nil
  if detach(shape) < 1 then
    decay, shape = standard.exponential(rng) / shape, shape + 1
  elseif standard.is_sampled(rng) then
    first_try = standard.normal(rng)
  end
  local d = shape - 1 / 3
  local c = special.rsqrt(9 * detach(d))
  c = primitives.with_slope(c, d, -4.5 * c ^ 3)
  local z
  repeat
    z, first_try = first_try or standard.normal(PSEUDO_RANDOM), nil
  until is_accepted(detach(c) * z, detach(d), primitives.uniform())
  if primitives.has_derivative(shape) then
    primitives.score(log_density_of_accepted(f64(z), f64(shape)))
  end
  local t = c * z
  -- With a large shape, 1 + t would round away the last digits of the draw.
  return detach(d) > 64 and d + d * t * (3 + t * (3 + t)) or d * (1 + t) ^ 3, decay
end

---@param rng gpusim.Draws
---@param shape number
---@return number with the scale 1
function continuous.gamma(rng, shape)
  local factor, decay = gamma_parts(rng, shape)
  return detach(shape) < 1 and factor * math.exp(-decay) or factor
end

---The share of one gamma draw in the sum of two, both of which may be too small for a float.
---@param rng gpusim.Draws
---@param a number
---@param b number
---@return number
function continuous.beta(rng, a, b)
  local x, x_decay = gamma_parts(rng, a)
  local y, y_decay = gamma_parts(rng, b)
  if detach(a) < 1 or detach(b) < 1 then
    local is_x_less = detach(x_decay) > detach(y_decay)
    local factor = math.exp(is_x_less and y_decay - x_decay or x_decay - y_decay)
    if is_x_less then x = x * factor else y = y * factor end
  end
  -- The smaller share is the precise one.
  local is_upper = detach(x) > detach(y)
  local share = (is_upper and y or x) / (x + y)
  return is_upper and 1 - share or share
end

---Bailey's polar method, by inversion of the radius and the angle.
---@param rng gpusim.Draws
---@param dof number
---@return number
function continuous.student_t(rng, dof)
  local growth = standard.exponential(rng) / dof
  local sine = math.sin(math.pi * standard.centred(rng))
  if detach(growth) > 20 then -- the draw may fit a float where the radius does not
    return special.copysign(math.exp(growth + math.log(math.abs(sine) * math.sqrt(dof))), sine)
  end
  return sine * math.sqrt(dof * special.expm1(2 * growth))
end

return continuous
