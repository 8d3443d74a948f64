-- MCX's Domain and Shapes: the grid, its labels and its media. Packed voxels are decoded by the
-- kernel as it meets them.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local read_shapes = require "gpusim.photon.mcx.shapes"
local values = require "gpusim.photon.mcx.values"

local PROPERTIES = { "mua", "mus", "g", "n" }

---@param bits integer
---@return number
local function half_float(bits)
  local exponent, fraction = bits >> 10 & 31, bits & 1023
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

---@param options gpusim.photon.Options
---@param read gpusim.photon.McxChannel
local function halves(options, read)
  set_optics(options, 2, function(...) return half_float(read(...)) end, has_bits(read, 2))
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
    options.optics[name] = function(i, j, k)
      return read(1, i, j, k) >> 14 == number - 1 and half_float(read(2, i, j, k))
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
  muamus_half = { type = "u16", channels = 2, decode = halves },
  muamus_short = { type = "u16", channels = 2, decode = interpolated { 65535, 65535 } },
  asgn_byte = { type = "u8", channels = 4, decode = interpolated { 255, 255, 255, 127 } },
  labelplus = { type = "u16", channels = 2, decode = labels_plus },
}
local FORMAT_NAMES = {}
for name in pairs(FORMATS) do table.insert(FORMAT_NAMES, name) end

---@param list any
---@return table[] media from label 1
---@return number outside
local function read_media(list)
  local media = {}
  if values.is_jdata(list) then list = values.jdata(list, "Domain.Media"):tolist() end
  for number, entry in ipairs(values.items(list, "Domain.Media")) do
    local what, medium = ("Domain.Media[%d]"):format(number), {}
    local is_list = check.is_list(entry)
    entry = is_list and arguments.numbers(entry, 4, what) or values.members(entry, PROPERTIES, what)
    for i, name in ipairs(PROPERTIES) do
      medium[name] = check.number(entry[is_list and i or name], what .. "." .. name)
    end
    media[number] = medium
  end
  if #media < 2 then check.fail("Domain.Media needs an entry for the outside, then the media") end
  local outside = table.remove(media, 1)
  return media, outside.n
end

---@param options gpusim.photon.Options
---@param format table
---@param data string
---@param is_x_fastest boolean
---@param what string
local function set_voxels(options, format, data, is_x_fastest, what)
  local nx, ny, nz = table.unpack((check.shape(options.size, "Domain.Dim")))
  local channels = format.channels or 1
  local needed = nx * ny * nz * channels * values.SIZES[format.type]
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
  format.decode(options, function(channel, i, j, k)
    if is_x_fastest then return array:get(k, j, i, channel) end
    return array:get(i, j, k, channel)
  end, channels)
end

---@param options gpusim.photon.Options
---@param format table
---@param list any
---@param origin number
local function set_shapes(options, format, list, origin)
  if values.is_jdata(list) then
    local array = values.jdata(list, "Shapes")
    if #array.shape < 3 then check.fail("Shapes._ArraySize_ must have three extents") end
    options.size = table.move(array.shape, 1, 3, 1, {})
    if format.decode then return set_voxels(options, format, array:tobytes(), false, "Shapes") end
    options.labels = #array.shape > 3 and array:reshape(options.size) or array
    return
  end
  if format.decode then check.fail("a list of shapes needs a Domain.MediaFormat with labels") end
  local scene = read_shapes(list, origin)
  options.size, options.labels, options.shapes = scene.size or options.size, scene.background,
    scene.shapes
end

---@param domain table<string, any>
---@return number
local function voxel_edge(domain)
  local unit = arguments.positive(domain.LengthUnit or 1, "Domain.LengthUnit")
  local x, y, z = table.unpack(arguments.numbers(domain.Step or { 1, 1, 1 }, 3, "Domain.Step"))
  if x ~= y or y ~= z then values.refuse("Domain.Step", "voxels that are not cubes") end
  return unit == 1 and x or unit
end

---@param options gpusim.photon.Options
---@param domain table<string, any>
---@param shapes any
---@param origin number
---@param locate fun(name: string): string
return function(options, domain, shapes, origin, locate)
  local name = type(domain.MediaFormat) == "string" and domain.MediaFormat:lower()
    or domain.MediaFormat or "byte"
  if name == "svmc" or name == "mixlabel" then
    values.refuse(("Domain.MediaFormat '%s'"):format(name), "two media in a voxel")
  end
  local format = FORMATS[check.choice(name, FORMAT_NAMES, "Domain.MediaFormat")]
  options.media, options.outside = read_media(domain.Media)
  options.unit = voxel_edge(domain)
  options.size = domain.Dim and arguments.numbers(domain.Dim, 3, "Domain.Dim")
  local file = domain.VolumeFile or ""
  if type(file) ~= "string" then check.fail("Domain.VolumeFile must be a file's name") end
  if (file == "") == (shapes == nil) then
    check.fail("the volume must come from either Shapes or Domain.VolumeFile, but %s given",
      shapes and "both are" or "neither is")
  end
  if shapes then
    set_shapes(options, format, shapes, origin)
  elseif file:lower():find("%.json$") then
    local content = values.read_json(locate(file))
    set_shapes(options, format, type(content) == "table" and content.Shapes
      or check.fail("%s has no Shapes", file), origin)
  elseif options.size then
    set_voxels(options, format, values.read_file(locate(file)), true, file)
  end
  if not options.size then check.fail("Domain.Dim is missing") end
  if math.min(table.unpack(options.size)) == 1 then
    check.fail("Domain.Dim has an extent of 1, which asks MCX for scattering in two dimensions; "
      .. "gpusim does not support that, so use at least 2 voxels along each axis")
  end
end
