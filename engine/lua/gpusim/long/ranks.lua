-- The processes that share a run under --mpi. Without it there is one, and nothing is sent.
--
-- All ranks run the same Lua, and meet before each launch, after each slice and at the end. A rank
-- that has failed says so at its next meeting, whichever meeting the others have come to.
local host = require "gpusim.native.host"
local mpi = require "gpusim.native.mpi"

---@class gpusim.Ranks
---@field rank integer from 0
---@field count integer
---@field rank_on_node integer
---@field count_on_node integer
---@field cores? integer for this rank's threads
---@field forbids_threads? boolean MPI was started for a program of one thread
---@field group? userdata
---@field has_started_mpi? boolean
---@field speak fun(text: string) even on a rank that is silenced
---@field parting? table once a rank has left, every meeting raises this
local Ranks = {}
Ranks.__index = Ranks

local PACKET = "c8 B c48"
local OUT_OF_STEP = "the MPI ranks no longer make the same launches. All run the same Lua, so the "
  .. "model must not depend on what differs between them: os.clock, os.time, or files that only "
  .. "some of them see"

---@return gpusim.Ranks
function Ranks.new()
  return setmetatable({ rank = 0, count = 1, rank_on_node = 0, count_on_node = 1 }, Ranks)
end

---@param settings gpusim.Settings
function Ranks:keep_to_one_thread(settings)
  local cause = "MPI provides only MPI_THREAD_SINGLE"
  local remedy = "start it with MPI_Init_thread and at least MPI_THREAD_FUNNELED"
  self.cores = 1
  if (settings.threads or 1) > 1 then
    self:leave(nil)
    error({ usage = ("%s, so a rank cannot have %d threads; %s"):format(cause, settings.threads,
      remedy) })
  end
  if self.rank == 0 then
    self.speak(("warning: %s, so each rank keeps to one thread; %s"):format(cause, remedy))
  end
end

---@param settings gpusim.Settings
function Ranks:join(settings)
  self.group, self.rank, self.count, self.rank_on_node, self.count_on_node, self.cores,
    self.has_started_mpi, self.forbids_threads = mpi.join_ranks()
  self.speak, self.parting = settings.note, nil
  if self.forbids_threads then self:keep_to_one_thread(settings) end
  if self.count > 1 then return end
  self.speak("note: --mpi has found no other rank. For more, start gpusim-run with mpirun -n N, "
    .. "or with srun --mpi=pmix")
end

---@param problem any as an error handler gets it
---@return string
local function text_of(problem)
  return tostring(type(problem) == "table" and (problem.usage or problem.message) or problem)
end

---@param failed integer the lowest rank that has a problem
---@param problem any this rank's own
---@return table
function Ranks:share_problem(failed, problem)
  local own = self.rank == failed and (type(problem) == "table" and problem.usage and "u" or "m")
    .. text_of(problem) or nil
  local text = self:exchange(mpi.broadcast, self.group, failed, own)
  return { [text:sub(1, 1) == "u" and "usage" or "message"] = text:sub(2) }
end

---Returns what each rank has brought, or raises the problem of the lowest rank that has one.
---@param occasion "journal"|"launch"|"slice"|"end"
---@param news string at most 48 bytes
---@param problem any
---@return string[]
function Ranks:meet(occasion, news, problem)
  if self.parting then error(self.parting) end
  local packets = self:exchange(mpi.gather, self.group,
    PACKET:pack(occasion, problem ~= nil and 1 or 0, news))
  local all, failed, is_in_step = {}, nil, true
  for rank = 0, self.count - 1 do
    local own_occasion, has_failed, own_news = PACKET:unpack(packets, rank * PACKET:packsize() + 1)
    is_in_step = is_in_step and own_occasion:match("%l+") == occasion
    failed, all[rank + 1] = failed or has_failed == 1 and rank or nil, own_news
  end
  if is_in_step and not failed then return all end
  local shared = failed and self:share_problem(failed, problem) or { message = OUT_OF_STEP }
  if failed and failed > 0 and not (is_in_step and occasion == "slice") and shared.message then
    shared.message = ("%s\n(on MPI rank %d)"):format(shared.message, failed)
  end
  self.parting = not is_in_step and shared or nil
  error(shared)
end

---For ranks that have met, and found that they differ.
function Ranks:part()
  self.parting = { message = OUT_OF_STEP }
  error(self.parting)
end

---The last meeting.
---@param problem any this rank's, if it has failed
---@return any problem the one that ends the run
function Ranks:leave(problem)
  local has_met, shared = pcall(self.meet, self, "end", "", problem)
  local has_left, failure = pcall(mpi.leave_ranks, self.group, self.has_started_mpi)
  self.group, self.rank, self.count, self.forbids_threads = nil, 0, 1, nil
  return not has_met and shared or not has_left and failure or nil
end

---Calls a function that sends and receives. The other ranks cannot hear of a failure in the middle
---of that, so it ends the job.
---@param body function
---@return any
function Ranks:exchange(body, ...)
  if self.count == 1 then return body(...) end
  local has_finished, result = xpcall(body, host.locate, ...)
  if has_finished then return result end
  self.parting = { message = ("%s\n(on MPI rank %d)"):format(text_of(result), self.rank) }
  self.speak(self.parting.message)
  mpi.abort_ranks(self.group)
  error(self.parting) -- MPI_Abort has failed too
end

---@param text string? of which only rank 0's counts
---@return string
function Ranks:broadcast(text)
  if self.count == 1 then return text --[[@as string]] end
  return mpi.broadcast(self.group, 0, self.rank == 0 and text or nil)
end

---@param receiver integer
---@return gpusim.Sink
function Ranks:sink(receiver)
  return function(text) mpi.send(self.group, receiver, text) end
end

---@param sender integer
---@return gpusim.Source
function Ranks:source(sender)
  return function() return mpi.receive(self.group, sender) end
end

return Ranks
