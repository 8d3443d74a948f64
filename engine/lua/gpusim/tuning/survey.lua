-- Runs a model for a while, to find the kernels that its time goes into and a launch of each.
local arrays = require "gpusim.array"
local host = require "gpusim.native.host"
local native_cells = require "gpusim.native.cells"
local stand_ins = require "gpusim.stand_ins"
local system = require "gpusim.native.system"

---@class gpusim.Surveyed
---@field session gpusim.Session
---@field plan gpusim.Plan
---@field compilation gpusim.Compilation
---@field job gpusim.Job one of its largest launches, with the params that it had
---@field stand_ins? table<gpusim.Input, gpusim.StandIn> in that launch
---@field seconds number that it ran for
---@field rows number that it ran
---@field planned_rows number of the launches that it began
---@field inputs table<gpusim.Array, gpusim.Array> what its arrays held before that launch, but
---for the large ones that it only reads
---@field writes table<gpusim.Array, integer|boolean> false for one that changes between launches

local MOST_KEPT_CELLS = 1 << 25
local KERNEL_SHARE, WALL_SHARE, LONGEST_SHARE = 0.05, 0.3, 0.5 -- of the budget

---@param job gpusim.Job
---@param compilation gpusim.Compilation
---@return gpusim.Job
local function snapshot(job, compilation)
  local values = {}
  for _, param in ipairs(compilation.params) do values[param] = job.read_param(param) end
  ---@diagnostic disable-next-line: missing-fields
  return {
    total_rows = job.total_rows, segments = job.segments, seed = job.seed, stream = job.stream,
    offsets = job.offsets and arrays.clone(job.offsets), rows_before = job.rows_before,
    read_param = function(param) return values[param] or job.read_param(param) end,
  }
end

---@param kernel gpusim.Surveyed
---@param job gpusim.Job
local function begin_launch(kernel, job)
  kernel.planned_rows = kernel.planned_rows + job.total_rows
  if not kernel.job or job.total_rows > 2 * kernel.job.total_rows then
    kernel.job, kernel.inputs = snapshot(job, kernel.compilation), {}
    kernel.stand_ins = stand_ins.current(kernel.session)
    for _, array in ipairs(kernel.compilation.arrays) do
      if arrays.count_cells(array) <= MOST_KEPT_CELLS or kernel.plan.writable[array] then
        kernel.inputs[array] = arrays.clone(array)
      end
    end
  end
  for _, array in ipairs(kernel.compilation.arrays) do
    local before, now = kernel.writes[array], native_cells.count_writes(array)
    kernel.writes[array] = (before == nil or before == now) and now
  end
end

---A `drive` may begin with other models, so the survey waits longer for the model's own kernel.
---@param session gpusim.Session
---@param model gpusim.Model
---@param run fun(is_stopping: fun(): boolean): table
---@param budget number the seconds for the whole of tuning
---@return gpusim.Surveyed[]
---@return table? # what `run` returned, unless it was cut short
return function(session, model, run, budget)
  local backend, start = session:backend(), system.clock()
  local submit, kernels, by_key, total, is_cut = backend.submit, {}, {}, 0.0, false
  local is_own_due = (model.source or model.step or model.integrand) ~= nil
  local _ <close> = setmetatable({}, { __close = function() backend.submit = submit end })
  function backend.submit(plan, job)
    local compilation = assert(job.kernel.compilation)
    local key = compilation.tuning_key
    if not by_key[key] then
      by_key[key] = { plan = plan, compilation = compilation, seconds = 0.0, rows = 0.0,
        planned_rows = 0.0, writes = {}, session = session }
      table.insert(kernels, by_key[key])
    end
    local kernel = by_key[key]
    if not job.is_later_slice then begin_launch(kernel, job) end
    local wait = submit(plan, job)
    return function()
      local seconds = wait()
      kernel.seconds, kernel.rows = kernel.seconds + seconds, kernel.rows + job.count
      total = total + seconds
      is_own_due = is_own_due and plan.model.drive ~= model.drive
      return seconds
    end
  end
  local has_finished, outcome = xpcall(run, host.locate, function()
    local wall_share = is_own_due and LONGEST_SHARE or WALL_SHARE
    is_cut = not is_own_due and total > KERNEL_SHARE * budget
      or total > 0 and system.clock() - start > wall_share * budget
    return is_cut
  end)
  if not (has_finished or is_cut) then error(outcome, 0) end
  if is_cut and is_own_due then
    session:note(("warning: '%s' had not come to its own kernel in half of the time; --tune-time "
      .. "gives more"):format(model.name))
  end
  return kernels, not is_cut and outcome or nil
end
