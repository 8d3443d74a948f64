-- Writes a result of shape {nx, ny, nz, gates} as MCX's users read it: f32, with x fastest.
local gs = require "gpusim"

local files = {}

local NIFTI_HEADER_BYTES, NIFTI_DATA_OFFSET, NIFTI_FLOAT32 = 348, 352, 16
local NIFTI_MM_AND_SECONDS, NIFTI_LARGEST_EXTENT = 2 | 8, 0x7fff

---NIfTI-1 in a single file. Its coordinates are mm from the grid's corner.
---@param shape integer[]
---@param unit number
---@param clock gpusim.photon.Clock
---@return string
local function nifti_header(shape, unit, clock)
  local header = ""
  local function put(offset, format, ...)
    header = header .. ("\0"):rep(offset - #header) .. string.pack(format, ...)
  end
  put(0, "i4", NIFTI_HEADER_BYTES)
  put(40, ("i2"):rep(8), 4, shape[1], shape[2], shape[3], shape[4], 1, 1, 1) -- dim
  put(70, "i2i2", NIFTI_FLOAT32, 32) -- datatype, bitpix
  put(76, ("f"):rep(5), 1, unit, unit, unit, clock.gate_seconds or 0) -- pixdim
  put(108, "ff", NIFTI_DATA_OFFSET, 1) -- vox_offset, scl_slope
  put(123, "B", NIFTI_MM_AND_SECONDS)
  put(136, "f", clock.start * clock.tick) -- toffset
  put(254, "i2", 1) -- sform_code
  put(280, ("f"):rep(12), unit, 0, 0, unit / 2, 0, unit, 0, unit / 2, 0, 0, unit, unit / 2)
  put(344, "c8", "n+1")
  return header
end

---Writes STEM.mc2 and STEM.nii.
---@param stem string
---@param array gpusim.Array
---@param unit number
---@param clock gpusim.photon.Clock
function files.save(stem, array, unit, clock)
  local data = array:convert { type = "f32" }:transpose():tobytes()
  gs.write_file(stem .. ".mc2", data)
  if math.max(table.unpack(array.shape)) > NIFTI_LARGEST_EXTENT then
    gs.note(("warning: %s.nii is not written: NIfTI holds at most %d cells along an axis")
      :format(stem, NIFTI_LARGEST_EXTENT))
  else
    gs.write_file(stem .. ".nii", { nifti_header(array.shape, unit, clock), data })
  end
end

return files
