-- Lesson 12: an American put, by the method of Longstaff and Schwartz. The paths go backwards, one
-- launch for each date. A regression over them tells what holding on is worth, and a path exercises
-- where that is less than the payoff. With these numbers the price is 4.478; a fitted rule for
-- exercising is never quite the best, so many paths give slightly less.
--   ./dev run examples/12_american_put.lua -n 1e6
local gs = require "gpusim"

local spot, strike = gs.param("spot", 36), gs.param("strike", 40)
local rate, volatility = gs.param("rate", 0.06), gs.param("volatility", 0.2)
local maturity, dates = gs.const("maturity", 1.0), gs.const("dates", 50)
local interval, TERMS = maturity / dates, 5

-- Each path has its Brownian motion at the present date, and its later payoff discounted to then.
local PATH = { { "motion", "f64" }, { "cash", "f64" } }
local paths = gs.input("states", { default = gs.array { fields = PATH, shape = { 0 } },
  resizable = true })
local fit, date = gs.input("fit", gs.array { shape = { TERMS } }), gs.param("date", dates, "i32")

-- What exercising pays, as a share of the strike.
local function payoff(motion, at)
  local growth = (rate() - volatility() ^ 2 / 2) * at * interval + volatility() * motion
  return math.max(1 - spot() / strike() * math.exp(growth), 0)
end

local function polynomial(x)
  local sum = 0
  for term = TERMS, 1, -1 do sum = sum * x + fit:get(term) end
  return sum
end

return gs.model {
  name = "american_put",
  samples = 1e5,
  tuning = { registers = 128 }, -- room for the sums of the regression
  integrand = function(i, ctx)
    local path, now = paths:get(i), date()
    if now == dates then path.motion = math.sqrt(maturity) * ctx.rng:normal() end
    local gain = payoff(path.motion, now)
    if gain > 0 and gain > polynomial(gain) then path.cash = gain end

    -- A Brownian bridge leads one date back.
    local share = (now - 1) / now
    path.motion = share * path.motion + math.sqrt(share * interval) * ctx.rng:normal()
    path.cash = path.cash * math.exp(-rate() * interval)
    paths:set(i, path)
    gain = payoff(path.motion, now - 1)
    if gain > 0 then
      local power = 1
      for k in gs.unroll(1, 2 * TERMS - 1) do
        ctx.out.powers:add(k, power)
        if k <= TERMS then ctx.out.products:add(k, power * path.cash) end
        power = power * gain
      end
    end
    ctx.out.price:add(strike() * path.cash)
  end,
  reduce = {
    paths = paths,
    price = gs.tally(),
    powers = gs.sum { shape = { 2 * TERMS - 1 }, layout = "registers" },
    products = gs.sum { shape = { TERMS }, layout = "registers" },
  },

  drive = function(run, _, count)
    count = count or 100000 -- there is none under --time
    local inputs = { states = gs.array { fields = PATH, shape = { count } }, fit = fit }
    for now = dates, 2, -1 do
      local sums = run { samples = count, inputs = inputs, params = { date = now } }
      local normal = gs.array { shape = { TERMS, TERMS },
        fill = function(row, column) return sums.powers.value:get(row + column - 1) end }
      -- Where too few paths are in the money for a regression, none exercises.
      inputs.fit = sums.powers.value:get(1) < 10 * TERMS and { 1, 0, 0, 0, 0 }
        or gs.solve(normal, sums.products.value)
    end
    return { price = run { samples = count, inputs = inputs, params = { date = 1 } }.price }
  end,
}
