-- gs.run: checks a run's options, and hands them to the model's `drive` if it has one.
local Clock = require "gpusim.long.clock"
local Options = require "gpusim.options"
local Watch = require "gpusim.derivatives.watch"
local check = require "gpusim.check"
local derivatives = require "gpusim.derivatives"
local devices = require "gpusim.native.devices"
local models = require "gpusim.model"
local override = require "gpusim.override"
local reproducible = require "gpusim.reproducible"
local run_rounds = require "gpusim.rounds"
local running = require "gpusim.kernel.running"
local segments = require "gpusim.segments"
local stand_ins = require "gpusim.stand_ins"

---@class gpusim.RunFacts
---@field samples integer
---@field seconds number spent in kernels
---@field stream? integer if the results come from a single launch
---@field partial? boolean the run was stopped, and there can be no other

local KEYS = { "samples", "params", "stream", "accumulate", "rtol", "atol", "time", "reproducible",
  "trap_nan", "inputs", "derivatives", "independent", "auxiliary" }

---@param session gpusim.Session
---@param given any
---@param defaults gpusim.RunOptions
---@return gpusim.RunOptions
local function check_options(session, given, defaults)
  if given == nil then given = {} end
  check.keys(given, KEYS, "a run")
  local checked = { samples = defaults.samples, params = {}, own_params = given.params,
    derivatives = derivatives.check(session, given.derivatives) }
  if given.samples ~= nil then checked.samples = segments.check_samples(given.samples) end
  if given.stream ~= nil then
    checked.stream = check.integer(given.stream, "`stream`", 0, 0xffffffff)
  end
  checked.reproducible, checked.trap_nan = defaults.reproducible, defaults.trap_nan
  for _, key in ipairs { "accumulate", "independent", "auxiliary", "reproducible", "trap_nan" } do
    if given[key] ~= nil then
      checked[key] = check.choice(given[key], { true, false }, ("`%s`"):format(key))
    end
  end
  for _, key in ipairs { "rtol", "atol" } do
    checked[key] = given[key] or defaults[key]
    if checked[key] and check.number(checked[key], key) < 0 then
      check.fail("%s cannot be negative", key)
    end
  end
  if given.time then
    if check.number(given.time, "`time`") <= 0 then check.fail("`time` must be above 0") end
    checked.limit = session.clock:limit(given.time, true)
  end
  checked.time = given.time
  for name, value in pairs(defaults.params or {}) do checked.params[name] = value end
  if given.params then
    check.keys(given.params, session.options:names("param"), "`params`")
    for name, value in pairs(given.params) do checked.params[name] = value end
  end
  if given.inputs ~= nil then
    checked.inputs = check.keys(given.inputs, session.options:names("input"), "`inputs`")
  end
  return checked
end

---Operations on whole arrays are not waited for, so their time is counted after the next run.
---@param session gpusim.Session
local function count_bulk_costs(session)
  for _, backend in next, session.backends do
    if backend.name == "cuda" then
      local kernel, compile, has_compiled = devices.take_bulk_costs(backend.handle)
      session.seconds.kernel = session.seconds.kernel + kernel
      session.seconds.compile = session.seconds.compile + compile
      session.loads.compiled = session.loads.compiled + (has_compiled and 1 or 0)
    end
  end
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param checked gpusim.RunOptions
---@param body fun(session: gpusim.Session, model: gpusim.Model, checked: gpusim.RunOptions): table
---@return table results
---@return gpusim.RunFacts
local function measured(session, model, checked, body)
  local samples, seconds = session.samples, session.seconds.kernel
  local results = stand_ins.during(session, model, checked.inputs, function()
    return body(session, model, checked)
  end)
  count_bulk_costs(session)
  local latest, own_samples = session.latest_launches[model], session.samples - samples
  if checked.auxiliary then session.samples = samples end
  return results, { samples = own_samples, seconds = session.seconds.kernel - seconds,
    stream = latest and latest.run.launches == 1 and latest.run.job.stream or nil,
    partial = session.stop_reason and true }
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param checked gpusim.RunOptions
---@return table
local function run_once(session, model, checked)
  local _ <close> = session:set_interruptible(false) -- its launches hear a stop themselves
  local _ <close> = override(session.settings, "trap_nan", checked.trap_nan)
  local _ <close> = reproducible.choose(session, checked.reproducible, model)
  local _ <close> = derivatives.choose(session, checked.derivatives, model)
  local watch = session.drive_watch
  if watch then watch:check_run(session, model, checked) end
  local results, samples = run_rounds(session, model, checked)
  session.samples = session.samples + samples
  if session.derivatives then derivatives.review(model, results) end
  if watch then watch:note_run(model, checked, results) end
  return results
