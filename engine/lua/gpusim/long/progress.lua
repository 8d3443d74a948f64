-- Tells the listener, if there is one, how far the current run has come.
local clock = require "gpusim.long.clock"
local session = require "gpusim.session"
local system = require "gpusim.native.system"

local progress = {}

local FIRST_DELAY, INTERVAL = 0.2, 0.1 -- seconds
local INTERVALS_A_LOOK = 500 -- so many times its cost pass between two looks at the estimate

---@alias gpusim.Look fun(): string?, {value: number, stderr: number}?

local run = { rows = 0, timed_rows = 0, timed_seconds = 0.0 }
local next_report, next_look, has_reported = nil, 0.0, false

---@param limit gpusim.Limit?
function progress.begin(limit)
  run = { rows = 0, timed_rows = 0, timed_seconds = 0.0, limit = limit }
end

---@param rows number|nil how many more the run will take, if that is known
function progress.expect(rows) run.expected = rows and 1.0 * run.rows + rows end

---@param rows integer that a sampler spends on itself
function progress.expect_extra(rows) run.expected = run.expected and run.expected + rows end

---@param rows integer
---@param seconds number? nil for rows that came from a checkpoint
function progress.add(rows, seconds)
  run.rows = run.rows + rows
  if seconds then
    run.timed_rows, run.timed_seconds = run.timed_rows + rows, run.timed_seconds + seconds
  end
end

---@param rate number
---@return number? fraction
---@return number? seconds_left
local function outlook(rate)
  local limit, fraction, left = run.limit, nil, nil
  if run.expected then
    fraction = math.min(run.rows / run.expected, 1)
    left = math.max(run.expected - run.rows, 0) / rate
  end
  if limit and limit.is_filled then
    local own = math.max(clock.left(limit), 0)
    fraction, left = math.max(fraction or 0, 1 - own / limit.seconds), math.min(left or own, own)
  end
  return fraction, left
end

---@param look gpusim.Look
function progress.observe(look)
  if not session.settings.progress then return end
  local name, estimate = look()
  if name and estimate then
    run.name, run.estimate = name, { value = estimate.value, stderr = estimate.stderr }
  end
end

---@param look gpusim.Look? for a newer estimate, if there is time for it
function progress.report(look)
  local listener = session.settings.progress
  if not listener or run.timed_rows == 0 then return end
  local now = system.clock()
  next_report = next_report or now + FIRST_DELAY
  if now < next_report then return end
  if look and now >= next_look then
    progress.observe(look)
    next_look = now + INTERVALS_A_LOOK * (system.clock() - now)
  end
  local rate, estimate = run.timed_rows / run.timed_seconds, run.estimate or {}
  local fraction, seconds_left = outlook(rate)
  listener { samples = run.rows, fraction = fraction, samples_a_second = rate,
    seconds_left = seconds_left, estimate_name = run.name, estimate = estimate.value,
    estimate_error = estimate.stderr }
  next_report, has_reported = now + INTERVAL, true
end

function progress.finish()
  if has_reported then session.settings.progress(nil) end
  next_report, next_look, has_reported = nil, 0.0, false
end

return progress
