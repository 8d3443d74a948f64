-- Repeats a surveyed launch with other knobs, at any size, and compares what comes out.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local compile = require "gpusim.compile"
local models = require "gpusim.model"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local native_tuning = require "gpusim.native.tuning"
local plan_for = require "gpusim.plan"
local segments = require "gpusim.segments"
local stand_ins = require "gpusim.stand_ins"

---@class gpusim.Trial
---@field session gpusim.Session
---@field plan gpusim.Plan
---@field compilation gpusim.Compilation
---@field inputs table<gpusim.Array, gpusim.Array>
local Trial = {}
Trial.__index = Trial

-- Sums differ by their order, and compilers fuse different multiplications.
local TOLERANCE = { f32 = 1e-4, f64 = 1e-9 }
local FEWEST_SEGMENTS = 1 << 16

---The launch with about `share` of its rows: fewer segments if there are many, then shorter ones.
---@param job gpusim.Job
---@param share number
---@return gpusim.Job
function Trial.scaled(job, share)
  local scaled = { first = 0, is_fresh = true }
  for key, value in pairs(job) do scaled[key] = value end
  scaled.total_rows = share < 1 and math.ceil(job.total_rows * share) or job.total_rows
  local offsets = job.offsets
  if offsets and share < 1 then
    local all = #offsets - 1
    local kept = math.min(all, math.max(all * share, FEWEST_SEGMENTS))
    local factor = math.min(all * share / kept, 1)
    scaled.segments = math.ceil(kept)
    scaled.offsets = arrays.array { type = offsets.type, shape = { scaled.segments + 1 },
      fill = function(i) return math.ceil(offsets:get(i) * factor) end }
    scaled.total_rows = scaled.offsets:get(scaled.segments + 1)
  end
  scaled.count = scaled.total_rows
  return scaled
end

---Gives the kernel's arrays the contents that its launch found, until the result is closed.
---@param kernel gpusim.Surveyed
---@return table
function Trial.lend_inputs(kernel)
  local own, given = {}, stand_ins.apply(kernel.stand_ins or {})
  for array, contents in next, kernel.inputs do
    if kernel.plan.writable[array] or kernel.writes[array] ~= native_cells.count_writes(array) then
      own[array] = arrays.clone(array)
      native_arrays.copy(array, contents)
    end
  end
  return setmetatable({}, { __close = function()
    local _ <close> = given
    for array, contents in next, own do native_arrays.copy(array, contents) end
  end })
end

---Makes the kernel's text, which its first launch compiles.
---@param kernel gpusim.Surveyed
---@param knobs gpusim.Knobs
---@return gpusim.Trial
function Trial.new(kernel, knobs)
  local lanes, offsets = kernel.plan.lanes, kernel.job.offsets
  local plan = plan_for(models.derive(kernel.plan.model, { candidate = knobs,
    reproducible = kernel.plan.is_reproducible }),
    lanes and segments.new { offsets = { 0 }, lanes = lanes }, nil, kernel.plan.cache_bytes,
    kernel.plan.derivatives)
  local compilation = compile.plan(kernel.session, plan, kernel.compilation.target,
    offsets and offsets.type, true)
  return setmetatable({ plan = plan, compilation = compilation, inputs = kernel.inputs,
    session = kernel.session }, Trial)
end

---The same for trials that would run alike.
---@return string
function Trial:text()
  local code = self.compilation.source:gsub("// SIMD: [^\n]*", "", 1)
  return code .. tostring(self.compilation.knobs.samples_per_thread)
end

---@param job gpusim.Job
---@return number seconds
function Trial:time(job)
  for array in next, self.plan.writable do
    if self.inputs[array] then native_arrays.copy(array, self.inputs[array]) end
  end
  local wait = self.session:backend().submit(self.plan, job)
  return wait()
end

---How many numbers its reducers keep.
---@param job gpusim.Job
---@return integer
function Trial:cells(job)
  local cells = 0
  for _, channel in ipairs(self.compilation.channels) do
    cells = cells + channel.batches * common.size(channel, job.segments, self.plan.lanes)
  end
  return cells
end

---@param job gpusim.Job the one that it has just run
---@return table
function Trial:results(job)
  local backend, results = self.session:backend(), {}
  ---@type gpusim.Run
  local run = {
    read = function(channel) return backend.read(self.plan, channel) end,
    segments = job.segments, rows = job.count, has_single_row = false, memory = {}, job = job,
    launches = 1, is_compiled = true, note = function(text) self.session:note(text) end,
  }
  for _, output in ipairs(self.plan.outputs) do
    if output.count then output.count(run) end
    results[output.name] = output.result(run)
  end
  for array, name in next, self.plan.writable do results[name] = { value = arrays.clone(array) } end
  return results
end

---@param job gpusim.Job
---@return table results
function Trial:run(job)
  self:time(job)
  return self:results(job)
end

---@param value any
---@return any
local function as_array(value)
  local number_type = math.type(value)
  return number_type and arrays.array { shape = { 1 }, fill = value,
    type = number_type == "integer" and "i64" or "f64" } or value
end

---@param value any
---@return number? # nil for all but floats
local function size_of(value)
  value = as_array(value)
  local has_floats = arrays.is_array(value) and (value.type or ""):find("^f") and #value > 0
  return has_floats and math.max(value:max(), -value:min()) or nil
end

---A field may hold only rounding errors, as the depth of points on a surface does.
---@param record table
---@param tolerance number
---@return number
local function least_size_of_field(record, tolerance)
  local largest = 0.0
  for _, field in pairs(record) do
    local size = size_of(field)
    if size and size > largest and size < math.huge then largest = size end
  end
  return tolerance * largest
end

---@param expected any
---@param actual any
---@param tolerance number
---@param size number? the least that counts as its size
---@return boolean
local function agree(expected, actual, tolerance, size)
  expected, actual = as_array(expected), as_array(actual)
  if arrays.is_array(expected) and arrays.is_array(actual) then
    return native_tuning.difference(expected, actual, size or 0) <= tolerance
  elseif type(expected) ~= "table" or type(actual) ~= "table" then
    return expected == actual
  end
  local field_size = not expected.value and least_size_of_field(expected, tolerance) or nil
  for key, part in pairs(expected) do
    local own_size = (key == "stderr" or key == "stddev") and size_of(expected.value) or field_size
    if not agree(part, actual[key], tolerance, own_size) then return false end
  end
  return true
end

---The names of the results that differ by more than rounding.
---@param expected table
---@param actual table
---@return string[]
function Trial:differences(expected, actual)
  local names = {}
  for name, result in pairs(expected) do
    if not agree(result, actual[name], TOLERANCE[self.plan.model.real]) then
      table.insert(names, name)
    end
  end
  return names
end

return Trial
