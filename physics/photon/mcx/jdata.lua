-- JData's arrays: numbers with a type and a size, as text or as compressed base64.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local encode = require "gpusim.photon.mcx.encode"
local gs = require "gpusim"
local values = require "gpusim.photon.mcx.values"

local jdata = {}

---@class gpusim.photon.JData
---@field type string as JData names it
---@field shape integer[]
---@field cells integer
---@field is_column_major boolean
---@field bits gpusim.Array in the order stored, as the gs.array type of the same width

---The gs.array type that holds the bits of each.
local TYPES = { uint8 = "u8", int8 = "u8", uint16 = "u16", int16 = "u16", uint32 = "u32",
  int32 = "i32", uint64 = "i64", int64 = "i64", single = "f32", double = "f64" }
local TYPE_NAMES = {}
for name in pairs(TYPES) do table.insert(TYPE_NAMES, name) end
local KEYS = { "_ArrayType_", "_ArraySize_", "_ArrayOrder_", "_ArrayData_", "_ArrayZipType_",
  "_ArrayZipSize_", "_ArrayZipData_" }

jdata.METHODS = { "zlib", "gzip", "base64", "lzma" }

---The bytes in one number of each gs.array type.
jdata.SIZES = { u8 = 1, u16 = 2, u32 = 4, i32 = 4, f32 = 4, i64 = 8, f64 = 8 }

---@param value any
---@return boolean
function jdata.is_jdata(value)
  return type(value) == "table" and (value._ArraySize_ or value._ArrayType_) ~= nil
end

---@param members table<string, any>
---@param size integer
---@param what string
---@return string
local function decode_bytes(members, size, what)
  local text = members._ArrayZipData_ or members._ArrayData_
  if type(text) ~= "string" then check.fail("%s needs _ArrayData_ or _ArrayZipData_", what) end
  local method = members._ArrayZipData_ and check.choice(members._ArrayZipType_,
    jdata.METHODS, what .. "._ArrayZipType_") or "base64"
  local data, problem = bytes.from_base64(text)
  if data and method ~= "base64" then
    data, problem = (method == "lzma" and bytes.from_lzma or bytes.inflate)(data, size)
  end
  if data and #data ~= size then problem = ("it has %d bytes, not %d"):format(#data, size) end
  if problem then check.fail("%s does not match its type and size: %s", what, problem) end
  return data --[[@as string]]
end

