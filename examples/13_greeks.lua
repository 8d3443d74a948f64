-- Lesson 13: derivatives. An option's price and its Greeks, each with an error bar, from one run.
-- Try -D digital=true, and --derivatives strike.
local gs = require "gpusim"

local spot, strike = gs.param("spot", 100), gs.param("strike", 100)
local sigma, rate, years = gs.param("sigma", 0.2), gs.param("rate", 0.05), gs.param("years", 1)

---@return number mean of the logarithm of the final price, over the strike
---@return number spread its standard deviation
local function log_moneyness()
  return math.log(spot() / strike()) + (rate() - sigma() ^ 2 / 2) * years(),
    sigma() * math.sqrt(years())
end

-- The payoff is continuous, so each path's own derivative will do. math.max keeps it so for the
-- compiler, where an `if` would not.
local function call(_, ctx)
  local mean, spread = log_moneyness()
  local x = mean + spread * ctx.rng:normal()
  return math.exp(-rate() * years()) * strike() * math.max(math.exp(x) - 1, 0)
end

-- This payoff jumps, and is flat on every path. So the path is held fixed, and the params change
-- how likely it is. Without gs.detach, the comparison is a compile error.
local function digital(_, ctx)
  local mean, spread = log_moneyness()
  local x = gs.detach(mean + spread * ctx.rng:normal())
  ctx:score(-math.log(spread) - ((x - mean) / spread) ^ 2 / 2)
  return x > 0 and math.exp(-rate() * years()) or 0
end

return gs.model {
  name = "greeks",
  samples = 1e6,
  derivatives = { "spot", "sigma", "rate", "years" }, -- delta, vega, rho, and minus theta
  integrand = gs.const("digital", false) and digital or call,
}
