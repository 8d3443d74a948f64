-- Lua values as strings, with their names and types, so that a reader needs no schema. A value is
-- one string, followed by the cells of its arrays in pieces.
local arrays = require "gpusim.array"
local native_cells = require "gpusim.native.cells"
local totals = require "gpusim.long.totals"

local values = {}

local Part = {}

---Stands for the first cells of a flat array, and is read back as an array of only those.
---@param array gpusim.Array
---@param count integer
---@return table
function values.first_cells(array, count)
  return setmetatable({ array = array, count = count }, Part)
end

---@param value any
---@param bytes string[] gets its encoding
---@param parts {array: gpusim.Array, count?: integer}[] gets its arrays
---@param is_open table<table, boolean> the tables that it lies within
local function encode(value, bytes, parts, is_open)
  local kind = math.type(value) or type(value)
  if arrays.is_array(value) or getmetatable(value) == Part then
    local part = arrays.is_array(value) and { array = value } or value
    table.insert(bytes, "a")
    encode({ shape = part.count and { part.count } or part.array.shape, type = part.array.type,
      fields = part.array.fields }, bytes, parts, is_open)
    table.insert(parts, part)
  elseif kind == "table" and not is_open[value] then
    table.insert(bytes, "{")
    is_open[value] = true
    for key, member in pairs(value) do
      if type(key) == "string" or type(key) == "number" then
        encode(key, bytes, parts, is_open)
        encode(member, bytes, parts, is_open)
      end
    end
    is_open[value] = nil
    table.insert(bytes, "n")
  else
    table.insert(bytes, kind == "integer" and ("<c1 i8"):pack("i", value)
      or kind == "float" and ("<c1 d"):pack("d", value)
      or kind == "string" and ("<c1 s4"):pack("s", value)
      or kind == "boolean" and (value and "t" or "f") or "n")
  end
end

---What JSON could not hold either, such as a function or a cycle, is left out.
---@param value any
---@param sink gpusim.Sink
function values.write(value, sink)
  local bytes, parts = {}, {}
  encode(value, bytes, parts, {})
  sink(table.concat(bytes))
  for _, part in ipairs(parts) do
    totals.each_piece(part.array, part.count, function(...) sink(native_cells.get_column(...)) end)
  end
end

---@param text string the first that `write` has given
---@return boolean
function values.is_nil(text) return text == "n" end

local FORMATS = { i = "<i8", d = "<d", s = "<s4" }
local BOOLEANS = { t = true, f = false }

---@param text string
---@param at integer
---@param found gpusim.Array[] gets its arrays, which are still empty
---@return any value
---@return integer next
local function decode(text, at, found)
  local tag = text:sub(at, at)
  if FORMATS[tag] then return FORMATS[tag]:unpack(text, at + 1) end
  if tag == "a" then
    local form, after = decode(text, at + 1, found)
    table.insert(found, arrays.array(form))
    return found[#found], after
  end
  if tag ~= "{" then return BOOLEANS[tag], at + 1 end
  local members = {}
  local key
  key, at = decode(text, at + 1, found)
  while key ~= nil do
    members[key], at = decode(text, at, found)
    key, at = decode(text, at, found)
  end
  return members, at
end

---@param source gpusim.Source
---@return any
function values.read(source)
  local found = {}
  local value = decode(source(), 1, found)
  for _, array in ipairs(found) do totals.fill(array, nil, source) end
  return value
end

return values
