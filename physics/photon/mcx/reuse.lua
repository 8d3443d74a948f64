-- Keeps the last few models, so that a job that differs from an earlier one only in its run-time
-- data neither builds nor compiles anything.
local live = require "gpusim.photon.live"
local mcx_sources = require "gpusim.photon.mcx.source"
local new_model = require "gpusim.photon.model"

-- Enough for a forward run and its replays, unless their maps are large.
local MOST_MODELS, MOST_CELLS = 4, 1 << 26
local SOURCE_VECTORS = { "position", "direction", "edge", "edge1", "edge2" }

---@class gpusim.photon.McxKept
---@field job gpusim.photon.McxJob the latest, which the model's options read
---@field structure table
---@field arrays gpusim.Array[] that the model reads, as `arrays_of` lists them
---@field model gpusim.Model
---@field cells integer
---@field version integer of the labels and shapes

---@type gpusim.photon.McxKept[] the latest first
local kept = {}

---@param given table
---@param changes table<string, any>
---@return table
local function with(given, changes)
  local copy = {}
  for key, value in next, given do copy[key] = value end
  for key, value in next, changes do copy[key] = value end
  return copy
end

---Arrays count as equal if one can be copied into the other.
---@param a any
---@param b any
---@return boolean
local function is_same(a, b)
  if type(a) ~= type(b) or a == b then return a == b end
  if type(a) == "userdata" then return a.type == b.type and is_same(a.shape, b.shape) end
  if type(a) ~= "table" then return false end
  for key, value in next, a do
    if not is_same(value, b[key]) then return false end
  end
  for key in next, b do
    if a[key] == nil then return false end
  end
  return true
end

---@param job gpusim.photon.McxJob
---@return gpusim.Array[]
local function arrays_of(job)
  local labels = job.options.labels
  local arrays = { job.voxels or type(labels) == "userdata" and labels or nil }
  for _, beam in ipairs(job.beams) do arrays[#arrays + 1] = beam.options.weights end
  return arrays
end

---@param job gpusim.photon.McxJob
---@return boolean
local function has_fixed_media(job)
  return job.format.reads_media or job.options.polarisation ~= nil
end

---The options, with `get(read)` in place of each that is run-time data. `read` takes a job.
---@param job gpusim.photon.McxJob
---@param get fun(read: fun(job: gpusim.photon.McxJob): any): any
---@return table options with the options of each beam as its `source`
local function with_data(job, get)
  local given = job.options --[[@as table]]
  local function option(key)
    return given[key] and get(function(now) return now.options[key] end)
  end
  local options = with(given, { outside = option "outside", omega = option "omega",
    shapes = given.shapes and given.shapes[1] and option "shapes", source = {},
    media = not has_fixed_media(job) and option "media" or nil,
    detectors = given.detectors and {},
    time = { gates = given.time.gates, start = get(function(now) return now.options.time.start end),
      stop = get(function(now) return now.options.time.stop end) },
    replay = given.replay and with(given.replay,
      { photons = get(function(now) return now.options.replay.photons end) }),
  })
  for i, detector in ipairs(given.detectors or {}) do
    options.detectors[i] = with(detector, {})
    for _, key in ipairs { "position", "radius", "direction" } do
      options.detectors[i][key] = detector[key]
        and get(function(now) return now.options.detectors[i][key] end)
    end
  end
  for i, beam in ipairs(job.beams) do
    options.source[i] = with(beam.options, {})
    for _, key in ipairs(SOURCE_VECTORS) do
      options.source[i][key] = beam.options[key]
        and get(function(now) return now.beams[i].options[key] end)
    end
  end
  return options
end

---All that a model is built from, but for its data. Functions give way to what they are made from.
---@param job gpusim.photon.McxJob
---@return table
local function structure_of(job)
  local structure = with(with_data(job, function() return true end), { photons = 0, seed = 0,
    phase = job.cosines, optics = false, split = false, mix = false, labels = job.voxels,
    format = job.format, media_count = #job.options.media })
  for i, beam in ipairs(job.beams) do
    structure.source[i] = with(beam, { options = structure.source[i], least_weight = 0 })
  end
  return structure
end

---@param job gpusim.photon.McxJob
---@param structure table
---@return gpusim.photon.McxKept
local function build(job, structure)
  local size = job.options.size --[[@as integer[] ]]
  local entry = { job = job, structure = structure, arrays = arrays_of(job), version = 0,
    cells = size[1] * size[2] * size[3] * job.options.time.gates * job.sources * job.patterns }
  local options = with_data(job, function(read) return function() return read(entry.job) end end)
  if type(options.labels) == "userdata" then
    options.labels = live.watched(options.labels, function() return entry.version end)
  end
  for i, beam in ipairs(job.beams) do
    options.source[i] = mcx_sources.build(beam, options.source[i])
  end
  entry.model = new_model(options)
  return entry
end

local function forget_oldest()
  local count, cells = 1, kept[1].cells
  while kept[count + 1] and count < MOST_MODELS and cells + kept[count + 1].cells <= MOST_CELLS do
    count, cells = count + 1, cells + kept[count + 1].cells
  end
  if count == #kept then return end
  kept = table.move(kept, 1, count, 1, {})
  collectgarbage() -- which frees their memory on the GPU
end

---@param job gpusim.photon.McxJob
---@return gpusim.Model that now stands for the job, but for its number of photons
return function(job)
  local structure, entry = structure_of(job), nil
  for place, earlier in ipairs(kept) do
    if is_same(earlier.structure, structure) then
      entry = table.remove(kept, place)
      break
    end
  end
  entry = entry or build(job, structure)
  table.insert(kept, 1, entry)
  forget_oldest()
  local earlier = arrays_of(entry.job)
  for i, array in ipairs(arrays_of(job)) do
    if array ~= earlier[i] then live.refill(entry.arrays[i], array) end
  end
  if job.options.labels ~= entry.job.options.labels or not is_same(job.drawn, entry.job.drawn) then
    entry.version = entry.version + 1
  end
  entry.job, entry.model.seed = job, job.options.seed
  return entry.model
end
