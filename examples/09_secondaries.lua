-- Lesson 9: secondary particles. A particle showers in a calorimeter: after each free path it
-- splits in two, until the pieces are slow enough to stop. A stack holds those that wait their
-- turn, and a collector lists the few that leave through the back.
--   ./dev run examples/09_secondaries.lua -o shower
local gs = require "gpusim"

local energy = gs.param("energy", 20) -- in units of the energy below which a particle stops
local length = gs.const("length", 24) -- in mean free paths

-- Each sample has its own.
local waiting = gs.stack { fields = { { "energy", "f64" }, { "depth", "f64" } }, capacity = 32 }

return gs.model {
  name = "secondaries",
  samples = 1e5,
  source = function() waiting:push { energy = energy(), depth = 0 } end,
  step = function(_, ctx)
    local particle = waiting:pop()
    if not particle then return false end
    local depth = particle.depth + ctx.rng:exponential()
    if depth >= length then
      ctx.out.escaped:add { shower = ctx.index, energy = particle.energy }
    elseif particle.energy < 1 then
      ctx.out.deposit:add(depth, particle.energy)
      ctx.out.stopped:add(1)
    else
      -- With the smaller piece on top, the stack grows only as the logarithm of the energy.
      local smaller = particle.energy * ctx.rng:uniform() / 2
      waiting:push { energy = particle.energy - smaller, depth = depth }
      waiting:push { energy = smaller, depth = depth }
    end
    return true
  end,
  reduce = {
    deposit = gs.histogram { bins = 8, lo = 0, hi = length },
    stopped = gs.tally(),
    escaped = gs.collect {
      fields = { { "shower", "i64" }, { "energy", "f64" } }, capacity = 50000, overflow = "drop",
    },
  },
}
