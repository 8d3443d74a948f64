-- Keeps a run's checkpoint: a record for each launch so far, with the totals that it left.
--
-- A resumed run starts its Lua from the top. Launches that have a record get their totals from it,
-- and so the Lua takes the same path again, up to the launch that was under way. Rank 0 has the
-- file, and passes on what it reads.
local Replay = require "gpusim.long.replay"
local Sources = require "gpusim.long.sources"
local Spool = require "gpusim.long.spool"
local formats = require "gpusim.long.formats"
local records = require "gpusim.long.records"
local stored_runs = require "gpusim.long.stored_runs"
local system = require "gpusim.native.system"
local totals = require "gpusim.long.totals"
local values = require "gpusim.long.values"

local DEFAULT_INTERVAL = 60 -- seconds
local INTERVALS_A_SAVE = 200 -- the default interval is at least so many times a save's cost

---@class gpusim.BegunLaunch
---@field number integer from 1
---@field record gpusim.Record
---@field backend gpusim.Backend
---@field plan gpusim.Plan
---@field job gpusim.Job
---@field run gpusim.JournalRun that it is part of
---@field follows_superseded boolean

---@class gpusim.JournalRun
---@field model gpusim.Model
---@field options gpusim.RunOptions
---@field stored_rows? integer of the stored results that it is asked to add to

---@class gpusim.Journal
---@field session gpusim.Session
---@field spool? gpusim.Spool
---@field replay? gpusim.JournalReplay
---@field sources gpusim.Sources
---@field interval number
---@field stretches boolean whether the interval grows with the cost of saving
---@field due number when to save next
---@field is_replaying boolean whether launches may still have records
---@field launches integer
---@field run? gpusim.JournalRun under way
---@field stored_rows table<gpusim.Model, integer> of those whose latest run had stored results
---@field start integer where the record of the launch under way belongs
---@field open? gpusim.Record that launch
---@field last? {record: gpusim.Record, start: integer} the whole one before it
---@field is_saved boolean whether the checkpoint has all whole launches
---@field has_saved boolean
---@field has_launched? boolean
---@field ending? table an error that is raised again if the model catches it
---@field outcome? table the stored results and samples, if they take the place of the run's
local Journal = {}
Journal.__index = Journal

---@param session gpusim.Session
---@param settings gpusim.Settings
---@return gpusim.Journal
function Journal.new(session, settings)
  local interval = settings.checkpoint_every or DEFAULT_INTERVAL
  local journal = { session = session, sources = Sources.new(session), interval = interval,
    stretches = not settings.checkpoint_every, due = system.clock() + interval, start = 0,
    is_replaying = true, launches = 0, stored_rows = {}, is_saved = true, has_saved = false }
  if session.ranks.rank == 0 then
    journal.replay = Replay.open(session, journal.sources)
    journal.spool = journal.replay.spool
  end
  session.default_rng = journal.replay and journal.replay:default_rng() or ""
  if session.ranks.count > 1 then
    session.default_rng = session.ranks:meet("journal", session.default_rng)[1]:match("%w+")
  end
  return setmetatable(journal, Journal)
end

---The spool's next value, on all ranks.
---@return any
function Journal:read()
  local ranks = self.session.ranks
  return ranks:exchange(values.read, function()
    return ranks:broadcast(self.spool and self.spool:read())
  end)
end

---@param problem table
function Journal:end_run(problem)
  self.ending = problem
  error(problem)
end

---@param verdict gpusim.Verdict
---@param read fun(): any
function Journal:obey(verdict, read)
  local path = self.session.settings.checkpoint --[[@as string]]
  if verdict.refusal then self:end_run(Spool.refusal(path, verdict.refusal)) end
  if not verdict.is_complete then return end
  self.outcome = read()
  if self.session.output then self.session.output.earlier = {} end -- so none is removed as stale
  self.session:note(("warning: this gpusim computes the model in another way than the one that "
    .. "wrote %s. These are that one's results; no `drive` has written its files again")
    :format(path))
