-- ase.model: rounds of rays for every sample point, until each has the error that was asked for.
local Schedule = require "gpusim.ase.schedule"
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local gs = require "gpusim"
local new_medium = require "gpusim.ase.medium"
local write_vtk = require "gpusim.ase.vtk"

---@class gpusim.ase.ModelOptions
---@field crystal gpusim.ase.Crystal
---@field method? "outward"|"prisms"
---@field reflections? boolean
---@field rays? number for each sample point; with `rtol`, in the first round
---@field rtol? number the relative standard error to reach; 0 for one round
---@field max_rays? number
---@field only? fun(plane: integer, point: integer): boolean which sample points to compute
---@field points_a_launch? integer
---@field name? string
---@field real? "f32"|"f64"
---@field seed? integer

---@class gpusim.ase.Estimator
---@field source fun(ctx: gpusim.Context): table, number
---@field step fun(path: table, ctx: gpusim.Context): boolean
---@field score fun(path: table): number
---@field tally gpusim.Reducer
---@field prepare fun() called when the schedule has new points
---@field convergence number the error falls about as rays to the minus this

---@class gpusim.ase.Goal
---@field rays integer
---@field rtol number
---@field max_rays integer
---@field is_pumped boolean if so, F = 0 may only mean that all rays missed the pumped region

local ESTIMATORS = { outward = require "gpusim.ase.outward", prisms = require "gpusim.ase.prisms" }
local KEYS = { "crystal", "method", "reflections", "rays", "rtol", "max_rays", "only",
  "points_a_launch", "name", "real", "seed" }
local FEWEST_RAYS, MOST_RAYS = 32, 1 << 36
local PAIRS_A_LAUNCH = 1 << 24 -- of a point and a triangle, for which `prisms` keeps 8 bytes
-- Rounds aim below the goal, so that few points stop only because their error was underestimated.
local MARGIN, LEAST_GROWTH, MOST_GROWTH = 0.8, 2, 32

---@param options gpusim.ase.ModelOptions
---@return gpusim.ase.Goal
local function check_goal(options)
  local rays = check.integer(options.rays or 1e4, "`rays`", FEWEST_RAYS, MOST_RAYS)
  local rtol = check.number(options.rtol or 0, "`rtol`")
  if rtol < 0 then check.fail("`rtol` must be positive, or 0 for a single round, not %s", rtol) end
  local max_rays = check.integer(options.max_rays or math.max(rays, 1e8), "`max_rays`", rays,
    MOST_RAYS)
  return { rays = rays, rtol = rtol, max_rays = max_rays,
    is_pumped = options.crystal.beta:max() > 0 }
end

---@param goal gpusim.ase.Goal
---@param value number
---@param stderr number
---@return boolean
local function falls_short(goal, value, stderr)
  return goal.rtol > 0 and (stderr > goal.rtol * value or value == 0 and goal.is_pumped)
end

---Runs rounds for the schedule's points. Every ray of every round counts in the result.
---@param run function
---@param schedule gpusim.ase.Schedule
---@param wanted integer[] each segment's rays, which grow
---@param goal gpusim.ase.Goal
---@param convergence number
---@return {value: gpusim.Array, stderr: gpusim.Array}
local function run_rounds(run, schedule, wanted, goal, convergence)
  local done, flux = {}, nil
  for segment = 1, #wanted do done[segment] = 0 end
  while schedule:plan(done, wanted) > 0 do
    flux = run { accumulate = flux ~= nil }.flux
    for segment, rays in ipairs(wanted) do
      local value, stderr = flux.value:get(segment), flux.stderr:get(segment)
      done[segment] = rays
      if rays > 0 and falls_short(goal, value, stderr) then
        local growth = value == 0 and MOST_GROWTH
          or (stderr / (MARGIN * goal.rtol * value)) ^ (1 / convergence)
        growth = math.max(LEAST_GROWTH, math.min(growth, MOST_GROWTH))
        wanted[segment] = math.min(math.ceil(rays * growth / FEWEST_RAYS) * FEWEST_RAYS,
          goal.max_rays)
      end
    end
  end
  return assert(flux)
end

