-- The model that hep.study makes with channels. It trains them, integrates, and makes events.
--
-- Matrix elements take long to compile, so all three stages have the same kernel, which reads its
-- stage from an array. The training's samples are not used for the result, which would bias it.
local check = require "gpusim.check"
local gs = require "gpusim"
local lhe = require "gpusim.hep.lhe"
local new_collider = require "gpusim.hep.collider"
local new_events = require "gpusim.hep.events"

local INTEGRATING, TRAINING, UNWEIGHTING = 0, 1, 2
local ITERATIONS = 12
local FIRST_POINTS = 1 << 12
local TRAINING_SHARE = 1 / 4 -- of the samples, at most; a short run trains on as many again
local SAMPLES_PER_EVENT = 100 -- a guess, by which events add to the training
local ENOUGH_PER_GRID = 4000 -- points of equal weight in an iteration

---@class gpusim.hep.Stages
---@field collider gpusim.hep.Collider
---@field events? gpusim.hep.Events
---@field stage gpusim.Array
---@field observe? function

---@param stages gpusim.hep.Stages
---@param collision gpusim.hep.Collision
---@param ctx gpusim.Context
---@return number
local function integrand(stages, collision, ctx)
  local collider = stages.collider
  local p = collider:in_laboratory(collision)
  if not collider.cuts(p) then return 0.0 end
  local densities = collider.phase_space:weigh(collision)
  -- Rounding can put a point on the edge of phase space, where it has no weight.
  if not (densities.total > 0 and gs.isfinite(densities.total)) then return 0.0 end
  local weighed, list = collider:weigh(collision, p, densities.total), collider.subprocesses.list
  local stage, weight, by_group = stages.stage:get(1), 0.0, {}
  for i in gs.unroll(1, #list) do
    weight = weight + weighed.parts[i]
    by_group[list[i].group] = (by_group[list[i].group] or 0.0) + weighed.parts[i]
  end
  if stage == TRAINING then
    local size = gs.detach(weight)
    if size ~= 0 then collider.phase_space:learn(densities, size * size, ctx) end
  elseif stages.events and stage == UNWEIGHTING then
    return stages.events:offer(collision, weighed, ctx)
  else
    if stages.events then stages.events.watch(weighed, ctx) end
    ctx.out.cos_theta:add(p[3]:cos_theta(), weight)
    for group in gs.unroll(1, #by_group > 1 and #by_group or 0) do
      ctx.out.subprocesses:add(group, by_group[group])
    end
    if stages.observe then stages.observe(p, weight, ctx) end
  end
  return weight
end

---Iterations grow until the grids have enough points, or the budget is spent.
---@param phase_space gpusim.hep.Multichannel
---@param model gpusim.Model
---@param samples number that will follow
---@param is_late fun(): boolean?
---@return table? results of the latest iteration, if the run was stopped
local function train(phase_space, model, samples, is_late)
  phase_space:reset()
  local points = math.ceil(math.min(FIRST_POINTS, samples / ITERATIONS))
  local budget = TRAINING_SHARE * samples
  for iteration = 1, ITERATIONS do
    local results, facts = gs.run(model, { samples = points, independent = true })
    if facts.partial then return results end
    phase_space:adapt(results)
    if is_late() then break end
    local integral = results.integral
    local effective = (integral.value / (integral.raw_stderr or integral.stderr)) ^ 2
    budget = budget - points
    if not (effective > ENOUGH_PER_GRID * phase_space.grids.rows) then -- luacheck: ignore 581
      local affordable = budget // math.max(ITERATIONS - iteration, 1)
      points = math.floor(math.max(points, math.min(2 * points, affordable)))
    end
  end
  return nil
end

---@param collider gpusim.hep.Collider
---@param tally {value: gpusim.Array, stderr: gpusim.Array}
---@return table<string, gpusim.Estimate>
local function by_name(collider, tally)
  local named = {}
  for group, process in ipairs(collider.subprocesses.groups) do
    local others = collider.subprocesses.sizes[group] - 1
    named[process.name .. (others > 0 and (" and %d more"):format(others) or "")] =
      { value = tally.value:get(group), stderr = tally.stderr:get(group) }
  end
  return named
end

---@param options gpusim.hep.StudyOptions
---@param defines gpusim.hep.StudyDefines
---@param sampler gpusim.Sampler?
---@return gpusim.Model
return function(options, defines, sampler)
  if defines.real ~= "f64" then
    check.fail('channels need f64 to resolve their peaks; use phase_space = "rambo" for f32')
  end
  local collider = new_collider(options, defines.filter)
  local phase_space, groups = collider.phase_space, #collider.subprocesses.groups
  local stages = { collider = collider, stage = gs.array { type = "i32", shape = { 1 } },
    events = defines.events > 0 and new_events(collider) or nil,
    observe = options.observe and check.callable(options.observe, "`observe`") }
  local internal = phase_space:reducers()
  for name, reducer in pairs(stages.events and stages.events.sieve:reducers() or {}) do
    internal[name] = reducer
  end
  local reduce = { cos_theta = gs.histogram { bins = 20, lo = -1, hi = 1 },
    subprocesses = groups > 1 and gs.tally { shape = { groups } } or nil }
  for _, more in ipairs { internal, options.reduce or {} } do
    for name, reducer in pairs(more) do
      if reduce[name] then check.fail("hep.study has its own '%s'; choose another name", name) end
      reduce[name] = reducer
    end
  end
  local keys = { name = options.name, samples = options.samples, tuning = options.tuning,
    math = "fast", reduce = reduce, source = function(ctx) return collider:draw(ctx) end,
    integrand = function(collision, ctx) return integrand(stages, collision, ctx) end }
  local helper, model = gs.model(keys), nil
  -- Each model's kernel is translated anew, which takes longer than most runs. So the main model
  -- does its own training, until it has results that a later run may accumulate onto.
  local trains_itself = not sampler

  keys.sampler = sampler
  function keys.drive(run, time_left, samples)
    if stages.events then lhe.output_path() end
    local half_time = time_left and time_left() / 2
    samples = math.max(samples or options.samples or 1e6, SAMPLES_PER_EVENT * defines.events)
    stages.stage:set(1, TRAINING)
    local stopped = train(phase_space, trains_itself and model or helper, samples,
      function() return time_left and time_left() < half_time end)
    stages.stage:set(1, INTEGRATING)
    if stopped then return { integral = stopped.integral } end
    local how = { independent = true } -- no training changes the integral
    if trains_itself then how.accumulate, trains_itself = false, false end
    local results, facts = run(how)
    local heaviest = results.heaviest and results.heaviest.value
    for name in pairs(internal) do results[name] = nil end
    results.cos_theta.plot = { label = "σ in each bin (pb)", axes = { { label = "cos θ" } } }
    local by_group = results.subprocesses --[[@as any]]
    results.subprocesses = by_group and by_name(collider, by_group)
    results.helicities, results.channels = collider.helicities, #phase_space.channels.list
    if stages.events then
      stages.stage:set(1, UNWEIGHTING)
      results.events = facts.partial and { count = 0 }
        or stages.events:write(helper, defines.events, results.integral, heaviest)
      stages.stage:set(1, INTEGRATING)
    end
    return results
  end
  model = gs.model(keys)
  return model
end
