-- Adds the reducers' totals of one rank or device to those of another.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local native_bulk = require "gpusim.native.bulk"
local native_cells = require "gpusim.native.cells"
local native_merge = require "gpusim.native.merge"
local operators = require "gpusim.reducers.operators"
local override = require "gpusim.override"
local running = require "gpusim.kernel.running"
local statistics = require "gpusim.native.statistics"
local totals = require "gpusim.long.totals"

---Sorted, so that past the capacity the lowest samples are kept, as one thread would have it.
---@param channel gpusim.Channel
---@param own gpusim.Array
---@param other gpusim.Array
---@param settled integer
---@return gpusim.Array
local function merge_records(channel, own, other, settled)
  local width, field_types, words = 1 + #channel.fields, {}, 1
  for i, field in ipairs(channel.fields) do field_types[i] = field.type end
  local function kept(cells) return math.min(cells:get(1), channel.cells) end
  local both = arrays.array { type = "i64", shape = { 1 + (kept(own) + kept(other)) * width } }
  both:set(1, own:get(1) + other:get(1))
  for _, part in ipairs { own, other } do
    local count = kept(part) * width
    native_cells.set_column(both, 1, words, count, native_cells.get_column(part, 1, 1, count))
    words = words + count
  end
  native_bulk.sorted_columns(both, settled, kept(own) + kept(other), field_types)
  return both
end

---The model's own `combine`, in Lua. On the `lua` back end, one rank's field may still be an
---integer where another's has become a float.
---@param channel gpusim.Channel
---@param own gpusim.Array
---@param other gpusim.Array
---@param count integer of the cells in use
---@return gpusim.Array
local function merge_by_model(channel, own, other, count)
  local fields, field_types, values = channel.fields, {}, {}
  for i = 1, #fields do
    local function is_float(cells) return (cells.type or cells.fields[i][2]) == "f64" end
    field_types[i] = (is_float(own) or is_float(other)) and "f64" or "i64"
  end
  local merged = common.new_cells(channel, common.cell_fields(channel, field_types), count)
  local function is_identity(cell, skipped)
    local is_same = true
    for i, field in ipairs(fields) do
      values[skipped + i] = #fields > 1 and cell[field.name] or cell
      is_same = is_same and values[skipped + i] == field.identity
    end
    return is_same
  end
  for at = 1, count do
    local a, b = own:get(at), other:get(at)
    local lacks_a, lacks_b = is_identity(a, 0), is_identity(b, #fields)
    if lacks_a or lacks_b then
      merged:set(at, lacks_a and b or a)
    else
      local combined, record = { channel.combine(table.unpack(values)) }, {}
      for i, field in ipairs(fields) do record[field.name or 1] = combined[i] end
      merged:set(at, #fields > 1 and record or combined[1])
    end
  end
  return merged
end

---@param channel gpusim.Channel
---@param own gpusim.ChannelTotals
---@param other gpusim.ChannelTotals
---@param count integer of the cells in use
local function add_cells(channel, own, other, count)
  local operator = channel.operator
  if operator == "model" then
    own.cells = merge_by_model(channel, own.cells, other.cells, count)
  elseif operator == "top" then
    native_merge.merge_top(own.cells, other.cells, count, channel.batches)
  else
    native_merge.merge_cells(own.cells, other.cells, count,
      operators.fields[operator] and operator or operator .. "_" .. own.cells.type)
  end
  if own.present then
    native_merge.merge_cells(own.present, other.present, #other.present, "presence")
  end
  if own.strata_totals then own.strata_totals = statistics.sum_strata(own.cells, count) end
end

---@param own gpusim.Totals gets the outcome, in its own arrays or in new ones
---@param other gpusim.Totals
---@param plan gpusim.Plan
---@param job gpusim.Job
return function(own, other, plan, job)
  local _ <close> = override(running, "read_param", job.read_param)
  for _, channel in ipairs(totals.channels_of(plan)) do
    local held, added = own.channels[channel], other.channels[channel]
    if not (held and added) then
      own.channels[channel] = held or added
    elseif channel.operator == "collect" then
      held.cells = merge_records(channel, held.cells, added.cells,
        job.settled and job.settled[channel] or 0)
    else
      add_cells(channel, held, added,
        channel.batches * common.size(channel, job.segments, plan.lanes))
    end
  end
end
