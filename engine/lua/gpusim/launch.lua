-- One launch of one model: from its options to its results.
local Options = require "gpusim.options"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local derived = require "gpusim.derived"
local plan_for = require "gpusim.plan"
local printing = require "gpusim.printing"
local reproducible = require "gpusim.reproducible"
local run_slices = require "gpusim.long.slices"
local segments = require "gpusim.segments"
local watch = require "gpusim.long.watch"

---What a back end is asked to do.
---@class gpusim.Job
---@field first integer the first row, from 0
---@field count integer
---@field total_rows integer
---@field offsets? gpusim.Array
---@field segments? integer
---@field first_empty_segment? integer
---@field seed integer
---@field stream integer
---@field default_rng? string
---@field names_stream? boolean whether a failure's message needs the stream to name this launch
---@field rows_before integer that a sampler's earlier launches have numbered
---@field is_fresh boolean whether reducers start anew
---@field trap_nan? boolean
---@field is_repeat? boolean none of the user's code has run since this model's last launch
---@field read_param fun(param: gpusim.Param): number
---@field params? table<string, number> those that the run was given
---@field kernel? gpusim.Kernel once it is prepared
---@field nonzero_derivatives? table<integer, boolean> as in gpusim.Compilation
---@field printed? gpusim.Printed|false
---@field settled? table<gpusim.Channel, integer> the records that collectors have from before
---@field is_later_slice? boolean of the same launch as the job before
---@field stays_on_device? boolean the host is not likely to read its totals
---@field is_continued? boolean of a slice: nothing is read before the next one
---@field continues? boolean it adds to a launch of the same run, whose results are then forgotten
---@field limit? gpusim.Limit
---@field share_of_limit? number
---@field deadline? number when it ends, however many rows it has had
---@field last_call? number when it is stopped
---@field is_closing? boolean as in gpusim.LaunchOptions
---@field is_stopped? boolean whether it ended with rows still to do
---@field is_uneven? boolean the same, so that some of its segments have had less than their share

---@class gpusim.RunOptions
---@field samples? integer|number|gpusim.Segments
---@field params? table<string, number>
---@field derivatives? string[]|false the params to differentiate by, in place of the model's
---@field independent? boolean whether it builds on no results of its drive's earlier runs
---@field auxiliary? boolean whether the reported count leaves its samples out
---@field own_params? table<string, number> the `params` that this very run was given
---@field inputs? table<string, any> arrays for the gs.inputs of these names
---@field stream? integer
---@field accumulate? boolean
---@field rtol? number go on until `integral` has this relative error; `samples` is then the cap
---@field atol? number the same for the absolute error
---@field time? number|false go on for so many seconds; `samples` is then the cap
---@field trap_nan? boolean
---@field reproducible? boolean nil leaves it to the model
---@field limit? gpusim.Limit what `time` becomes once it is checked
---@field latest? {results?: table} as gs.run is given it

---@class gpusim.LaunchOptions: gpusim.RunOptions
---@field rows_before? integer given if the launch is one part of a sampler's run
---@field is_warm_up? boolean whether the results are the sampler's alone
---@field continues? boolean as in gpusim.Job
---@field is_closing? boolean whether it runs after a stop, so that a sampler has a result to show
---@field queue? gpusim.Queue that may take it

-- A launch that ends at a time does not know its rows. Tallies that fill their batches in stages
-- go through all of them in this many, and then start over.
local OPEN_ENDED_ROWS = { cuda = 1 << 27, cpu = 1 << 14, lua = 1 << 14 }

---What each model's last launch left, for `accumulate`.
---@class gpusim.LatestLaunch
---@field run gpusim.Run
---@field plan gpusim.Plan
---@field backend gpusim.Backend
---@field streams table<integer, boolean> that the run has used

