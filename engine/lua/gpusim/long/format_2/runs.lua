-- The results of whole runs in format 2 whose samples today's cannot be added to. They come from
-- VEGAS, whose maps have changed; from a library that has a later revision; and from a gs.mean with
-- several adds in a sample, whose error needs sums that were not kept.
local Reckoning = require "gpusim.long.format_2.reckoning"
local add_agreement = require "gpusim.samplers.vegas.agreement"
local common = require "gpusim.reducers.common"
local compile = require "gpusim.compile"
local models = require "gpusim.model"
local plan_for = require "gpusim.plan"

local runs = {}

local MOST_STRATA_ROWS = 2 << 13 -- the fewest rows that a round of VEGAS may have needed
local DEFAULT_CAP = 1000 -- times the model's samples

---@param model gpusim.Model
---@return gpusim.Vegas?
function runs.vegas_of(model)
  local sampler = model.sampler --[[@as gpusim.Vegas?]]
  return sampler and sampler.strata_kernel and sampler or nil
end

---@param model gpusim.Model
---@return table<string, gpusim.Reducer>
function runs.means_of(model)
  local means = {}
  for name, reducer in pairs(model.reduce) do
    means[name] = common.is_reducer(reducer) and reducer.kind == "mean" and reducer or nil
  end
  return means
end

---@param session gpusim.Session
---@param launch gpusim.BegunLaunch
---@return boolean
function runs.can_be_added_to(session, launch)
  local model, plan = launch.run.model, launch.plan
  if model.revision > 1 or runs.vegas_of(model) then return false end
  local means = runs.means_of(model)
  if not next(means) then return true end
  local has_compiled, compilation = true, launch.job.kernel.compilation
  if not compilation then has_compiled, compilation = pcall(compile.model, session, plan.model) end
  if not has_compiled then return false end
  for name, mean in pairs(means) do
    if (plan.lanes or 1) > 1 and not mean.per_segment then return false end
    for _, channel in ipairs(compilation.channels) do
      if channel.name == name .. " by samples" or channel.name == name .. " repeats" then
        return false
      end
    end
  end
  return true
end

---What has changed since, for a warning.
---@param model gpusim.Model
---@return string
function runs.caveat(model)
  if model.revision > 1 then return "Its library has been corrected since" end
  if not runs.vegas_of(model) then return "The error of a gs.mean took all adds as independent" end
  return "VEGAS trains a safer map now"
    .. (next(runs.means_of(model)) and ", and a gs.mean then lacked its weights" or "")
end

---The plan that 0.1.0 had for a run's results; nil if a library cannot tell.
---@param launch gpusim.BegunLaunch
---@return gpusim.Plan?
local function plan_of(launch)
  local model = launch.run.model
  if runs.vegas_of(model) then
    local production = assert(runs.vegas_of(model)):strata_kernel(model)
    return plan_for(production, production.samples, false)
  end
  if model.revision == 1 then return launch.plan end
  local old = model.first_revision
  return old and plan_for(models.derive(launch.plan.model, { reduce = old.reduce }),
    launch.run.options.samples or model.samples, false)
end

---@param options gpusim.RunOptions
---@return boolean
function runs.has_goal(options)
  return (options.rtol or options.atol) ~= nil or options.limit ~= nil and options.limit.is_filled
end

---The rows of a run that has no goal.
---@param launch gpusim.BegunLaunch its first
---@return integer
function runs.asked(launch)
  local samples = launch.run.options.samples or launch.run.model.samples
  return math.type(samples) and samples --[[@as integer]] or launch.job.count
end

---@param options gpusim.RunOptions
---@param integral? {value: number, stderr: number}
---@return boolean? nil without a tolerance
local function has_converged(options, integral)
  if not (integral and (options.rtol or options.atol)) then return nil end
  local goal = math.max(options.atol or 0, (options.rtol or 0) * math.abs(integral.value))
  return integral.stderr <= goal
end

