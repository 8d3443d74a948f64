-- Runs a model, under its sampler if it has one: once, or in rounds until it reaches a tolerance.
local check = require "gpusim.check"
local launch = require "gpusim.launch"
local native = require "gpusim.native"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

local FIRST_ROUND, MOST_GROWTH, MARGIN = 1 << 20, 8, 1.1
local DEFAULT_CAP = 1000 -- times the model's samples
-- A given stream is the first of as many as a run needs. The golden ratio's step keeps the others
-- far from those of the runs that are given its neighbours.
local STREAM_STEP = 0x9e3779b9

---Each model's latest, for `accumulate`.
---@type table<gpusim.Model, gpusim.Round>
local latest = setmetatable({}, { __mode = "k" })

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

---@param model gpusim.Model
---@param options gpusim.RunOptions
---@param budget any the samples of the first round
---@return fun(samples: any): table, integer, integer?
local function start(model, options, budget)
  local round = plain(model, options.accumulate)
  if model.sampler then
    if segments.is_segments(budget) then
      check.fail("a sampler arranges the samples itself, so `samples` must be a count")
    end
    round = options.accumulate and latest[model] or model.sampler:start(model, budget)
  end
  local stream = session.take_stream(options.stream)
  local generator = native.new_generator("philox", session.settings.seed or model.seed, stream)
  native.start_row(generator, -1) -- a row that no sample has
  local launches, was_launched = 0, {}
  local function launch_once(launched, samples, accumulate, rows_before)
    local own = (launches == 0 or options.stream) and stream + launches * STREAM_STEP & 0xffffffff
      or nil
    local given = {
      samples = samples, params = options.params, stream = own, accumulate = accumulate,
      rows_before = rows_before, is_warm_up = model.sampler and not rows_before,
    }
    local is_repeat = was_launched[launched]
    launches, was_launched[launched] = launches + 1, true
    return launch(launched, given, is_repeat)
  end
  return function(samples)
    latest[model] = nil -- a failed round leaves nothing to add to
    local results, done, least = round(samples, launch_once, generator)
    latest[model] = round
    return results, done, least
  end
end

---@param done integer
---@param stderr number
---@param goal number
local function warn_unmet(done, stderr, goal)
  session.note(("warning: after %d sample%s the error is %s"):format(done, done == 1 and "" or "s",
    stderr ~= stderr and "undefined, so the tolerance is not met"
    or ("%.2g, above the tolerance of %.2g; raise the cap with -n, or use --atol if the integral "
      .. "may be 0"):format(stderr, goal)))
end

---@param model gpusim.Model
---@param options gpusim.RunOptions
---@return table results
---@return integer samples
local function to_tolerance(model, options)
  local has_segments = segments.is_segments(model.samples)
  local usual = has_segments and select(2, segments.read(model.samples --[[@as any]]))
    or model.samples
  if segments.is_segments(options.samples) then
    check.fail("with a tolerance, `samples` is a cap: a count")
  end
  ---@type any
  local cap = options.samples or math.min(usual, math.maxinteger // DEFAULT_CAP) * DEFAULT_CAP
  cap = math.min(cap, model.sampler and model.sampler.most_samples or cap)
  -- A sampler adapts once, so its first round is as large as the model asks for.
  local next_size = math.min(cap, usual, model.sampler and usual or FIRST_ROUND)
  local round, done = start(model, options, next_size), 0
  while true do
    local results, samples, least = round(has_segments and model.samples or next_size)
    local integral = results.integral or check.fail("a tolerance applies to `integral`, but this "
      .. "model has no integrand that returns a number")
    local function goal(size) return math.max(options.atol or 0, (options.rtol or 0) * size) end
    local value, stderr = math.abs(integral.value), integral.stderr
    done = done + samples
    -- An error of 0 may only mean that a rare event has not happened yet.
    integral.converged = stderr <= goal(value) and (stderr > 0 or done >= math.min(cap, usual))
    if integral.converged then return results, done end
    -- Sobol's error falls faster than the square root, so a jump would overshoot.
    local doubles = model.sampler and model.sampler.doubles
    local needed = done * (stderr / goal(value + 4 * stderr)) ^ (doubles and 1 or 2)
    local is_hopeless = not options.samples and needed > 100 * cap
      or stderr ~= stderr and done > samples
    if is_hopeless or samples == 0 or cap - done < (has_segments and samples or least or 1) then
      warn_unmet(done, stderr, goal(value))
      return results, done
    end
    local growth = MARGIN * (stderr / goal(value)) ^ 2
    if not (stderr > 0 and growth < MOST_GROWTH) then growth = MOST_GROWTH end
    next_size = math.ceil(math.min(doubles and done or done * (growth - 1.0), cap - done))
  end
end

---@param model gpusim.Model
---@param options gpusim.RunOptions already checked
---@return table results
---@return integer samples
return function(model, options)
  local results, samples
  if options.rtol or options.atol then
    results, samples = to_tolerance(model, options)
  else
    local asked = options.samples or model.samples
    results, samples = start(model, options, asked)(asked)
  end
  if model.sampler and model.sampler.review then model.sampler:review(results.integral) end
  return results, samples
end
