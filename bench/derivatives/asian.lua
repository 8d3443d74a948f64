-- An Asian call on the arithmetic mean of 64 dates, with and without four derivatives.
local gs = require "gpusim"

local spot, sigma = gs.param("spot", 100), gs.param("sigma", 0.2)
local rate, years = gs.param("rate", 0.05), gs.param("years", 1)
local dates, strike, real = 64, 100, gs.const("real", "f32")

local model = gs.model {
  real = real,
  math = real == "f32" and "fast" or "exact",
  rng = gs.const("rng", "xoshiro"),
  samples = gs.const("samples", 1 << 28),
  integrand = function(_, ctx)
    local dt = years() / dates
    local drift, spread = (rate() - sigma() ^ 2 / 2) * dt, sigma() * math.sqrt(dt)
    local log_price, sum = math.log(spot()), 0
    for _ = 1, dates do
      log_price = log_price + drift + spread * ctx.rng:normal()
      sum = sum + math.exp(log_price)
    end
    return math.exp(-rate() * years()) * math.max(sum / dates - strike, 0)
  end,
}

return dofile(gs.const("timing", ""))(model)
