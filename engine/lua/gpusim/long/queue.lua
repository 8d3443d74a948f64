-- Short launches that nobody waits for until all have been submitted. That is for a run in which
-- the host has nothing to do between them: no checkpoint, other rank or device, or time limit.
local host = require "gpusim.native.host"

local LONGEST_LAUNCH, MOST_LAUNCHES = 0.01, 32 -- which bound the time until a stop is heard

---@class gpusim.Queue
---@field session gpusim.Session
---@field waits gpusim.Wait[]
---@field rows integer
---@field started? number
local Queue = {}
Queue.__index = Queue

---@param session gpusim.Session
---@return gpusim.Queue
function Queue.new(session)
  return setmetatable({ session = session, waits = {}, rows = 0 }, Queue)
end

---Waits for all launches, and raises the failure of the first that has one.
function Queue:drain()
  if #self.waits == 0 then return end
  local session, waits, problem = self.session, self.waits, nil
  self.waits = {}
  for _, wait in ipairs(waits) do
    local has_run, outcome = xpcall(wait, host.locate)
    if has_run then session.seconds.kernel = session.seconds.kernel + outcome end
    problem = problem or not has_run and outcome
  end
  if problem then error(problem, 0) end
  session.progress:add(self.rows, session.clock:read() - self.started)
  self.rows = 0
end

---@param session gpusim.Session
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return boolean
local function may_wait(session, backend, plan, job)
  local pace, is_stopping = job.kernel.pace, session.settings.is_stopping
  if session.journal or session.replay or session.ranks.count > 1 or backend.members or job.limit
    or plan.is_reproducible or job.kernel.has_growing or not (job.kernel.compilation and pace)
    or is_stopping and is_stopping() then
    return false
  end
  if not job.is_repeat then pace:allow_for_params(job) end
  return job.count <= (pace.rate or 0) * LONGEST_LAUNCH
end

---Submits a prepared job if it may wait. Otherwise it leaves nothing in the queue.
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return table<string, {cells: gpusim.Array}>? each reducer's first channel, where the kernel is
function Queue:take(backend, plan, job)
  local is_taken = may_wait(self.session, backend, plan, job)
  if not is_taken or #self.waits == MOST_LAUNCHES then self:drain() end
  if not is_taken then return nil end
  if #self.waits == 0 then self.started = self.session.clock:read() end
  job.stays_on_device = true
  self.waits[#self.waits + 1], self.rows = backend.submit(plan, job), self.rows + job.count
  local totals = {}
  for _, output in ipairs(plan.outputs) do
    local channel = output.channels and output.channels[1]
    totals[output.name] = channel and { cells = (backend.read(plan, channel)) }
  end
  return totals
end

return Queue
