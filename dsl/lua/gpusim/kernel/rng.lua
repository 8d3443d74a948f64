-- ctx.rng: checks the parameters of each draw, and adds the scores of the discrete ones.
local check = require "gpusim.check"
local continuous = require "gpusim.draws.continuous"
local counts = require "gpusim.draws.counts"
local primitives = require "gpusim.kernel.primitives"
local standard = require "gpusim.draws.standard"

local detach, f64, is_finite = primitives.detach, primitives.f64, primitives.is_finite

---@class gpusim.Rng: gpusim.Draws
local Rng = { _on_axis = standard.on_axis, _uniform_and_rest = standard.uniform_and_rest }

local LARGEST_COUNT = 1e15 -- a double counts exactly to nine times that

---@class gpusim.Range
---@field text string
---@field holds fun(x: number): boolean

---@type table<string, gpusim.Range>
local RANGES = {
  finite = { text = "finite", holds = is_finite },
  positive = { text = "positive and finite",
    holds = function(x) return x > 0 and is_finite(x) end },
  scale = { text = "finite and not negative",
    holds = function(x) return x >= 0 and is_finite(x) end },
  chance = { text = "from 0 to 1", holds = function(x) return x >= 0 and x <= 1 end },
  count = { text = "from 0 to 1e15", holds = function(x) return x >= 0 and x <= LARGEST_COUNT end },
}

---Each method's parameters: a name, a range, and any default.
local SIGNATURES = {
  uniform = { { "lo", "finite", 0.0 }, { "hi", "finite", 1.0 } },
  normal = { { "mean", "finite", 0.0 }, { "sd", "scale", 1.0 } },
  exponential = { { "scale", "scale", 1.0 } },
  lognormal = { { "mean", "finite", 0.0 }, { "sigma", "scale", 1.0 } },
  gamma = { { "shape", "positive" }, { "scale", "scale", 1.0 } },
  beta = { { "a", "positive" }, { "b", "positive" } },
  student_t = { { "dof", "positive" } },
  poisson = { { "mean", "count", 1.0 } },
  binomial = { { "n", "count" }, { "p", "chance" } },
  bernoulli = { { "p", "chance" } },
  integer = { { "n" } },
  draw = { { "distribution" } },
}

