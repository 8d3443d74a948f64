-- Runs a launch's rows: whole if that is quick, and else in slices, between which it reports its
-- progress, saves a checkpoint, or ends early. The ranks share each slice, so the rows that are
-- done are always the launch's first.
local Clock = require "gpusim.long.clock"
local Pace = require "gpusim.long.pace"
local common = require "gpusim.reducers.common"
local host = require "gpusim.native.host"
local races = require "gpusim.races"
local system = require "gpusim.native.system"

local LEAST_SECONDS = 0.05 -- before a stop or a save, so that there is something to show
local MOST_CELLS_TO_RESTART = 1 << 17

---@class gpusim.Slices
---@field session gpusim.Session
---@field ranks gpusim.Ranks
---@field backend gpusim.Backend
---@field plan gpusim.Plan
---@field job gpusim.Job
---@field record gpusim.Record
---@field pace gpusim.Pace
---@field merger? gpusim.Merger
---@field is_fresh boolean whether this rank's next slice starts its reducers anew
---@field is_folded boolean
---@field has_begun? boolean
local Slices = {}
Slices.__index = Slices

---@param first integer
---@param count integer
---@param is_continued boolean
---@return number seconds
function Slices:launch(first, count, is_continued)
  local slice = setmetatable({ first = self.job.first + first, count = count,
    is_fresh = self.is_fresh, is_continued = is_continued, is_later_slice = self.has_begun },
    { __index = self.job })
  self.is_fresh, self.is_folded, self.has_begun = false, not is_continued, true
  local wait = self.backend.submit(self.plan, slice --[[@as gpusim.Job]])
  return wait()
end

function Slices:fold()
  if not self.is_folded then self:launch(self.record.rows, 0, false) end
end

---Makes the back end's totals those of all rows so far.
---@param is_last boolean
function Slices:settle(is_last)
  self:fold()
  if not self.merger then return end
  self.merger:merge(is_last)
  self.is_fresh = self.ranks.rank > 0
end

---@return boolean is_stopping
---@return boolean is_save_due
function Slices:own_wishes()
  local is_stopping, journal = self.session.settings.is_stopping, self.session.journal
  return is_stopping ~= nil and is_stopping(), journal ~= nil and journal:is_due()
end

---@param rows integer
---@return number[] seconds each rank's
---@return number reading of the clock
---@return boolean is_stopping
---@return boolean is_save_due
function Slices:run_slice(rows)
  local done = self.record.rows
  local is_continued = done + rows < self.job.count
  if self.ranks.count == 1 then
    return { self:launch(done, rows, is_continued) }, self.session.clock:read(), self:own_wishes()
  end
  local first, count = self.pace.shares:part(rows, self.ranks.rank + 1)
  if self.job.kernel.needs_order then first, count = 0, self.ranks.rank == 0 and rows or 0 end
  local has_run, outcome = xpcall(self.launch, host.locate, self, done + first, count,
    is_continued)
  local is_stopping, is_due = self:own_wishes()
  local all = self.ranks:meet("slice", ("ddBB"):pack(has_run and outcome or 0,
    self.session.clock:read(), is_stopping and 1 or 0, is_due and 1 or 0),
    not has_run and outcome or nil)
  local seconds = {}
  for i, news in ipairs(all) do
    local own, _, stops, saves = ("ddBB"):unpack(news)
    seconds[i], is_stopping, is_due = own, is_stopping or stops == 1, is_due or saves == 1
  end
  return seconds, (select(2, ("dd"):unpack(all[1]))), is_stopping, is_due
end

---Whether to forget the probes of a launch that has turned out short. Its sums then have the same
---bits in every run, whatever the probes' times were.
---@return boolean
function Slices:may_restart()
  local job, plan = self.job, self.plan
  if not (job.is_fresh and job.kernel.is_repeatable) or self.merger or next(plan.writable) then
    return false
  end
  for _, channel in ipairs(job.kernel.compilation.channels) do
    local cells = channel.batches * common.size(channel, job.segments, plan.lanes)
    if cells > MOST_CELLS_TO_RESTART and channel.operator ~= "collect" then return false end
  end
  return true
end

---@return integer
function Slices:next_rows()
  local job, record, pace = self.job, self.record, self.pace
  local journal = self.session.journal
  local longest = journal and math.max(journal.interval, LEAST_SECONDS) or math.huge
  longest = math.min(longest, (job.deadline or math.huge) - record.ended + 0.002,
    self.session.settings.longest_slice or math.huge)
  if record.rows > 0 and pace:is_early(record.rows, job.count)
    and pace:next_rows(0, job.count, longest) == job.count and self:may_restart() then
    self.session.progress:add(-record.rows, 0)
    record.rows, self.is_fresh = 0, true
  end
  return pace:next_rows(record.rows, job.count, longest)
end

