-- MCX's formats of voxels. Packed ones are decoded by the kernel as it meets them.
local check = require "gpusim.check"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local values = require "gpusim.photon.mcx.values"

local voxels = {}

local PROPERTIES = { "mua", "mus", "g", "n" }
local LEAST_NORMAL_FLOAT_BITS = 1 << 23

---@param bits integer
---@return number
local function half_float(bits)
  local exponent, fraction = bits >> 10 & 31, bits & 1023
  assert(exponent < 31, "a voxel has a half float that is infinite or NaN")
  return (exponent > 0 and fraction + 1024 or 2 * fraction) * (1 << exponent) * 2.0 ^ -25
end

---Reads one of the numbers that are stored for a voxel.
---@alias gpusim.photon.McxChannel fun(channel: integer, i: integer, j: integer, k: integer): number

---@param options gpusim.photon.Options
---@param count integer of properties in each voxel
---@param decode fun(channel: integer, i: integer, j: integer, k: integer): number
---@param is_medium fun(i: integer, j: integer, k: integer): boolean
local function set_optics(options, count, decode, is_medium)
  options.optics, options.media = {}, { options.media[1] }
  for channel = 1, count do
    options.optics[PROPERTIES[channel]] = function(i, j, k) return decode(channel, i, j, k) end
  end
  function options.labels(i, j, k) return is_medium(i, j, k) and 1 or 0 end
end

---NaN marks a voxel as outside.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
---@param count integer
local function floats(options, read, count)
  set_optics(options, count, read, function(i, j, k)
    return not (gs.isnan(read(1, i, j, k)) or count > 1 and gs.isnan(read(2, i, j, k)))
  end)
end

---@param read gpusim.photon.McxChannel
---@param count integer
---@return fun(i: integer, j: integer, k: integer): boolean
local function has_bits(read, count)
  return function(i, j, k)
    local bits = 0
    for channel = 1, count do bits = bits | read(channel, i, j, k) end
    return bits ~= 0
  end
end

---Half floats give mua and mus for each voxel edge, not for each mm.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function halves(options, read)
  local unit = options.unit
  set_optics(options, 2, function(...) return half_float(read(...)) / unit end, has_bits(read, 2))
end

