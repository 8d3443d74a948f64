-- ase.model on tetrahedra: rounds of rays, until each cell has the error that was asked for.
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local fields = require "gpusim.ase.fields"
local forward = require "gpusim.ase.forward"
local gs = require "gpusim"
local rounds = require "gpusim.ase.rounds"

---@param count integer
---@param value number of F and dβ/dt, and of their errors
---@return table
local function uniform_tallies(count, value)
  local function cells() return gs.array { shape = { count }, fill = value } end
  return { flux = { value = cells(), stderr = cells() },
    depletion = { value = cells(), stderr = cells() } }
end

---@param crystal gpusim.ase.Crystal
---@param tallies table
---@param goal gpusim.ase.Goal
---@return integer unconverged
local function review_cells(crystal, tallies, goal)
  local flux, unconverged = tallies.flux, 0
  for cell = 1, (goal.rtol > 0 or flux.value:min() == 0) and #flux.value or 0 do
    local value = flux.value:get(cell)
    if value == 0 then -- rays that all missed a cell say nothing of how bright it is
      flux.stderr:set(cell, math.huge)
      if not crystal.is_cladding[cell] then tallies.depletion.stderr:set(cell, math.huge) end
    end
    if rounds.falls_short(goal, value, flux.stderr:get(cell)) then unconverged = unconverged + 1 end
  end
  return unconverged
end

---@param options gpusim.ase.ModelOptions
---@param crystal gpusim.ase.Crystal
---@param goal gpusim.ase.Goal
---@param tracing gpusim.ase.Tracing
---@return gpusim.ModelOptions
return function(options, crystal, goal, tracing)
  for _, key in ipairs { "method", "only", "points_a_launch" } do
    if options[key] ~= nil then
      check.fail("`%s` is for prisms; on tetrahedra each ray serves all cells that it crosses", key)
    end
  end
  local count = #crystal.mesh.cells
  local rays = forward.new(crystal, tracing, 1, function(ctx, cell, _, flux, gained)
    ctx.out.flux:add(cell, flux)
    ctx.out.depletion:add(cell, gained)
  end, crystal.beta:max())
  local keys = rays.keys
  keys.name = "ase_forward"
  keys.reduce = { flux = gs.tally { shape = { count }, interleave = "auto" },
    depletion = gs.tally { shape = { count }, interleave = "auto" } }

  function keys.drive(run, time_left, samples)
    rounds.refuse_count(samples, keys.samples)
    fields.clear(table.unpack(rays.arrays))
    local loaded = rays.load(crystal.beta)
    local tallies, done, is_stopped, unconverged = nil, { 0 }, not loaded, 0
    if loaded and goal.is_pumped then
      crystals.check_round_trip(loaded.round_trip.value, ":")
      tallies, done, is_stopped = rounds.run(run, rays.schedule, { goal.rays }, goal, time_left,
        rays.inputs())
      unconverged = review_cells(crystal, tallies, goal)
    end
    tallies = tallies or uniform_tallies(count, is_stopped and 0 / 0 or 0)
    if unconverged > 0 and not is_stopped then
      rounds.warn(goal, unconverged .. " cells", time_left)
    end
    local results = {
      phi_ase = { value = tallies.flux.value, stderr = tallies.flux.stderr },
      dndt = { value = tallies.depletion.value:scale(1 / crystal.lifetime),
        stderr = tallies.depletion.stderr:scale(1 / crystal.lifetime) },
      rays = { value = gs.array { type = "i64", shape = { count }, fill = done[1] // count } },
    }
    for name, result in pairs(results) do
      result.plot = { label = name, axes = { { label = "cell" } } }
    end
    results.unconverged = goal.rtol > 0 and { value = unconverged } or nil
    return results
  end
  return keys
end
