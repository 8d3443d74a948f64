-- Runs a model, under its sampler if it has one: once, or in rounds until it reaches a tolerance
-- or its time is up.
local check = require "gpusim.check"
local derived = require "gpusim.derived"
local generators = require "gpusim.native.random"
local index = require "gpusim.trust.index"
local launch = require "gpusim.launch"
local rounding = require "gpusim.samplers.rounding"
local segments = require "gpusim.segments"

local FIRST_ROUND, MOST_GROWTH, MARGIN = 1 << 20, 8, 1.1
local DEFAULT_CAP = 1000 -- times the model's samples
local MOST_SAMPLES = 1 << 62
local UNSEEN_EVENTS = 3 -- so many may be expected where none has happened
local CLOSING_SECONDS = 0.25
-- A given stream is the first of as many as a run needs. The golden ratio's step keeps the others
-- far from those of the runs that are given its neighbours.
local STREAM_STEP = 0x9e3779b9

---@param model gpusim.Model
---@param accumulate boolean?
---@return gpusim.Round
local function plain(model, accumulate)
  return function(samples, launch_once)
    local adds_on = accumulate
    accumulate = true
    return launch_once(model, samples, adds_on)
  end
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions
---@param budget any the samples of the first round
---@return fun(samples: any): table?, integer, integer?
local function start(session, model, options, budget)
  local round = plain(model, options.accumulate)
  if model.sampler then
    if segments.is_segments(budget) then
      check.fail("a sampler arranges the samples itself, so `samples` must be a count")
    end
    round = options.accumulate and session.latest_rounds[model]
      or model.sampler:start(model, budget, session)
  end
  local stream = session:take_stream(options.stream)
  local generator = generators.new_generator("philox", session.settings.seed or model.seed, stream)
  generators.start_row(generator, -1) -- a row that no sample has
  local launches, was_launched = 0, {}
  local function launch_once(launched, samples, accumulate, rows_before, is_closing, queue)
    if rows_before and session.before_sampled_launch then
      session.before_sampled_launch(launches, generator)
    end
    local own = (launches == 0 or options.stream) and stream + launches * STREAM_STEP & 0xffffffff
      or nil
    local given = {
      samples = samples, params = options.params, stream = own, accumulate = accumulate,
      rows_before = rows_before, is_warm_up = model.sampler and not rows_before,
      limit = is_closing and session.clock:limit(CLOSING_SECONDS, false) or options.limit,
      is_closing = is_closing, continues = accumulate and was_launched[launched], queue = queue,
    }
    local is_repeat = was_launched[launched]
    launches, was_launched[launched] = launches + 1, true
    return launch(session, launched, given, is_repeat)
  end
  local rows = 0
  return function(samples)
    session.latest_rounds[model] = nil -- a failed round leaves nothing to add to
    local results, done, least = round(samples, launch_once, generator)
    rows = rows + done
    rounding.review(session, model, results and results.integral, rows, options.params)
    if results and model.derived then derived.review(results) end
    session.latest_rounds[model] = round
    return results, done, least
  end
end

---@param session gpusim.Session
---@param done integer
---@param integral gpusim.Estimate
---@param goal number
---@param remedy string
local function warn_unmet(session, done, integral, goal, remedy)
  local stderr = integral.stderr
  session:note(("warning: after %d sample%s %s"):format(done, done == 1 and "" or "s",
    stderr ~= stderr and "the error is undefined, so the tolerance is not met"
    or stderr == math.huge and ("the tolerance is not met, as there is %s; %s"):format(
      integral.note or "no error bar", remedy)
    or ("the error is %.2g, above the tolerance of %.2g; %s, or use --atol if the integral may "
      .. "be 0"):format(stderr, goal, remedy)))
end

---@param samples any a count, or segments
---@return integer
local function rows_of(samples)
  return segments.is_segments(samples) and select(2, segments.read(samples)) or samples
end

---A run in rounds, as far as it has come.
---@class gpusim.Rounds
---@field model gpusim.Model
---@field options gpusim.RunOptions
---@field usual integer the model's samples, or the rows of its segments
---@field cap integer
---@field done integer
---@field latest integer the samples of the latest round
---@field seconds number of that round