---Whether a run had no reason to go on after this launch.
---@param launch gpusim.BegunLaunch its first
---@param last gpusim.OldLaunch
---@param rows integer
---@param started number
---@return boolean
function runs.has_ended(launch, last, rows, started)
  local model, options = launch.run.model, launch.run.options
  local limit, integral, is_vegas = options.limit, last.integral, runs.vegas_of(model)
  if limit and last.ended - (limit.start or started) >= 0.9 * limit.seconds then return true end
  if not runs.has_goal(options) then return rows >= runs.asked(launch) end
  if has_converged(options, integral) then return true end
  local usual = math.type(model.samples) and model.samples or launch.job.count
  local cap = options.samples or not limit and 1.0 * usual * DEFAULT_CAP or math.huge
  return rows + (is_vegas and MOST_STRATA_ROWS or launch.plan.lanes and usual or 1) > cap
end

---@param model gpusim.Model
---@param results table
---@param rows integer
---@return table results as today's reducers would give them
function runs.converted(model, results, rows)
  local convert = model.revision > 1 and model.first_revision and model.first_revision.convert
  return convert and convert(results, rows) or results
end

---The runs of one model that have added up so far.
---@class gpusim.OldSeries
---@field reckoning gpusim.Reckoning
---@field evaluations integer of the warm-up
---@field iterations {rows: integer, value: number}[]

---@param series gpusim.OldSeries
---@param found gpusim.OldTotals
---@param plan gpusim.Plan
---@return integer rows that the strata have had
function runs.count_strata(series, found, plan)
  local integral = found.channels[plan.outputs[#plan.outputs].channels[1]]
  local rows = common.take(integral.cells, 1, { found.segments })
  series.reckoning.run.segments = found.segments
  for channel in next, found.channels do
    if channel.is_strata then series.reckoning.run.memory[channel] = rows end
  end
  return math.floor(rows:sum())
end

---@param launch gpusim.BegunLaunch
---@return gpusim.OldSeries?
function runs.new_series(launch)
  local plan = plan_of(launch)
  if not plan then return nil end
  -- VEGAS's offsets are not stored, so the rows of its strata come from their cells.
  local is_compiled = runs.vegas_of(launch.run.model) ~= nil or not launch.record.is_interpreted
  return { reckoning = Reckoning.new(plan, launch.job.segments, is_compiled), evaluations = 0,
    iterations = {} }
end

---Counts a run's launches. A long iteration of VEGAS was made in several.
---@param series gpusim.OldSeries
---@param launch gpusim.BegunLaunch
---@param launches gpusim.OldLaunch[]
function runs.count(series, launch, launches)
  local options, run = launch.run.options, series.reckoning.run
  local vegas = runs.vegas_of(launch.run.model)
  local iterations, own = vegas and vegas.options.iterations or math.huge, 0
  local has_parts = #launches > iterations and not runs.has_goal(options)
  local least = has_parts and runs.asked(launch) // iterations or 0
  for _, old in ipairs(launches) do
    series.reckoning:add(vegas and { count = old.rows, first = 0 } or launch.job, old.rows)
    own = own + old.rows
    if vegas and own >= least then
      table.insert(series.iterations, { rows = run.rows, value = old.integral.value })
      own = 0
    end
  end
end

---@param series gpusim.OldSeries
---@param launch gpusim.BegunLaunch
---@param found gpusim.OldTotals
---@return table<string, table> results
function runs.results(series, launch, found)
  local model, options, run = launch.run.model, launch.run.options, series.reckoning.run
  for channel, held in next, found.channels do -- each launch has sorted its own records
    if channel.operator == "collect" then
      run.memory[channel] = math.min(held.cells:get(1), channel.cells)
    end
  end
  local results = series.reckoning:results(found)
  local integral, vegas = results.integral, runs.vegas_of(model)
  if vegas then
    integral.evaluations = series.evaluations + run.rows
    add_agreement(integral, series.iterations)
  end
  if integral then integral.converged = has_converged(options, integral) end
  return runs.converted(model, results, run.rows)
end

return runs
