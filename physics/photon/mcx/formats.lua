-- MCX's formats of voxels. Packed ones are decoded by the kernel as it meets them.
local check = require "gpusim.check"
local gs = require "gpusim"
local vec = require "gpusim.vec"

local formats = {}

local PROPERTIES = { "mua", "mus", "g", "n" }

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
for _, name in ipairs { "mua_float", "muamus_float", "asgn_float", "muamus_half", "muamus_short",
  "asgn_byte" } do
  FORMATS[name].has_no_labels = true
end
local FORMAT_NAMES = {}
for name in pairs(FORMATS) do table.insert(FORMAT_NAMES, name) end

---@param name any Domain.MediaFormat
---@return table format
function formats.named(name)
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
function formats.of_cells(cells) return (BY_CELLS[cells.type] or {})[cells.shape[4]] end

return formats
