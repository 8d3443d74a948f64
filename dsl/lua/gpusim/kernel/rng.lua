-- ctx.rng. Every draw takes one uniform number, so that a sampler can stand in for each.
local check = require "gpusim.check"
local native = require "gpusim.native"
local primitives = require "gpusim.kernel.primitives"

---@class gpusim.Rng
---@field point? number[] a sampler's numbers, for the source's first draws
---@field drawn integer how many of them are used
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
---@return number
local function draw(rng)
  local point = rng.point
  if not point or rng.drawn >= #point then return primitives.uniform() end
  rng.drawn = rng.drawn + 1
  return point[rng.drawn]
end

---Strictly between 0 and 1.
---@return number
function Rng:uniform(...)
  check_call(self, "uniform", select("#", ...))
  return draw(self)
end

---With mean 0 and variance 1.
---@return number
function Rng:normal(...)
  check_call(self, "normal", select("#", ...))
  return native.math.normal_quantile(draw(self))
end

---With mean 1.
---@return number
function Rng:exponential(...)
  check_call(self, "exponential", select("#", ...))
  return -math.log(draw(self))
end

---From 1 to `count`.
---@param count integer
---@return integer
function Rng:integer(count, ...)
  check_call(self, "integer", select("#", ...))
  count = primitives.fit(count, "i64", "the argument of rng:integer")
  if count < 1 then error("the argument of rng:integer must be at least 1, not " .. count, 0) end
  if not self.point then return primitives.random_integer(count) end
  return math.min(math.floor(draw(self) * count) + 1, count)
end

---@return gpusim.Rng
return function() return setmetatable({ drawn = 0 }, meta) end
