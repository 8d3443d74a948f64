-- ase.evolve: β and the gain over time, under pumps, decay and ASE.
--
-- The noise of one step's rays lives on in β, and changes the ASE and the pumps of all later steps.
-- So the rays are shared among replicas of the crystal, which evolve independently, and whose
-- spread gives the errors.
local Stepper = require "gpusim.ase.stepper"
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local new_history = require "gpusim.ase.history"
local new_rate_equation = require "gpusim.ase.rate_equation"
local new_snapshots = require "gpusim.ase.snapshots"
local pumps = require "gpusim.ase.pump"
local rounds = require "gpusim.ase.rounds"

---@class gpusim.ase.EvolveOptions: gpusim.ase.RayOptions
---@field duration number in s
---@field steps integer
---@field pump? gpusim.ase.Pump|gpusim.ase.Pump[]
---@field ase? boolean
---@field probe? number[] x and y of the line along which the gain is taken
---@field finish? fun(results: table) may add to the results before they are shown

---The places that have a β of their own, in one list.
---@class gpusim.ase.Sites
---@field shape integer[] that results give them
---@field axes table[] for pictures
---@field vtk_data "point_data"|"cell_data"
---@field count integer
---@field start gpusim.Array β
---@field volumes gpusim.Array
---@field is_fixed? gpusim.Array 1 in the cladding
---@field middle number[] x and y
---@field seen_from_above fun(f: fun(x: number, y: number): number): gpusim.Array f at each site
---For kernels: the stretch below (1) or above (2) a site. In place of summing `excited`, it calls
---`add` with each site whose β counts, and the length for which it does.
---@field stretch fun(site: integer, side: integer, add: function): gpusim.ase.Stretch
---@field probe fun(x: number, y: number): gpusim.ase.Probe? nil if the line misses the mesh

---@class gpusim.ase.Probe
---@field lengths gpusim.Array for which each site's β counts
---@field clad number the length in the cladding

---The ASE of all replicas.
---@class gpusim.ase.Light
---@field keys gpusim.ModelOptions of the rays' kernel
---@field arrays gpusim.Array[] that an evolution writes
---@field load fun(beta: gpusim.Array): gpusim.ase.Loaded? prepares for rays; nil after a stop
---The rate at which ASE lowers the β that was loaded; nil after a stop.
---@field deplete fun(trace: gpusim.ase.Trace, beta: any, loaded: table): gpusim.ase.Depletion?

---@class gpusim.ase.Loaded
---@field greatest {value: number} β
---@field round_trip {value: number} the greatest factor that light gains between the mirrors

---Runs rounds of rays as rounds.run does, and gives nil after a stop.
---@alias gpusim.ase.Trace fun(schedule: table, wanted: integer[], inputs: table): table?, integer[]

local GEOMETRIES = {
  prisms = { sites = require "gpusim.ase.point_sites", light = require "gpusim.ase.point_light" },
  tetrahedra = { sites = require "gpusim.ase.cell_sites", light = require "gpusim.ase.cell_light" },
}
local KEYS = { "crystal", "duration", "steps", "pump", "ase", "probe", "rays", "rtol", "max_rays",
  "reflections", "finish", "name", "real", "seed", "tuning" }
local REPLICAS = 16
local MOST_STEPS = 1 << 20

