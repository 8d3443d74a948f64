-- The draws that all others are made of. Each takes one uniform number, so that a sampler can stand
-- in for it.
--
-- Floats are dense near 0 and sparse near 1. A draw that needs both ends therefore works with the
-- distance from the nearer one.
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"

local f64, quantile = primitives.f64, special.normal_quantile

---What a draw makes of its number: a box's axis, or "uniform", "tails" or "integer".
---@alias gpusim.DrawUse gpusim.BoxAxis|string

---A sampler's numbers, one for each axis.
---@class gpusim.Point
---@field [integer] number
---@field rest fun(axis: integer): number 1 less the number, to full precision
---In f64, the start and length of a stretch around the number that the sampler covers evenly.
---@field cell fun(axis: integer): number, number
---@field note? fun(axis: integer, use: gpusim.DrawUse)

---Where draws get their numbers.
---@class gpusim.Draws
---@field point? gpusim.Point for the source's first draws
---@field drawn integer how many of its numbers are used

local standard = {
  ---@type gpusim.Draws for numbers that no sampler may supply, such as those of a rejection loop
  PSEUDO_RANDOM = { drawn = 0 },
  WORD_BITS = 62,
}

local WORDS = 1 << standard.WORD_BITS

---@param rng gpusim.Draws
---@return boolean
local function is_sampled(rng) return rng.point ~= nil and rng.drawn < #rng.point end
standard.is_sampled = is_sampled

---@param rng gpusim.Draws
---@param use gpusim.DrawUse
---@return gpusim.Point
---@return integer axis
local function take_axis(rng, use)
  local point = rng.point --[[@as gpusim.Point]]
  rng.drawn = rng.drawn + 1
  if point.note then point.note(rng.drawn, use) end
  return point, rng.drawn
end

---@return boolean
local function is_f32() return primitives.current().real == "f32" end
standard.is_f32 = is_f32

---Strictly between 0 and 1.
---@param rng gpusim.Draws
---@return number
function standard.uniform(rng)
  if not is_sampled(rng) then return primitives.uniform() end
  local point, axis = take_axis(rng, "uniform")
  return point[axis]
end

---A uniform number, and 1 less it. Both have their full precision.
---@param rng gpusim.Draws
---@return number
---@return number
function standard.uniform_and_rest(rng)
  if is_sampled(rng) then
    local point, axis = take_axis(rng, "tails")
    return point[axis], point.rest(axis)
  end
  if not is_f32() then
    local u = primitives.uniform()
    return u, 1 - u
  end
  local signed = primitives.signed_uniform()
  return signed < 0 and 1 + signed or signed, signed < 0 and -signed or 1 - signed
end

---Between -1/2 and 1/2.
---@param rng gpusim.Draws
---@return number
function standard.centred(rng)
  if is_f32() and not is_sampled(rng) then return primitives.signed_uniform() end
  return standard.uniform(rng) - 0.5
end

---With mean 0 and variance 1.
---@param rng gpusim.Draws
---@return number
function standard.normal(rng)
  if is_sampled(rng) then
    local point, axis = take_axis(rng, "tails")
    local u = point[axis]
    return special.copysign(quantile(u < 0.5 and u or point.rest(axis)), u - 0.5)
  end
  if not is_f32() then return quantile(primitives.uniform()) end
  local signed = primitives.signed_uniform()
  local tail, below_half = math.abs(signed), 0.5 - 0x1p-25
  return special.copysign(quantile(tail < below_half and tail or below_half), -signed)
end

---With mean 1.
---@param rng gpusim.Draws
---@return number
function standard.exponential(rng)
  if is_sampled(rng) then
    local point, axis = take_axis(rng, "tails")
    local u = point[axis]
    return u < 0.5 and -math.log(u) or -special.log1p(-point.rest(axis))
  end
  if not is_f32() then return -math.log(primitives.uniform()) end
  local signed = primitives.signed_uniform()
  local u = signed < 0 and 1 + signed or signed
  local by_log, by_series = -math.log(u), signed * (0.5 * signed - 1)
  return u < 1 - 0x1p-8 and by_log or by_series
end

---Where the sampler's cell holds several integers, pseudo-random numbers pick among them.
---@param point gpusim.Point
---@param axis integer
---@param count integer
---@return integer from 0
local function sampled_integer(point, axis, count)
  local start, length = point.cell(axis)
  local function at(share)
    return math.min(math.floor((start + share * length) * f64(count) * f64(1 - 0x1p-53)), count - 1)
  end
  local value = at(0)
  if value ~= at(1) then value = at(f64(primitives.random_integer(1 << 52)) * f64(0x1p-52)) end
  if count <= 1 << 32 then return value end
  local block = (count >> 32) + 1 -- within which a double is too coarse
  value = value - value % block
  return value + primitives.random_integer(math.min(block, count - value)) - 1
end

---From 1 to `count`.
---@param rng gpusim.Draws
---@param count integer at least 1
---@return integer
function standard.integer(rng, count)
  if not is_sampled(rng) then return primitives.random_integer(count) end
  local point, axis = take_axis(rng, "integer")
  return sampled_integer(point, axis, count) + 1
end

---A uniform number as an integer of WORD_BITS, whatever the model's precision and `rng_bits`.
---Pseudo-random bits fill the sampler's cell.
---@param rng gpusim.Draws
---@return integer from 0
function standard.word(rng)
  local word = primitives.random_integer(WORDS) - 1
  if not is_sampled(rng) then return word end
  local point, axis = take_axis(rng, "integer")
  local start, length = point.cell(axis)
  local function whole(x)
    primitives.assume(x >= 0 and x <= 0x1p62)
    return primitives.trunc_to_integer(x)
  end
  return math.min(whole(math.min(start, 1) * 0x1p62) + whole(length * f64(word)), WORDS - 1)
end

---For gs.box: a number from `lo` to `hi`, which rounding may put on either.
---@param rng gpusim.Draws
---@param range gpusim.BoxAxis
---@return number
function standard.on_axis(rng, range)
  local lo, hi, width = range.lo, range.hi, range.width
  local function from_lo(u) return lo == 0 and hi * u or lo + width * u end
  if is_sampled(rng) then
    local point, axis = take_axis(rng, range)
    return range.is_from_hi and hi - width * point.rest(axis) or from_lo(point[axis])
  end
  if not (is_f32() and lo < 0 and hi >= 0) then return from_lo(primitives.uniform()) end
  -- Measured from 0 and wrapped round, the points are as fine as the floats near 0.
  local x = width * primitives.signed_uniform()
  if hi == -lo then return x end
  if hi > -lo then return x < lo and x + width or x end
  return x > hi and x - width or x
end

return standard
