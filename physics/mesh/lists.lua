-- A mesh is built in flat Lua lists, which are quicker than arrays on the host. A list takes 16
-- bytes for each number, so the cells pass through short ones, a chunk at a time.
local bytes = require "gpusim.bytes"
local gs = require "gpusim"

local lists = { CHUNK = 4096 } -- rows

---@param list number[]
---@param element_type string
---@param width? integer of a row; without it the array has one axis
---@return gpusim.Array
function lists.to_array(list, element_type, width)
  return gs.array { type = element_type, shape = { #list // (width or 1), width },
    bytes = bytes.pack_numbers(list, element_type) }
end

---@param array gpusim.Array with one axis or two
---@param before integer the rows before those that are set
---@param data string
---@param count integer of its rows
function lists.set_rows(array, before, data, count)
  local width = array.shape[2]
  array:fill(gs.array { type = array.type, shape = { count, width }, bytes = data },
    { before + 1, width and 1 }, { before + count, width })
end

---@param chunks string[]
---@param element_type string
---@param width? integer of a row
---@return gpusim.Array
function lists.join(chunks, element_type, width)
  local row_size, rows = lists.size_of(element_type) * (width or 1), 0
  for _, chunk in ipairs(chunks) do rows = rows + #chunk // row_size end
  local array, done = gs.array { type = element_type, shape = { rows, width } }, 0
  for _, chunk in ipairs(chunks) do
    lists.set_rows(array, done, chunk, #chunk // row_size)
    done = done + #chunk // row_size
  end
  return array
end

---@param element_type string
---@return integer bytes
function lists.size_of(element_type) return tonumber(element_type:match "%d+") // 8 end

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

---@param runs integer[] the first and last of each
---@param first integer
---@param last? integer
function lists.add_run(runs, first, last)
  local n = #runs
  if runs[n] ~= first - 1 then runs[n + 1], n = first, n + 2 end
  runs[n] = last or first
end

return lists
