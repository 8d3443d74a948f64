-- What a plan's launches have left, as a sequence of strings that another rank can take.
-- It does not depend on the back end, the layouts or the number of threads.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"

local totals = {}

local CELLS_A_PIECE = 1 << 16

---@alias gpusim.Sink fun(text: string)
---@alias gpusim.Source fun(): string

---As gpusim.Run's `read` gives them. `cells` may have room to spare.
---@class gpusim.ChannelTotals
---@field cells gpusim.Array
---@field present? gpusim.Array
---@field strata_totals? gpusim.Array

---@class gpusim.Totals
---@field channels table<gpusim.Channel, gpusim.ChannelTotals> of those that were used
---@field arrays gpusim.Array[] that kernels write

---@param plan gpusim.Plan
---@return gpusim.Channel[]
function totals.channels_of(plan)
  local channels = {}
  for _, output in ipairs(plan.outputs) do
    table.move(output.channels or {}, 1, #(output.channels or {}), #channels + 1, channels)
  end
  return channels
end

---@param plan gpusim.Plan
---@return gpusim.Array[]
function totals.arrays_of(plan)
  local written = {}
  for _, name in ipairs(plan.names) do
    local reducer = plan.model.reduce[name]
    if plan.writable[reducer] then table.insert(written, reducer) end
  end
  return written
end

---@param backend gpusim.Backend
---@param plan gpusim.Plan
---@return gpusim.Totals
function totals.of(backend, plan)
  local channels = {}
  for _, channel in ipairs(totals.channels_of(plan)) do
    local cells, present, strata_totals = backend.read(plan, channel)
    channels[channel] = cells
      and { cells = cells, present = present, strata_totals = strata_totals }
  end
  return { channels = channels, arrays = totals.arrays_of(plan) }
end

---Calls `visit` with the arguments of get_column for each piece of an array's first cells.
---@param array gpusim.Array?
---@param count integer? all by default
---@param visit fun(array: gpusim.Array, field: integer, first: integer, count: integer)
function totals.each_piece(array, count, visit)
  if not array then return end
  count = count or arrays.count_cells(array)
  for field = 1, array.fields and #array.fields or 1 do
    for first = 0, count - 1, CELLS_A_PIECE do
      visit(array, field, first, math.min(CELLS_A_PIECE, count - first))
    end
  end
end

---Sets an array's first cells from the pieces that `each_piece` has given.
---@param array gpusim.Array?
---@param count integer? all by default
---@param source gpusim.Source
function totals.fill(array, count, source)
  totals.each_piece(array, count, function(own, field, first, length)
    native_cells.set_column(own, field, first, length, source())
  end)
end

---The cells that hold something: the first copy, or a collector's count and records.
---@param channel gpusim.Channel
---@param cells gpusim.Array
---@param size integer
---@return integer
function totals.cells_in_use(channel, cells, size)
  if channel.operator ~= "collect" then return channel.batches * size end
  return 1 + math.min(cells:get(1), size) * (1 + #channel.fields)
end

---@param own gpusim.Totals
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param sink gpusim.Sink
function totals.write(own, plan, job, sink)
  local function send(...) sink(native_cells.get_column(...)) end
  for _, channel in ipairs(totals.channels_of(plan)) do
    local held = own.channels[channel]
    if held then
      local size = common.size(channel, job.segments, plan.lanes)
      local count = totals.cells_in_use(channel, held.cells, size)
      sink(("<i8 B z"):pack(count, held.strata_totals and 1 or 0, common.signature(held.cells)))
      totals.each_piece(held.cells, count, send)
      totals.each_piece(held.present, nil, send)
      totals.each_piece(held.strata_totals, nil, send)
    else
      sink("")
    end
  end
  for _, array in ipairs(own.arrays) do totals.each_piece(array, nil, send) end
end

---@param channel gpusim.Channel
---@param heading string
---@param size integer
---@param old gpusim.ChannelTotals?
---@return gpusim.ChannelTotals
---@return integer count of the cells that follow
local function make_room(channel, heading, size, old)
  local count, has_strata, signature = ("<i8 B z"):unpack(heading)
  if old and #old.cells >= count and common.signature(old.cells) == signature then
    return old, count
  end
  local field_types = {}
  for name in signature:gmatch("%w+") do field_types[#field_types + 1] = name end
  return {
    cells = channel.operator == "collect" and arrays.array { type = "i64", shape = { count } }
      or common.new_cells(channel, common.cell_fields(channel, field_types), count),
    present = channel.per_segment and arrays.array { type = "u8", shape = { size } } or nil,
    strata_totals = has_strata == 1 and arrays.array { shape = { operators.STRATA_TOTALS } } or nil,
  }, count
end

---Reads what `write` gave, into `target`'s arrays as far as they suit.
---@param target gpusim.Totals
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param source gpusim.Source
---@return gpusim.Totals target
function totals.read(target, plan, job, source)
  for _, channel in ipairs(totals.channels_of(plan)) do
    local heading = source()
    if heading ~= "" then
      local held, count = make_room(channel, heading,
        common.size(channel, job.segments, plan.lanes), target.channels[channel])
      totals.fill(held.cells, count, source)
      totals.fill(held.present, nil, source)
      totals.fill(held.strata_totals, nil, source)
      target.channels[channel] = held
    end
  end
  for _, array in ipairs(target.arrays) do totals.fill(array, nil, source) end
  return target
end

return totals