---@param is_stopping boolean
---@return boolean is_over
function Slices:decide(is_stopping)
  local job, record = self.job, self.record
  local is_whole = record.rows == job.count or record.ended >= (job.deadline or math.huge)
  if is_stopping and (is_whole or record.seconds >= LEAST_SECONDS) then
    self.session.stop_reason = self.session.stop_reason or "request"
  elseif not is_whole and record.ended >= (job.last_call or math.huge) then
    self.session.stop_reason = "time"
    self.session:note("warning: the time ran out before all segments had run once")
  end
  job.is_stopped = not is_whole and not job.is_closing and self.session.stop_reason ~= nil
  return is_whole or job.is_stopped == true
end

---@param look fun(rows: integer): string?, table?
function Slices:run(look)
  local record, journal = self.record, self.session.journal
  local can_look = not self.merger and (self.job.segments or 1) == 1
  repeat
    local rows = self:next_rows()
    local seconds, reading, is_stopping, is_due = self:run_slice(rows)
    self.session.progress:add(rows, reading - record.ended)
    record.seconds = record.seconds + self.pace:learn(rows, seconds)
    record.rows, record.ended, self.session.clock.now = record.rows + rows, reading, reading
    local is_over = self:decide(is_stopping)
    local saves = journal and (self.job.is_stopped or is_due and not is_over)
    local began = saves and system.clock()
    if is_over or saves then
      self.ranks:exchange(self.settle, self, is_over)
      races.compare_ranks(self.ranks, self.job.kernel.compilation)
    end
    if journal and began then journal:save_unfinished(began, self.backend, self.plan, self.job) end
    if not is_over then
      self.session.progress:report(can_look and function()
        self:fold()
        return look(record.rows)
      end or nil)
    end
  until is_over
end

---Checks that all ranks are about to make the same launch.
---@param session gpusim.Session
---@param job gpusim.Job
---@param record gpusim.Record
---@return integer width of all ranks together
---@return boolean is_watched on any of them
local function meet(session, job, record)
  local format, width, is_watched = "c16 d i8 c4 B", 0, false
  local all = session.ranks:meet("launch", format:pack(record.fingerprint, record.started,
    job.kernel.width, session:backend().name, job.kernel.is_watched and 1 or 0))
  local _, started, _, first_name = format:unpack(all[1])
  for _, news in ipairs(all) do
    local fingerprint, _, own_width, name, watchdogs = format:unpack(news)
    if name ~= first_name then
      error({ message = "only some of the MPI ranks have a GPU; name a --backend for all" })
    end
    if fingerprint ~= record.fingerprint then session.ranks:part() end
    width, is_watched = width + own_width, is_watched or watchdogs == 1
  end
  record.started, record.ended = started, started
  return width, is_watched
end

---@param session gpusim.Session
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return gpusim.Record
---@return integer width
---@return boolean is_watched
local function begin(session, backend, plan, job)
  local journal, width, now = session.journal, job.kernel.width, session.clock:read()
  local fresh = { rows = 0, seconds = 0.0, started = now, ended = now }
  if journal or session.ranks.count > 1 then
    fresh.fingerprint = require("gpusim.long.fingerprint").of_launch(session, plan, job)
  end
  local is_watched = job.kernel.is_watched or false
  if session.ranks.count > 1 then width, is_watched = meet(session, job, fresh) end
  local record = journal and journal:begin(fresh, backend, plan, job) or fresh
  if record.status == "failed" then record = fresh end
  if record ~= fresh then
    session.clock:set(record.ended)
    session.progress:add(record.rows)
  end
  session.clock:start_limits(record.started)
  return record, width, is_watched
end

---Sets the moments at which a launch ends early. Several segments cannot be cut short and stay
---whole, so those get some grace, and are then stopped unless an earlier round has set their size.
---@param plan gpusim.Plan
---@param job gpusim.Job
local function set_deadline(plan, job)
  local limit = job.limit
  if not limit then return end
  if (job.segments or 1) == 1 then
    job.deadline = limit.start + limit.seconds * job.share_of_limit
  elseif not (job.continues or plan.model.draw_point) then
    job.last_call = limit.start + (limit.is_filled and Clock.with_grace(limit) or limit).seconds
  end
end

---Runs a prepared job, or as much of it as a checkpoint does not hold.
---@param session gpusim.Session
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param look fun(rows: integer): string?, table? gives the estimate after so many rows
---@return gpusim.Record
return function(session, backend, plan, job, look)
  local record, width, is_watched = begin(session, backend, plan, job)
  if record.status then return record end
  set_deadline(plan, job)
  local kernel = assert(job.kernel)
  if not kernel.pace or #kernel.pace.shares ~= session.ranks.count then
    kernel.pace = Pace.new(kernel, width, session.ranks.count, is_watched)
  end
  if not job.is_repeat then kernel.pace:allow_for_params(job) end
  setmetatable({
    session = session, ranks = session.ranks,
    backend = backend, plan = plan, job = job, record = record, pace = kernel.pace,
    merger = session.ranks.count > 1
      and require("gpusim.long.merge").new(session.ranks, backend, plan, job) or nil,
    is_fresh = job.is_fresh and record.rows == 0 or session.ranks.rank > 0, is_folded = true,
  }, Slices):run(look)
  return record
end
