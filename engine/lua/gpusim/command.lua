-- What gpusim-run and gpusimc do with a model's file.
local check = require "gpusim.check"
local derivatives = require "gpusim.derivatives"
local environment = require "gpusim.environment"
local host = require "gpusim.native.host"
local models = require "gpusim.model"
local run = require "gpusim.run"
local segments = require "gpusim.segments"
local supervise = require "gpusim.long.supervise"

local command = {}

---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
---@return gpusim.Model
function command.load_model(session, path, settings)
  local _ <close> = environment.enter(session)
  session.settings = settings
  local folder, file = path:match("^(.-)([^/]*)$")
  session.folder, session.model_name = folder, file:match("^(.+)%.[^.]*$") or file
  local chunk, problem
  if settings.source then
    session.model_name, path = file:match("^<(.+)>$") or session.model_name, file
    chunk, problem = load(settings.source, "@" .. file, "t")
    if not chunk then error({ message = problem }) end
  end
  session.is_loading = true
  local model = session.host_random:load(chunk or host.load_file(path), settings.seed)
  session.is_loading = false
  if not models.is_model(model) then
    error({ message = path .. ": the file must end with `return gs.model { ... }`" })
  end
  session.options:check_defines()
  return model
end

---A `drive` that asks for a launch after the last one has only its latest run to show.
---@param session gpusim.Session
---@param model gpusim.Model
---@param given gpusim.RunOptions
---@return table results
---@return integer samples
local function run_to_the_end(session, model, given)
  local before, latest = session.samples, {}
  local has_finished, outcome = xpcall(run, host.locate, session, model, given, latest)
  if has_finished then return outcome, session.samples - before end
  if type(outcome) ~= "table" or not outcome.is_early_end then error(outcome, 0) end
  session:note(latest.results and "note: the model's `drive` did not come to its end, so these are "
    .. "the results of its latest run" or "note: " .. outcome.message)
  return latest.results or {}, session.samples - before
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table results
---@return integer samples
local function run_model(session, model, settings)
  local given = { samples = settings.samples, rtol = settings.rtol, atol = settings.atol,
    time = settings.time, derivatives = derivatives.of_settings(session) }
  local is_cap = given.rtol or given.atol or given.time
  if given.samples and not is_cap and segments.is_segments(model.samples) then
    error({ usage = "-n does not apply to this model, whose segments set the number of samples" })
  end
  if not settings.sample then return run_to_the_end(session, model, given) end
  session.replay = { sample = settings.sample, stream = settings.stream }
  local has_finished, stop = xpcall(run, host.locate, session, model, given)
  if has_finished then
    error({ usage = ("no launch of this model has the %s to replay"):format(
      settings.stream and "stream" or "sample") })
  end
  if type(stop) ~= "table" or not stop.replayed then error(stop, 0) end
  return stop.replayed, 1
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table
local function run_loaded(session, model, settings)
  if settings.stream and not settings.sample then
    error({ usage = "--stream goes with --sample" })
  end
  if settings.tune_time and not settings.tune then
    error({ usage = "--tune-time goes with --tune" })
  end
  if settings.plot and not settings.output_folder then
    error({ usage = "--plot needs -o DIR, for its files" })
  end
  session.host_random:begin_run(settings.seed or model.seed)
  if session.output then session.output:foresee(model) end
  local results, samples = run_model(session, model, settings)
  if model.integrand and not (next(results) or model.drive or settings.sample or settings.tune
    or session.stop_reason) then
    session:note(("warning: %sthere are no results, since `reduce` is empty and the integrand "
      .. "never returned a number (x[0] is nil: lists start at 1)"):format(
      check.place_of(model.integrand)))
  end
  derivatives.account_for(session, model, results)
  local backend = session:backend()
  return {
    model = model.name, backend = backend.name, device = backend.device, samples = samples,
    seed = settings.seed or model.seed, seconds = session.seconds, results = results,
    cached = session.loads.cached > 0 and session.loads.compiled == 0,
    partial = session.stop_reason and true,
  }
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table? run
local function run_supervised(session, model, settings)
  return supervise(session, settings, function() return run_loaded(session, model, settings) end)
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table? run nil on MPI ranks other than 0
function command.run_loaded(session, model, settings)
  local _ <close> = environment.enter(session)
  if not settings.tune then return run_supervised(session, model, settings) end
  return require "gpusim.tuning"(session, model, settings, run_supervised)
end

---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
---@return table? run nil on MPI ranks other than 0
function command.run(session, path, settings)
  local _ <close> = environment.enter(session)
  if settings.tune then
    return command.run_loaded(session, command.load_model(session, path, settings), settings)
  end
  return supervise(session, settings, function()
    return run_loaded(session, command.load_model(session, path, settings), settings)
  end)
end

---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
---@return string
function command.emit(session, path, settings)
  local _ <close> = environment.enter(session)
  local model = command.load_model(session, path, settings)
  return require("gpusim.report").code(session, model, settings)
end

---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
---@return table
function command.report(session, path, settings)
  local _ <close> = environment.enter(session)
  local model = command.load_model(session, path, settings)
  return require("gpusim.report").make(session, model, settings)
end

---Whether the model has read this file.
---@param session gpusim.Session
---@param path string
---@return boolean
function command.has_read(session, path) return session.reads:find(path) ~= nil end

return command