end

---The limit for one of a drive's runs. The first that has no cap takes all the time, so later ones
---get a little grace, unless they would only add to it.
---@param session gpusim.Session
---@param limit gpusim.Limit
---@param checked gpusim.RunOptions
---@return gpusim.Limit
local function share_time(session, limit, checked)
  limit.is_used = true
  if session.clock:left(limit) > 0 then return limit end
  local late = Clock.with_grace(limit)
  if checked.accumulate then session:end_early() end
  if session.clock:left(late) <= 0 then
    session:note("warning: the time ran out before the model's `drive` had finished. It can share "
      .. "the time among its runs, as in run{time = time_left() / 3}")
    session.stop_reason = session.stop_reason or "time"
    session:end_early()
  end
  return late
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param defaults gpusim.RunOptions
---@return table
local function drive(session, model, defaults)
  local outer_reader = running.read_param
  local _ <close> = setmetatable({}, {
    __close = function() running.read_param, session.is_driving[model] = outer_reader, nil end,
  })
  local _ <close> = override(session, "drive_seed", model.seed)
  session.is_driving[model] = true
  local watch = session.drive_watch or Watch.new(session.derivatives)
  local _ <close> = override(session, "drive_watch", watch)
  function running.read_param(param, is_detached)
    if not is_detached then watch:note_read(param.name) end
    return Options.value_of(param, defaults.params)
  end
  local first = { stream = defaults.stream, accumulate = defaults.accumulate,
    independent = defaults.independent }
  local limit = defaults.limit --[[@as gpusim.Limit]]
  local function time_left()
    limit.is_used = true
    return session.clock:left(limit)
  end
  local function run(given)
    local checked = check_options(session, given, defaults)
    checked.stream = checked.stream or first.stream
    if checked.accumulate == nil then checked.accumulate = first.accumulate end
    checked.independent = checked.independent or first.independent
    first = {}
    if limit and checked.time == nil then checked.limit = share_time(session, limit, checked) end
    local results, facts = measured(session, model, checked, run_once)
    if defaults.latest then defaults.latest.results = results end
    return results, facts
  end
  local samples = defaults.samples or not limit and model.samples or nil
  local results = model.drive(run, limit and time_left, samples)
  if limit and not limit.is_used and not session.stop_reason then
    session:note("warning: the time limit had no effect, since it applies to the `run` that a "
      .. "`drive` is given, and this one does not use it")
  end
  if type(results) ~= "table" then
    check.fail("%s`drive` must return a table of results, as in `return run()`, not %s",
      check.place_of(model.drive), check.describe(results))
  end
  watch:check_results(results, model.drive)
  return results
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param given? gpusim.RunOptions
---@param latest? {results?: table} gets those of each run of the model's drive
---@return table results shaped like the JSON's, with arrays as gs.arrays
---@return gpusim.RunFacts
return function(session, model, given, latest)
  if not models.is_model(model) then
    check.fail("gs.run takes what gs.model returns, not %s", check.describe(model))
  end
  if running.interpreter then check.fail("a kernel cannot call gs.run; use `drive`") end
  local checked = check_options(session, given, { trap_nan = session.settings.trap_nan })
  checked.latest = latest
  local _ <close> = reproducible.choose(session, checked.reproducible, model)
  local _ <close> = derivatives.choose(session, checked.derivatives, model)
  derivatives.require_carrier(model, checked.derivatives or model.derivatives)
  local drives = model.drive and not session.is_driving[model]
  return measured(session, model, checked, drives and drive or run_once)
end