---@param model gpusim.Model
---@param options gpusim.RunOptions
---@return gpusim.Rounds
local function new_rounds(model, options)
  if segments.is_segments(options.samples) then
    check.fail("with a tolerance or a time, `samples` is a cap: a count")
  end
  local usual = rows_of(model.samples)
  ---@type any
  local cap = options.samples or options.limit and options.limit.is_filled and MOST_SAMPLES
    or math.min(usual, math.maxinteger // DEFAULT_CAP) * DEFAULT_CAP
  return { model = model, options = options, usual = usual, done = 0, latest = 0, seconds = 0,
    cap = cap }
end

---How many more samples the tolerance calls for in the next round; nil to end the run.
---@param session gpusim.Session
---@param rounds gpusim.Rounds
---@param results table gets `converged`
---@param remedy string? set if there can be no more rounds
---@return number?
local function size_for_tolerance(session, rounds, results, remedy)
  local options, done, cap = rounds.options, rounds.done, rounds.cap
  local function goal(size) return math.max(options.atol or 0, (options.rtol or 0) * size) end
  local integral = results.integral or derived.furthest_from_goal(rounds.model, results, goal)
    or check.fail("a tolerance applies to `integral`, but this model has no integrand that returns "
      .. "a number, and no `derived` number either")
  local value, stderr = math.abs(integral.value), integral.stderr
  -- Samples that are all the same may only not have met a rare event yet. Until they are too many
  -- for one to matter, the run goes on as far as it may.
  local is_unproven = stderr == 0 and not remedy
    and (done < rounds.usual or UNSEEN_EVENTS * value > goal(value) * done)
  integral.converged = stderr <= goal(value) and not is_unproven
  if integral.converged or session.stop_reason then return nil end
  -- Sobol's error falls faster than the square root, so a jump would overshoot.
  local doubles = rounds.model.sampler and rounds.model.sampler.doubles
  local needed = stderr < math.huge
    and done * (stderr / goal(value + 4 * stderr)) ^ (doubles and 1 or 2) or 0
  local is_hopeless = not (options.samples or options.limit) and needed > 100 * cap
    or stderr ~= stderr and done > rounds.latest
  if is_hopeless or remedy then
    return warn_unmet(session, done, integral, goal(value), remedy or "raise the cap with -n")
  end
  local growth = MARGIN * (stderr / goal(value)) ^ 2
  session.progress:expect(growth > 1 and math.min(done * (growth - 1), cap - done) or nil)
  if not (stderr > 0 and growth < MOST_GROWTH) then growth = MOST_GROWTH end
  return doubles and done or done * (growth - 1.0)
end

---The last rounds shrink, so that a wrong guess at their speed costs little.
---@param session gpusim.Session
---@param rounds gpusim.Rounds
---@param limit gpusim.Limit
---@return number
local function size_for_time(session, rounds, limit)
  return rounds.latest / rounds.seconds * (0.8 * session.clock:left(limit) + 0.01 * limit.seconds)
end

---@param session gpusim.Session
---@param rounds gpusim.Rounds
---@param results table
---@param least integer the fewest samples that a round can have
---@return integer? samples of the next round; nil to end the run
local function next_size(session, rounds, results, least)
  local options, limit, room = rounds.options, rounds.options.limit, rounds.cap - rounds.done
  local least_seconds = least < rounds.latest and 0 or rounds.seconds
  local remedy = (rounds.latest == 0 or room < least) and "raise the cap with -n"
    or limit and session.clock:left(limit) <= least_seconds / 2 and "allow more time" or nil
  local size = not (remedy or session.stop_reason) and rounds.done * (MOST_GROWTH - 1.0) or nil
  if options.rtol or options.atol then
    size = size_for_tolerance(session, rounds, results, remedy)
  end
  if not size then return nil end
  if limit then size = math.min(size, size_for_time(session, rounds, limit)) end
  return math.ceil(math.min(size, room))
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions
---@return table? results
---@return integer samples
local function in_rounds(session, model, options)
  local rounds, sampler = new_rounds(model, options), model.sampler
  local has_segments = segments.is_segments(model.samples)
  local budget = math.min(rounds.cap, rounds.usual)
  local has_tolerance = options.rtol or options.atol
  -- Segments, and data that are read by index, count only as a whole.
  local pass = has_segments and model.samples
    or has_tolerance and not sampler and index.is_read(session, model) and budget
  local is_one_launch = not (has_tolerance or has_segments or sampler and sampler.first_round)
  -- A sampler adapts once, so its first round is as large as the model asks for, if time allows.
  ---@type integer?
  local size = is_one_launch and rounds.cap
    or options.limit and sampler and sampler.first_round and sampler.first_round(budget)
    or math.min(budget, sampler and budget or FIRST_ROUND)
  session.progress:expect(not has_tolerance and rounds.cap or nil)
  local round, results = start(session, model, options, sampler and budget), nil
  while size do
    local began = session.clock.now
    local newer, samples, least = round(pass or size)
    -- A pass that was stopped on the way is worth less than the whole round before.
    if not newer or results and pass and samples < rounds.latest then break end
    results, rounds.done, rounds.latest = newer, rounds.done + samples, samples
    rounds.seconds = session.clock.now - began
    size = next_size(session, rounds, results, pass and samples or least or 1)
      or session.journal and session.journal:is_within_run() and samples or nil
    if is_one_launch then break end
  end
  return results, rounds.done
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions already checked
---@return table results
---@return integer samples
local function run(session, model, options)
  local results, samples
  session.progress:begin(options.limit)
  local fills_time = options.limit and options.limit.is_filled
    and not segments.is_segments(options.samples)
  if options.rtol or options.atol or fills_time then
    results, samples = in_rounds(session, model, options)
  else
    local asked = options.samples or model.samples --[[@as any]]
    if session.settings.progress then
      session.progress:expect(rows_of(asked))
    end
    results, samples = start(session, model, options, asked)(asked)
  end
  if not results then session:end_early() end
  ---@cast results table
  if (options.limit or session.stop_reason) and not model.sampler then
    index.review(session, model, options.samples, results, samples)
  end
  if model.sampler and model.sampler.review then model.sampler.review(session, results.integral) end
  return results, samples
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param options gpusim.RunOptions already checked
---@return table results
---@return integer samples
return function(session, model, options)
  if not session.journal then return run(session, model, options) end
  return require("gpusim.long.stored_runs").run(session, model, options, function(own)
    return run(session, model, own)
  end)
end