local METHODS, USAGES = {}, {}
for method, signature in pairs(SIGNATURES) do
  local names = {}
  for i, parameter in ipairs(signature) do names[i] = parameter[1] end
  METHODS[#METHODS + 1], USAGES[method] = method, table.concat(names, ", ")
end

local meta = {
  __index = function(_, name)
    if name == "point" then return nil end
    return Rng[name] or check.fail("ctx.rng has no '%s'%s", name, check.suggestion(name, METHODS))
  end,
}

---@param rng any
---@param method string
---@param count integer of its arguments
local function check_call(rng, method, count)
  if getmetatable(rng) ~= meta then
    check.fail("call the generator with a colon, as in ctx.rng:%s()", method)
  end
  local signature = SIGNATURES[method]
  if count > #signature or count < #signature and not signature[count + 1][3] then
    check.fail("rng:%s takes (%s), but got %d argument%s", method, USAGES[method], count,
      count == 1 and "" or "s")
  end
end

---The checks stay under --unchecked, since a bad parameter could keep a loop from ending.
---@param rng any
---@param method string
---@param ... any
---@return any ... the arguments, or their defaults
local function parameters(rng, method, ...)
  local signature, count, given = SIGNATURES[method], select("#", ...), { ... }
  check_call(rng, method, count)
  for i in primitives.next_unrolled, #signature, 0 do
    local what, range = "`" .. signature[i][1] .. "` of rng:" .. method, RANGES[signature[i][2]]
    given[i] = i > count and signature[i][3] or primitives.number(given[i], what)
    if not range.holds(detach(given[i])) then
      primitives.insist(false, what .. " must be " .. range.text .. ", not " .. detach(given[i]))
    end
  end
  return table.unpack(given, 1, #signature)
end

---Where an outcome has no chance at all, the score misses how that chance grows.
---@param parameter number
---@param is_inside boolean whether it is off the ends of its range
---@param what string
---@param slope fun(): number of the outcome's log probability
local function add_score(parameter, is_inside, what, slope)
  if not primitives.has_derivative(parameter) then return end
  if not is_inside then
    primitives.insist(false, what .. " is " .. detach(parameter) .. ", where a draw has no "
      .. "derivative by it; keep it off that limit, or use gs.detach")
  end
  primitives.score(primitives.with_slope(0.0, parameter,
    primitives[primitives.current().real](slope())))
end

---@param ... number lo, hi
---@return number
function Rng:uniform(...)
  if select("#", ...) == 0 then
    check_call(self, "uniform", 0)
    return standard.uniform(self)
  end
  local lo, hi = parameters(self, "uniform", ...)
  lo, hi = 1.0 * lo, 1.0 * hi
  if not RANGES.scale.holds(detach(hi - lo)) then
    primitives.insist(false, "rng:uniform needs lo <= hi and a finite width, not " .. detach(lo)
      .. " and " .. detach(hi))
  end
  return continuous.uniform(self, lo, hi)
end

---@param ... number mean, sd
---@return number
function Rng:normal(...)
  if select("#", ...) == 0 then
    check_call(self, "normal", 0)
    return standard.normal(self)
  end
  local mean, sd = parameters(self, "normal", ...)
  return mean + sd * standard.normal(self)
end

---@param ... number scale, which is the mean
---@return number
function Rng:exponential(...)
  if select("#", ...) == 0 then
    check_call(self, "exponential", 0)
    return standard.exponential(self)
  end
  return parameters(self, "exponential", ...) * standard.exponential(self)
end

---@param ... number the mean and the sd of its logarithm
---@return number
function Rng:lognormal(...)
  local mean, sigma = parameters(self, "lognormal", ...)
  return math.exp(mean + sigma * standard.normal(self))
end

---@param ... number shape, scale
---@return number
function Rng:gamma(...)
  local shape, scale = parameters(self, "gamma", ...)
  return scale * continuous.gamma(self, 1.0 * shape)
end

---@param ... number a, b
---@return number
function Rng:beta(...)
  local a, b = parameters(self, "beta", ...)
  return continuous.beta(self, 1.0 * a, 1.0 * b)
end

---@param ... number the degrees of freedom
---@return number
function Rng:student_t(...)
  return continuous.student_t(self, 1.0 * parameters(self, "student_t", ...))
end

---@param ... number mean
---@return integer
function Rng:poisson(...)
  local given = parameters(self, "poisson", ...)
  local mean = f64(detach(given))
  local count = counts.poisson(self, mean)
  add_score(given, mean > 0, "`mean` of rng:poisson", function() return (count - mean) / mean end)
  return count
end

---@param ... number n, p
---@return integer
function Rng:binomial(...)
  local trials, given = parameters(self, "binomial", ...)
  local n, p = primitives.fit(trials, "i64", "`n` of rng:binomial"), f64(detach(given))
  local count = counts.binomial(self, n, p)
  add_score(given, p > 0 and p < 1, "`p` of rng:binomial",
    function() return (count - n * p) / (p * (1 - p)) end)
  return count
end

---@param ... number p
---@return boolean
function Rng:bernoulli(...)
  local given = parameters(self, "bernoulli", ...)
  local p = 1.0 * detach(given)
  local outcome = counts.bernoulli(self, p)
  add_score(given, p > 0 and p < 1, "`p` of rng:bernoulli",
    function() return 1 / (outcome and p or p - 1) end)
  return outcome
end

---From 1 to `count`.
---@param ... integer count
---@return integer
function Rng:integer(...)
  check_call(self, "integer", select("#", ...))
  local count = primitives.fit((...), "i64", "the argument of rng:integer")
  if count < 1 then error("the argument of rng:integer must be at least 1, not " .. count, 0) end
  return standard.integer(self, count)
end

---@param ... gpusim.Distribution
---@return any
function Rng:draw(...)
  check_call(self, "draw", select("#", ...))
  local distribution = ...
  local draw = type(distribution) == "table" and rawget(distribution, "_draw")
  if not draw then
    error("rng:draw takes what gs.discrete, gs.tabulated or gs.multivariate_normal returns, not a "
      .. type(distribution) .. " value", 0)
  end
  return draw(self)
end

---@return gpusim.Rng
return function() return setmetatable({ drawn = 0 }, meta) end
