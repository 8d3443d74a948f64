-- Runs of which a checkpoint has only the results, because their samples were made in a way that
-- this gpusim cannot go on with. The run's first launch finds that out, and leaves the sampler.
local check = require "gpusim.check"
local host = require "gpusim.native.host"
local native_arrays = require "gpusim.native.arrays"

local stored_runs = {}

---@alias gpusim.RunBody fun(options: gpusim.RunOptions): table, integer

---@param record gpusim.Record
---@param results table?
function stored_runs.leave_launch(record, results)
  error({ message = "the checkpoint has this run", stored = record, results = results })
end

---Leaves the session as the run did.
---@param session gpusim.Session
---@param run gpusim.JournalRun
---@param record gpusim.Record
---@param results table
local function take_results(session, run, record, results)
  for _ = 2, run.options.stream and 0 or record.launches do session:take_stream() end
  session.clock:start_limits(record.started)
  session.clock:set(record.ended)
  session.seconds.kernel = session.seconds.kernel + record.seconds
  for name, reducer in pairs(run.model.reduce) do
    if native_arrays.is_array(reducer) then
      native_arrays.copy(reducer, results[name].value)
      results[name].value = reducer
    end
  end
end

---A run that should add to stored results makes their samples again, with its own.
---@param session gpusim.Session
---@param run gpusim.JournalRun
---@return gpusim.RunOptions
local function with_earlier_samples(session, run)
  local path, options = session.settings.checkpoint, {}
  for key, value in pairs(run.options) do options[key] = value end
  local has_goal = options.rtol or options.atol or options.limit and options.limit.is_filled
  local asked = options.samples or not has_goal and run.model.samples or nil
  if type(asked) == "table" or type(run.model.samples) == "table" then
    check.fail("cannot resume from %s: this gpusim computes '%s' in another way than the one that "
      .. "wrote it, and cannot add to its segments. To start anew, delete it or name another", path,
      run.model.name)
  end
  session:note(("warning: this gpusim cannot add to the samples of '%s' in %s, so it makes them "
    .. "again"):format(run.model.name, path))
  options.accumulate, options.samples = false, asked and asked + run.stored_rows
  return options
end

---Does one run under a checkpoint.
---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions
---@param body gpusim.RunBody
---@return table results
---@return integer samples
function stored_runs.run(session, model, options, body)
  local journal = assert(session.journal)
  local run = { model = model, options = options,
    stored_rows = options.accumulate and journal.stored_rows[model] or nil }
  journal.run, journal.stored_rows[model] = run, nil
  if not (journal.is_replaying or run.stored_rows) then return body(options) end
  local has_run, outcome, samples = xpcall(body, host.locate, options)
  if has_run then return outcome, samples end
  if type(outcome) ~= "table" or not outcome.stored then error(outcome, 0) end
  local record = outcome.stored --[[@as gpusim.Record]]
  if record.status == "results" then
    take_results(session, run, record, outcome.results)
    journal.stored_rows[model] = (run.stored_rows or 0) + record.rows
    return outcome.results, record.rows
  end
  local results, all = stored_runs.run(session, model, with_earlier_samples(session, run), body)
  return results, math.max(all - run.stored_rows, 0)
end

return stored_runs
