-- The voxels of a volume, from a file's bytes or from a JData array.
local check = require "gpusim.check"
local formats = require "gpusim.photon.mcx.formats"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local values = require "gpusim.photon.mcx.values"

local voxels = {}

local LEAST_NORMAL_FLOAT_BITS = 1 << 23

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
  local function is(name) return format == formats.named(name) end
  if is "asgn_float" and any_voxel(cells, "f", 3, function(g) return g < 0 end) then
    values.warn("Domain.MediaFormat", "a negative g is used as it is, but MCX takes its size")
  end
  if is "muamus_short" and any_voxel(cells, "I2", 2, function(mus) return mus >= 1 << 15 end) then
    values.warn("Domain.MediaFormat", "a mus of 32768 or more is used whole, but MCX drops its top "
      .. "bit")
  end
  local takes_g = is "muamus_float" or is "muamus_half" or is "muamus_short"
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
