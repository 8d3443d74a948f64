-- An Asian call on the arithmetic mean of 64 dates.
local gs = require "gpusim"

local dates, spot, strike, rate, volatility = 64, 100, 100, 0.05, 0.2
local drift, spread = (rate - volatility ^ 2 / 2) / dates, volatility / math.sqrt(dates)

return gs.model {
  real = "f32",
  math = "fast",
  rng = "xoshiro",
  integrand = function(_, ctx)
    local growth, sum = 0, 0
    for _ = 1, dates // 2 do -- Box and Muller's pairs cost half as much as rng:normal
      local radius = math.sqrt(-2 * spread ^ 2 * math.log(ctx.rng:uniform()))
      local angle = 2 * math.pi * ctx.rng:uniform()
      growth = growth + drift + radius * math.sin(angle)
      sum = sum + math.exp(growth)
      growth = growth + drift + radius * math.cos(angle)
      sum = sum + math.exp(growth)
    end
    return math.exp(-rate) * math.max(spot / dates * sum - strike, 0)
  end,
}
