-- ase.model on prisms: rounds of rays for every sample point, until each has the error asked for.
local Schedule = require "gpusim.ase.schedule"
local check = require "gpusim.check"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local new_medium = require "gpusim.ase.medium"
local rounds = require "gpusim.ase.rounds"

---@class gpusim.ase.Estimator
---@field source fun(ctx: gpusim.Context): table, number
---@field step fun(path: table, ctx: gpusim.Context): boolean
---@field score fun(path: table, beta: number): number, number F, and g F with the gain at this β
---@field batches? integer to which it deals its rays, if they are not independent
---@field prepare fun(): boolean called when the schedule has new points; false after a stop
---@field convergence number the error falls about as rays to the minus this

local ESTIMATORS = { outward = require("gpusim.ase.outward").estimator,
  prisms = require "gpusim.ase.prisms" }
local ESTIMATES = { "phi_ase", "dndt" }
local PAIRS_A_LAUNCH = 1 << 24 -- of a point and a triangle, for which `prisms` keeps 8 bytes
local DEPLETION_BATCHES = 32
-- The rays in flight serve few sample points, and copies of their cells keep the adds apart.
local MOST_COPIES, COPIED_CELLS = 128, 1 << 22

---A tally of g F, unless one gain serves all the light. Its adds go straight to memory, since the
---rays leave no registers for a second set of cells.
---@param crystal gpusim.ase.Crystal
---@param schedule gpusim.ase.Schedule
---@param batches? integer
---@return gpusim.Reducer?
local function depletion_tally(crystal, schedule, batches)
  if crystal.depletion == "peak" or #crystal.spectrum.lines == 1 then return nil end
  batches = batches or DEPLETION_BATCHES
  local copies = math.max(batches, math.min(MOST_COPIES, COPIED_CELLS // #schedule.done))
  return gs.tally { per = "segment", batches = batches, layout = gs.replicated(copies) }
end

---@param crystal gpusim.ase.Crystal
---@param tallies table<string, {value: gpusim.Array, stderr: gpusim.Array}>
---@param segment integer
---@param beta number at its sample point
---@param is_pumped boolean
---@return table<string, {value: number, stderr: number}> # F and dβ/dt, by their results' names
local function estimates_of(crystal, tallies, segment, beta, is_pumped)
  local function scaled(tally, factor)
    local value, stderr = tally.value:get(segment), tally.stderr:get(segment)
    if not is_pumped or factor == 0 then return { value = 0.0, stderr = 0.0 } end
    -- Rays that all missed the pumped region say nothing of how bright it is.
    if tallies.flux.value:get(segment) == 0 then stderr = math.huge end
    return { value = factor * value, stderr = math.abs(factor) * stderr }
  end
  local spectrum = crystal.spectrum
  local has_one_line = crystal.depletion ~= "peak" and #spectrum.lines == 1
  local line = has_one_line and spectrum.lines[1] or spectrum.peak
  return {
    phi_ase = scaled(tallies.flux, 1),
    dndt = tallies.depletion and scaled(tallies.depletion, 1 / crystal.lifetime)
      or scaled(tallies.flux, lines.gain(lines.of(crystal, line), beta) / crystal.lifetime),
  }
end

---@param mesh gpusim.ase.Mesh
---@return table
local function blank_results(mesh)
  local shape = { mesh.planes, #mesh.points }
  local results = { rays = { value = gs.array { type = "i64", shape = shape } } }
  for _, name in ipairs(ESTIMATES) do
    results[name] = { value = gs.array { shape = shape, fill = 0 / 0 },
      stderr = gs.array { shape = shape, fill = 0 / 0 } }
  end
  for name, result in pairs(results) do
    result.plot = { label = name, axes = { { label = "plane" }, { label = "point" } } }
  end
  return results
end

---The points that have a sample to compute.
---@param mesh gpusim.ase.Mesh
---@param is_chosen fun(plane: integer, point: integer): boolean
---@return integer[]
local function chosen_points(mesh, is_chosen)
  local points = {}
  for point = 1, #mesh.points do
    for plane = 1, mesh.planes do
      if is_chosen(plane, point) then
        table.insert(points, point)
        break
      end
    end
  end
  if #points == 0 then check.fail("`only` leaves no sample point to compute") end
  return points
end

---@param options gpusim.ase.ModelOptions
---@param crystal gpusim.ase.Crystal
---@param goal gpusim.ase.Goal
---@param tracing gpusim.ase.Tracing
---@return gpusim.ModelOptions
return function(options, crystal, goal, tracing)
  local mesh, real = crystal.mesh, tracing.real
  local method = check.choice(options.method or "outward", { "outward", "prisms" }, "`method`")
  local is_chosen = check.callable(options.only or function() return true end, "`only`")
  local points = chosen_points(mesh, is_chosen)
  local slots = math.min(#points, check.integer(options.points_a_launch
    or PAIRS_A_LAUNCH // #mesh.triangles + 1, "`points_a_launch`", 1))
  local schedule = Schedule.new(slots, mesh.planes, real)
  local medium = new_medium(crystal, tracing)
  local estimator = ESTIMATORS[method](medium, schedule, options.seed)
  schedule.convergence = estimator.convergence
  local flux_tally = gs.tally { per = "segment", batches = estimator.batches }
  local depletion = depletion_tally(crystal, schedule, estimator.batches)

  local function drive(run, time_left)
    local results, unconverged, is_stopped = blank_results(mesh), 0, false
    for before = 0, #points - 1, slots do
      local filled, wanted = math.min(slots, #points - before), {}
      for slot = 1, filled do
        schedule.points:set(slot, mesh.vertices[points[before + slot]])
      end
      for segment = 1, slots * mesh.planes do
        local _, plane, slot = schedule:sample(segment)
        local point = points[before + slot]
        wanted[segment] = point and is_chosen(plane, point) and goal.rays or 0
        if point then schedule.beta:set(segment, crystal.sample_beta:get(plane, point)) end
      end
      is_stopped = is_stopped or not estimator.prepare()
      if is_stopped then break end
      local spare = time_left and time_left() * (1 - filled / (#points - before))
      local tallies, done
      tallies, done, is_stopped = rounds.run(run, schedule, wanted, goal,
        time_left and function() return time_left() - spare end)
      for segment, count in ipairs(done) do
        if count > 0 then
          local _, plane, slot = schedule:sample(segment)
          local point = points[before + slot]
          local found = estimates_of(crystal, tallies, segment,
            crystal.sample_beta:get(plane, point), goal.is_pumped)
          for _, name in ipairs(ESTIMATES) do
            results[name].value:set(plane, point, found[name].value)
            results[name].stderr:set(plane, point, found[name].stderr)
          end
          results.rays.value:set(plane, point, count)
          if rounds.falls_short(goal, found.phi_ase.value, found.phi_ase.stderr) then
            unconverged = unconverged + 1
          end
        end
      end
    end
    if unconverged > 0 and not is_stopped then
      rounds.warn(goal, unconverged .. " sample points", time_left)
    end
    results.unconverged = goal.rtol > 0 and { value = unconverged } or nil
    return results
  end

  return {
    name = "ase_" .. method, samples = gs.segments { offsets = schedule.offsets },
    real = real, math = tracing.math, rng = "xoshiro",
    source = estimator.source,
    step = estimator.step,
    integrand = function(path, ctx)
      local flux, with_gain = estimator.score(path,
        depletion and schedule.beta:get(ctx.segment) or 0)
      ctx.out.flux:add(flux)
      if depletion then ctx.out.depletion:add(with_gain) end
    end,
    reduce = { flux = flux_tally, depletion = depletion --[[@as gpusim.Reducer]] },
    -- gpusim 0.1.0 resampled a spectrum in another way, and depleted by the gain at its peak.
    revision = #crystal.spectrum.lines > 1 and 2 or 1,
    first_revision = { reduce = { flux = flux_tally } },
    drive = drive,
  }
end
