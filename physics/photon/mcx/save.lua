-- The files that MCX's command leaves, in the format that the Session names.
local encode = require "gpusim.photon.mcx.encode"
local files = require "gpusim.photon.files"
local history = require "gpusim.photon.mcx.history"
local jdata = require "gpusim.photon.mcx.jdata"
local maps = require "gpusim.photon.mcx.maps"
local photons = require "gpusim.photon.mcx.photons"
local seeds = require "gpusim.photon.mcx.seeds"
local values = require "gpusim.photon.mcx.values"
local volumes = require "gpusim.photon.mcx.volume"

local save = {}

---@class gpusim.photon.McxWriter
---@field job gpusim.photon.McxJob
---@field method string of compression
---@field report fun(size: integer, packed: integer, encoded: integer)
---@field write fun(ending: string, pieces: string[]) a file named after the session

save.FORMATS = { "jnii", "bnii", "mc2", "nii", "hdr", "tx3" }

local GL_RGBA32F = 0x8814
local NIFTI_KEYS = { "NIIHeaderSize", "Dim", "Param1", "Param2", "Param3", "Intent", "DataType",
  "BitDepth", "FirstSliceID", "VoxelSize", "Orientation", "ScaleSlope", "ScaleOffset",
  "LastSliceID", "SliceType", "Unit", "MaxIntensity", "MinIntensity", "SliceTime", "TimeOffset",
  "Description", "AuxFile", "QForm", "SForm", "Quatern", "QuaternOffset", "Affine", "Name",
  "NIIFormat" }

---@param job gpusim.photon.McxJob
---@return boolean
local function is_annotated(job) return job.session.format:find("^[jb]nii$") ~= nil end

---@param writer gpusim.photon.McxWriter
---@return gpusim.photon.JDataStyle
---@return fun(value: table): string[]
local function style_of(writer)
  local is_binary = writer.job.session.format == "bnii"
  return { method = writer.method, is_binary = is_binary, report = writer.report },
    is_binary and encode.bjdata or encode.json
end

---@param job gpusim.photon.McxJob
---@return gpusim.photon.Sampling
local function sampling_of(job)
  local time = job.options.time --[[@as table]]
  return { unit = job.options.unit, start = time.start,
    gate_seconds = (time.stop - time.start) / time.gates }
end

---@param job gpusim.photon.McxJob
---@param array gpusim.photon.JDataBytes
---@param description string
---@return table
local function jnifti_header(job, array, description)
  local sampling, sizes = sampling_of(job), {}
  local unit = sampling.unit
  for axis in ipairs(array.shape) do
    sizes[axis] = axis <= 3 and unit or axis == 4 and sampling.gate_seconds or 1
  end
  return encode.object(NIFTI_KEYS, {
    NIIHeaderSize = 348, Dim = array.shape, Param1 = 0, Param2 = 0, Param3 = 0, Intent = 0,
    DataType = array.type, BitDepth = 32, FirstSliceID = 0, VoxelSize = sizes,
    Orientation = { x = "r", y = "a", z = "s" }, ScaleSlope = 1, ScaleOffset = 0,
    LastSliceID = job.options.time.gates, SliceType = 1, Unit = { L = "mm", T = "s" },
    MaxIntensity = 1, MinIntensity = 0, SliceTime = 0, TimeOffset = sampling.start,
    Description = description, AuxFile = "", QForm = 0, SForm = 1,
    Quatern = { b = 0, c = 0, d = 0 }, QuaternOffset = { x = 0, y = 0, z = 0 },
    Affine = { { unit, 0, 0, unit / 2 }, { 0, unit, 0, unit / 2 }, { 0, 0, unit, unit / 2 } },
    Name = job.session.id, NIIFormat = "jnifti",
  })
end

---@param writer gpusim.photon.McxWriter
---@param suffix string of the file's name, before its ending
---@param array gpusim.photon.JDataBytes with x fastest
---@param description string
local function save_volume(writer, suffix, array, description)
  local job, format = writer.job, writer.job.session.format
  local ending, shape = suffix .. "." .. format, array.shape
  if is_annotated(job) then
    local style, serialise = style_of(writer)
    local is_packed, data = pcall(jdata.pack, array, style)
    if not is_packed then
      if type(data) ~= "string" then error(data) end -- a request to stop
      values.warn(format, "the volume is too large for it, and is saved as mc2: " .. data)
      return writer.write(suffix .. ".mc2", { array.data })
    end
    return writer.write(ending, serialise(encode.object({ "NIFTIHeader", "NIFTIData" },
      { NIFTIHeader = jnifti_header(job, array, description), NIFTIData = data })))
  elseif format == "mc2" then
    return writer.write(ending, { array.data })
  elseif format == "tx3" then
    return writer.write(ending, { ("<I4I4I4I4"):pack(GL_RGBA32F, table.unpack(shape)), array.data })
  end
  local volumes_count = #array.data // (4 * shape[1] * shape[2] * shape[3])
  local header = files.nifti_header({ shape[1], shape[2], shape[3], volumes_count },
    sampling_of(job), format == "hdr")
  if not header then return writer.write(suffix .. ".mc2", { array.data }) end
  if format == "nii" then return writer.write(ending, { header, array.data }) end
  writer.write(ending, { header })
  writer.write(suffix .. ".img", { array.data })
