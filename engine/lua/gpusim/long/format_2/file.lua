-- Reads the strings of format 2, which gpusim 0.1.0 wrote. They have no names: a launch's header is
-- followed by each reducer's cells and its count of non-finite values, in the order of the
-- reducers' names, and then by the written arrays. So only a plan can tell what they are.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local convert = require "gpusim.long.format_2.cells"
local native_cells = require "gpusim.native.cells"
local totals = require "gpusim.long.totals"

local file = {}

local HEADER, HEADING = "<c16 z i8 d d d", "<i8 B z"
local STATUSES = { whole = true, unfinished = true, superseded = true, failed = true }
local LONGEST_HEADER, STRATA_TOTALS_BYTES = 80, 16
local MOMENTS = { "count", "origin", "sum", "squares" }

---@class gpusim.OldLaunch
---@field status gpusim.Status
---@field rows integer
---@field seconds number
---@field started number
---@field ended number
---@field integral? {value: number, stderr: number}
---@field start integer of its totals
---@field stop integer

---@param text string
---@return table?
local function header_in(text)
  if not STATUSES[text:match("^(%l+)%z", 17)] then return nil end
  local _, status, rows, seconds, started, ended, rest = HEADER:unpack(text)
  local launch = { status = status, rows = rows, seconds = seconds, started = started,
    ended = ended }
  if rest <= #text then
    local value, stderr = ("<dd"):unpack(text, rest)
    launch.integral = { value = value, stderr = stderr }
  end
  return launch
end

---@param spool gpusim.Spool at its end
---@return string options
---@return gpusim.OldLaunch[]
function file.index(spool)
  local stop, launches = spool:seek(), {}
  spool:seek(spool.START)
  local options = spool:read():gsub("^gpusim %S+ ?", "")
  while spool:seek() < stop do
    local launch = header_in(spool:read(LONGEST_HEADER))
    if launch then launch.start = spool:seek() end
    launches[#launches + 1] = launch
    launches[#launches].stop = spool:seek()
  end
  return options, launches
end

---@param name string
local function mismatch(name) error({ mismatch = name }) end

---@param array gpusim.Array
---@param name string
---@param source gpusim.Source
---@return gpusim.Array array
local function filled(array, name, source)
  totals.each_piece(array, nil, function(_, field, first, count)
    if not pcall(native_cells.set_column, array, field, first, count, source()) then
      mismatch(name)
    end
  end)
  return array
end

---@param channel gpusim.Channel
---@param count integer
---@param signature string
---@param source gpusim.Source
---@return gpusim.Array
local function read_records(channel, count, signature, source)
  local width = 1 + #channel.fields
  if signature ~= "i64" or count < 1 or count > 1 + channel.cells * width then
    mismatch(channel.name)
  end
  local words = filled(arrays.array { type = "i64", shape = { count } }, channel.name, source)
  if totals.cells_in_use(channel, words, channel.cells) ~= count then mismatch(channel.name) end
  return words
end

---@param channel gpusim.Channel
---@param count integer
---@param signature string
---@param source gpusim.Source
---@return gpusim.Array
local function read_cells(channel, count, signature, source)
  local field_types, fields = {}, {}
  for name in signature:gmatch("%w+") do table.insert(field_types, name) end
  if convert.has_moments(channel) then
    for i, name in ipairs(MOMENTS) do fields[i] = { name = name, type = "f64" } end
  else
    fields = common.cell_fields(channel, channel.operator == "model" and field_types or nil)
  end
  local cells = common.new_cells(channel, fields, count)
  if common.signature(cells) ~= signature then mismatch(channel.name) end
  return filled(cells, channel.name, source)
end

---@param channel gpusim.Channel
---@param plan gpusim.Plan
---@param found gpusim.OldTotals
---@param source gpusim.Source
---@return gpusim.ChannelTotals?
local function read_channel(channel, plan, found, source)
  local heading = source()
  if heading == "" then return nil end
  local is_heading, count, has_strata, signature = pcall(string.unpack, HEADING, heading)
  if not is_heading then mismatch(channel.name) end
  if channel.operator == "collect" then
    return { cells = read_records(channel, count, signature, source) }
  end
  if channel.is_strata and not found.segments then found.segments = math.min(count, 1 << 13) end
  local size = common.size(channel, found.segments, plan.lanes)
  if count ~= channel.batches * size then mismatch(channel.name) end
  local held = { cells = read_cells(channel, count, signature, source) }
  held.present = channel.per_segment
    and filled(arrays.array { type = "u8", shape = { size } }, channel.name, source) or nil
  if has_strata == 1 and #source() ~= STRATA_TOTALS_BYTES then mismatch(channel.name) end
  if channel.is_strata then found.is_interpreted = has_strata == 0 end
  return held
end

---@class gpusim.OldTotals: gpusim.Totals
---@field segments? integer
---@field is_interpreted? boolean known only if there are strata

---@param plan gpusim.Plan
---@param found gpusim.OldTotals
---@param source gpusim.Source
local function read_totals(plan, found, source)
  for _, output in ipairs(plan.outputs) do
    for i, channel in ipairs(output.channels or {}) do
      if i == 1 or channel.name == output.name .. " nonfinite" then
        found.channels[channel] = read_channel(channel, plan, found, source)
      end
    end
  end
  for i, array in ipairs(totals.arrays_of(plan)) do
    found.arrays[i] = filled(arrays.like(array), plan.writable[array], source)
  end
end

---A launch's totals, in the cells that they had.
---@param spool gpusim.Spool
---@param launch gpusim.OldLaunch
---@param plan gpusim.Plan
---@param segments integer? nil for VEGAS's strata, which are counted
---@return gpusim.OldTotals?
---@return string? mismatch how the plan differs from the one that left them
function file.totals(spool, launch, plan, segments)
  local found = { channels = {}, arrays = {}, segments = segments }
  spool:seek(launch.start)
  local has_read, problem = pcall(read_totals, plan, found, function()
    return spool:seek() < launch.stop and spool:read() or "?"
  end)
  if not has_read then
    local name = type(problem) == "table" and problem.mismatch or error(problem, 0)
    return nil, ("its reducers differ, from '%s' on"):format(name)
  end
  if spool:seek() < launch.stop then return nil, "it has more reducers" end
  return found
end

return file
