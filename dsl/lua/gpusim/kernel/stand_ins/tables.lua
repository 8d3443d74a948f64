-- The `table` library, written in Lua so that kernels can inline it.
local intrinsics = require "gpusim.kernel.stand_ins.intrinsics"
local primitives = require "gpusim.kernel.primitives"
local stable_sort = require "gpusim.kernel.stable_sort"
local standard = require "gpusim.standard"

local assert, select, table, type = standard.assert, standard.select, standard.table, standard.type
local is_known, metafield = primitives.is_known, primitives.metafield

---@type table<function, function>
local stand_ins = {}

---@param value any
---@param what string
---@param default integer? for nil
---@return integer
local function integer(value, what, default)
  if value == nil then value = default end
  return primitives.fit(value, "i64", what)
end

---@param list any
---@return integer
local function length_of(list) return integer(#list, "the length") end

---@param list any
---@param name string of the function
local function check_table(list, name)
  assert(type(list) == "table", "bad argument #1 to '" .. name .. "' (table expected)")
end

stand_ins[table.pack] = function(...) return { n = select("#", ...), ... } end

---Reads from left to right, which __index can tell.
---@param list any[]
---@param first integer
---@param count integer
---@return any ...
local function unpack_range(list, first, count)
  if count == 0 then return end
  if count < 4 then return list[first], unpack_range(list, first + 1, count - 1) end
  return list[first], list[first + 1], list[first + 2], list[first + 3],
    unpack_range(list, first + 4, count - 4)
end

stand_ins[table.unpack] = function(list, first, last)
  if last == nil then last = length_of(list) end
  first, last = integer(first, "argument 2 of 'unpack'", 1), integer(last, "argument 3 of 'unpack'")
  if not (is_known(first) and is_known(last)) then
    primitives.reject("table.unpack needs bounds that are known at compile time; index the table")
  end
  if last < first then return end
  assert(last - first >= 0 and last - first < 1000000, "too many results to unpack")
  return unpack_range(list, first, last - first + 1)
end

stand_ins[table.insert] = function(list, ...)
  check_table(list, "insert")
  local count, length = select("#", ...), length_of(list)
  if count == 1 then
    list[length + 1] = ...
    return
  end
  assert(count == 2, "wrong number of arguments to 'insert'")
  local position, value = ...
  position = integer(position, "argument 2 of 'insert'")
  assert(position >= 1 and position <= length + 1,
    "bad argument #2 to 'insert' (position out of bounds)")
  -- The list has to grow before it is written at run-time positions.
  if not is_known(position) and metafield(list, "__newindex") == nil then
    list[length + 1] = value
  end
  for i = length, position, -1 do list[i + 1] = list[i] end
  list[position] = value
end

stand_ins[table.remove] = function(list, position)
  check_table(list, "remove")
  local length = length_of(list)
  position = integer(position, "argument 2 of 'remove'", length)
  assert(position == length or position >= 1 and position <= length + 1,
    "bad argument #2 to 'remove' (position out of bounds)")
  local is_past_end = position > length
  if is_known(length) and not is_known(position) and length > 0 then
    primitives.insist(not is_past_end, "table.remove at #list + 1 would give this list a length "
      .. "that depends on the run; call it only if position <= #list")
    is_past_end = false
  end
  if is_past_end or length == 0 then
    local beyond = list[position]
    if beyond ~= nil then list[position] = nil end
    return beyond
  end
  local removed = list[position]
  for i = position, length - 1 do list[i] = list[i + 1] end
  list[length] = nil
  return removed
end

stand_ins[table.move] = function(from, first, last, position, to)
  check_table(from, "move")
  first, last = integer(first, "argument 2 of 'move'"), integer(last, "argument 3 of 'move'")
  position = integer(position, "argument 4 of 'move'")
  if to == nil then to = from end
  assert(type(to) == "table", "bad argument #5 to 'move' (table expected)")
  if last < first then return to end
  assert(first > 0 or last < standard.math.maxinteger + first, "too many elements to move")
  assert(position <= standard.math.maxinteger - (last - first), "destination wrap around")
  -- Between two tables, only metamethods can tell the direction.
  local is_plain = metafield(from, "__index") == nil and metafield(to, "__newindex") == nil
  if position > first and position <= last and (is_plain or from == to) then
    for i = last - first, 0, -1 do to[position + i] = from[first + i] end
  else
    for i = 0, last - first do to[position + i] = from[first + i] end
  end
  return to
end

---@param value any
---@return boolean
local function is_text(value) return type(value) == "string" or type(value) == "number" end

---@param list any[]
---@param separator any
---@param first any
---@param last any
---@return string
local function concat(list, separator, first, last)
  check_table(list, "concat")
  if separator == nil then separator = "" end
  assert(is_text(separator), "bad argument #2 to 'concat' (string expected)")
  if last == nil then last = length_of(list) end
  first, last = integer(first, "argument 3 of 'concat'", 1), integer(last, "argument 4 of 'concat'")
  local text = ""
  for i = first, last do
    local piece = list[i]
    assert(is_text(piece), "invalid value in the table for 'concat'")
    text = text .. (i > first and separator or "") .. piece
  end
  return text
end

stand_ins[table.concat] = function(...) return intrinsics.each_case(concat, ...) end

stand_ins[table.sort] = stable_sort

return stand_ins
