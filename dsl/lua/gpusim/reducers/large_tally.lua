-- Finishes a large tally in one pass, on the GPU if its batches are there. Those then never come to
-- the host, and nothing is made but the result's own two arrays.
local common = require "gpusim.reducers.common"
local native_bulk = require "gpusim.native.bulk"

local LEAST_CELLS, MOST_AXES = 1 << 17, 8

---Where the cells are stored. Index i of an axis adds i // tile * outer + i % tile * inner.
---@param reducer gpusim.Tally
---@return integer[] the extent, tile, outer and inner of each axis in turn
local function order_of(reducer)
  if reducer.spread then return { reducer.cells, reducer.spread[2], 1, reducer.spread[1] } end
  local order, tile = {}, reducer.tile or {}
  local outer, inner = 1, 1
  for _, edge in ipairs(tile) do outer = outer * edge end
  for axis = #tile, 1, -1 do
    local extent, edge = reducer.shape[axis], tile[axis]
    table.move({ extent, edge, outer, inner }, 1, 4, 4 * axis - 3, order)
    outer, inner = outer * ((extent + edge - 1) // edge), inner * edge
  end
  return order
end

---@param reducer gpusim.Tally without bins
---@param estimator gpusim.Estimator
---@param plan gpusim.Plan
---@param run gpusim.Run
---@return table? result unless it is not large, or its values do not fit their type
return function(reducer, estimator, plan, run)
  if reducer.cells < LEAST_CELLS or estimator.method ~= "batches" or reducer.per_segment
    or #reducer.shape > MOST_AXES then
    return nil
  end
  if estimator.review then estimator.review(run) end
  local sums, _, size = common.read(estimator.channel, plan, run)
  local values, errors = native_bulk.finish_tally(sums, size, run.memory[estimator.channel],
    order_of(reducer), reducer.shape, reducer.type or "f64")
  return values and { value = values, stderr = errors }
end
