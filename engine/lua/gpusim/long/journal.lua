-- What a checkpoint says: a record for each launch so far, with the totals that it left.
--
-- A resumed run starts its Lua from the top. Launches that have a record get their totals from it,
-- and so the Lua takes the same path again, up to the launch that was under way. Rank 0 has the
-- file, and passes on what it reads.
local Spool = require "gpusim.long.spool"
local system = require "gpusim.native.system"
local totals = require "gpusim.long.totals"

local DEFAULT_INTERVAL = 60 -- seconds
local INTERVALS_A_SAVE = 200 -- the default interval is at least so many times a save's cost
local RECORD = "<c16 z i8 d d d"
local OPTIONS = { samples = "-n", seed = "--seed", rtol = "--rtol", atol = "--atol",
  time = "--time" }

---"superseded" is a whole launch whose totals the next one has added to, and nobody else has seen.
---A "failed" one, whose error the model caught, runs again.
---@alias gpusim.Status "whole"|"unfinished"|"superseded"|"failed"

---@class gpusim.Record
---@field fingerprint string
---@field status? gpusim.Status
---@field rows integer
---@field seconds number in kernels
---@field started number
---@field ended number
---@field integral? {value: number, stderr: number} all that is kept of a superseded launch

---@class gpusim.Journal
---@field session gpusim.Session
---@field spool? gpusim.Spool
---@field interval number
---@field stretches boolean whether the interval grows with the cost of saving
---@field due number when to save next
---@field unread integer? where the records end, while some are still to be replayed
---@field start integer where the record of the launch under way belongs
---@field open? gpusim.Record that launch
---@field last? {record: gpusim.Record, start: integer} the whole one before it
---@field is_saved boolean whether the checkpoint has all whole launches
---@field has_saved boolean
---@field refusal? table raised again if the model catches it
local Journal = {}
Journal.__index = Journal

---@param settings gpusim.Settings
---@return string
local function describe_options(settings)
  local words = { "gpusim " .. system.version }
  for key, flag in pairs(OPTIONS) do
    local value = settings[key]
    if value then table.insert(words, ("%s %s"):format(flag, value)) end
  end
  for name, text in pairs(settings.defines) do
    table.insert(words, ("-D %s=%s"):format(name, text))
  end
  return table.concat(words, " ")
end

---@param spool gpusim.Spool
---@param settings gpusim.Settings
---@return integer length of the spool
local function check_options(spool, settings)
  local length, options = spool:seek(), describe_options(settings)
  if length == Spool.START then spool:write(options) end
  spool:seek(Spool.START)
  if spool.problem then error(Spool.failure(spool.path, spool.problem)) end
  local saved = spool:read()
  if saved ~= options then
    spool:refuse(("it belongs to a run with other options (%s, not %s)"):format(saved, options))
  end
  return length
end

---@param session gpusim.Session
---@param settings gpusim.Settings
---@return gpusim.Journal
function Journal.new(session, settings)
  local interval = settings.checkpoint_every or DEFAULT_INTERVAL
  local journal = { interval = interval, stretches = not settings.checkpoint_every, unread = 0,
    due = system.clock() + interval, start = 0, is_saved = true, has_saved = false,
    session = session }
  if session.ranks.rank == 0 then
    journal.spool = Spool.open(settings.checkpoint --[[@as string]])
    journal.unread = check_options(journal.spool, settings)
  end
  return setmetatable(journal, Journal)
end

---@return string
function Journal:read() return self.session.ranks:broadcast(self.spool and self.spool:read()) end

---@param record gpusim.Record
---@param status gpusim.Status
function Journal:write(record, status)
  local integral = record.integral
  self.spool:write(RECORD:pack(record.fingerprint, status, record.rows, record.seconds,
    record.started, record.ended)
    .. (integral and ("<dd"):pack(integral.value, integral.stderr) or ""))
end

---@return gpusim.Record?
function Journal:read_record()
  local spool = self.spool
  if spool then self.start = spool:seek() end
  local text = self.unread
    and self.session.ranks:broadcast(spool and (self.start < self.unread and spool:read() or ""))
  if not text or text == "" then
    self.unread = nil
    return nil
  end
  local fingerprint, status, rows, seconds, started, ended, rest = RECORD:unpack(text)
  local record = { fingerprint = fingerprint, status = status, rows = rows, seconds = seconds,
    started = started, ended = ended }
  if rest <= #text then
    local value, stderr = ("<dd"):unpack(text, rest)
    record.integral = { value = value, stderr = stderr }
  end
  return record
end

---@param reason string
function Journal:refuse(reason)
  self.refusal = Spool.refusal(self.session.settings.checkpoint, reason)
  error(self.refusal)
end

---Begins a launch. If it has a record, the back end gets that one's totals.
---@param fresh gpusim.Record
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Record
function Journal:begin(fresh, backend, plan, job)
  if self.refusal then error(self.refusal) end
  if self.open and not self.open.status then
    if self.spool then self:write(self.open, "failed") end
    self.last = nil
  end
  local record = self.session.ranks:exchange(self.read_record, self) or fresh
  if record.fingerprint ~= fresh.fingerprint then
    self:refuse(("it belongs to another model: the code, inputs or back end of '%s' differ")
      :format(plan.model.name))
  end
  if record ~= fresh then
    self.session:note("note: resuming from " .. self.session.settings.checkpoint)
  end
  if record.status == "whole" or record.status == "unfinished" then
    local held = { channels = {}, arrays = totals.arrays_of(plan) }
    self.session.ranks:exchange(totals.read, held, plan, job, function() return self:read() end)
    backend.restore(plan, job, held.channels)
  end
  if record.status == "unfinished" then
    record.status, self.unread = nil, nil
    if self.spool then self.spool:seek(self.start) end
  elseif record.status then
    self.last = record.status == "whole" and { record = record, start = self.start } or nil
  end
  self.open = record
  return record
end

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
  totals.write(totals.of(backend, plan), plan, job, function(text) self.spool:write(text) end)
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

---A run that cannot save at all should fail early, but one that has come far should go on. So it
---waits for its first save and its last, and goes on beside the others.
---@param began number when the work of saving did
---@param is_last boolean
function Journal:save(began, is_last)
  local spool, waited = assert(self.spool), self.spool.waited
  if self.has_saved then self:finish_saving() end
  spool:start_saving(not self.session.ranks.forbids_threads)
  self.is_saved = true
  local problem = not self.has_saved and spool:finish_saving()
  if problem and is_last then -- the results are still shown
    table.insert(self.session.write_failures, Spool.failure(spool.path, problem).message)
    return
  elseif problem then
    self.refusal = Spool.failure(spool.path, problem)
    error(self.refusal)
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
---@param has_ended boolean whether the model has come to its end
function Journal:close(has_ended)
  local spool = self.spool
  if not spool then return end
  local _ <close> = spool.file
  if self.has_saved and not self:finish_saving() then self.is_saved = false end
  if self.refusal then error(self.refusal) end
  if has_ended and self.unread and spool:seek() < self.unread then
    self:refuse("it belongs to another model, which makes more launches")
  end
  if not self.is_saved then self:save(system.clock(), true) end
end

return Journal
