-- Sets up the ranks, the output folder and the checkpoint around a command, and winds them up
-- however it ends. The folder outlasts this, since the driver has yet to write the results there.
local Clock = require "gpusim.long.clock"
local host = require "gpusim.native.host"

---@param settings gpusim.Settings
local function check_settings(settings)
  if settings.checkpoint_every and not settings.checkpoint then
    error({ usage = "--checkpoint-every needs --checkpoint FILE" })
  end
  if settings.trust_checkpoint and not settings.checkpoint then
    error({ usage = "--trust-checkpoint needs --checkpoint FILE" })
  end
  for _, key in ipairs { "time", "checkpoint", "mpi" } do
    if settings.sample and settings[key] then
      error({ usage = ("--sample replays one sample, so leave out --%s"):format(key) })
    end
  end
end

---@param session gpusim.Session
---@param settings gpusim.Settings
---@param body fun(): table
---@return table
local function with_files(session, settings, body)
  if settings.output and session.ranks.rank == 0 then settings.output:open(settings) end
  if not settings.checkpoint then return body() end
  local _ <close> = session.ranks.rank == 0
    and require("gpusim.long.spool").lock(settings.checkpoint)
  local journal = require("gpusim.long.journal").new(session, settings)
  session.journal = journal
  local has_finished, outcome = xpcall(body, host.locate)
  session:close_journal(has_finished and outcome or nil)
  return journal.outcome or has_finished and outcome or error(outcome, 0)
end

---@param session gpusim.Session
---@param settings gpusim.Settings
---@param body fun(): table
---@return table? run nil on ranks other than 0
return function(session, settings, body)
  check_settings(settings)
  session.settings, session.stop_reason, session.write_failures = settings, nil, {}
  session.clock = Clock.new(session)
  if settings.mpi then session.ranks:join(settings) end
  local speaks = session.ranks.rank == 0
  local _ <close> = not speaks and require "gpusim.long.silence" (settings) or nil
  local has_finished, outcome = xpcall(with_files, host.locate, session, settings, function()
    -- Ranks must end together.
    local _ <close> = session:set_interruptible(session.ranks.count == 1)
    return body()
  end)
  if has_finished then outcome.failure = session.write_failures[1] end
  session.write_failures = nil
  session.progress:finish()
  local problem = not has_finished and outcome or nil
  if settings.mpi then problem = session.ranks:leave(problem) end
  if not speaks then return nil end
  if problem then error(type(problem) == "table" and problem or { message = problem }) end
  return outcome
end
