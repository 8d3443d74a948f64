-- Parts of Lua's standard library written in Lua, so that kernels can inline them.
local native = require "gpusim.native"
local primitives = require "gpusim.kernel.primitives"

local is_known, at_compile_time = primitives.is_known, primitives.at_compile_time
local format, gmatch, pack, unpack = string.format, string.gmatch, table.pack, table.unpack
local next_element, to_number = ipairs {}, tonumber

---@type table<function, function>
local stand_ins = {}

stand_ins[ipairs] = function(list) return next_element, list, 0 end

stand_ins[pairs] = function(object)
  local handler = primitives.metafield(object, "__pairs")
  if not handler then return next, object, nil end
  local iterator, state, first = handler(object)
  return iterator, state, first
end

stand_ins[tonumber] = function(value, ...)
  if is_known(value) then return at_compile_time(to_number, value, ...) end
  return math.type(value) and value or nil
end

-- Mathematics

stand_ins[math.log] = function(x, base)
  if base == nil then return native.math.log(x) end
  if is_known(base) and base == 2 then return native.math.log2(x) end
  if is_known(base) and base == 10 then return native.math.log10(x) end
  return native.math.log(x) / native.math.log(base)
end

stand_ins[math.atan] = function(y, x)
  if x == nil then return native.math.atan(y) end
  return native.math.atan2(y, x)
end

stand_ins[math.deg] = function(x) return x * (180 / math.pi) end
stand_ins[math.rad] = function(x) return x * (math.pi / 180) end
stand_ins[math.ult] = function(a, b) return a ~ math.mininteger < b ~ math.mininteger end

-- Only a Lua that was built to be compatible with 5.3 has it. Two factors, since 2^n may overflow.
local ldexp = rawget(math, "ldexp")
if ldexp then stand_ins[ldexp] = function(x, n) return x * 2 ^ (n // 2) * 2 ^ (n - n // 2) end end

stand_ins[math.modf] = function(x)
  if math.type(x) == "integer" then return x, 0.0 end
  local whole = native.math.trunc(x)
  return primitives.trunc_to_integer(x), x == whole and 0.0 or x - whole
end

stand_ins[math.tointeger] = function(x)
  if is_known(x) then return at_compile_time(math.tointeger, x) end
  if math.type(x) ~= "float" then return math.type(x) and x end
  if x == native.math.floor(x) and x >= -0x1p63 and x < 0x1p63 then return math.floor(x) end
  return nil
end

-- Tables

stand_ins[table.pack] = function(...) return { n = select("#", ...), ... } end

---@param list any[]
---@param first integer
---@param last integer
---@return any ...
local function unpack_range(list, first, last, ...)
  if last < first then return ... end
  if last - first < 4 then return unpack_range(list, first, last - 1, list[last], ...) end
  return unpack_range(list, first, last - 4, list[last - 3], list[last - 2], list[last - 1],
    list[last], ...)
end

stand_ins[table.unpack] = function(list, first, last)
  first, last = first or 1, last or #list
  if not (is_known(first) and is_known(last)) then
    primitives.reject("table.unpack needs bounds that are known at compile time; index the table")
  end
  return unpack_range(list, first, last)
end

stand_ins[table.insert] = function(list, ...)
  local count, length = select("#", ...), #list
  if count == 1 then
    list[length + 1] = ...
    return
  end
  assert(count == 2, "wrong number of arguments to 'insert'")
  local position, value = ...
  assert(position >= 1 and position <= length + 1,
    "bad argument #2 to 'insert' (position out of bounds)")
  list[length + 1] = value
  for i = length, position, -1 do list[i + 1] = list[i] end
  list[position] = value
end

stand_ins[table.remove] = function(list, position)
  local length = #list
  position = position or length
  assert(position == length or position >= 1 and position <= length + 1,
    "bad argument #2 to 'remove' (position out of bounds)")
  local removed = list[position]
  for i = position, length - 1 do list[i] = list[i + 1] end
  list[is_known(position) and math.max(position, length) or length] = nil
  return removed
end

stand_ins[table.move] = function(from, first, last, position, to)
  to = to or from
  if position > first then
    for i = last - first, 0, -1 do to[position + i] = from[first + i] end
  else
    for i = 0, last - first do to[position + i] = from[first + i] end
  end
  return to
end

stand_ins[table.concat] = function(list, separator, first, last)
  local text = ""
  first = first or 1
  for i = first, last or #list do text = text .. (i > first and separator or "") .. list[i] end
  return text
end

-- An insertion sort whose positions do not depend on the values.
stand_ins[table.sort] = function(list, is_before)
  for last = 2, #list do
    for i = last, 2, -1 do
      local a, b = list[i - 1], list[i]
      if not (is_before and is_before(b, a) or not is_before and b < a) then break end
      list[i - 1], list[i] = b, a
    end
  end
end

-- Strings

---@param text string
---@param pattern string
---@return table[]
local function all_matches(text, pattern, ...)
  local matches, iterator = {}, gmatch(text, pattern, ...)
  repeat matches[#matches + 1] = pack(iterator()) until matches[#matches][1] == nil
  return matches
end

-- Lua's own iterator keeps its place, which the compiler could not undo.
stand_ins[string.gmatch] = function(...)
  local matches, count = at_compile_time(all_matches, ...), 0
  return function()
    count = math.min(count + 1, #matches)
    return unpack(matches[count], 1, matches[count].n)
  end
end

-- A run-time number goes into the text as it is, whatever its directive.
stand_ins[string.format] = function(template, ...)
  local values, used, text = { ... }, 0, ""
  for literal, directive in gmatch(template, "([^%%]*)(%%?[^%a%%]*[%a%%]?)") do
    local piece = directive:sub(1, 1)
    if directive ~= "" and directive ~= "%%" then
      used = used + 1
      local value = values[used]
      piece = is_known(value) and at_compile_time(format, directive, value) or tostring(value)
    end
    text = text .. literal .. piece
  end
  return text
end

return stand_ins
