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

---What each model's last launch left, for `accumulate`.
---@type table<gpusim.Model, {run: gpusim.Run, plan: gpusim.Plan, backend: gpusim.Backend}>
local latest = setmetatable({}, { __mode = "k" })

---@param model gpusim.Model
---@param samples any
---@param given gpusim.RunOptions
---@return gpusim.Job
---@return boolean has_single_row
local function make_job(model, samples, given)
  local offsets, rows, has_single_row = nil, samples, false
  if segments.is_segments(samples) then offsets, rows, has_single_row = segments.read(samples) end
  return {
    first = 0, count = rows, total_rows = rows, offsets = offsets, segments = offsets
      and #offsets - 1,
    seed = session.settings.seed or model.seed, stream = session.take_stream(given.stream),
    is_fresh = true,
    read_param = function(param) return options.value_of(param, given.params or {}) end,
  }, has_single_row
end

---@param job gpusim.Job
---@param index integer
local function keep_only(job, index)
  if job.offsets and index > job.total_rows then
    error({ usage = ("--sample %d is past the model's %d rows"):format(index, job.total_rows) })
  end
  job.first, job.count, job.is_fresh = index - 1, 1, true
end

---@param model gpusim.Model
---@param given gpusim.RunOptions already checked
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
  local replay = session.replay
  local is_replay = replay and (replay.stream or job.stream) == job.stream
  if is_replay then keep_only(job, replay.sample) end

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
  if is_replay then error({ message = "the sample was replayed", replayed = results }) end
  return results, job.count
end
