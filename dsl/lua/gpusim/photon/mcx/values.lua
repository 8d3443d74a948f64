-- Values as MCX's JSON files spell them: keys in any case, flags, and JData arrays.
local arguments = require "gpusim.photon.arguments"
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local gs = require "gpusim"
local json = require "gpusim.json"

local values = {}

local MOST_GIBIBYTES = 4

---A file of binary numbers.
---@param path string
---@return string
function values.read_file(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then check.fail("cannot open %s", problem) end
  local _, read_problem = assert(file):read(0)
  local size, seek_problem = assert(file):seek("end")
  if read_problem or not size then
    check.fail("cannot read %s: %s", path, read_problem or seek_problem)
  elseif size > MOST_GIBIBYTES << 30 then
    check.fail("cannot read %s: it is larger than %d GiB", path, MOST_GIBIBYTES)
  end
  assert(file):seek("set")
  return assert(file):read(size) or ""
end

---MCX lets a string run over several lines, and its tools write base64 that way.
---@param path string
---@return any
function values.read_json(path)
  local text = bytes.read_text(path):gsub("\\.", { ['\\"'] = "\\u0022" })
  text = text:gsub('"([^"]*)"([ \t]*[,:]?)', function(content, after)
    local flat = content:gsub("[\t\r\n]", " ")
    return '"' .. flat .. '"' .. after .. content:gsub("[^\n]+", "") -- keeps the line numbers
  end)
  return json.decode(text, path)
end

---@param key string
---@return boolean
local function is_comment(key)
  return key == "_DataInfo_" or (key:lower():find("help") or key:lower():find("comment")) ~= nil
end

---An object's members under their usual spelling. An unknown one is an error.
---@param object any
---@param keys string[]
---@param what string
---@return table<string, any>
function values.members(object, keys, what)
  if object == nil then return {} end
  if type(object) ~= "table" or #object > 0 then
    check.fail("%s must be an object, not %s", what,
      type(object) == "table" and "a list" or check.describe(object))
  end
  local spellings, members = {}, {}
  for _, key in ipairs(keys) do spellings[key:lower()] = key end
  for key, value in pairs(object) do
    local name = spellings[key:lower()]
    if name then
      if members[name] ~= nil then check.fail("%s has the key '%s' twice", what, name) end
      members[name] = value
    elseif not is_comment(key) then
      check.fail("%s has the key '%s', which is not supported%s", what, key,
        check.suggestion(key, keys))
    end
  end
  return members
end

---A list, where a single item may stand without its brackets.
---@param value any
---@param what string
---@return any[]
function values.items(value, what)
  if value == nil then return {} end
  local is_single = type(value) == "table" and next(value) ~= nil and type(value[1]) ~= "table"
  return is_single and { value } or arguments.list(value, what)
end

---@param value any
---@param what string
---@param default boolean
---@return boolean
function values.flag(value, what, default)
  if type(value) == "number" then return value ~= 0 end
  return arguments.flag(value, what, default)
end

---@param what string
---@param feature string
function values.refuse(what, feature)
  check.fail("%s asks for %s, which gpusim does not support; remove it", what, feature)
end

local ELEMENTS = { uint8 = "u8", int8 = "u8", uint16 = "u16", int16 = "u16", uint32 = "u32",
  int32 = "i32", uint64 = "i64", int64 = "i64", single = "f32", double = "f64" }
local ELEMENT_NAMES = {}
for name in pairs(ELEMENTS) do table.insert(ELEMENT_NAMES, name) end

---The bytes in one number of each type.
values.SIZES = { u8 = 1, u16 = 2, u32 = 4, i32 = 4, f32 = 4, i64 = 8, f64 = 8 }

---@param value any
---@return boolean
function values.is_jdata(value)
  return type(value) == "table" and (value._ArraySize_ or value._ArrayType_) ~= nil
end

---The numbers in nested lists, in the order of the text.
---@param list any
---@param flat any[]
---@return any[]
function values.flatten(list, flat)
  for _, item in ipairs(list) do
    if type(item) == "table" then
      values.flatten(item, flat)
    else
      flat[#flat + 1] = item == "_NaN_" and 0 / 0 or item
    end
  end
  return flat
end

---@param array table<string, any>
---@param size integer
---@param what string
---@return string
local function jdata_bytes(array, size, what)
  local text = array._ArrayZipData_ or array._ArrayData_
  if type(text) ~= "string" then check.fail("%s needs _ArrayData_ or _ArrayZipData_", what) end
  local method = array._ArrayZipData_ and check.choice(array._ArrayZipType_,
    { "zlib", "gzip", "base64" }, what .. "._ArrayZipType_") or "base64"
  local data, problem = bytes.from_base64(text)
  if data and method ~= "base64" then data, problem = bytes.inflate(data, size) end
  if data and #data ~= size then problem = ("it has %d bytes, not %d"):format(#data, size) end
  if problem then check.fail("%s does not match its type and size: %s", what, problem) end
  return data --[[@as string]]
end

---@param object any
---@param what string
---@return gpusim.Array
function values.jdata(object, what)
  local array = values.members(object, { "_ArrayType_", "_ArraySize_", "_ArrayData_",
    "_ArrayZipType_", "_ArrayZipSize_", "_ArrayZipData_", "_ArrayOrder_" }, what)
  local element = ELEMENTS[check.choice(array._ArrayType_, ELEMENT_NAMES, what .. "._ArrayType_")]
  local shape, cells = check.shape(array._ArraySize_, what .. "._ArraySize_")
  local order = check.choice(array._ArrayOrder_ or "row", { "r", "row", "c", "col", "column" },
    what .. "._ArrayOrder_")
  local is_transposed, stored_shape = order:sub(1, 1) == "c", {}
  for axis, extent in ipairs(shape) do
    stored_shape[is_transposed and #shape + 1 - axis or axis] = extent
  end
  local stored
  if type(array._ArrayData_) == "table" then
    local flat = values.flatten(array._ArrayData_, {})
    if #flat ~= cells then
      check.fail("%s._ArrayData_ has %d numbers, but its size needs %d", what, #flat, cells)
    end
    stored = gs.array { type = element, shape = { cells }, fill = flat }:reshape(stored_shape)
  else
    stored = gs.array { type = element, shape = stored_shape,
      bytes = jdata_bytes(array, cells * values.SIZES[element], what) }
  end
  return is_transposed and stored:transpose() or stored
end

return values
