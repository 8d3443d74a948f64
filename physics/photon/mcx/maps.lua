-- A model's maps as MCX has them: in f32, with x fastest, and with MCX's further axes.
local gs = require "gpusim"

local maps = {}

---@class gpusim.photon.McxMap
---@field shape integer[] as pmcx has it, from the fastest axis
---@field value gpusim.Array[] whose cells follow one another: the real part, then any imaginary
---@field stderr? gpusim.Array[]
---@field is_complex? boolean whether pmcx joins the parts; otherwise they are the last axis

---@class gpusim.photon.McxMapStyle
---@field has_errors boolean
---@field has_patterns_last? boolean where MCX has them before x

---pmcx's names for the adjoint Jacobians.
maps.JACOBIANS = { mua = "jmua", diffusion = "jd", mus = "jmus", reduced_mus = "jmusp" }

---Multiplies each of the equal runs of cells by a factor of its own.
---@param array gpusim.Array
---@param factors number[]
---@return gpusim.Array
local function scale_slabs(array, factors)
  local least, greatest = math.min(table.unpack(factors)), math.max(table.unpack(factors))
  if least == greatest then return least == 1 and array or array:scale(least) end
  local data, slabs = array:tobytes(), {}
  local size = #data // #factors
  for i, factor in ipairs(factors) do
    slabs[i] = gs.array { type = "f32", shape = { size // 4 },
      bytes = data:sub((i - 1) * size + 1, i * size) }:scale(factor):tobytes()
  end
  return gs.array { type = "f32", shape = array.shape, bytes = table.concat(slabs) }
end

---@param results table
---@param name string
---@param style gpusim.photon.McxMapStyle
---@param axes integer[]? for a:transpose
---@param factors number[] for the slowest axis
---@param signs integer[]? of the two parts, if the map must have both
---@return gpusim.photon.McxMap without its shape
local function arrange(results, name, style, axes, factors, signs)
  local map, parts = {}, { results[name], results[name .. "_imag"] }
  for _, field in ipairs { "value", style.has_errors and "stderr" or nil } do
    map[field] = {}
    for i, part in ipairs(parts) do
      local own = {}
      for slab, factor in ipairs(factors) do
        own[slab] = field == "stderr" and math.abs(factor) or factor * (signs and signs[i] or 1)
      end
      map[field][i] = scale_slabs(part[field]:transpose(axes), own)
    end
    if signs and #parts == 1 then
      map[field][2] = gs.array { type = "f32", shape = map[field][1].shape }
    end
  end
  return map
end

---The model normalises each source's map by its own weight, and MCX by the mean of all sources.
---MCX's raw paths are in voxel edges.
---@param job gpusim.photon.McxJob
---@param results table
---@return number[]
local function mcx_factors(job, results)
  local options = job.options
  if options.output == "path" and not options.normalise then return { 1 / options.unit } end
  if not (options.separate or options.adjoint) or options.replay or not options.normalise then
    return { 1 }
  end
  local weights = results.launched_each.value
  local factors, mean = weights:tolist(), weights:sum() / #weights
  for i, weight in ipairs(factors) do factors[i] = weight / mean end
  return factors
end

---The factor on MCX's raw sums, for the first of the maps.
---@param job gpusim.photon.McxJob
---@param results table
---@return number
function maps.normaliser(job, results)
  if not (results.normaliser and job.options.normalise) then return 1.0 end
  local edge = job.options.output == "path" and job.options.unit or 1
  return results.normaliser.value * edge * mcx_factors(job, results)[1]
end

---@param job gpusim.photon.McxJob
---@param results table
---@param name "volume"|"surface"
---@param style gpusim.photon.McxMapStyle
---@return gpusim.photon.McxMap
local function grid_map(job, results, name, style)
  local options, stored = job.options, results[name].value.shape
  local shape, axes = table.move(stored, 1, 4, 1, {}), nil
  if job.patterns > 1 and not style.has_patterns_last then
    shape[1], axes = job.patterns * shape[1], { [#stored] = #stored }
    for axis = 1, #stored - 1 do axes[axis] = #stored - axis end
  end
  local signs = options.replay and job.session.kind.signs or nil
  local map = arrange(results, name, style, axes, mcx_factors(job, results), signs)
  map.is_complex = #map.value == 2 and not signs and name == "volume"
  local fifth = options.replay and options.replay.detector == "each" and stored[5]
    or options.adjoint and job.sources or 1
  local sixth = (options.separate and not options.adjoint and job.sources or 1)
    * (map.is_complex and 1 or #map.value)
  shape[5], shape[6] = (fifth > 1 or sixth > 1) and fifth or nil, sixth > 1 and sixth or nil
  map.shape = shape
  return map
end

---MCX gives the Jacobians for scattering the sign of the one for the diffusion coefficient.
local JACOBIAN_SIGNS = { mua = 1, diffusion = 1, mus = -1, reduced_mus = -1 }

---@param job gpusim.photon.McxJob
---@param results table
---@param property string
---@param style gpusim.photon.McxMapStyle
---@return gpusim.photon.McxMap
local function jacobian_map(job, results, property, style)
  local each, factors = mcx_factors(job, results), {}
  for source = 1, #job.beams do
    for detector = #job.beams + 1, job.sources do
      table.insert(factors, JACOBIAN_SIGNS[property] * (each[source] or 1) * (each[detector] or 1))
    end
  end
  local map = arrange(results, "jacobian_" .. property, style, { 4, 5, 3, 2, 1 }, factors)
  local nx, ny, nz = table.unpack(job.options.size)
  map.shape, map.is_complex = { nx, ny, nz, #factors }, #map.value == 2
  return map
end

---@param job gpusim.photon.McxJob
---@param results table of its model
---@param style gpusim.photon.McxMapStyle
---@return table<string, gpusim.photon.McxMap> by pmcx's names
function maps.arrange(job, results, style)
  if not results.volume then return {} end
  local arranged = { flux = grid_map(job, results, "volume", style),
    dref = results.surface and grid_map(job, results, "surface", style) }
  for _, property in ipairs(job.options.adjoint or {}) do
    arranged[maps.JACOBIANS[property]] = jacobian_map(job, results, property, style)
  end
  return arranged
end

return maps
