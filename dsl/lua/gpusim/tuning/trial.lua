-- Repeats a surveyed launch with other knobs, at any size, and compares what comes out.
local arrays = require "gpusim.array"
local compile = require "gpusim.compile"
local difference = require("gpusim.native.tuning").difference
local models = require "gpusim.model"
local native_arrays = require "gpusim.native.arrays"
local plan_for = require "gpusim.plan"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

---@class gpusim.Trial
---@field plan gpusim.Plan
---@field compilation gpusim.Compilation
local Trial = {}
Trial.__index = Trial

-- Sums differ by their order, and compilers fuse different multiplications.
local TOLERANCE = { f32 = 1e-4, f64 = 1e-9 }

---The launch with about `share` of its rows. Its first segments stay as they are if there are many.
---@param job gpusim.Job
---@param share number
---@return gpusim.Job
function Trial.scaled(job, share)
  local scaled = { first = 0, is_fresh = true }
  for key, value in pairs(job) do scaled[key] = value end
  scaled.total_rows = share < 1 and math.ceil(job.total_rows * share) or job.total_rows
  local offsets = job.offsets
  if offsets and share < 1 then
    local is_cut = job.segments * share >= 1 << 16
    scaled.segments = is_cut and math.ceil(job.segments * share) or job.segments
    scaled.offsets = arrays.array { type = offsets.type, shape = { scaled.segments + 1 },
      fill = function(i) return is_cut and offsets:get(i) or math.ceil(offsets:get(i) * share) end }
    scaled.total_rows = scaled.offsets:get(scaled.segments + 1)
  end
  scaled.count = scaled.total_rows
  return scaled
end

---Makes the kernel's text, which its first launch compiles.
---@param kernel gpusim.Surveyed
---@param knobs gpusim.Knobs
---@return gpusim.Trial
function Trial.new(kernel, knobs)
  local lanes, offsets = kernel.plan.lanes, kernel.job.offsets
  local plan = plan_for(models.derive(kernel.plan.model, { candidate = knobs }),
    lanes and segments.new { offsets = { 0 }, lanes = lanes })
  local compilation = compile.plan(plan, kernel.compilation.target, offsets and offsets.type, true)
  return setmetatable({ plan = plan, compilation = compilation }, Trial)
end

---The same for trials that would run alike.
---@return string
function Trial:text()
  return self.compilation.source .. tostring(self.compilation.knobs.samples_per_thread)
end

---@param job gpusim.Job
---@return number seconds
function Trial:time(job) return (session.backend().launch(self.plan, job)) end

---@param job gpusim.Job
---@param written table<gpusim.Array, gpusim.Array> what the arrays that it writes start as
---@return table results
---@return number seconds
function Trial:run(job, written)
  local backend, results = session.backend(), {}
  for array, contents in next, written do native_arrays.copy(array, contents) end
  local seconds = self:time(job)
  ---@type gpusim.Run
  local run = {
    read = function(channel) return backend.read(self.plan, channel) end,
    segments = job.segments, rows = job.count, has_single_row = false, memory = {}, job = job,
    sums_strata = true,
  }
  for _, output in ipairs(self.plan.outputs) do
    if output.count then output.count(run) end
    results[output.name] = output.result(run)
  end
  for array, name in next, self.plan.writable do results[name] = { value = array:convert {} } end
  return results, seconds
end

---@param value any
---@return any
local function as_array(value)
  local number_type = math.type(value)
  return number_type and arrays.array { shape = { 1 }, fill = value,
    type = number_type == "integer" and "i64" or "f64" } or value
end

---@param expected any
---@param actual any
---@param tolerance number
---@param size number? of the value that this is an error of
---@return boolean
local function agree(expected, actual, tolerance, size)
  expected, actual = as_array(expected), as_array(actual)
  if arrays.is_array(expected) and arrays.is_array(actual) then
    return difference(expected, actual, size or 0) <= tolerance
  elseif type(expected) ~= "table" or type(actual) ~= "table" then
    return expected == actual
  end
  for key, part in pairs(expected) do
    local value = (key == "stderr" or key == "stddev") and as_array(expected.value)
    local own_size = arrays.is_array(value) and #value > 0
      and math.max(value:max(), -value:min()) or nil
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
