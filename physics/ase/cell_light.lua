-- The ASE of an evolution on tetrahedra.
local forward = require "gpusim.ase.forward"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"

---@param crystal gpusim.ase.Crystal
---@param sites gpusim.ase.Sites
---@param replicas integer
---@param tracing gpusim.ase.Tracing
---@param goal gpusim.ase.Goal
---@return gpusim.ase.Light
return function(crystal, sites, replicas, tracing, goal)
  local rays = forward.new(crystal, tracing, replicas, function(ctx, cell, place, flux, gained)
    ctx.out.depletion:add(place, ctx.weight * gained)
    if goal.rtol > 0 then ctx.out.flux:add(cell, flux) end
  end, math.max(crystal.beta:max(), lines.PUMPED))
  rays.schedule.is_ignored = crystal.is_cladding
  rays.keys.reduce = { depletion = gs.sum { shape = { replicas * sites.count }, on_device = true } }
  if goal.rtol > 0 then
    rays.keys.reduce.flux = gs.tally { shape = { sites.count }, batches = replicas }
  end

  return {
    keys = rays.keys, arrays = rays.arrays, load = rays.load,
    deplete = function(trace)
      local tallies, done = trace(rays.schedule, { goal.rays }, rays.inputs())
      return tallies and { sums = tallies.depletion.value, overflows = tallies.depletion.nonfinite,
        factor = replicas / done[1] / crystal.lifetime }
    end,
  }
end
