-- What gpusim-run and gpusimc do with a model's file.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local gs = require "gpusim"
local host = require "gpusim.native.host"
local host_random = require "gpusim.host_random"
local models = require "gpusim.model"
local options = require "gpusim.options"
local segments = require "gpusim.segments"
local session = require "gpusim.session"
local supervise = require "gpusim.long.supervise"

local command = {}

---A folder's name may hold the `?` and `;` of package.path, so it gets a searcher of its own.
---@param folder string
local function search_modules_in(folder)
  table.insert(package.searchers, 3, function(name)
    local stem = folder .. name:gsub("%.", "/")
    for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
      local file <close> = io.open(path)
      if file then return host.load_file(path), path end
    end
    return ("no file '%s.lua'"):format(stem)
  end)
end

---@param path string
---@param settings gpusim.Settings
---@return gpusim.Model
function command.load_model(path, settings)
  session.settings = settings
  local folder, file = path:match("^(.-)([^/]*)$")
  models.default_name = file:match("^(.+)%.[^.]*$") or file
  arrays.set_base_folder(folder)
  search_modules_in(folder)
  local model = host_random.load(host.load_file(path), settings.seed)
  if not models.is_model(model) then
    error({ message = path .. ": the file must end with `return gs.model { ... }`" })
  end
  options.check_defines()
  return model
end

---A `drive` that asks for a launch after the last one has only its latest run to show.
---@param model gpusim.Model
---@param given gpusim.RunOptions
---@return table results
---@return integer samples
local function run_to_the_end(model, given)
  local before, latest = session.samples, {}
  local has_finished, outcome = xpcall(gs.run, host.locate, model, given, latest)
  if has_finished then return outcome, session.samples - before end
  if type(outcome) ~= "table" or not outcome.is_early_end then error(outcome, 0) end
  session.note(latest.results and "note: the model's `drive` did not come to its end, so these are "
    .. "the results of its latest run" or "note: " .. outcome.message)
  return latest.results or {}, session.samples - before
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table results
---@return integer samples
local function run_model(model, settings)
  local given = { samples = settings.samples, rtol = settings.rtol, atol = settings.atol,
    time = settings.time }
  local is_cap = given.rtol or given.atol or given.time
  if given.samples and not is_cap and segments.is_segments(model.samples) then
    error({ usage = "-n does not apply to this model, whose segments set the number of samples" })
  end
  if not settings.sample then return run_to_the_end(model, given) end
  session.replay = { sample = settings.sample, stream = settings.stream }
  local has_finished, stop = xpcall(gs.run, host.locate, model, given)
  if has_finished then
    error({ usage = ("no launch of this model has the %s to replay"):format(
      settings.stream and "stream" or "sample") })
  end
  if type(stop) ~= "table" or not stop.replayed then error(stop, 0) end
  return stop.replayed, 1
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table
local function run_loaded(model, settings)
  if settings.stream and not settings.sample then
    error({ usage = "--stream goes with --sample" })
  end
  if settings.tune_time and not settings.tune then
    error({ usage = "--tune-time goes with --tune" })
  end
  if settings.plot and not settings.output_folder then
    error({ usage = "--plot needs -o DIR, for its files" })
  end
  host_random.begin_run(settings.seed or model.seed)
  if session.output then session.output:foresee(model) end
  local results, samples = run_model(model, settings)
  if model.integrand and not (next(results) or model.drive or settings.sample or settings.tune
    or session.stop_reason) then
    session.note(("warning: %sthere are no results, since `reduce` is empty and the integrand "
      .. "never returned a number (x[0] is nil: lists start at 1)"):format(
      check.place_of(model.integrand)))
  end
  local backend = session.backend()
  return {
    model = model.name, backend = backend.name, device = backend.device, samples = samples,
    seed = settings.seed or model.seed, seconds = session.seconds, results = results,
    cached = session.loads.cached > 0 and session.loads.compiled == 0,
    partial = session.stop_reason and true,
  }
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table? run
local function run_supervised(model, settings)
  return supervise(settings, function() return run_loaded(model, settings) end)
end

---@param model gpusim.Model
---@param settings gpusim.Settings
---@return table? run nil on MPI ranks other than 0
function command.run_loaded(model, settings)
  if settings.tune then return require "gpusim.tuning"(model, settings, run_supervised) end
  return run_supervised(model, settings)
end

---@param path string
---@param settings gpusim.Settings
---@return table? run nil on MPI ranks other than 0
function command.run(path, settings)
  if settings.tune then return command.run_loaded(command.load_model(path, settings), settings) end
  return supervise(settings, function()
    return run_loaded(command.load_model(path, settings), settings)
  end)
end

---@param path string
---@param settings gpusim.Settings
---@return string
function command.emit(path, settings)
  return require("gpusim.report").code(command.load_model(path, settings), settings)
end

---@param path string
---@param settings gpusim.Settings
---@return table
function command.report(path, settings)
  return require("gpusim.report").make(command.load_model(path, settings), settings)
end

return command
