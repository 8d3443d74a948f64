-- One launch of one model: from its options to its results.
local check = require "gpusim.check"
local options = require "gpusim.options"
local plan_for = require "gpusim.plan"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

---What a back end is asked to do.
---@class gpusim.Job
---@field first integer the first row, from 0
---@field count integer
---@field total_rows integer
---@field offsets? gpusim.Array
---@field segments? integer
---@field seed integer
---@field stream integer
---@field names_stream? boolean whether a failure's message needs the stream to name this launch
---@field rows_before integer that a sampler's earlier launches have numbered
---@field is_fresh boolean whether reducers start anew
---@field is_repeat? boolean none of the user's code has run since this model's last launch
---@field read_param fun(param: gpusim.Param): number

---@class gpusim.RunOptions
---@field samples? integer|number|gpusim.Segments
---@field params? table<string, number>
---@field stream? integer
---@field accumulate? boolean
---@field rtol? number go on until `integral` has this relative error; `samples` is then the cap
---@field atol? number the same for the absolute error

---@class gpusim.LaunchOptions: gpusim.RunOptions
---@field rows_before? integer given if the launch is one part of a sampler's run
---@field is_warm_up? boolean whether the results are the sampler's alone

---What each model's last launch left, for `accumulate`.
---@type table<gpusim.Model, {run: gpusim.Run, plan: gpusim.Plan, backend: gpusim.Backend}>
local latest = setmetatable({}, { __mode = "k" })

---@param model gpusim.Model
---@param samples any
---@param given gpusim.LaunchOptions
---@return gpusim.Job
---@return boolean has_single_row
local function make_job(model, samples, given)
  local offsets, rows, has_single_row = nil, samples, false
  if segments.is_segments(samples) then offsets, rows, has_single_row = segments.read(samples) end
  local stream = session.take_stream(given.stream)
  return {
    first = 0, count = rows, total_rows = rows, offsets = offsets, segments = offsets
      and #offsets - 1,
    seed = session.settings.seed or model.seed, stream = stream,
    names_stream = stream > 0 or given.is_warm_up, rows_before = given.rows_before or 0,
    is_fresh = true,
    read_param = function(param) return options.value_of(param, given.params or {}) end,
  }, has_single_row
end

---Without a stream, that is the first launch whose results count and that has the sample.
---@param job gpusim.Job
---@param given gpusim.LaunchOptions
---@return boolean
local function is_replayed(job, given)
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

---@param model gpusim.Model
---@param given gpusim.LaunchOptions already checked
---@param is_repeat boolean?
---@return table<string, table> results
---@return integer rows
return function(model, given, is_repeat)
  local samples = given.samples or model.samples
  local plan, backend = plan_for(model, samples), session.backend()
  local job, has_single_row = make_job(model, samples, given)
  job.is_repeat = is_repeat
  local before = given.accumulate and latest[model]
  if before then
    if before.plan ~= plan or before.backend ~= backend or before.run.segments ~= job.segments then
      check.fail("`accumulate` needs the same number of segments and lanes as the launch before")
    end
    job.is_fresh = false
  end
  local is_replay = is_replayed(job, given)
  if is_replay then keep_only(job, session.replay.sample) end

  latest[model] = nil -- a failed launch leaves nothing to add to
  session.seconds.kernel = session.seconds.kernel + backend.launch(plan, job)

  ---@type gpusim.Run
  local run = not job.is_fresh and before and before.run or {
    read = function(channel) return backend.read(plan, channel) end,
    segments = job.segments, rows = 0, has_single_row = false, memory = {}, job = job,
  }
  run.job, run.rows = job, run.rows + job.count
  run.has_single_row = run.has_single_row or has_single_row
  local results = {}
  for _, output in ipairs(plan.outputs) do results[output.name] = output.result(run) end
  latest[model] = { run = run, plan = plan, backend = backend }
  if is_replay and given.is_warm_up then
    session.note("note: this sample belongs to the sampler's warm-up, which has no results")
    results = {}
  end
  if is_replay then error({ message = "the sample was replayed", replayed = results }) end
  return results, job.count
end