---@param session gpusim.Session
---@param model gpusim.Model
---@param samples any
---@param given gpusim.LaunchOptions
---@return gpusim.Job
---@return boolean has_single_row
local function make_job(session, model, samples, given)
  local offsets, rows, has_single_row, first_empty = nil, samples, false, nil
  if segments.is_segments(samples) then
    offsets, rows, has_single_row, first_empty = segments.read(samples)
  end
  local stream = session:take_stream(given.stream)
  local is_open_ended = given.limit and not offsets
  return {
    first = 0, count = rows, offsets = offsets, segments = offsets and #offsets - 1,
    first_empty_segment = first_empty,
    total_rows = is_open_ended and math.min(rows, OPEN_ENDED_ROWS[session:backend().name]) or rows,
    seed = session.settings.seed or model.seed, stream = stream, default_rng = session.default_rng,
    names_stream = stream > 0 or given.is_warm_up, rows_before = given.rows_before or 0,
    is_fresh = true, params = given.params or {}, continues = given.continues,
    limit = given.limit, share_of_limit = given.is_warm_up and 0.5 or 1,
    is_closing = given.is_closing, trap_nan = session.settings.trap_nan,
    read_param = function(param) return Options.value_of(param, given.params or {}) end,
  }, has_single_row
end

---Without a stream, that is the first launch whose results count and that has the sample.
---@param session gpusim.Session
---@param job gpusim.Job
---@param given gpusim.LaunchOptions
---@return boolean
local function is_replayed(session, job, given)
  local replay = session.replay
  if not replay then return false end
  if replay.stream then return replay.stream == job.stream end
  return not given.is_warm_up
    and (not given.rows_before or replay.sample <= job.rows_before + job.total_rows)
end

---@param job gpusim.Job
---@param index integer
local function keep_only(job, index)
  local row = index - 1 - job.rows_before
  if row < 0 or job.offsets and row >= job.total_rows then
    error({ usage = ("--sample %d is not among the launch's %d rows, which start at %d"):format(
      index, job.total_rows, job.rows_before + 1) })
  end
  job.first, job.count, job.is_fresh = row, 1, true
end

---Only the compiler can tell whether derivatives are right, so the `lua` back end asks it too.
---@param session gpusim.Session
---@param plan gpusim.Plan
---@param job gpusim.Job
local function examine_derivatives(session, plan, job)
  local drive_watch = session.drive_watch
  if not (plan.derivatives or drive_watch and drive_watch.is_differentiated) then return end
  local compilation = job.kernel.compilation
    or require("gpusim.compile").examine(session, plan, job.offsets and job.offsets.type)
  job.nonzero_derivatives = compilation.nonzero_derivatives
  if drive_watch then drive_watch.feedback:note_launch(plan, compilation) end
end

---What a progress bar shows: the model's choice, its integral, or its first single estimate.
---@param model gpusim.Model
---@param result_of fun(name: string): table?
---@param rows integer
---@return string? name
---@return table? estimate
local function estimate_to_show(model, result_of, rows)
  if model.watch then return watch.ask(model, result_of, rows) end
  local integral = result_of("integral")
  if integral and integral.stderr then return "integral", integral end
  for name, reducer in pairs(model.reduce) do
    if not arrays.is_array(reducer) and (reducer.kind == "tally" or reducer.kind == "mean")
      and not (reducer.shape or reducer.per_segment) then
      return name, result_of(name)
    end
  end
end

---The estimate as it stands part of the way through a job, which leaves `run` as it was.
---@param plan gpusim.Plan
---@param run gpusim.Run
---@param job gpusim.Job
---@param rows integer
---@return string? name
---@return table? estimate
local function look(plan, run, job, rows)
  local so_far = setmetatable({ rows = run.rows + rows, memory = {},
    job = setmetatable({ count = rows }, { __index = job }) }, { __index = run })
  return estimate_to_show(plan.model, function(name)
    for _, output in ipairs(plan.outputs) do
      if output.name == name and output.count then
        for _, channel in ipairs(output.channels) do
          local counts = run.memory[channel]
          so_far.memory[channel] = counts and arrays.clone(counts)
        end
        output.count(so_far)
      end
      if output.name == name then return output.result(so_far) end
    end
  end, so_far.rows)
