-- Launches that `accumulate` adds up are not independent if they carry state in an array. The rows
-- still are if each has its own state, and else the series of launches shows it.
local arrays = require "gpusim.array"
local estimators = require "gpusim.reducers.estimators"

local chains = {}

local BLOCKS = 8 -- of launches: so few, that each is likely to outlast a chain's memory

---A sampler's points are its own, whatever the arrays hold.
---@param plan gpusim.Plan
---@return boolean
function chains.may_carry_state(plan)
  return plan.writes_arrays and not plan.model.draw_point
end

---@param plan gpusim.Plan
---@return integer
function chains.batches(plan) return plan.lanes and 32 or 256 end

---A second estimator for a tally, which keeps each row's launches together in one batch.
---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Estimator?
function chains.for_tally(reducer, name, plan)
  if not chains.may_carry_state(plan) then return nil end
  local estimator = estimators.batched(reducer, name, plan, chains.batches(plan))
  local channel = estimator.channel
  channel.name, channel.layout, channel.copies = name .. " by rows", "auto", 1
  channel.is_hidden = true
  return estimator
end

---Takes an error from batches where it is the larger by more than its own uncertainty explains.
---@param errors gpusim.Array
---@param from_batches gpusim.Array
---@param batches integer
---@return gpusim.Array
function chains.larger_errors(errors, from_batches, batches)
  local margin = 1 + 2.5 / math.sqrt(2 * (batches - 1))
  return arrays.array { shape = { #errors }, fill = function(i)
    local own, other = errors:get(i), from_batches:get(i)
    return other > margin * own and other or own
  end }
end

---Notes the estimate after the latest launch, and gives the error that blocks of launches show; 0
---if that is within chance of the estimate's own.
---@param series {rows: integer, value: number}[]
---@param run gpusim.Run
---@param estimate gpusim.Estimate
---@return number
function chains.error_of_series(series, run, estimate)
  table.insert(series, { rows = run.rows, value = estimate.value })
  local blocks, before, squares = math.min(#series, BLOCKS), { rows = 0, value = 0 }, 0.0
  local unit = math.max(estimate.stderr, 1e-14 * math.abs(estimate.value))
  if blocks < 2 or unit == 0 or unit == math.huge then return 0 end
  for block = 1, blocks do
    local after = series[#series * block // blocks]
    local rows = after.rows - before.rows
    local mean = after.value + (after.value - before.value) * before.rows / rows
    squares = squares + ((mean - estimate.value) / unit) ^ 2 * rows / run.rows
    before = after
  end
  local ratio = math.sqrt(squares / (blocks - 1))
  return ratio > 1 + 2.3 / math.sqrt(blocks - 1) and ratio * unit or 0
end

return chains
