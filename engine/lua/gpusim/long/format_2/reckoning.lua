-- Results from totals that are not those of one of the session's own launches.
local totals = require "gpusim.long.totals"

---@class gpusim.Reckoning
---@field plan gpusim.Plan
---@field run gpusim.Run
local Reckoning = {}
Reckoning.__index = Reckoning

---@param plan gpusim.Plan
---@param segments integer?
---@param is_compiled boolean
---@return gpusim.Reckoning
function Reckoning.new(plan, segments, is_compiled)
  return setmetatable({ plan = plan, run = { segments = segments, rows = 0, launches = 0,
    memory = {}, is_compiled = is_compiled, has_single_row = false, note = function() end } },
    Reckoning)
end

---Counts the first rows of a job.
---@param job gpusim.Job
---@param rows integer
---@return gpusim.Reckoning self
function Reckoning:add(job, rows)
  local run = self.run
  run.job = setmetatable({ count = rows, is_uneven = rows < job.count and (job.segments or 1) > 1 },
    { __index = job })
  run.rows, run.launches = run.rows + rows, run.launches + 1
  for _, output in ipairs(self.plan.outputs) do
    if output.count then output.count(run) end
  end
  return self
end

---@param found gpusim.Totals
---@return table<string, table>
function Reckoning:results(found)
  function self.run.read(channel)
    local held = found.channels[channel]
    if held then return held.cells, held.present, held.strata_totals end
  end
  local results = {}
  for _, output in ipairs(self.plan.outputs) do results[output.name] = output.result(self.run) end
  for i, array in ipairs(totals.arrays_of(self.plan)) do
    results[self.plan.writable[array]] = { value = found.arrays[i] }
  end
  return results
end

return Reckoning