---@param numbers number[]
---@param type_name string
---@param what string
---@return gpusim.Array
local function bits_of(numbers, type_name, what)
  local element = TYPES[type_name]
  if type_name:find("int") then
    local width = 8 * jdata.SIZES[element]
    local least = type_name:find("^int") and -2.0 ^ (width - 1) or 0
    for i, number in ipairs(numbers) do
      if number % 1 ~= 0 or number < least or number >= least + 2.0 ^ width then
        check.fail("%s has %s, which is not a value of the type %s", what, number, type_name)
      end
      if number < 0 and width < 32 then numbers[i] = number + (1 << width) end
      if number >= 2.0 ^ 63 then numbers[i] = number - 2.0 ^ 64 end
    end
  end
  return gs.array { type = element, shape = { #numbers }, fill = numbers }
end

---@param object any
---@param what string
---@return gpusim.photon.JData
function jdata.read(object, what)
  local members = values.members(object, KEYS, what)
  local type_name = check.choice(members._ArrayType_, TYPE_NAMES, what .. "._ArrayType_")
  local size = members._ArraySize_
  local shape, cells = check.shape(type(size) == "number" and { size } or size,
    what .. "._ArraySize_")
  local order = check.choice(members._ArrayOrder_ or "row", { "r", "row", "c", "col", "column" },
    what .. "._ArrayOrder_")
  local is_column_major = order:sub(1, 1) == "c"
  if type(members._ArrayData_) ~= "table" then
    local data = decode_bytes(members, cells * jdata.SIZES[TYPES[type_name]], what)
    return jdata.from_bytes(type_name, shape, data, is_column_major)
  end
  local numbers = values.flatten(members._ArrayData_, what .. "._ArrayData_")
  if #numbers ~= cells then
    check.fail("%s._ArrayData_ has %d numbers, but its size needs %d", what, #numbers, cells)
  end
  return { type = type_name, shape = shape, cells = cells, is_column_major = is_column_major,
    bits = bits_of(numbers, type_name, what .. "._ArrayData_") }
end

---@param type_name string as JData names it
---@param shape integer[]
---@param data string
---@param is_column_major boolean
---@return gpusim.photon.JData
function jdata.from_bytes(type_name, shape, data, is_column_major)
  local cells = #data // jdata.SIZES[TYPES[type_name]]
  return { type = type_name, shape = shape, cells = cells, is_column_major = is_column_major,
    bits = gs.array { type = TYPES[type_name], shape = { cells }, bytes = data } }
end

---An array to write.
---@class gpusim.photon.JDataBytes
---@field type string as JData names it
---@field shape integer[]
---@field data string
---@field is_column_major? boolean

---@class gpusim.photon.JDataStyle
---@field method string
---@field is_binary? boolean whether bytes stay bytes, as BJData allows
---@field report? fun(size: integer, packed: integer, encoded: integer)

---@param array gpusim.photon.JDataBytes
---@param style gpusim.photon.JDataStyle
---@return table object for gpusim.photon.mcx.encode
function jdata.pack(array, style)
  local method, data = style.method, array.data
  if method == "base64" and style.is_binary then method = "zlib" end
  if method == "lzma" then
    data = bytes.to_lzma(data)
  elseif method ~= "base64" then
    data = bytes.deflate(data, method --[[@as "zlib"|"gzip"]])
  end
  local encoded = style.is_binary and data or bytes.to_base64(data)
  if style.report then style.report(#array.data, #data, #encoded) end
  return encode.object(KEYS, { _ArrayType_ = array.type, _ArraySize_ = array.shape,
    _ArrayOrder_ = array.is_column_major and "c" or nil, _ArrayZipType_ = method,
    _ArrayZipSize_ = { 1, #array.data // jdata.SIZES[TYPES[array.type]] },
    _ArrayZipData_ = encode.verbatim(encoded) })
end

---JData's name for each gs.array type.
jdata.NAMES = { u8 = "uint8", u16 = "uint16", u32 = "uint32", i32 = "int32", i64 = "int64",
  f32 = "single", f64 = "double" }

---The values in the order stored. gs.array has no int8, int16 or uint64, so those may be widened.
---@param array gpusim.photon.JData
---@return gpusim.Array
function jdata.flat_values(array)
  local bits, width = array.bits, 8 * jdata.SIZES[array.bits.type]
  local has_negatives = (array.type == "int8" or array.type == "int16")
    and bits:max() >= 1 << (width - 1)
  if not (has_negatives or array.type == "uint64" and bits:min() < 0) then return bits end
  return gs.array { type = has_negatives and "i32" or "f64", shape = bits.shape, fill = function(i)
    local number = bits:get(i)
    if has_negatives then return number >= 1 << (width - 1) and number - (1 << width) or number end
    return number < 0 and number + 2.0 ^ 64 or number
  end }
end

---Gives flat cells the array's shape, in NumPy's order.
---@param array gpusim.photon.JData
---@param flat gpusim.Array
---@return gpusim.Array
function jdata.arrange(array, flat)
  if not array.is_column_major then return flat:reshape(array.shape) end
  local reversed = {}
  for axis, extent in ipairs(array.shape) do reversed[#array.shape + 1 - axis] = extent end
  return flat:reshape(reversed):transpose()
end

---@param value any
---@param what string
---@return any nested lists if it is a JData array, else the value itself
function jdata.expand(value, what)
  if not jdata.is_jdata(value) then return value end
  local array = jdata.read(value, what)
  return jdata.arrange(array, jdata.flat_values(array)):tolist()
end

return jdata
