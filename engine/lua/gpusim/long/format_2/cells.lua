-- From the cells of gpusim 0.1.0 to today's. Only moments have changed. Of the hidden channels that
-- it lacked, those for the checks on an error bar stay empty, and so see only the newer samples.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local statistics = require "gpusim.native.statistics"
local totals = require "gpusim.long.totals"

local cells = {}

---@class (partial) gpusim.ChannelTotals
---@field first_value? number the origin that a single cell of moments had in format 2

local HAS_MOMENTS = { moments = true, weighted_moments = true, stratum = true,
  exact_moments = true }
local LEAST_WITH_SQUARES = 1e-140 -- below it, the squares had lost their digits

---@param channel gpusim.Channel
---@return boolean
function cells.has_moments(channel) return HAS_MOMENTS[channel.operator] == true end

---Dekker's product, without rounding.
---@param a number
---@param b number
---@return number high
---@return number low
local function two_product(a, b)
  local function halves(x)
    local spread = x * (2 ^ 27 + 1)
    local high = spread - (spread - x)
    return high, x - high
  end
  local product, a_high, a_low = a * b, halves(a)
  local b_high, b_low = halves(b)
  return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
end

---Knuth's sum, which keeps what each addition rounds away.
---@param terms number[]
---@return number high
---@return number low
local function two_sum(terms)
  local high, low = 0.0, 0.0
  for _, term in ipairs(terms) do
    local sum = high + term
    local part = sum - high
    high, low = sum, low + ((high - (sum - part)) + (term - part))
  end
  return high, low
end

---Exact moments have no origin, so they need twice the digits to keep a small spread.
---@param old {count: number, origin: number, sum: number, squares: number}
---@return table
local function without_origin(old)
  local origin = old.count > 0 and old.origin or 0.0
  local new, high, low = { count = old.count, count_low = 0, far_squares = 0, far_squares_low = 0 },
    two_product(old.count, origin)
  new.sum, new.sum_low = two_sum { high, low, old.sum }
  local cross, cross_low = two_product(2 * origin, old.sum)
  new.squares, new.squares_low = two_sum { old.squares, cross, cross_low, low * origin,
    two_product(high, origin) }
  return new
end

---@param channel gpusim.Channel
---@param old gpusim.Array
---@return gpusim.Array
local function moments(channel, old)
  local new = common.new_cells(channel, common.cell_fields(channel), #old, true)
  if #old == 1 then
    local cell = old:get(1)
    local size = math.max(math.abs(cell.origin), math.abs(cell.sum))
    if size > 0 and size < LEAST_WITH_SQUARES then cell.squares = 0 / 0 end
    old:set(1, cell)
  end
  if operators.ordinary[channel.operator] then
    for i = 1, #old do new:set(i, without_origin(old:get(i))) end
    return new
  end
  totals.each_piece(old, nil, function(_, field, first, count)
    local bytes = native_cells.get_column(old, field, first, count)
    native_cells.set_column(new, field, first, count, bytes)
  end)
  return new
end

---Deals a mean's adds to batches whose spread is the one that independent adds would have left.
---@param adds gpusim.Array
---@param batches integer
---@param is_weight boolean whether to give their counts, and not their sums
---@return gpusim.Array
local function in_batches(adds, batches, is_weight)
  return arrays.array { shape = { batches * #adds }, fill = function(at)
    local cell, batch = adds:get((at - 1) % #adds + 1), (at - 1) // #adds
    local count = cell.count
    local total = (is_weight or count == 0) and count or cell.origin * count + cell.sum
    if count < 2 then return batch == 0 and total or 0 end
    local deviations = is_weight and 0 or math.max(cell.squares - cell.sum ^ 2 / count, 0)
    return (total + (-1) ^ batch * math.sqrt(deviations * (batches - 1) * count / (count - 1)))
      / batches
  end }
end

---@param output gpusim.Output
---@param found gpusim.OldTotals
---@param plan gpusim.Plan
---@param is_interpreted boolean which keeps each sample's mean even if it adds only once
local function complete_mean(output, found, plan, is_interpreted)
  local needs_batches = plan.writes_arrays or plan.has_uneven_points or (plan.lanes or 1) > 1
  local adds = found.channels[output.channels[1]]
  for _, channel in ipairs(output.channels) do
    local role, made = channel.name:sub(#output.name + 2), nil
    if role == "count" then
      made = common.take(adds.cells, 1, { #adds.cells }, "i64")
    elseif role == "by samples" and is_interpreted then
      made = arrays.clone(adds.cells)
    elseif (role == "sums" or role == "weights") and needs_batches then
      made = in_batches(adds.cells, channel.batches, role == "weights")
    end
    found.channels[channel] = found.channels[channel]
      or made and { cells = made, present = adds.present and arrays.clone(adds.present) }
  end
end

---@param found gpusim.OldTotals
---@param plan gpusim.Plan
---@param is_interpreted boolean
function cells.totals(found, plan, is_interpreted)
  for channel, held in next, found.channels do
    if cells.has_moments(channel) then
      held.first_value = #held.cells == 1 and held.cells:get(1).origin or nil
      held.cells = moments(channel, held.cells)
    end
    if channel.is_strata and not found.is_interpreted then
      held.strata_totals = statistics.sum_strata(held.cells, #held.cells)
    end
  end
  for _, output in ipairs(plan.outputs) do
    local reducer = plan.model.reduce[output.name]
    local is_mean = common.is_reducer(reducer) and reducer.kind == "mean"
    if is_mean and found.channels[output.channels[1]] then
      complete_mean(output, found, plan, is_interpreted)
    end
  end
end

return cells
