-- ctx.rng. Every draw takes one uniform number, so that a sampler can stand in for each.
--
-- Floats are dense near 0 and sparse near 1. A draw that needs both ends therefore works with the
-- distance from the nearer one.
local check = require "gpusim.check"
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

---@class gpusim.Rng
---@field point? gpusim.Point for the source's first draws
---@field drawn integer how many of its numbers are used
local Rng = {}

local METHODS = { "uniform", "normal", "exponential", "integer" }
local meta = {
  __index = function(_, name)
    if name == "point" then return nil end
    return Rng[name] or check.fail("ctx.rng has no '%s'%s", name, check.suggestion(name, METHODS))
  end,
}

---@param rng any
---@param method string
---@param extra_arguments integer
local function check_call(rng, method, extra_arguments)
  if getmetatable(rng) ~= meta then
    check.fail("call the generator with a colon, as in ctx.rng:%s()", method)
  end
  if extra_arguments > 0 then
    check.fail("rng:%s takes %s; scale and shift its result instead", method,
      method == "integer" and "one argument" or "no arguments")
  end
end

---@param rng gpusim.Rng
---@return boolean
local function is_sampled(rng) return rng.point ~= nil and rng.drawn < #rng.point end

---@param rng gpusim.Rng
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

---Strictly between 0 and 1.
---@return number
function Rng:uniform(...)
  check_call(self, "uniform", select("#", ...))
  if not is_sampled(self) then return primitives.uniform() end
  local point, axis = take_axis(self, "uniform")
  return point[axis]
end

---With mean 0 and variance 1.
---@return number
function Rng:normal(...)
  check_call(self, "normal", select("#", ...))
  if is_sampled(self) then
    local point, axis = take_axis(self, "tails")
    local u = point[axis]
    return special.copysign(quantile(u < 0.5 and u or point.rest(axis)), u - 0.5)
  end
  if not is_f32() then return quantile(primitives.uniform()) end
  local signed = primitives.signed_uniform()
  local tail, below_half = math.abs(signed), 0.5 - 0x1p-25
  return special.copysign(quantile(tail < below_half and tail or below_half), -signed)
end

---With mean 1.
---@return number
function Rng:exponential(...)
  check_call(self, "exponential", select("#", ...))
  if is_sampled(self) then
    local point, axis = take_axis(self, "tails")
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
---@param count integer
---@return integer
function Rng:integer(count, ...)
  check_call(self, "integer", select("#", ...))
  count = primitives.fit(count, "i64", "the argument of rng:integer")
  if count < 1 then error("the argument of rng:integer must be at least 1, not " .. count, 0) end
  if not is_sampled(self) then return primitives.random_integer(count) end
  local point, axis = take_axis(self, "integer")
  return sampled_integer(point, axis, count) + 1
end

---For gs.box: a number from `lo` to `hi`, which rounding may put on either.
---@param range gpusim.BoxAxis
---@return number
function Rng:_on_axis(range)
  local lo, hi, width = range.lo, range.hi, range.width
  local function from_lo(u) return lo == 0 and hi * u or lo + width * u end
  if is_sampled(self) then
    local point, axis = take_axis(self, range)
    return range.is_from_hi and hi - width * point.rest(axis) or from_lo(point[axis])
  end
  if not (is_f32() and lo < 0 and hi >= 0) then return from_lo(primitives.uniform()) end
  -- Measured from 0 and wrapped round, the points are as fine as the floats near 0.
  local x = width * primitives.signed_uniform()
  if hi == -lo then return x end
  if hi > -lo then return x < lo and x + width or x end
  return x > hi and x - width or x
end

---@return gpusim.Rng
return function() return setmetatable({ drawn = 0 }, meta) end
