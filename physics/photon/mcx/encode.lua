-- Writes Lua values as JSON, or as its binary form BJData, with members in the order that JData's
-- readers need. The result is a list of pieces, since one of them may be a whole volume.
local check = require "gpusim.check"
local json = require "gpusim.json"

local encode = {}

local Object, Verbatim = {}, {}

---@param keys string[] in their order; those that `members` lacks are left out
---@param members table<string, any>
---@return table
function encode.object(keys, members)
  return setmetatable({ keys = keys, members = members }, Object)
end

---@param data string base64 for JSON, and any bytes for BJData
---@return table
function encode.verbatim(data) return setmetatable({ data = data }, Verbatim) end

---@param value table
---@return string[]? keys nil for a list
---@return table members
local function keys_of(value)
  if check.is_list(value) then return nil, value end
  local keys, is_ordered = {}, getmetatable(value) == Object
  local members = is_ordered and value.members or value
  for key, listed in pairs(is_ordered and value.keys or value) do
    key = is_ordered and listed or key
    keys[#keys + 1] = members[key] ~= nil and key or nil
  end
  return keys, members
end

---A name that is not UTF-8, as a file's may be, cannot stand in either format as it is.
---@param text string
---@return string
local function as_utf8(text)
  return utf8.len(text) and text or (text:gsub("[\128-\255]", "\u{fffd}"))
end

---@param number number
---@return string
local function number_text(number)
  if number ~= number then return '"_NaN_"' end
  if math.abs(number) == math.huge then return number > 0 and '"_Inf_"' or '"-_Inf_"' end
  if math.type(number) == "integer" then return tostring(number) end
  local short = ("%.15g"):format(number)
  return tonumber(short) == number and short or ("%.17g"):format(number)
end

---@param text string
---@return string
local function quoted(text)
  return '"' .. as_utf8(text):gsub('[%c"\\]', function(character)
    return ("\\u%04x"):format(character:byte())
  end) .. '"'
end

---@param value any
---@param indent string
---@param pieces string[]
local function put_json(value, indent, pieces)
  local function put(...) table.move({ ... }, 1, select("#", ...), #pieces + 1, pieces) end
  if getmetatable(value) == Verbatim then return put('"', value.data, '"') end
  if type(value) == "string" then return put(quoted(value)) end
  if type(value) == "number" then return put(number_text(value)) end
  if type(value) ~= "table" then return put(value == json.null and "null" or tostring(value)) end
  local keys, members = keys_of(value)
  local is_one_line = not keys and type(members[1]) ~= "table"
  local inner = indent .. "  "
  put(keys and "{" or "[")
  for i, item in ipairs(keys or members) do
    put(i > 1 and "," or "", not is_one_line and "\n" .. inner or i > 1 and " " or "")
    if keys then
      put(quoted(item), ": ")
      item = members[item]
    end
    put_json(item, inner, pieces)
  end
  put(is_one_line and "" or "\n" .. indent, keys and "}" or "]")
end

---@param value any
---@return string[]
function encode.json(value)
  local pieces = {}
  put_json(value, "", pieces)
  table.insert(pieces, "\n")
  return pieces
end

---@param integer integer
---@return string
local function binary_integer(integer)
  if integer >= 0 and integer <= 0xff then return ("<c1B"):pack("U", integer) end
  if math.abs(integer) <= 0x7fffffff then return ("<c1i4"):pack("l", integer) end
  return ("<c1i8"):pack("L", integer)
end

---@param value any
---@param pieces string[]
local function put_binary(value, pieces)
  local function put(piece) table.insert(pieces, piece) end
  if getmetatable(value) == Verbatim then
    put("[$U#" .. binary_integer(#value.data))
    put(value.data)
  elseif type(value) == "string" then
    put("S" .. binary_integer(#as_utf8(value)) .. as_utf8(value))
  elseif type(value) == "number" then
    put(math.type(value) == "integer" and binary_integer(value) or ("<c1d"):pack("D", value))
  else
    local keys, members = keys_of(value)
    put(keys and "{" or "[")
    for _, item in ipairs(keys or members) do
      if keys then put(binary_integer(#item) .. item) end
      put_binary(keys and members[item] or item, pieces)
    end
    put(keys and "}" or "]")
  end
end

---@param value table of strings, numbers and tables
---@return string[]
function encode.bjdata(value)
  local pieces = {}
  put_binary(value, pieces)
  return pieces
end

return encode
