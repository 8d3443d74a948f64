-- Lesson 6: a parameter sweep in one launch. Prices a call option for each volatility and strike.
-- Each volatility is a segment of the samples, and each strike a lane. A row's lanes see the same
-- random numbers, so the differences between strikes are far less noisy than the prices.
local gs = require "gpusim"

local paths = gs.const("paths", 1000000) -- for each volatility
local volatilities = { 0.1, 0.2, 0.3, 0.4 }
local strikes = { 90, 100, 110 }
local spot, rate = 100, 0.05

local offsets = { 0 }
for i = 1, #volatilities do offsets[i + 1] = i * paths end

return gs.model {
  name = "sweep",
  samples = gs.segments { offsets = offsets, lanes = #strikes },
  -- The share's price after a year.
  source = function(ctx)
    local volatility = volatilities[ctx.segment]
    return spot * math.exp(rate - volatility ^ 2 / 2 + volatility * ctx.rng:normal())
  end,
  integrand = function(price, ctx)
    ctx.out.call:add(math.exp(-rate) * math.max(price - strikes[ctx.lane], 0))
  end,
  -- A value and an error for each segment and lane.
  reduce = { call = gs.tally { per = "segment" } },
}
