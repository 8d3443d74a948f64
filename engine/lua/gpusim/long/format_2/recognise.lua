-- Decides whether a launch of format 2 was made by this model. The file knows its model only by a
-- hash of 0.1.0's IR. But a sample depends on its seed, stream and index alone, so running some
-- again shows whether they are the ones that it holds.
local evidence = require "gpusim.long.format_2.evidence"
local index = require "gpusim.trust.index"
local trial = require "gpusim.long.format_2.trial"

local ORIGIN_ROWS = 1 << 20 -- more than any first slice has had
local SEARCH_SECONDS = 20 -- which only another model is likely to need
local F32_SHIFT, CORRECTION = 1e-5, 0.05 -- by how much the same model's estimates may have moved
local RESTARTED_SECONDS = 2.5 -- a shorter launch may have forgotten its first slice

---@class gpusim.StoredLaunch
---@field launch gpusim.OldLaunch
---@field results table<string, table>
---@field totals? gpusim.Totals if they are those of this launch alone, under today's plan
---@field is_kernels_first boolean

---Draws in f32 have changed, and so have the last digits and the order of Sobol's points.
---@param launch gpusim.BegunLaunch
---@return boolean
local function has_same_samples(launch)
  local model = launch.plan.model
  return model.real == "f64" and not model.profile and launch.run.model.revision == 1
end

---The origin of a cell of moments is the value of a sample from the kernel's first, small slice.
---That is a witness to the last digit, however long the run was.
---@param launch gpusim.BegunLaunch
---@param stored gpusim.StoredLaunch
---@return string? name of a result whose origin is no such value
local function lacks_origin(launch, stored)
  local old, wanted, names = stored.launch, {}, {}
  local was_probed = old.status == "unfinished" or old.seconds > RESTARTED_SECONDS
  if not (stored.totals and stored.is_kernels_first and was_probed) then return nil end
  for _, output in ipairs(launch.plan.outputs) do
    local held = output.channels and stored.totals.channels[output.channels[1]]
    local adds = held and held.first_value and held.cells:get(1).count or 0
    local adds_early = adds <= old.rows and adds > old.rows / 100
    for _, channel in ipairs(adds_early and output.channels or {}) do
      if held and channel.is_striped then
        wanted[channel], names[channel] = held.first_value, output.name
      end
    end
  end
  if not trial.search(launch, wanted, math.min(old.rows, ORIGIN_ROWS), SEARCH_SECONDS) then
    return nil
  end
  for channel, name in next, names do
    if wanted[channel] then return name end
  end
end

---@param session gpusim.Session
---@param launch gpusim.BegunLaunch
---@param stored gpusim.StoredLaunch
---@param outcome gpusim.Trial.Outcome
---@return string? name
local function unlike(session, launch, stored, outcome)
  local model, rows = launch.plan.model, stored.launch.rows
  local is_whole, ratio = outcome.rows == rows, rows / outcome.rows
  local is_revised = launch.run.model.revision > 1
  local allowance = is_revised and CORRECTION or F32_SHIFT
  local changed = is_revised and model.first_revision and model.first_revision.changed or {}
  -- The first rows of a model that reads data by ctx.index need not be like the rest.
  local is_typical = is_whole or not index.is_read(session, model)
  for name, result in pairs(is_typical and stored.results or {}) do
    local own = outcome.results[name]
    if result.stderr and evidence.has_enough_batches(model.reduce[name]) and not changed[name]
      and (not own or evidence.disagree(result, own, ratio, allowance)) then
      return name
    end
  end
  if not is_revised then
    local is_fair = is_whole or not launch.plan.lanes
      and not index.is_read(session, model, { sum = true, count = true })
    return is_fair and evidence.unlike_sums(stored.results, rows, outcome) or nil
  end
  if not model.watch then return nil end
  local name, old = model.watch(stored.results, rows)
  local _, new = model.watch(outcome.results, outcome.rows)
  return old and new and evidence.disagree(old, new, ratio, allowance) and name or nil
end

---@param session gpusim.Session
---@param launch gpusim.BegunLaunch
---@param stored gpusim.StoredLaunch
---@param seconds number that it may take
---@return string? name of a result that shows another model
---@return boolean? is_proven whether all samples have run again, with the same results
return function(session, launch, stored, seconds)
  local rows, model = stored.launch.rows, launch.plan.model
  local outcome = trial.run(launch, rows, seconds)
  local is_exact = has_same_samples(launch)
  if outcome.rows == rows and launch.run.model.revision == 1 then
    local name = evidence.unequal(stored.results, outcome.results)
    if not name or is_exact then return name, not name end
  elseif is_exact then
    local name = evidence.not_a_part(stored.results, outcome.results, model.reduce)
      or lacks_origin(launch, stored)
    if name then return name end
  end
  return unlike(session, launch, stored, outcome)
end
