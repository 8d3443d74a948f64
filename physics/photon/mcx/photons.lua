-- Detected photons and trajectories as MCX has them: 4-byte numbers, in groups of columns.
local gs = require "gpusim"
local sessions = require "gpusim.photon.mcx.session"
local values = require "gpusim.photon.mcx.values"

local photons = {}

---@class gpusim.photon.McxGroup
---@field name string
---@field type "f32"|"i32" in JData's files
---@field columns gpusim.Array[]
---@field is_bits? boolean whether a table of floats holds its integers' bits, not their values

---@class gpusim.photon.McxTable
---@field count integer of the rows to keep
---@field groups gpusim.photon.McxGroup[]

local FACE_ID = -1
local STOKES = { "stokes_i", "stokes_q", "stokes_u", "stokes_v" }

---@param records table<string, gpusim.Array>
---@param name string
---@param fields string[]
---@param element? "f32"|"i32"
---@return gpusim.photon.McxGroup
local function group_of(records, name, fields, element)
  local group = { name = name, type = element or "f32", columns = {}, is_bits = element == "i32" }
  for i, field in ipairs(fields) do
    local column = records[field]
    group.columns[i] = column.type == group.type and column or column:convert { type = group.type }
  end
  return group
end

---@param column gpusim.Array
---@param change fun(number: integer, row: integer): integer
---@return gpusim.Array
local function changed(column, change)
  return gs.array { type = "i32", shape = column.shape,
    fill = function(row) return change(column:get(row), row) end }
end

---@param name string
---@param indices gpusim.Array from 1
---@return gpusim.photon.McxGroup with the low 32 bits of the indices from 0
local function from_zero(name, indices)
  local function wrapped(index) return (index - 1 + 0x80000000 & 0xffffffff) - 0x80000000 end
  return { name = name, type = "i32", is_bits = true, columns = { changed(indices, wrapped) } }
end

---@param job gpusim.photon.McxJob
---@param records table<string, gpusim.Array>
---@param joins_source boolean whether the source's number goes into the upper half of `detid`
---@return gpusim.photon.McxGroup
local function detector_ids(job, records, joins_source)
  local ids, sources = records.detector, joins_source and records.source
  if sources or #job.options.detectors > job.spheres then
    ids = changed(ids, function(number, row)
      return number > job.spheres and FACE_ID or number | (sources and sources:get(row) or 0) << 16
    end)
  end
  return { name = "detid", type = "i32", columns = { ids } }
end

---@param job gpusim.photon.McxJob
---@param records table<string, gpusim.Array>
---@param letter string
---@return gpusim.photon.McxGroup
local function field_group(job, records, letter)
  local function by_medium(name, prefix, element)
    local fields = {}
    for label = 1, #job.options.media do fields[label] = prefix .. label end
    return group_of(records, name, fields, element)
  end
  if letter == "S" then return by_medium("nscat", "scatters", "i32") end
  if letter == "M" then return by_medium("mom", "momentum") end
  if letter == "X" then return group_of(records, "p", { "x", "y", "z" }) end
  if letter == "V" then return group_of(records, "v", { "vx", "vy", "vz" }) end
  if letter == "I" then return group_of(records, "s", STOKES) end
  if letter == "W" then
    if job.patterns == 1 then return group_of(records, "w0", { "launched" }) end
    return from_zero("w0", records.pixel)
  end
  local paths = by_medium("ppath", "path")
  for _, column in ipairs(job.options.unit ~= 1 and paths.columns or {}) do
    column:scale(1 / job.options.unit)
  end
  return paths
end

---Call it once, since it converts the paths in place.
---@param job gpusim.photon.McxJob
---@param results table of its model
---@param joins_source boolean false gives the sources' numbers a group of their own
---@return gpusim.photon.McxTable?
function photons.detected(job, results, joins_source)
  if not (job.session.saves_photons and results.records) then return nil end
  local records, groups = results.records.value, {}
  local found = #records.detector
  local count = math.min(found, job.session.most_photons or found)
  if count < found and not job.options.until_detected then
    values.warn("Session.MaxDetPhoton", ("%d photons were detected, but only the first %d are kept")
      :format(found, count))
  end
  for letter in sessions.FIELD_LETTERS:gmatch(".") do
    if letter == "D" and job.session.fields.D then
      table.insert(groups, detector_ids(job, records, joins_source))
      if records.source and not joins_source then
        table.insert(groups, group_of(records, "srcid", { "source" }, "i32"))
      end
    elseif job.session.fields[letter] then
      table.insert(groups, field_group(job, records, letter))
    end
  end
  return { count = count, groups = groups }
end

---@param job gpusim.photon.McxJob
---@param results table of its model
---@param has_stokes boolean
---@return gpusim.photon.McxTable?
function photons.trajectories(job, results, has_stokes)
  if not results.trajectories then return nil end
  local points = results.trajectories.value
  local count = #points.photon
  local sources = job.sources > 1 and points.source or gs.array { type = "i32", shape = { count } }
  return { count = count, groups = {
    from_zero("photonid", points.photon),
    group_of(points, "p", { "x", "y", "z" }),
    group_of(points, "w0", { "weight" }),
    { name = "srcid", type = "i32", columns = { sources } },
    has_stokes and job.options.polarisation and group_of(points, "iquv", STOKES) or nil,
  } }
end

---@param groups gpusim.photon.McxGroup[]
---@param count integer
---@param element? "f32"|"i32" f32, which holds MCX's mixture of values and bits, by default
---@return gpusim.Array {count, columns}
function photons.rows(groups, count, element)
  local columns = {}
  element = element or "f32"
  for _, group in ipairs(groups) do
    for _, column in ipairs(group.columns) do
      if column.type ~= element and not group.is_bits then
        column = column:convert { type = element }
      end
      table.insert(columns, column:tobytes():sub(1, 4 * count))
    end
  end
  return gs.array { type = element, shape = { #columns, count }, bytes = table.concat(columns) }
    :transpose()
end

return photons
