-- gpusim-run --tune: shares the time among a model's kernels, and stores each one's winner.
local compiler = require "gpusim.native.compiler"
local search = require "gpusim.tuning.search"
local store = require "gpusim.tuning.store"
local survey = require "gpusim.tuning.survey"
local system = require "gpusim.native.system"

local DEFAULT_BUDGET = 30
local LEAST_SHARE = 0.05 -- of the run's kernel time, for a kernel to be worth tuning
local CONFLICTS = { output_folder = "-o", checkpoint = "--checkpoint", mpi = "--mpi",
  time = "--time (its own limit is --tune-time)", sample = "--sample", untuned = "--untuned" }

---@param kernel gpusim.Surveyed
---@return number seconds that it would take in the whole run
local function weight(kernel)
  return kernel.rows > 0 and kernel.seconds * kernel.planned_rows / kernel.rows or 0
end

---A `drive` may have changed what a kernel captured since it ran.
---@param kernels gpusim.Surveyed[]
---@return gpusim.Surveyed[] # the costliest last, so that it gets the time that others leave
local function worth_tuning(kernels)
  local total, chosen = 0.0, {}
  for _, kernel in ipairs(kernels) do total = total + weight(kernel) end
  for _, kernel in ipairs(kernels) do
    if weight(kernel) > LEAST_SHARE * total
      and compiler.dependencies_hold(kernel.compilation.dependencies) then
      table.insert(chosen, kernel)
    end
  end
  table.sort(chosen, function(a, b) return weight(a) < weight(b) end)
  return chosen
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@param run fun(session: gpusim.Session, model: gpusim.Model, settings: gpusim.Settings): table
---@return table
return function(session, model, settings, run)
  for key, flag in pairs(CONFLICTS) do
    if settings[key] then error({ usage = "--tune does not go with " .. flag }) end
  end
  if settings.backend == "lua" then
    error({ usage = "--tune needs the cuda or the cpu back end, since lua has no kernels" })
  end
  session.settings = settings
  if session:backend().members then
    error({ usage = "--tune measures one device, so name only one in --devices" })
  end
  local budget, is_stopping = settings.tune_time or DEFAULT_BUDGET, settings.is_stopping
  is_stopping = is_stopping or function() return false end
  -- Loading the model may have launched kernels already.
  local deadline = system.clock() + budget - session.seconds.compile - session.seconds.kernel
  local surveyed, outcome = survey(session, model, function(has_seen_enough)
    local is_over = false
    return run(session, model, setmetatable({
      progress = false,
      is_stopping = function()
        is_over = has_seen_enough() or is_stopping()
        return is_over
      end,
      -- What follows a stop is about results that nobody will see.
      note = function(text) return is_over or settings.note(text) end,
    }, { __index = settings }))
  end, budget)
  session.settings = settings
  local kernels, accounts, left, failure = worth_tuning(surveyed), {}, 0.0, nil
  if #kernels == 0 and not is_stopping() then
    error({ message = "there is nothing to tune: the model made no launch that can be repeated" })
  end
  for _, kernel in ipairs(kernels) do left = left + weight(kernel) end
  for _, kernel in ipairs(kernels) do
    local share = math.max(deadline - system.clock(), 1e-3) * weight(kernel) / left
    session:note(("note: tuning '%s' for up to %.0f s"):format(kernel.plan.model.name,
      math.max(share, 1)))
    local winner, account = search(kernel, share, is_stopping)
    if is_stopping() then break end
    local problem = store.keep(kernel.compilation.tuning_key, kernel.compilation.target, winner)
    account.stored = not problem
    failure = failure or problem and "the winner was not stored: " .. problem
    left = left - weight(kernel)
    table.insert(accounts, 1, account)
  end
  if is_stopping() then error({ message = "tuning was stopped before its end" }) end
  local backend = session:backend()
  return {
    model = model.name, backend = backend.name, device = backend.device, tuning = accounts,
    seed = settings.seed or model.seed, seconds = session.seconds, cached = false,
    samples = outcome and outcome.samples or 0, results = outcome and outcome.results or {},
    failure = failure,
  }
end