end

---Has all ranks obey what rank 0 finds in the checkpoint.
---@param ask fun(replay: gpusim.JournalReplay): gpusim.Verdict
---@return gpusim.Verdict
function Journal:consult(ask)
  local ranks, shared = self.session.ranks, nil
  ranks:exchange(function()
    if self.replay then values.write(ask(self.replay), function(text) shared = text end) end
    shared = ranks:broadcast(shared)
  end)
  local verdict = values.read(function() return assert(shared) end)
  self:obey(verdict, function() return self:read() end)
  return verdict
end

---@param launch gpusim.BegunLaunch
---@return gpusim.Record?
function Journal:stored_record(launch)
  if not self.is_replaying then return nil end
  local verdict = self:consult(function(replay) return replay:next(launch) end)
  if self.outcome then self:end_run { message = "the checkpoint has this run's results" } end
  local record = verdict.record
  self.is_replaying = record ~= nil and record.status ~= "unfinished"
  if record then self.session:note("note: resuming from " .. self.session.settings.checkpoint) end
  self.session.clock:set(launch.record.started) -- a time limit does not pay for the checks
  return record
end

---@param record gpusim.Record
---@param status gpusim.Status
function Journal:write(record, status)
  local stored = { status = status }
  for key, value in next, record do stored[key] = stored[key] or value end
  if status == "superseded" and record.continues then stored.request = nil end
  values.write(stored, self.spool:sink())
end

---Makes way for a launch or for snapshots.
---@return integer number among those
---@return integer start of its record
function Journal:take_place()
  if self.ending then error(self.ending) end
  local before = self.open
  if before and not before.status then
    if self.spool then self:write(before, "failed") end
    before.status, self.last = "failed", nil
  end
  self.launches = self.launches + 1
  return self.launches, self.spool and self.spool:seek() or 0
end

---Begins a launch. If it has a record, the back end gets that one's totals.
---@param fresh gpusim.Record
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Record
function Journal:begin(fresh, backend, plan, job)
  local run = assert(self.run)
  self.start = select(2, self:take_place())
  records.describe(fresh, self.session.settings, run.model, plan, job)
  if self.spool then self.sources:update(self.launches, run.model) end
  local record = self:stored_record { number = self.launches, record = fresh, backend = backend,
    plan = plan, job = job, run = run, follows_superseded = self:is_within_run() }
  local status = record and record.status or run.stored_rows and "repeat" or nil
  if status and not record then
    if self.spool then self:write(fresh, status) end
    fresh.status = status
  end
  self.open = record or fresh
  if status and status ~= "unfinished" then self.last = nil end
  if status == "results" or status == "repeat" then
    stored_runs.leave_launch(self.open, status == "results" and self:read() or nil)
  end
  if status == "whole" or status == "unfinished" then
    records.restore(self:read(), backend, plan, job)
  end
  if status == "whole" then self.last = { record = self.open, start = self.start } end
  if status == "unfinished" then self:resume(fresh) end
  self.has_launched = self.has_launched or not self.open.status
  return self.open
end

---Takes up the launch that was under way. From here on it is this build's.
---@param fresh gpusim.Record
function Journal:resume(fresh)
  local record = assert(self.open)
  record.status, record.compiler, record.fingerprint = nil, fresh.compiler, fresh.fingerprint
  if self.spool then self.spool:seek(self.start) end
end

---Whether the checkpoint's run went on after its latest launch, whatever this gpusim would do.
---@return boolean
function Journal:is_within_run() return self.open ~= nil and self.open.status == "superseded" end

---@return boolean
function Journal:is_due()
  return self.spool ~= nil and not self.open.status and system.clock() >= self.due
end

---@param status gpusim.Status
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
function Journal:write_open(status, backend, plan, job)
  self:write(self.open, status)
  values.write(records.name_totals(totals.of(backend, plan), plan, job), self.spool:sink())
