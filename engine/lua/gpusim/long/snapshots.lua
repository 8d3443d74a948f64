-- gs.snapshots: lets a drive of many steps put its own state into the checkpoint, in place of the
-- launches that led to it.
local check = require "gpusim.check"
local values = require "gpusim.long.values"

---What the launches that a snapshot replaces have done to the session.
---@class gpusim.Snapshot: gpusim.Record
---@field key string
---@field first integer the number that gs.snapshots took among the launches
---@field last integer that of the latest launch
---@field samples integer
---@field next_stream integer
---@field used_streams table<integer, boolean>

---@param session gpusim.Session
---@param snapshot gpusim.Snapshot
local function pass_over(session, snapshot)
  session.journal.launches = snapshot.last
  session.next_stream, session.used_streams = snapshot.next_stream, snapshot.used_streams
  session.samples = session.samples + snapshot.samples
  session.seconds.kernel = session.seconds.kernel + snapshot.seconds
  session.clock:start_limits(snapshot.started)
  session.clock:set(snapshot.ended)
end

---@param session gpusim.Session
---@param key string
---@return fun(state: table) take
---@return table? state of the latest snapshot, if the run resumes from one
return function(session, key)
  if type(key) ~= "string" then
    check.fail("gs.snapshots takes a string that describes the steps, not %s", check.describe(key))
  end
  local journal = session.journal
  if not journal then return function() end end
  local first, start = journal:take_place()
  local samples, seconds, started = session.samples, session.seconds.kernel, session.clock.now
  local stored = journal.is_replaying
    and journal:consult(function(replay) return replay:next_snapshot(first, key) end).record
  if stored then pass_over(session, stored --[[@as gpusim.Snapshot]]) end

  local function take(state)
    -- A stop closes the journal, and a resumed run must not overwrite what it has yet to read.
    if session.journal ~= journal or journal.is_replaying then return end
    journal.open, journal.last = nil, nil
    local spool = journal.spool
    if not spool then return end
    spool:seek(start)
    values.write({ status = "snapshot", key = key, first = first, last = journal.launches,
      samples = session.samples - samples, seconds = session.seconds.kernel - seconds,
      next_stream = session.next_stream, used_streams = session.used_streams,
      started = started, ended = session.clock.now }, spool:sink())
    values.write(state, spool:sink())
    journal.is_saved = false
  end
  return take, stored and journal:read() or nil
end