end

---Real parts come before imaginary ones.
---@param list gpusim.photon.McxMap[]
---@param field "value"|"stderr"
---@return string
local function joined(list, field)
  local pieces = {}
  for part = 1, #list[1][field] do
    for _, map in ipairs(list) do table.insert(pieces, map[field][part]:tobytes()) end
  end
  return pieces[2] and table.concat(pieces) or pieces[1]
end

---@param writer gpusim.photon.McxWriter
---@param suffix string
---@param list gpusim.photon.McxMap[]
---@param shape integer[] of five axes; a sixth takes whatever is left
---@param description string
local function save_maps(writer, suffix, list, shape, description)
  for _, field in ipairs { "value", list[1].stderr and "stderr" } do
    local data, whole = joined(list, field), table.move(shape, 1, 5, 1, {})
    local rest = #data // (4 * shape[1] * shape[2] * shape[3] * shape[4] * shape[5])
    whole[6] = rest > 1 and rest or nil
    save_volume(writer, suffix .. (field == "stderr" and "_stderr" or ""),
      { type = "single", shape = whole, data = data, is_column_major = true },
      description .. (field == "stderr" and ", standard error" or ""))
  end
end

---@param writer gpusim.photon.McxWriter
---@param results table
---@param has_errors boolean
function save.maps(writer, results, has_errors)
  local job = writer.job
  local arranged = maps.arrange(job, results,
    { has_errors = has_errors, has_patterns_last = is_annotated(job) })
  local flux, dref, name = arranged.flux, arranged.dref, job.session.kind.names[1]
  if not flux then return end
  -- The voxels that have dref are empty, so MCX keeps it there, negated.
  for part, cells in ipairs(dref and dref.value or {}) do
    flux.value[part]:add(cells, -1)
    if has_errors then flux.stderr[part]:add(dref.stderr[part]) end
  end
  local nx, ny, nz = table.unpack(job.options.size)
  local jacobians = {}
  for i, property in ipairs(job.options.adjoint or {}) do
    jacobians[i] = arranged[maps.JACOBIANS[property]]
  end
  if jacobians[1] then
    save_maps(writer, "", jacobians, { nx, ny, nz, jacobians[1].shape[4], #jacobians }, name)
  end
  save_maps(writer, jacobians[1] and "_fluence" or "", { flux },
    { nx, ny, nz, job.options.time.gates, job.patterns }, jacobians[1] and "fluence" or name)
end

---@param writer gpusim.photon.McxWriter
---@param given gpusim.photon.McxHistory
local function save_history(writer, given)
  if not is_annotated(writer.job) then
    return writer.write(given.is_trajectory and ".mct" or ".mch", history.binary(given))
  end
  local style, serialise = style_of(writer)
  writer.write((given.is_trajectory and "_traj" or "_detp") .. (style.is_binary and ".jdb"
    or ".jdat"), serialise(history.annotated(given, style)))
end

---@param writer gpusim.photon.McxWriter
---@param results table
---@param totals gpusim.photon.McxTotals
function save.detected(writer, results, totals)
  local job = writer.job
  local rows = photons.detected(job, results, not is_annotated(job))
  if not rows then return end
  save_history(writer, { job = job, totals = totals, rows = rows, seeds = job.session.saves_seeds
    and seeds.encode(job.options.seed, results.records.value, rows.count) or nil })
end

---@param writer gpusim.photon.McxWriter
---@param rows gpusim.photon.McxTable
---@param totals gpusim.photon.McxTotals
function save.trajectories(writer, rows, totals)
  save_history(writer, { job = writer.job, totals = totals, rows = rows, is_trajectory = true })
end

---@param writer gpusim.photon.McxWriter
function save.labels(writer)
  local job = writer.job
  local element = is_annotated(job) and "u32" or "f32"
  save_volume(writer, "_vol", { type = jdata.NAMES[element], shape = job.options.size,
    data = volumes.labels(job.options):convert { type = element }:transpose():tobytes(),
    is_column_major = true }, "labels")
end

return save
