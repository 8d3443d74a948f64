-- A mesh is built in flat Lua lists, which are quicker than arrays on the host.
local bytes = require "gpusim.bytes"
local gs = require "gpusim"

local lists = {}

---@param list number[]
---@param element_type string
---@param width? integer of a row; without it the array has one axis
---@return gpusim.Array
function lists.to_array(list, element_type, width)
  return gs.array { type = element_type, shape = { #list // (width or 1), width },
    bytes = bytes.pack_numbers(list, element_type) }
end

---@param array gpusim.Array of numbers
---@return string
function lists.bytes_of(array)
  return (array.layout == "aos" and array or array:convert { layout = "aos" }):tobytes()
end

---@param array gpusim.Array of numbers
---@return number[]
function lists.from_array(array) return bytes.unpack_numbers(lists.bytes_of(array), array.type) end

---@param value any
---@return boolean
function lists.is_array(value)
  return type(value) == "userdata" and getmetatable(value).__name == "gs.array"
end

---@param count integer
---@return integer[]
function lists.zeros(count) return bytes.unpack_numbers(("\0"):rep(count), "u8") end

---@param list any[]
---@param more any[]
function lists.append(list, more) table.move(more, 1, #more, #list + 1, list) end

return lists
