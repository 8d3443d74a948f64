-- A reducer in a gs.layout is a flat reducer with a cell for each place. Its result is put back
-- into NumPy's order.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local primitives = require "gpusim.kernel.primitives"

local unplace = require("gpusim.native.arrays").unplace

---@param reducer gpusim.Reducer
---@param order gpusim.Order
---@return gpusim.Reducer
local function flat_reducer(reducer, order)
  local flat = {}
  for key, value in pairs(reducer) do flat[key] = value end
  flat.order, flat.shape, flat.called_shape = nil, { order.size }, reducer.shape
  flat.cells = reducer.cells // arrays.count_cells(order.places) * order.size
  flat.batches = flat.batches or common.batches_for(reducer.cells) -- padding must not change them
  return setmetatable(flat, getmetatable(reducer))
end

---@param value any
---@param places gpusim.Array
---@param axis integer
---@return any
local function in_order(value, places, axis)
  if arrays.is_array(value) then return unplace(value, places, axis) end
  for key, member in next, type(value) == "table" and value or {} do
    rawset(value, key, in_order(member, places, axis))
  end
  return value
end

---@param reducer gpusim.Reducer
---@param name string
---@param plan gpusim.Plan
---@return gpusim.Output
return function(reducer, name, plan)
  local order, shape = assert(reducer.order), assert(reducer.shape)
  local flat = flat_reducer(reducer, order):output(name, plan)
  local rank, output = #shape, {}
  local handle = common.handle(name, function(...)
    local inner, indices = primitives.current().sums[flat], { ... }
    if select("#", ...) < rank then return inner:add() end -- which says how to call it
    for axis in primitives.next_unrolled, rank, 0 do
      indices[axis] = common.checked_index(indices[axis], shape[axis], axis, name)
    end
    inner:add(order.place(table.unpack(indices, 1, rank)), select(rank + 1, ...))
  end)
  for key, member in pairs(flat) do output[key] = member end
  output.recipe = { kind = "ordered", reducer = reducer, flat = flat,
    flat_reducer = flat_reducer(reducer, order) }
  function output.open(sample)
    sample.sums[flat] = flat.open(sample)
    return handle
  end
  function output.result(run)
    local result = assert(flat.result(run))
    local axis = #common.result_shape(reducer, plan, run) - rank + 1
    for key, value in pairs(result) do
      if not common.SHARED_BY_CELLS[key] then result[key] = in_order(value, order.places, axis) end
    end
    return result
  end
  return output
end
