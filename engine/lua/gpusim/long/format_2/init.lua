-- Turns the launches of a checkpoint in format 2 into records, as the model asks for them.
local Reckoning = require "gpusim.long.format_2.reckoning"
local cells = require "gpusim.long.format_2.cells"
local file = require "gpusim.long.format_2.file"
local host = require "gpusim.native.host"
local recognise = require "gpusim.long.format_2.recognise"
local records = require "gpusim.long.records"
local runs = require "gpusim.long.format_2.runs"
local system = require "gpusim.native.system"

local TRIAL_SECONDS, LEAST_SECONDS = 8, 0.02 -- each trial may take half of what is left
local STORED_KEYS = { "status", "rows", "seconds", "started", "ended", "integral", "launches" }

---@class gpusim.Format2
---@field session gpusim.Session
---@field spool gpusim.Spool
---@field options string
---@field launches gpusim.OldLaunch[]
---@field taken integer
---@field seconds_left number
---@field has_run table<gpusim.Plan, boolean>
---@field can_be_added_to table<gpusim.Plan, boolean>
---@field series table<gpusim.Model, gpusim.OldSeries>
local Format2 = {}
Format2.__index = Format2

---@param session gpusim.Session
---@param spool gpusim.Spool
---@return gpusim.Format2
function Format2.open(session, spool)
  local options, launches = file.index(spool)
  return setmetatable({ session = session, spool = spool, options = options, launches = launches,
    taken = 0, seconds_left = TRIAL_SECONDS, has_run = {}, can_be_added_to = {}, series = {} },
    Format2)
end

---@return boolean
function Format2:has_more() return self.taken < #self.launches end

---@param reason string
local function refuse(reason) error({ message = reason, is_objection = true }) end

---@param reason string
local function object(reason) refuse("it belongs to another model: " .. reason) end

---@param old gpusim.OldLaunch
---@param plan gpusim.Plan
---@param segments integer?
---@param launch gpusim.BegunLaunch
---@return gpusim.OldTotals?
function Format2:totals(old, plan, segments, launch)
  if old.status ~= "whole" and old.status ~= "unfinished" then return nil end
  local found, mismatch = file.totals(self.spool, old, plan, segments)
  if not found then return object(tostring(mismatch)) end
  if found.is_interpreted ~= nil and found.is_interpreted ~= launch.record.is_interpreted then
    refuse(("it was %swritten on the `lua` back end"):format(found.is_interpreted and "" or "not "))
  end
  cells.totals(found, plan, launch.record.is_interpreted == true)
  return found
end

---@param launch gpusim.BegunLaunch
---@param old gpusim.OldLaunch
local function check_rows(launch, old)
  local job, options = launch.job, launch.run.options
  local may_differ = options.rtol or options.atol or options.limit or old.status == "failed"
  if may_differ or old.rows == job.count or old.status == "unfinished" and old.rows < job.count then
    return
  end
  object(("'%s' has %d samples in it, not %d"):format(launch.plan.model.name, old.rows, job.count))
end

---Refuses a first launch that a trial shows to be another model's, and warns unless it shows the
---opposite. Later ones add to totals that have been tried.
---@param launch gpusim.BegunLaunch
---@param old gpusim.OldLaunch
---@param plan gpusim.Plan of the stored totals
---@param found gpusim.OldTotals?
function Format2:try(launch, old, plan, found)
  local session, model, job = self.session, launch.run.model, launch.job
  if session.settings.trust_checkpoint then return end
  local is_first, name, is_proven = not self.has_run[launch.plan], nil, nil
  self.has_run[launch.plan] = true
  if job.is_fresh and not launch.run.stored_rows and old.rows > 0 and old.rows <= job.count
    and (found or old.integral) and self.seconds_left > LEAST_SECONDS then
    local results = found and Reckoning.new(plan, job.segments, not launch.record.is_interpreted)
      :add(job, old.rows):results(found) or { integral = old.integral }
    if found and plan ~= launch.plan then results = runs.converted(model, results, old.rows) end
    local began = system.clock()
    name, is_proven = recognise(session, launch, { launch = old, results = results,
      totals = found, is_kernels_first = is_first }, self.seconds_left / 2)
    self.seconds_left = self.seconds_left - (system.clock() - began)
  end
  if name then
    object(("running samples of '%s' again does not give its '%s'%s. If it is the same model, "
      .. "add --trust-checkpoint"):format(model.name, name,
      model.revision > 1 and ", though a correction of its library may be the cause" or ""))
  end
  if is_proven and found and not runs.vegas_of(model) then return end
  session:note(("warning: %s is from gpusim 0.1.0, which did not store the model's files. It "
    .. "agrees with this model as far as a short trial can tell, but a small change would go "
    .. "unseen"):format(self.spool.path))
end

---@param launch gpusim.BegunLaunch
---@param stored table the fields in which it differs from a new record
---@return gpusim.Record
local function record_of(launch, stored)
  local record = {}
  for key, value in next, launch.record do record[key] = value end
  for _, key in ipairs(STORED_KEYS) do record[key] = stored[key] end
  return record
end

---Leaves the rest of the file unused.
---@param launch gpusim.BegunLaunch
function Format2:give_up(launch)
  self.taken = #self.launches
  self.session:note(("warning: this gpusim cannot add to the samples of '%s' that gpusim 0.1.0 "
    .. "left in %s, so that run starts again"):format(launch.run.model.name, self.spool.path))
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Record?
---@return table? totals
function Format2:next_launch(launch)
  local old, plan, job = self.launches[self.taken + 1], launch.plan, launch.job
  check_rows(launch, old)
  local found = self:totals(old, plan, job.segments, launch)
  if old.status == "unfinished" and old.rows > job.count then return self:give_up(launch) end
  if old.status ~= "failed" then self:try(launch, old, plan, found) end
  self.taken = self.taken + 1
  return record_of(launch, old), found and records.name_totals(found, plan, job)
