-- MCX's formats of voxels. Packed ones are decoded by the kernel as it meets them.
local check = require "gpusim.check"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local values = require "gpusim.photon.mcx.values"
local vec = require "gpusim.vec"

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

---pmcx's form of it, in floats: the new value, the property that it replaces, and the label.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function labels_plus_floats(options, read)
  local function label(i, j, k) return math.floor(read(3, i, j, k)) end
  local media = options.media
  options.labels, options.optics = label, {}
  for number, name in ipairs(PROPERTIES) do
    options.optics[name] = function(i, j, k)
      local property = read(2, i, j, k)
      assert(property >= 0 and property < 4, "the second number of a voxel must be from 0 to 3")
      return math.floor(property) == number - 1 and read(1, i, j, k) or media[label(i, j, k)][name]
    end
  end
end

---Two labels, a point and a normal, in bytes. An upper label of 0 leaves the voxel whole.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function split_voxels(options, read)
  function options.labels(i, j, k) return read(1, i, j, k) end
  function options.split(i, j, k)
    local function vector(first)
      return vec(read(first, i, j, k), read(first + 1, i, j, k), read(first + 2, i, j, k)) / 255
    end
    return read(2, i, j, k), vector(3), 2 * vector(6) - 1
  end
end

---Two labels, and the share of the second in 15 bits.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function mixed_labels(options, read)
  function options.labels(i, j, k) return read(1, i, j, k) end
  function options.mix(i, j, k) return read(2, i, j, k), (read(3, i, j, k) & 0x7fff) / 0x7fff end
end

---The same with both labels in one channel.
---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function packed_mixed_labels(options, read)
  mixed_labels(options, function(channel, i, j, k)
    if channel == 3 then return read(2, i, j, k) end
    return read(1, i, j, k) >> 8 * (channel - 1) & 0xff
  end)
end

---`reads_media` marks those whose decoding compiles the media into the kernel.
local FORMATS = {
  byte = { type = "u8" },
  short = { type = "u16" },
  integer = { type = "u32" },
  mua_float = { type = "f32", channels = 1, decode = floats },
  muamus_float = { type = "f32", channels = 2, decode = floats },
  asgn_float = { type = "f32", channels = 4, decode = floats },
  muamus_half = { type = "u16", channels = 2, decode = halves, has_halves = true },
  muamus_short = { type = "u16", channels = 2, decode = interpolated { 65535, 65535 },
    reads_media = true },
  asgn_byte = { type = "u8", channels = 4, decode = interpolated { 255, 255, 255, 127 },
    reads_media = true },
  labelplus = { type = "u16", channels = 2, decode = labels_plus, has_halves = true,
    reads_media = true },
  svmc = { type = "u8", channels = 8, decode = split_voxels },
  mixlabel = { type = "u16", channels = 2, decode = packed_mixed_labels },
}
local FORMAT_NAMES = {}
for name in pairs(FORMATS) do table.insert(FORMAT_NAMES, name) end

---@param name any Domain.MediaFormat
---@return table format
function voxels.format(name)
  name = type(name) == "string" and name:lower() or name or "byte"
  return FORMATS[check.choice(name, FORMAT_NAMES, "Domain.MediaFormat")]
end

---pmcx has no MediaFormat, but goes by the type of `vol` and the length of its first axis.
local BY_CELLS = {
  f32 = { FORMATS.mua_float, FORMATS.muamus_float,
    { type = "f32", channels = 3, decode = labels_plus_floats, reads_media = true },
    FORMATS.asgn_float },
  u8 = { [4] = FORMATS.asgn_byte, [8] = FORMATS.svmc },
  u16 = { [2] = FORMATS.muamus_short, [3] = { type = "u16", channels = 3, decode = mixed_labels } },
}

---@param cells gpusim.Array {nx, ny, nz, channels}
---@return table? format
function voxels.format_of(cells) return (BY_CELLS[cells.type] or {})[cells.shape[4]] end