end

---Waits for the latest save, and warns if it has failed.
---@return boolean has_worked
function Journal:finish_saving()
  local problem = self.spool:finish_saving()
  if not problem then return true end
  self.session:note(("warning: cannot write the checkpoint %s, which stays as it was: %s"):format(
    self.spool.path, problem))
  return false
end

---Saves all that is in the spool, and goes back to where it was.
---@param outcome table?
function Journal:start_saving(outcome)
  local spool, replay, session = assert(self.spool), assert(self.replay), self.session
  if replay.keeps_original then
    local copy = spool:keep_original()
    replay.keeps_original = not copy
    if copy then session:note(("note: %s is kept as it was in %s"):format(spool.path, copy)) end
  end
  local here = spool:seek()
  formats.write_end(spool, { version = system.version, sources = self.sources.entries,
    options = Replay.options_of(session.settings), default_rng = session.default_rng }, outcome)
  spool:start_saving(not session.ranks.forbids_threads)
  spool:seek(here)
end

---A run that cannot save at all should fail early, but one that has come far should go on. So it
---waits for its first save and its last, and goes on beside the others.
---@param began number when the work of saving did
---@param is_last boolean
---@param outcome table?
function Journal:save(began, is_last, outcome)
  local spool, waited = assert(self.spool), self.spool.waited
  if self.has_saved then self:finish_saving() end
  self:start_saving(outcome)
  self.is_saved = true
  local problem = not self.has_saved and spool:finish_saving()
  if problem and is_last then -- the results are still shown
    table.insert(self.session.write_failures, Spool.failure(spool.path, problem).message)
    return
  elseif problem then
    self:end_run(Spool.failure(spool.path, problem))
  elseif is_last and self:finish_saving() and self.session.stop_reason then
    self.session:note(("note: the same command resumes from %s"):format(spool.path))
  end
  local now = system.clock()
  local least = self.stretches and INTERVALS_A_SAVE * (now - began + waited) or 0
  self.due, self.has_saved = now + math.max(self.interval, least), true
end

---Saves in the middle of a launch, whose totals are folded and merged.
---@param began number
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
function Journal:save_unfinished(began, backend, plan, job)
  if not self.spool or self.open.status then return end
  self:write_open("unfinished", backend, plan, job)
  local _ <close> = setmetatable({}, { __close = function() self.spool:seek(self.start) end })
  self:save(began, self.session.stop_reason ~= nil)
end

---@param plan gpusim.Plan
---@return boolean
local function leaves_only_totals(plan)
  for _, channel in ipairs(totals.channels_of(plan)) do
    if channel.operator == "collect" then return false end -- each launch sorts its own records
  end
  return not next(plan.writable)
end

---Ends a launch that has run.
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
function Journal:finish(backend, plan, job)
  local record, last = assert(self.open), self.last
  if record.status then return end
  record.status = "whole"
  if not self.spool then return end
  if job.continues and last and leaves_only_totals(plan) then
    self.spool:seek(last.start)
    self:write(last.record, "superseded")
  end
  local began = system.clock()
  self.last, self.is_saved = { record = record, start = self.spool:seek() }, false
  self:write_open("whole", backend, plan, job)
  if began >= self.due and not self.session.stop_reason then self:save(began, false) end
end

---Saves what is not saved yet. A launch that is still open has failed, and adds nothing.
---@param outcome table? the results and samples, if the model has come to its end
function Journal:close(outcome)
  local spool, replay = self.spool, self.replay
  if not (spool and replay) then return end
  local _ <close> = replay
  if self.has_saved and not self:finish_saving() then self.is_saved = false end
  if self.outcome then return end
  if self.ending then error(self.ending) end
  if outcome and self.is_replaying then
    self:obey(replay:finish(), function() return values.read(spool:source()) end)
  end
  if not self.is_saved or outcome and self.has_launched then
    self:save(system.clock(), true, outcome)
  end
end

return Journal