end

---@param plan gpusim.Plan
---@param run gpusim.Run
---@param record gpusim.Record
---@return table<string, table>
local function results_of(plan, run, record)
  for _, output in ipairs(plan.outputs) do
    if output.count then output.count(run) end
  end
  if record.status == "superseded" then return { integral = record.integral } end
  local results = {}
  for _, output in ipairs(plan.outputs) do results[output.name] = output.result(run) end
  local integral = plan.integral and results.integral
  record.integral = integral and { value = integral.value, stderr = integral.stderr }
  return results
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param given gpusim.LaunchOptions already checked
---@param is_repeat boolean?
---@return table<string, table> results
---@return integer rows fewer than were asked for if it was stopped, or its time was up
return function(session, model, given, is_repeat)
  if session.stop_reason and not given.is_closing then session:end_early() end
  local samples = given.samples or model.samples
  local backend, is_portable = session:backend(), session.journal or session.ranks.count > 1
  local plan = plan_for(model, samples, reproducible.asked(session),
    not is_portable and backend.cache_bytes or nil, session.derivatives)
  local job, has_single_row = make_job(session, model, samples, given)
  job.is_repeat = is_repeat
  local before = given.accumulate and session.latest_launches[model]
  if before then
    if before.plan ~= plan or before.backend ~= backend or before.run.segments ~= job.segments then
      check.fail("`accumulate` needs the same number of segments and lanes as the launch before, "
        .. "and the same `reproducible` and `derivatives`")
    end
    job.is_fresh = false
  end
  local is_replay = is_replayed(session, job, given)
  if is_replay then keep_only(job, session.replay.sample) end
  job.printed = printing.choose(session, job, given.is_warm_up, is_replay)

  local streams = not job.is_fresh and before and before.streams or {}
  session.latest_launches[model] = nil -- a failed launch leaves nothing to add to
  ---@type gpusim.Run
  local run = not job.is_fresh and before and before.run or {
    read = function(channel) return backend.read(plan, channel) end,
    segments = job.segments, rows = 0, has_single_row = false, memory = {}, job = job,
    launches = 0, is_compiled = backend.name ~= "lua",
    note = function(text) session:note(text) end,
  }
  job.kernel = backend.prepare(plan, job)
  if model.derived and not given.is_warm_up then derived.rehearse(plan, run) end
  examine_derivatives(session, plan, job)
  local queued = given.queue and given.queue:take(backend, plan, job)
  if queued then return queued, job.count end
  job.settled = run.memory
  local record = run_slices(session, backend, plan, job, function(rows)
    return look(plan, run, job, rows)
  end)
  session.seconds.kernel = session.seconds.kernel + record.seconds
  job.count, job.is_uneven = record.rows, job.is_stopped and (job.segments or 1) > 1
  run.job, run.rows, run.launches = job, run.rows + job.count, run.launches + 1
  streams[job.stream], run.repeats_stream = true, run.repeats_stream or streams[job.stream]
  run.has_single_row = run.has_single_row or has_single_row
  local results = results_of(plan, run, record)
  if model.derived and not given.is_warm_up and record.status ~= "superseded" then
    derived.add(plan, run, results)
  end
  session.latest_launches[model] = { run = run, plan = plan, backend = backend, streams = streams }
  if session.journal and not job.is_stopped then session.journal:finish(backend, plan, job) end
  if session.stop_reason then session:close_journal() end
  if not given.is_warm_up and record.status ~= "superseded" then
    session.progress:observe(function()
      return estimate_to_show(model, function(name) return results[name] end, run.rows)
    end)
  end
  session.progress:report()
  if is_replay and given.is_warm_up then
    session:note("note: this sample belongs to the sampler's warm-up, which has no results")
    results = {}
  end
  if is_replay then error({ message = "the sample was replayed", replayed = results }) end
  return results, job.count
end