---@param given any
---@param sites gpusim.ase.Sites
---@return gpusim.ase.Probe
local function check_probe(given, sites)
  if given ~= nil and not (check.is_list(given) and #given == 2) then
    check.fail("`probe` must be a list of x and y, such as {0, 0.5}")
  end
  local x, y = table.unpack(given or sites.middle)
  return sites.probe(check.number(x, "x of `probe`"), check.number(y, "y of `probe`"))
    or check.fail("the line at (%g, %g), along which the gain is taken, misses the mesh; give a "
      .. "`probe` inside it", x, y)
end

---@param sites gpusim.ase.Sites
---@param replicas integer
---@return gpusim.Array
local function first_beta(sites, replicas)
  local beta = gs.array { shape = { sites.count, replicas } }
  local column = sites.start:reshape { sites.count, 1 }
  for replica = 1, replicas do beta:fill(column, { 1, replica }, { sites.count, replica }) end
  return beta:reshape { sites.count * replicas }
end

---@param options gpusim.ase.EvolveOptions
---@return gpusim.Model
return function(options)
  local crystal = crystals.check(check.keys(options, KEYS, "ase.evolve").crystal, "ase.evolve")
  local duration = fields.positive(options.duration, "`duration`")
  local steps = check.integer(options.steps, "`steps`", 1, MOST_STEPS)
  local has_ase = check.choice(options.ase == nil or options.ase, { true, false }, "`ase`")
  local finish = options.finish and check.callable(options.finish, "`finish`")
  local goal, tracing = rounds.check_goal(options, true), rounds.check_tracing(options)
  local geometry, replicas = GEOMETRIES[crystal.cells], has_ase and REPLICAS or 1
  local sites, beams = geometry.sites(crystal), {}
  if sites.is_fixed and sites.is_fixed:min() == 1 then
    check.fail("the whole crystal is cladding, in which beta does not change")
  end
  for i, pump in ipairs(pumps.list(options.pump)) do beams[i] = pumps.beam(pump, crystal, sites) end
  local start_history = new_history(crystal, sites, check_probe(options.probe, sites), replicas)
  local equation = new_rate_equation(crystal, sites, beams, replicas)
  local light = has_ase and geometry.light(crystal, sites, replicas, tracing, goal)
  local can_lase = tracing.has_reflections and crystal.faces[1].is_partial
    and crystal.faces[2].is_partial
  local rates = light and gs.model(equation.keys)
  local keys = light and light.keys or equation.keys

  function keys.drive(run, time_left, samples)
    rounds.refuse_count(samples, keys.samples)
    local steps_left, unconverged = steps, {}
    local function trace(schedule, wanted, inputs)
      local spare = time_left and time_left() * (1 - 1 / (steps_left + 1))
      local tallies, done, is_stopped = rounds.run(run, schedule, wanted, goal,
        time_left and function() return time_left() - spare end, inputs)
      if is_stopped then return nil, done end
      if rounds.any_falls_short(goal, schedule, tallies, done) then
        unconverged[steps_left] = true
      end
      return tallies, done
    end
    local run_rates = rates and function(given) return gs.run(rates, given) end or run
    local stepper = Stepper.new(first_beta(sites, replicas), beams,
      function(stage) return equation.advance(run_rates, stage) end, light and {
        load = light.load, can_lase = can_lase,
        deplete = function(beta, loaded) return light.deplete(trace, beta, loaded) end,
      } or nil)
    local light_arrays = light and light.arrays or {}
    fields.clear(table.unpack(light_arrays))
    local history = start_history(duration, steps)
    local times = history.results.time.value
    local keep = new_snapshots({ stepper = stepper, history = history, light = light_arrays,
      unconverged = unconverged }, duration, steps, goal)

    gs.progress(0)
    local step = 0
    while step <= steps do
      steps_left = steps - step + 1
      local gain = (step == 0 or stepper:step(times:get(step), times:get(step + 1)))
        and history.record(step + 1, stepper.beta)
      if not gain then
        history.leave_out(step + 1)
        break
      end
      gs.progress(step / steps, "gain", gain)
      step = keep(step) + 1
    end
    gs.progress()
    local count = 0
    for _ in pairs(unconverged) do count = count + 1 end
    if count > 0 then rounds.warn(goal, count .. " steps", time_left) end
    history.results.unconverged = has_ase and goal.rtol > 0 and { value = count } or nil
    if finish then finish(history.results) end
    return history.results
  end

  keys.name, keys.seed = options.name or "ase_evolution", options.seed
  keys.nonfinite = light and "count" or nil -- the stepper answers an overflow with a shorter step
  keys.tuning = options.tuning or keys.tuning
  return gs.model(keys)
end