---Steps from the first medium's properties to the second's.
---@param steps integer[] for each channel
---@return fun(options: gpusim.photon.Options, read: gpusim.photon.McxChannel)
local function interpolated(steps)
  return function(options, read)
    local low, high = options.media[1], options.media[2]
    if not high then check.fail("this Domain.MediaFormat needs three entries in Domain.Media") end
    set_optics(options, #steps, function(channel, i, j, k)
      local name, share = PROPERTIES[channel], read(channel, i, j, k) / steps[channel]
      return low[name] * math.max(1 - share, 0) + high[name] * math.min(share, 1)
    end, has_bits(read, #steps))
  end
end

---A label in 14 bits, 2 bits that name one of its properties, and a half float to replace that.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function labels_plus(options, read)
  local function label(i, j, k) return read(1, i, j, k) & 0x3fff end
  local media = options.media
  options.labels, options.optics = label, {}
  for number, name in ipairs(PROPERTIES) do
    local unit = (name == "mua" or name == "mus") and options.unit or 1
    options.optics[name] = function(i, j, k)
      return read(1, i, j, k) >> 14 == number - 1 and half_float(read(2, i, j, k)) / unit
        or media[label(i, j, k)][name]
    end
  end
end

local FORMATS = {
  byte = { type = "u8" },
  short = { type = "u16" },
  integer = { type = "u32" },
  mua_float = { type = "f32", channels = 1, decode = floats },
  muamus_float = { type = "f32", channels = 2, decode = floats },
  asgn_float = { type = "f32", channels = 4, decode = floats },
  muamus_half = { type = "u16", channels = 2, decode = halves, has_halves = true },
  muamus_short = { type = "u16", channels = 2, decode = interpolated { 65535, 65535 } },
  asgn_byte = { type = "u8", channels = 4, decode = interpolated { 255, 255, 255, 127 } },
  labelplus = { type = "u16", channels = 2, decode = labels_plus, has_halves = true },
}
local FORMAT_NAMES = {}
for name in pairs(FORMATS) do table.insert(FORMAT_NAMES, name) end

---@param name any Domain.MediaFormat
---@return table format
function voxels.format(name)
  name = type(name) == "string" and name:lower() or name or "byte"
  if name == "svmc" or name == "mixlabel" then
    values.refuse(("Domain.MediaFormat '%s'"):format(name), "two media in a voxel")
  end
  return FORMATS[check.choice(name, FORMAT_NAMES, "Domain.MediaFormat")]
end

---Whether any voxel has a number in this channel that passes a test.
---@param data string
---@param code string of the channels' type, for string.unpack
---@param channel integer
---@param channels integer
---@param test fun(number: number): boolean
---@return boolean
local function any_voxel(data, code, channel, channels, test)
  local width = code:packsize()
  for place = 1 + (channel - 1) * width, #data, channels * width do
    if test((code:unpack(data, place))) then return true end
  end
  return false
end

---@param format table
---@param data string
---@param medium table the first
local function warn_of_differences(format, data, medium)
  if format == FORMATS.asgn_float and any_voxel(data, "f", 3, 4, function(g) return g < 0 end) then
    values.warn("Domain.MediaFormat", "a negative g is used as it is, but MCX takes its size")
  end
  if format == FORMATS.muamus_short
    and any_voxel(data, "I2", 2, 2, function(mus) return mus >= 1 << 15 end) then
    values.warn("Domain.MediaFormat", "a mus of 32768 or more is used whole, but MCX drops its top "
      .. "bit")
  end
  if format.channels == 2 and format ~= FORMATS.labelplus and medium.mus == 0 and medium.g ~= 1 then
    values.warn("Domain.Media", "the voxels take the g of medium 1, but MCX sets that to 1 since "
      .. "its mus is 0")
  end
end

---@param options gpusim.photon.Options
---@param format table
---@param data string
---@param is_x_fastest boolean
---@param what string
function voxels.set(options, format, data, is_x_fastest, what)
  local nx, ny, nz = table.unpack((check.shape(options.size, "Domain.Dim")))
  local channels = format.channels or 1
  local needed = nx * ny * nz * channels * jdata.SIZES[format.type]
  if #data ~= needed then
    check.fail("%s has %d bytes, but %d x %d x %d voxels in this Domain.MediaFormat need %d", what,
      #data, nx, ny, nz, needed)
  end
  local shape = is_x_fastest and { nz, ny, nx, format.channels } or { nx, ny, nz, format.channels }
  local array = gs.array { type = format.type, shape = shape, bytes = data }
  if not format.decode then
    options.labels = is_x_fastest and array:transpose() or array
    return
  end
  warn_of_differences(format, data, options.media[1])
  format.decode(options, function(channel, i, j, k)
    if is_x_fastest then return array:get(k, j, i, channel) end
    return array:get(i, j, k, channel)
  end, channels)
end

---A number for each channel stands for its value. Integers may also hold the bits of a packed
---voxel, as in the files that MCX writes.
---@param array gpusim.photon.JData
---@param format table
---@return gpusim.Array flat
local function packed_cells(array, format)
  local bits, shape = array.bits, array.shape
  local is_integer = array.type:find("int") ~= nil
  local is_by_channel = array.cells == shape[1] * shape[2] * shape[3] * format.channels
  local has_same_width = jdata.SIZES[bits.type] == jdata.SIZES[format.type]
  local holds_bits = is_integer and (not is_by_channel or has_same_width)
  if holds_bits and format.type == "f32" then
    holds_bits = has_same_width and bits:max() >= LEAST_NORMAL_FLOAT_BITS
  end
  if holds_bits then return bits end
  if not is_by_channel then
    check.fail("Shapes must have %d numbers for each voxel in this Domain.MediaFormat",
      format.channels)
  elseif format.has_halves and not is_integer then
    check.fail("Shapes must hold the bits of half floats as integers in this Domain.MediaFormat, "
      .. "not the type %s", array.type)
  end
  return jdata.flat_values(array):convert { type = format.type }
end

---@param options gpusim.photon.Options
---@param format table
---@param object any Shapes, as a JData array
function voxels.set_from_jdata(options, format, object)
  local array = jdata.read(object, "Shapes")
  if #array.shape < 3 then check.fail("Shapes._ArraySize_ must have three extents") end
  options.size = table.move(array.shape, 1, 3, 1, {})
  if array.is_column_major then
    values.warn("Shapes._ArrayOrder_", "the array is read by columns, but MCX ignores this key")
  end
  if format.decode then
    local data = jdata.arrange(array, packed_cells(array, format)):tobytes()
    return voxels.set(options, format, data, false, "Shapes")
  end
  local labels = jdata.arrange(array, jdata.flat_values(array))
  if labels:min() < 0 then check.fail("Shapes has a negative label, %s", labels:min()) end
  options.labels = #array.shape > 3 and labels:reshape(options.size) or labels
end

return voxels
