-- The pieces from which an exported kernel's `finish` is written.
local common = require "gpusim.reducers.common"
local text = require "gpusim.export.text"

local add = text.add

local code = {}

---One member of a result.
---@class gpusim.Column
---@field name string
---@field field? string within that member
---@field type string an element's, or "text"
---@field shape (integer|string)[] extents, or the code for them
---@field code string gives a pointer to its cells, or the text
---@field is_shared? boolean it describes all cells at once

---@param shape (integer|string)[]
---@return string
function code.count(shape) return shape[1] and table.concat(shape, " * ") or "1" end

---@return gpusim.Column
function code.column(name, element_type, shape, source, field)
  return { name = name, type = element_type, shape = shape, code = source, field = field }
end

---A channel that no kernel uses follows those that are used.
---@param unit gpusim.ExportUnit
---@param channel gpusim.Channel?
---@return integer
function code.slot_of(unit, channel)
  if not channel then return -1 end
  if not unit.channels[channel] then
    unit.channels[channel], unit.channels[#unit.channels + 1] = #unit.channels, channel
  end
  return unit.channels[channel]
end

---@param unit gpusim.ExportUnit
---@param channel gpusim.Channel?
---@return boolean
function code.is_used(unit, channel)
  return (unit.channels[channel] or math.huge) < #unit.compilation.channels
end

---@param unit gpusim.ExportUnit
---@param c_type string
---@param format string
---@return string the name of a variable with that value
function code.define(unit, c_type, format, ...)
  local name = "v" .. #unit.parts.finish
  add(unit.parts.finish, "%s%s = %s;", c_type, name, format:format(...))
  return name
end

---@param unit gpusim.ExportUnit
---@param reducer gpusim.Reducer
---@return (integer|string)[]
function code.shape_of(unit, reducer)
  return common.result_shape(reducer, unit.plan, { segments = "s->segments" } --[[@as any]])
end

---@param source string
---@param offset integer
---@param element_type string
---@param axes gpusim.Axis[]
---@return string
function code.gathered(source, offset, element_type, axes)
  local parts = {}
  for i, axis in ipairs(axes) do
    parts[i] = ("{%s, %d, %s, %d}"):format(axis.extent, axis.tile or 1, axis.outer, axis.inner or 0)
  end
  return ("gs_gather(s, %s, %d, %d, {%s})"):format(source, offset, text.BYTES[element_type],
    table.concat(parts, ", "))
end

---@param unit gpusim.ExportUnit
---@param made gpusim.Column[]
---@param channel gpusim.Channel
---@param shape (integer|string)[]
function code.add_presence(unit, made, channel, shape)
  if not channel.per_segment or channel.is_strata then return end
  table.insert(made, code.column("present", "u8", shape,
    ("gs_read_presence(s, %d)"):format(code.slot_of(unit, channel))))
end

return code
