-- Lesson 3: random numbers in a loop, and `drive`. Prices an Asian call option.
-- The geometric average has a closed form, so only the small difference from it is simulated.
local gs = require "gpusim"

local dates = gs.const("dates", 64)
local strike = gs.param("strike", 100)
local spot, rate, volatility, years = 100, 0.05, 0.2, 1

local dt = years / dates
local discount = math.exp(-rate * years)

---@param k number the strike
---@return number
local function geometric_price(k)
  local mean = math.log(spot) + (rate - volatility ^ 2 / 2) * dt * (dates + 1) / 2
  local spread = volatility * math.sqrt(dt * (dates + 1) * (2 * dates + 1) / (6 * dates))
  local function below(z) return gs.erfc(-z / math.sqrt(2)) / 2 end
  local z = (mean - math.log(k)) / spread
  return discount * (math.exp(mean + spread ^ 2 / 2) * below(z + spread) - k * below(z))
end

return gs.model {
  name = "asian_option",
  samples = 1e6,
  source = function(ctx)
    local log_price, sum, log_sum = math.log(spot), 0, 0
    for _ = 1, dates do -- too long to unroll: it stays a loop
      log_price = log_price + (rate - volatility ^ 2 / 2) * dt
        + volatility * math.sqrt(dt) * ctx.rng:normal()
      sum, log_sum = sum + math.exp(log_price), log_sum + log_price
    end
    return { arithmetic = sum / dates, geometric = math.exp(log_sum / dates) }
  end,
  integrand = function(average, ctx)
    local function payoff(price) return discount * math.max(price - strike(), 0) end
    ctx.out.geometric:add(payoff(average.geometric))
    return payoff(average.arithmetic) - payoff(average.geometric)
  end,
  reduce = { geometric = gs.tally() },
  -- `drive` runs on the host. It launches the model, and may derive results from others.
  drive = function(run)
    local results = run()
    local difference, exact = results.integral, geometric_price(strike())
    return {
      price = { value = exact + difference.value, stderr = difference.stderr },
      geometric = results.geometric,
      geometric_exact = exact,
    }
  end,
}
