-- gs.segments: samples split into runs.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native_cells = require "gpusim.native.cells"
local types = require "gpusim.types"

local segments = {}

---@class gpusim.Segments
---@field offsets gpusim.Array|integer[]
---@field lanes? integer
local Segments = {}

---What the check of an array gave, so that launches need not repeat it while it stays the same.
---@type table<gpusim.Array, table>
local checked = setmetatable({}, { __mode = "k" })

---@param value any
---@return boolean
function segments.is_segments(value) return getmetatable(value) == Segments end

---The offsets as they are now.
---@param given gpusim.Segments
---@return gpusim.Array offsets of an integer type
---@return integer rows
---@return boolean has_single_row
---@return integer? first_empty
function segments.read(given)
  local offsets = given.offsets
  if not arrays.is_array(offsets) then
    if not check.is_list(offsets) then
      check.fail("the offsets of gs.segments must be a list or an array, not %s",
        check.describe(offsets))
    end
    for i, offset in ipairs(offsets) do
      if math.type(offset) ~= "integer" then
        check.integer(offset, ("offset %d of gs.segments"):format(i))
      end
    end
    offsets = arrays.array { type = "i64", shape = { #offsets }, fill = offsets }
  end
  ---@cast offsets gpusim.Array
  if #offsets.shape ~= 1 or offsets.fields or #offsets < 1 or #offsets > 1 << 31 then
    check.fail("the offsets of gs.segments must be from 1 to 2^31 numbers on one axis")
  end
  if not types.ranges[offsets.type] then
    local are_whole, converted = pcall(offsets.convert, offsets, { type = "i64" })
    if not are_whole then check.fail("the offsets of gs.segments: %s", converted) end
    offsets = converted
  end
  local writes = native_cells.count_writes(offsets)
  if not checked[offsets] or checked[offsets].writes ~= writes then
    checked[offsets] = { writes = writes, native_cells.check_offsets(offsets) }
  end
  local rows, has_single_row, first_empty = table.unpack(checked[offsets])
  check.integer(rows, "the last offset of gs.segments", 0, (1 << 62) // (given.lanes or 1))
  return offsets, rows, has_single_row, first_empty
end

---@param options gpusim.Segments
---@return gpusim.Segments
function segments.new(options)
  check.keys(options, { "offsets", "lanes" }, "gs.segments")
  local lanes = options.lanes ~= nil and check.integer(options.lanes, "the lanes of gs.segments",
    1, 1 << 20) or nil
  local made = setmetatable({ offsets = options.offsets, lanes = lanes }, Segments)
  segments.read(made)
  return made
end

---A model's or a launch's `samples`, checked.
---@param samples any
---@return integer|gpusim.Segments
function segments.check_samples(samples)
  if segments.is_segments(samples) then return samples end
  return check.integer(samples, "`samples`, unless it is gs.segments{...},", 1, 1 << 62)
end

return segments
