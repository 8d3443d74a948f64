-- Lesson 5: tables and metatables cost nothing. Each sample is a whole Metropolis chain for a
-- particle in a harmonic well, whose mean energy is 3/2 of the temperature.
local gs = require "gpusim"
local vec = require "gpusim.vec"

local temperature = gs.param("temperature", 2)
local burn_in, measured = 200, 500

---@param position gpusim.Vec
---@return number
local function energy(position) return position:norm2() / 2 end

return gs.model {
  name = "metropolis",
  samples = 1e5,
  rng = "xoshiro",
  integrand = function(_, ctx)
    local function jump() return (2 * ctx.rng:uniform() - 1) * 1.5 * math.sqrt(temperature()) end
    local position = vec(0, 0, 0)
    for move = 1, burn_in + measured do
      local proposal = position + vec(jump(), jump(), jump())
      local odds = math.exp((energy(position) - energy(proposal)) / temperature())
      local accepts = ctx.rng:uniform() < odds
      if accepts then position = proposal end
      -- A chain's moves are correlated. A tally's error comes from whole samples, so it is honest.
      if move > burn_in then
        ctx.out.energy:add(energy(position) / measured)
        ctx.out.acceptance:add(accepts and 1 / measured or 0)
      end
    end
  end,
  reduce = { energy = gs.tally(), acceptance = gs.tally() },
}
