-- The functions of `string` that keep state, or read tables and call functions. Lua itself matches
-- and formats, on plain values. All else is inlined, so that the compiler sees what it reads.
local intrinsics = require "gpusim.kernel.stand_ins.intrinsics"
local primitives = require "gpusim.kernel.primitives"
local standard = require "gpusim.standard"

local call_pure, each_case = intrinsics.call_pure, intrinsics.each_case
local assert, string, type = standard.assert, standard.string, standard.type
local pack, unpack = standard.table.pack, standard.table.unpack

---@type table<function, function>
local stand_ins = {}

---Messages name it as the function that the model called.
---@return table[] captures of each match, and then an empty list
local function gmatch(...)
  local matches, iterator = {}, string.gmatch(...)
  repeat matches[#matches + 1] = pack(iterator()) until matches[#matches][1] == nil
  return matches
end

-- Lua's own iterator keeps its place, which the compiler could not undo.
stand_ins[string.gmatch] = function(...)
  local matches, count = call_pure(gmatch, ...), 0
  return function()
    count = standard.math.min(count + 1, #matches)
    return each_case(function(captures) return unpack(captures, 1, captures.n) end, matches[count])
  end
end

---@param text string
---@param pattern string
---@param most integer?
---@return table[] captures of each match
local function gsub_matches(text, pattern, most)
  local matches = {}
  string.gsub(text, pattern, function(...) matches[#matches + 1] = pack(...) end, most)
  return matches
end

---@param text string
---@param pattern string
---@param most integer?
---@param ... any what replaces each match
---@return string
---@return integer
local function gsub(text, pattern, most, ...)
  local replacements, count = { ... }, 0
  return string.gsub(text, pattern, function()
    count = count + 1
    return replacements[count]
  end, most)
end

---@param text string
---@param pattern string
---@param replacement any
---@param most integer?
---@return string
---@return integer
local function substitute(text, pattern, replacement, most)
  local kind = type(replacement)
  if kind ~= "table" and kind ~= "function" then
    return call_pure(string.gsub, text, pattern, replacement, most)
  end
  local matches, results = call_pure(gsub_matches, text, pattern, most), {}
  for i in primitives.next_unrolled, #matches, 0 do
    if kind == "table" then
      results[i] = replacement[matches[i][1]] or nil
    else
      results[i] = replacement(unpack(matches[i], 1, matches[i].n)) or nil
    end
  end
  return call_pure(gsub, text, pattern, most, unpack(results, 1, #matches))
end

stand_ins[string.gsub] = function(text, pattern, replacement, most)
  return each_case(substitute, text, pattern, replacement, most)
end

---A run-time number can only go into a message. `print` heeds its directive, and `error` does not.
---@param directive string
---@param value any
---@return string
local function format_one(directive, value)
  local kind = type(value)
  if kind == "boolean" then
    if value then return call_pure(string.format, directive, true) end
    return call_pure(string.format, directive, false)
  end
  if primitives.is_known(value) or kind ~= "number" and kind ~= "string" then
    return call_pure(string.format, directive, value)
  end
  if kind == "string" then return value end
  call_pure(string.format, directive, 0) -- which refuses a wrong directive
  if string.find(directive, "[cdiouxX]$") then
    value = primitives.fit(value, "i64", "the argument of 'format'")
  end
  return intrinsics.format_number(directive, value)
end

---@param template string
---@return string
local function format(template, ...)
  local values, used, text = { ... }, 0, ""
  for literal, directive in string.gmatch(template, "([^%%]*)(%%?[^%a%%]*[%a%%]?)") do
    local piece = string.sub(directive, 1, 1)
    if directive ~= "" and directive ~= "%%" then
      used = used + 1
      local value = values[used]
      if primitives.is_known(value) and value == nil then
        assert(used <= standard.select("#", ...), "bad argument to 'format' (no value)")
      end
      if string.sub(directive, -1) == "s" and type(value) ~= "number" then
        value = standard.tostring(value)
      end
      piece = each_case(format_one, directive, value)
    end
    text = text .. literal .. piece
  end
  return text
end

stand_ins[string.format] = function(template, ...)
  if primitives.is_known(template) then return format(template, ...) end
  return each_case(format, template, ...)
end

return stand_ins
