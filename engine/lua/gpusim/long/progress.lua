-- Tells the listener, if there is one, how far the current run has come.
local check = require "gpusim.check"
local system = require "gpusim.native.system"
local watch = require "gpusim.long.watch"

local FIRST_DELAY, INTERVAL = 0.2, 0.1 -- seconds
local INTERVALS_A_LOOK = 500 -- so many times its cost pass between two looks at the estimate

---@alias gpusim.Look fun(): string?, {value: number, stderr: number}?

---@class gpusim.Progress
---@field session gpusim.Session
---@field run table how far the current run has come
---@field whole? {fraction: number, first_fraction?: number, began?: number} set by gs.progress
---@field next_report? number
---@field next_look number
---@field has_reported? boolean
local Progress = {}
Progress.__index = Progress

---@param session gpusim.Session
---@return gpusim.Progress
function Progress.new(session)
  local self = setmetatable({ session = session, next_look = 0.0 }, Progress)
  self:begin()
  return self
end

---@param limit gpusim.Limit?
function Progress:begin(limit)
  if self.whole then return end
  self.run = { rows = 0, timed_rows = 0, timed_seconds = 0.0, limit = limit }
end

---gs.progress: from now on the runs count as one piece of work, of which so much is done.
---@param fraction number? nil returns to showing each run by itself
---@param name string?
---@param estimate gpusim.Estimate?
function Progress:set_whole(fraction, name, estimate)
  if fraction == nil then
    self.whole = nil
    return
  end
  if check.number(fraction, "the fraction of gs.progress") < 0 or fraction > 1 then
    check.fail("the fraction of gs.progress must be from 0 to 1, not %s", fraction)
  end
  if name ~= nil and not watch.is_named_estimate(name, estimate) then
    check.fail("after the fraction, gs.progress takes a name and a table with the numbers `value` "
      .. "and `stderr`")
  end
  self:begin()
  local whole = self.whole or {}
  self.whole, whole.fraction = whole, fraction + 0.0
  -- What came from a checkpoint, or had kernels compiled, says nothing about the pace.
  if not whole.began and self.run.timed_rows > 0 then
    whole.began, whole.first_fraction = system.clock(), fraction
  end
  self.run.name = name
  self.run.estimate = name and estimate and { value = estimate.value, stderr = estimate.stderr }
end

---@param rows number|nil how many more the run will take, if that is known
function Progress:expect(rows) self.run.expected = rows and 1.0 * self.run.rows + rows end

---@param rows integer that a sampler spends on itself
function Progress:expect_extra(rows)
  self.run.expected = self.run.expected and self.run.expected + rows
end

---@param rows integer
---@param seconds number? nil for rows that came from a checkpoint
function Progress:add(rows, seconds)
  local run = self.run
  run.rows = run.rows + rows
  if seconds then
    run.timed_rows, run.timed_seconds = run.timed_rows + rows, run.timed_seconds + seconds
  end
end

---@param rate number
---@return number? fraction
---@return number? seconds_left
function Progress:outlook(rate)
  local run, whole = self.run, self.whole
  if whole then
    local done = whole.began and whole.fraction - whole.first_fraction or 0
    return whole.fraction,
      done > 0 and (system.clock() - whole.began) * (1 - whole.fraction) / done or nil
  end
  local limit, fraction, left = run.limit, nil, nil
  if run.expected then
    fraction = math.min(run.rows / run.expected, 1)
    left = math.max(run.expected - run.rows, 0) / rate
  end
  if limit and limit.is_filled then
    local own = math.max(self.session.clock:left(limit), 0)
    fraction, left = math.max(fraction or 0, 1 - own / limit.seconds), math.min(left or own, own)
  end
  return fraction, left
end

---@param look gpusim.Look
function Progress:observe(look)
  if self.whole or not self.session.settings.progress then return end
  local name, estimate = look()
  if name and estimate then
    self.run.name, self.run.estimate = name, { value = estimate.value, stderr = estimate.stderr }
  end
end

---@param look gpusim.Look? for a newer estimate, if there is time for it
function Progress:report(look)
  local run, listener = self.run, self.session.settings.progress
  if not listener or run.timed_rows == 0 then return end
  local now = system.clock()
  self.next_report = self.next_report or now + FIRST_DELAY
  if now < self.next_report then return end
  if look and now >= self.next_look then
    self:observe(look)
    self.next_look = now + INTERVALS_A_LOOK * (system.clock() - now)
  end
  local rate, estimate = run.timed_rows / run.timed_seconds, run.estimate or {}
  local fraction, seconds_left = self:outlook(rate)
  listener { samples = run.rows, fraction = fraction, samples_a_second = rate,
    seconds_left = seconds_left, estimate_name = run.name, estimate = estimate.value,
    estimate_error = estimate.stderr }
  self.next_report, self.has_reported = now + INTERVAL, true
end

function Progress:finish()
  if self.has_reported then self.session.settings.progress(nil) end
  self.next_report, self.next_look, self.has_reported, self.whole = nil, 0.0, false, nil
end

return Progress