---Whether any voxel has a number in this channel that passes a test.
---@param cells gpusim.Array
---@param code string of the channels' type, for string.unpack
---@param channel integer
---@param test fun(number: number): boolean
---@return boolean
local function any_voxel(cells, code, channel, test)
  local data, channels, width = cells:tobytes(), cells.shape[4], code:packsize()
  for place = 1 + (channel - 1) * width, #data, channels * width do
    if test((code:unpack(data, place))) then return true end
  end
  return false
end

---@param format table
---@param cells gpusim.Array
---@param medium table the first
local function warn_of_differences(format, cells, medium)
  if format == FORMATS.asgn_float and any_voxel(cells, "f", 3, function(g) return g < 0 end) then
    values.warn("Domain.MediaFormat", "a negative g is used as it is, but MCX takes its size")
  end
  if format == FORMATS.muamus_short
    and any_voxel(cells, "I2", 2, function(mus) return mus >= 1 << 15 end) then
    values.warn("Domain.MediaFormat", "a mus of 32768 or more is used whole, but MCX drops its top "
      .. "bit")
  end
  local takes_g = format == FORMATS.muamus_float or format == FORMATS.muamus_half
    or format == FORMATS.muamus_short
  if takes_g and medium.mus == 0 and medium.g ~= 1 then
    values.warn("Domain.Media", "the voxels take the g of medium 1, but MCX sets that to 1 since "
      .. "its mus is 0")
  end
end

---@param options gpusim.photon.Options
---@param format table
---@param cells gpusim.Array {nx, ny, nz}, and the channels if the format has them
function voxels.set(options, format, cells)
  options.size = table.move(cells.shape, 1, 3, 1, {})
  if not format.decode then
    options.labels = cells
    return
  end
  if options.polarisation then
    check.fail("Domain.MieScatter needs a Domain.MediaFormat with a label for each voxel")
  end
  warn_of_differences(format, cells, options.media[1])
  format.decode(options, function(channel, i, j, k) return cells:get(i, j, k, channel) end,
    format.channels)
end

---@param format table
---@param data string
---@param size integer[]
---@param is_x_fastest boolean
---@param what string
---@return gpusim.Array cells for voxels.set
function voxels.from_bytes(format, data, size, is_x_fastest, what)
  local nx, ny, nz = table.unpack((check.shape(size, "Domain.Dim")))
  local channels = format.channels
  local needed = nx * ny * nz * (channels or 1) * jdata.SIZES[format.type]
  if #data ~= needed then
    check.fail("%s has %d bytes, but %d x %d x %d voxels in this Domain.MediaFormat need %d", what,
      #data, nx, ny, nz, needed)
  end
  local cells = gs.array { type = format.type, bytes = data,
    shape = is_x_fastest and { nz, ny, nx, channels } or { nx, ny, nz, channels } }
  return is_x_fastest and cells:transpose { 3, 2, 1, channels and 4 } or cells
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

---@param format table
---@param object any Shapes, as a JData array
---@return gpusim.Array cells for voxels.set
function voxels.from_jdata(format, object)
  local array = jdata.read(object, "Shapes")
  if #array.shape < 3 then check.fail("Shapes._ArraySize_ must have three extents") end
  local size = table.move(array.shape, 1, 3, 1, {})
  if array.is_column_major then
    values.warn("Shapes._ArrayOrder_", "the array is read by columns, but MCX ignores this key")
  end
  if format.decode then
    local data = jdata.arrange(array, packed_cells(array, format)):tobytes()
    return voxels.from_bytes(format, data, size, false, "Shapes")
  end
  local labels = jdata.arrange(array, jdata.flat_values(array))
  if not labels.type:find("^u") and labels:min() < 0 then
    check.fail("Shapes has a negative label, %s", labels:min())
  end
  return #array.shape > 3 and labels:reshape(size) or labels
end

return voxels
