-- Runs a launch's first rows again, for a short time and without a trace.
local Reckoning = require "gpusim.long.format_2.reckoning"
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local samplers = require "gpusim.samplers.common"
local system = require "gpusim.native.system"
local totals = require "gpusim.long.totals"

local trial = {}

local PARTS = 32 -- at least, for the spread of a raw sum
local MOST_CELLS = 1 << 20 -- of such a sum
local SHARE_FOR_A_PART = 1 / 3 -- of the time, if the whole launch would not fit

---@class gpusim.Trial.Outcome
---@field rows integer
---@field results table<string, table>
---@field parts table<string, {rows: integer, sum: number}[]> of raw sums and counts, over all cells

---@param launch gpusim.BegunLaunch
---@param first integer
---@param count integer
---@param is_fresh boolean
local function run_rows(launch, first, count, is_fresh)
  local slice = setmetatable({ first = first, count = count, printed = false, is_fresh = is_fresh,
    is_later_slice = not is_fresh }, { __index = launch.job })
  local wait = launch.backend.submit(launch.plan, slice --[[@as gpusim.Job]])
  wait()
end

---@param launch gpusim.BegunLaunch
---@param outcome gpusim.Trial.Outcome
local function note_sums(launch, outcome)
  for _, output in ipairs(launch.plan.outputs) do
    local reducer = launch.plan.model.reduce[output.name]
    local is_sum = common.is_reducer(reducer) and (reducer.kind == "sum" or reducer.kind == "count")
    local cells = is_sum and reducer.cells <= MOST_CELLS and not reducer.per_segment
      and output.channels and launch.backend.read(launch.plan, output.channels[1])
    if cells then
      outcome.parts[output.name] = outcome.parts[output.name] or {}
      table.insert(outcome.parts[output.name],
        { rows = outcome.rows, sum = common.take(cells, 1, { reducer.cells }):sum() })
    end
  end
end

---@param launch gpusim.BegunLaunch
---@param rows integer
---@param seconds number
---@param outcome gpusim.Trial.Outcome
local function run_parts(launch, rows, seconds, outcome)
  local began, size = system.clock(), 2
  repeat
    local count, before = math.min(size, rows - outcome.rows), system.clock()
    run_rows(launch, outcome.rows, count, outcome.rows == 0)
    local took = system.clock() - before
    outcome.rows = outcome.rows + count
    note_sums(launch, outcome)
    if took < seconds * SHARE_FOR_A_PART / PARTS and size < rows // PARTS then size = 2 * size end
    local used = system.clock() - began
    local fits = used + took * ((rows - outcome.rows) / count) < seconds
  until outcome.rows == rows or used > seconds * (fits and 1 or SHARE_FOR_A_PART)
end

---Runs all of these rows if the time allows, and else some.
---@param launch gpusim.BegunLaunch
---@param rows integer
---@param seconds number
---@return gpusim.Trial.Outcome
function trial.run(launch, rows, seconds)
  local plan, job, outcome = launch.plan, launch.job, { rows = 0, parts = {} }
  samplers.discarding(plan.model, function()
    run_parts(launch, rows, seconds, outcome)
    local found = totals.of(launch.backend, plan)
    for i, array in ipairs(found.arrays) do found.arrays[i] = arrays.clone(array) end
    outcome.results = Reckoning.new(plan, job.segments, not launch.record.is_interpreted)
      :add(job, outcome.rows):results(found)
  end)
  return outcome
end

---Looks for a sample of each value among the first rows. A channel of extremes, whose stripes each
---get two rows, shows the value of every sample.
---@param launch gpusim.BegunLaunch
---@param wanted table<gpusim.Channel, number> by those channels; loses the values that are found
---@param rows integer
---@param seconds number
---@return boolean has_seen_all_rows
function trial.search(launch, wanted, rows, seconds)
  local first, deadline = 0, system.clock() + seconds
  samplers.discarding(launch.plan.model, function()
    while next(wanted) and first < rows and system.clock() < deadline do
      local count = math.min(2 * next(wanted).batches, rows - first)
      run_rows(launch, first, count, true)
      for channel, value in next, wanted do
        local cells = launch.backend.read(launch.plan, channel)
        for field = 1, cells and 2 or 0 do
          for _, own in ipairs(common.take(cells, field, { channel.batches }):tolist()) do
            if math.abs(own - value) <= 1e-10 * math.abs(value) then wanted[channel] = nil end
          end
        end
      end
      first = first + count
    end
  end)
  return first == rows
end

return trial