end

---Passes the launches that trained VEGAS's map, and the pilot that followed them.
---@param launch gpusim.BegunLaunch
---@param plan gpusim.Plan of the frozen run
---@param series gpusim.OldSeries
function Format2:skip_warm_up(launch, plan, series)
  local options = assert(runs.vegas_of(launch.run.model)).options
  local first = self.launches[self.taken + 1]
  local function skip()
    self.taken = self.taken + 1
    series.evaluations = series.evaluations + self.launches[self.taken].rows
  end
  if options.warmup > 0 then
    check_rows(launch, first)
    self:try(launch, first, launch.plan, self:totals(first, launch.plan, nil, launch))
  end
  for _ = 1, options.warmup do
    if not self:has_more() then return end
    skip()
    if self.launches[self.taken].rows < launch.job.count then return end -- the time cut it short
  end
  local pilot = self.launches[self.taken + 1]
  local found = pilot and options.beta > 0 and self:totals(pilot, plan, nil, launch)
  if found and found.segments > 1 then skip() end
end

---Takes launches up to the end of the run.
---@param launch gpusim.BegunLaunch
---@param plan gpusim.Plan
---@param series gpusim.OldSeries
---@param started number
---@return gpusim.OldLaunch[]? nil if it has not ended
function Format2:take_launches(launch, plan, series, started)
  local taken, rows = {}, 0
  ---VEGAS looks at its goal only after all the iterations of a round.
  local function is_continued()
    local old = self.launches[self.taken + 1]
    local found = old and old.status ~= "superseded" and old.status ~= "failed"
      and runs.vegas_of(launch.run.model) and runs.has_goal(launch.run.options)
      and file.totals(self.spool, old, plan)
    return found and runs.count_strata(series, found, plan)
      == series.reckoning.run.rows + rows + old.rows
  end
  repeat
    local old = self.launches[self.taken + 1]
    if not old or old.status == "unfinished" or old.status == "failed" then return nil end
    self.taken, taken[#taken + 1], rows = self.taken + 1, old, rows + old.rows
  until old.status == "whole" and runs.has_ended(launch, old, rows, started) and not is_continued()
  return taken
end

---Counts a complete run's launches, and reads the totals that they left.
---@param launch gpusim.BegunLaunch
---@param series gpusim.OldSeries
---@param taken gpusim.OldLaunch[]
---@return gpusim.OldTotals
---@return integer rows
function Format2:add_run(launch, series, taken)
  local model, plan, run = launch.run.model, series.reckoning.plan, series.reckoning.run
  local vegas, before = runs.vegas_of(model), run.rows
  local segments = not vegas and launch.job.segments or nil
  local found = assert(self:totals(taken[#taken], plan, segments, launch))
  runs.count(series, launch, taken)
  local rows = run.rows - before
  if vegas then
    local most = runs.has_goal(launch.run.options) and rows
      or math.max(runs.asked(launch), 2 * found.segments)
    if runs.count_strata(series, found, plan) ~= run.rows or rows > most then
      object(("'%s' has other samples in it"):format(model.name))
    end
  end
  return found, rows
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Record?
---@return table? results
function Format2:next_run(launch)
  local model, before = launch.run.model, self.taken
  local first, vegas = self.launches[before + 1], runs.vegas_of(model)
  local series = launch.run.stored_rows and self.series[model] or runs.new_series(launch)
  if not series then return self:give_up(launch) end
  local plan = series.reckoning.plan
  if not vegas then
    check_rows(launch, first)
    self:try(launch, first, plan, self:totals(first, plan, launch.job.segments, launch))
  elseif series.reckoning.run.rows == 0 then
    self:skip_warm_up(launch, plan, series)
  end
  -- Later runs could neither add to segments nor make their samples again.
  local may_add_later = launch.job.segments and not vegas and model.drive
    and self.launches[#self.launches].status == "unfinished"
  local taken = not may_add_later and self:take_launches(launch, plan, series, first.started)
  if not taken then return self:give_up(launch) end
  local found, rows = self:add_run(launch, series, taken)
  local stored = { status = "results", rows = rows, seconds = 0.0, started = first.started,
    ended = taken[#taken].ended, launches = self.taken - before }
  for i = before + 1, self.taken do stored.seconds = stored.seconds + self.launches[i].seconds end
  self.series[model] = series
  self.session:note(("warning: the results of '%s' are those that gpusim 0.1.0 computed. %s")
    :format(model.name, runs.caveat(model)))
  return record_of(launch, stored), runs.results(series, launch, found)
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Record?
---@return table? follower its totals or results
function Format2:convert(launch)
  local plan = launch.plan
  if self.can_be_added_to[plan] == nil then
    self.can_be_added_to[plan] = runs.can_be_added_to(self.session, launch)
  end
  return (self.can_be_added_to[plan] and self.next_launch or self.next_run)(self, launch)
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Record? record nil if nothing is left that is of use
---@return table? follower its totals or results
---@return string? objection
function Format2:next(launch)
  if not self:has_more() then return nil end
  local has_converted, record, follower = xpcall(self.convert, host.locate, self, launch)
  if has_converted then return record, follower end
  local problem = record --[[@as any]]
  if type(problem) == "table" and problem.is_objection then return nil, nil, problem.message end
  return nil, nil, ("checking it against the model has failed: %s"):format(
    type(problem) == "table" and problem.message or problem)
end

return Format2
