-- Writes a result of shape {nx, ny, nz, gates, ...} as MCX's users read it: f32, with x fastest.
local gs = require "gpusim"

local files = {}

local NIFTI_HEADER_BYTES, NIFTI_DATA_OFFSET, NIFTI_FLOAT32 = 348, 352, 16
local NIFTI_MM_AND_SECONDS, NIFTI_LARGEST_EXTENT = 2 | 8, 0x7fff

---@class gpusim.photon.Sampling
---@field unit number a voxel's edge in mm
---@field start number of the first gate, in seconds
---@field gate_seconds number

---NIfTI-1's. Its coordinates are mm from the grid's corner.
---@param shape integer[] from x on
---@param sampling gpusim.photon.Sampling
---@param is_apart? boolean whether the voxels get a file of their own
---@return string? header unless the format cannot hold the shape, which is a warning
function files.nifti_header(shape, sampling, is_apart)
  if math.max(table.unpack(shape)) > NIFTI_LARGEST_EXTENT then
    gs.note(("warning: only the .mc2 file is written, since NIfTI holds at most %d cells along an "
      .. "axis"):format(NIFTI_LARGEST_EXTENT))
    return nil
  end
  local unit, extents = sampling.unit, table.move(shape, 1, #shape, 1, { 1, 1, 1, 1, 1, 1, 1 })
  local header = ""
  local function put(offset, format, ...)
    header = header .. ("\0"):rep(offset - #header) .. string.pack(format, ...)
  end
  put(0, "i4", NIFTI_HEADER_BYTES)
  put(40, ("i2"):rep(8), #shape, table.unpack(extents)) -- dim
  put(70, "i2i2", NIFTI_FLOAT32, 32) -- datatype, bitpix
  put(76, ("f"):rep(5), 1, unit, unit, unit, sampling.gate_seconds) -- pixdim
  put(108, "ff", is_apart and 0 or NIFTI_DATA_OFFSET, 1) -- vox_offset, scl_slope
  put(123, "B", NIFTI_MM_AND_SECONDS)
  put(136, "f", sampling.start) -- toffset
  put(254, "i2", 1) -- sform_code
  put(280, ("f"):rep(12), unit, 0, 0, unit / 2, 0, unit, 0, unit / 2, 0, 0, unit, unit / 2)
  put(344, is_apart and "c4" or "c8", is_apart and "ni1" or "n+1")
  return header
end

---Writes STEM.mc2 and STEM.nii.
---@param stem string
---@param array gpusim.Array
---@param unit number
---@param clock gpusim.photon.Clock
function files.save(stem, array, unit, clock)
  local floats = array.type == "f32" and array or array:convert { type = "f32" }
  local data = floats:transpose():tobytes()
  gs.write_file(stem .. ".mc2", data)
  local header = files.nifti_header(array.shape,
    { unit = unit, start = clock.start * clock.tick, gate_seconds = clock.gate_seconds or 0 })
  if header then gs.write_file(stem .. ".nii", { header, data }) end
end

return files
