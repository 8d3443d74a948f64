-- Joins what the ranks have computed in a launch, and gives all of them the same bits.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local native_merge = require "gpusim.native.merge"
local operators = require "gpusim.reducers.operators"
local running = require "gpusim.kernel.running"
local statistics = require "gpusim.native.statistics"
local totals = require "gpusim.long.totals"

---@class gpusim.Merger
---@field ranks gpusim.Ranks
---@field backend gpusim.Backend
---@field plan gpusim.Plan
---@field job gpusim.Job
---@field originals gpusim.Array[] the written arrays, as all ranks last had them
---@field settled table<gpusim.Channel, integer> how many records earlier launches have collected
local Merger = {}
Merger.__index = Merger

---@param list gpusim.Array[]
---@return gpusim.Array[]
local function copies_of(list)
  local copies = {}
  for i, array in ipairs(list) do copies[i] = arrays.clone(array) end
  return copies
end

---@param ranks gpusim.Ranks
---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param settled table<gpusim.Channel, integer>
---@return gpusim.Merger
function Merger.new(ranks, backend, plan, job, settled)
  return setmetatable({ backend = backend, plan = plan, job = job, settled = settled,
    ranks = ranks, originals = copies_of(totals.arrays_of(plan)) }, Merger)
end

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
  native_cells.sorted_records(both, settled, kept(own) + kept(other), field_types)
  return both
end

---The model's own `combine`, in Lua. On the `lua` back end, one rank's field may still be an
---integer where another's has become a float.
---@param channel gpusim.Channel
---@param own gpusim.Array
---@param other gpusim.Array
---@return gpusim.Array
local function merge_by_model(channel, own, other)
  local fields, field_types, values = channel.fields, {}, {}
  for i = 1, #fields do
    local function is_float(cells) return (cells.type or cells.fields[i][2]) == "f64" end
    field_types[i] = (is_float(own) or is_float(other)) and "f64" or "i64"
  end
  local merged = common.new_cells(channel, common.cell_fields(channel, field_types), #other)
  local function is_identity(cell, skipped)
    local is_same = true
    for i, field in ipairs(fields) do
      values[skipped + i] = #fields > 1 and cell[field.name] or cell
      is_same = is_same and values[skipped + i] == field.identity
    end
    return is_same
  end
  for at = 1, #other do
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
function Merger:add_channel(channel, own, other)
  local operator = channel.operator
  if operator == "collect" then
    own.cells = merge_records(channel, own.cells, other.cells, self.settled[channel] or 0)
  elseif operator == "model" then
    own.cells = merge_by_model(channel, own.cells, other.cells)
  else
    native_merge.merge_cells(own.cells, other.cells,
      operators.fields[operator] and operator or operator .. "_" .. own.cells.type)
  end
  if own.present then native_merge.merge_cells(own.present, other.present, "presence") end
  if own.strata_totals then own.strata_totals = statistics.sum_strata(own.cells, #other.cells) end
end

---@param own gpusim.Totals
---@param sender integer
function Merger:add_rank(own, sender)
  local other = totals.read({ channels = {}, arrays = copies_of(self.originals) }, self.plan,
    self.job, self.ranks:source(sender))
  for _, channel in ipairs(totals.channels_of(self.plan)) do
    if own.channels[channel] and other.channels[channel] then
      self:add_channel(channel, own.channels[channel], other.channels[channel])
    end
    own.channels[channel] = own.channels[channel] or other.channels[channel]
  end
  for i, array in ipairs(own.arrays) do
    native_merge.merge_writes(array, other.arrays[i], self.originals[i])
  end
end

---Up a binary tree to rank 0, and from there to all. Rank 0 alone may add to the outcome.
---@param is_last boolean for this launch
function Merger:merge(is_last)
  local plan, job, outer_reader = self.plan, self.job, running.read_param
  local own, distance, ranks = totals.of(self.backend, plan), 1, self.ranks
  local function broadcast(text) return ranks:broadcast(text) end
  running.read_param = job.read_param
  while ranks.rank & distance == 0 and distance < ranks.count do
    if ranks.rank + distance < ranks.count then self:add_rank(own, ranks.rank + distance) end
    distance = 2 * distance
  end
  running.read_param = outer_reader
  if ranks.rank == 0 then
    totals.write(own, plan, job, broadcast)
  else
    totals.write(own, plan, job, ranks:sink(ranks.rank - distance))
    totals.read(own, plan, job, broadcast)
  end
  self.backend.restore(plan, job, own.channels)
  if not is_last then self.originals = copies_of(own.arrays) end
end

return Merger