---dβ/dt = g F / τ, with the gain at the emission's peak.
---@param crystal gpusim.ase.Crystal
---@param phi {value: gpusim.Array, stderr: gpusim.Array}
---@return {value: gpusim.Array, stderr: gpusim.Array}
local function depletion(crystal, phi)
  local function rate(plane, point)
    return crystals.gain(crystal, crystal.spectrum.peak, crystal.sample_beta:get(plane, point))
      / crystal.lifetime
  end
  local shape = phi.value.shape
  return {
    value = gs.array { shape = shape,
      fill = function(i, j) return rate(i, j) * phi.value:get(i, j) end },
    stderr = gs.array { shape = shape,
      fill = function(i, j) return math.abs(rate(i, j)) * phi.stderr:get(i, j) end },
  }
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
---@return gpusim.Model
return function(options)
  local crystal = check.keys(options, KEYS, "ase.model").crystal
  if not crystals.is_crystal(crystal) then
    check.fail("ase.model needs a `crystal` from ase.crystal or ase.read_hase")
  end
  local mesh, goal = crystal.mesh, check_goal(options)
  local method = check.choice(options.method or "outward", { "outward", "prisms" }, "`method`")
  local real = check.choice(options.real or "f32", { "f32", "f64" }, "`real`")
  check.choice(options.reflections or false, { true, false }, "`reflections`")
  local is_chosen = check.callable(options.only or function() return true end, "`only`")
  local points = chosen_points(mesh, is_chosen)
  local slots = math.min(#points, check.integer(options.points_a_launch
    or PAIRS_A_LAUNCH // #mesh.triangles + 1, "`points_a_launch`", 1))
  local schedule = Schedule.new(slots, mesh.planes)
  local medium = new_medium(crystal, real, options.reflections ~= false)
  local estimator = ESTIMATORS[method](medium, schedule, options.seed)

  local function drive(run)
    local shape, unconverged = { mesh.planes, #mesh.points }, 0
    local phi = { value = gs.array { shape = shape, fill = 0 / 0 },
      stderr = gs.array { shape = shape, fill = 0 / 0 } }
    local rays = gs.array { type = "i64", shape = shape }
    for before = 0, #points - 1, slots do
      local filled, wanted = math.min(slots, #points - before), {}
      for slot = 1, filled do
        schedule.points:set(slot, mesh.vertices[points[before + slot]])
      end
      for segment = 1, slots * mesh.planes do
        local _, plane, slot = schedule:sample(segment)
        local is_wanted = slot <= filled and is_chosen(plane, points[before + slot])
        wanted[segment] = is_wanted and goal.rays or 0
      end
      estimator.prepare()
      local flux = run_rounds(run, schedule, wanted, goal, estimator.convergence)
      for segment, count in ipairs(wanted) do
        if count > 0 then
          local _, plane, slot = schedule:sample(segment)
          local point = points[before + slot]
          local value, stderr = flux.value:get(segment), flux.stderr:get(segment)
          phi.value:set(plane, point, value)
          phi.stderr:set(plane, point, stderr)
          rays:set(plane, point, count)
          if falls_short(goal, value, stderr) then unconverged = unconverged + 1 end
        end
      end
    end
    if unconverged > 0 then
      io.stderr:write(("warning: %d sample points did not reach rtol = %g within max_rays = %d\n")
        :format(unconverged, goal.rtol, goal.max_rays))
    end
    local results = { phi_ase = phi, dndt = depletion(crystal, phi), rays = { value = rays },
      unconverged = goal.rtol > 0 and { value = unconverged } or nil }
    for _, name in ipairs { "phi_ase", "dndt", "rays" } do
      local result = results[name] --[[@as table]]
      result.plot = { label = name, axes = { { label = "plane" }, { label = "point" } } }
    end
    local folder = gs.output_folder()
    if folder then write_vtk(folder .. "/ase.vtk", crystal, results) end
    return results
  end

  return gs.model {
    name = options.name or ("ase_" .. method),
    samples = gs.segments { offsets = schedule.offsets },
    real = real, math = real == "f32" and "fast" or "exact", rng = "xoshiro", seed = options.seed,
    source = estimator.source,
    step = estimator.step,
    integrand = function(path, ctx) ctx.out.flux:add(estimator.score(path)) end,
    reduce = { flux = estimator.tally },
    drive = drive,
  }
end
