-- Writes a model as one CUDA file that needs only nvcc: its C interface, which is also its header,
-- then its kernels, and then the host code that launches them and finishes their results.
local add_form = require "gpusim.export.form"
local add_params = require "gpusim.export.params"
local add_results = require "gpusim.export.results"
local compile = require "gpusim.compile"
local kernels = require "gpusim.export.kernels"
local native_arrays = require "gpusim.native.arrays"
local native_export = require "gpusim.native.export"
local segments = require "gpusim.segments"
local system = require "gpusim.native.system"
local table_data = require "gpusim.tables.data"
local text = require "gpusim.export.text"
local train = require "gpusim.export.training"

local add = text.add

---@class gpusim.ExportedArray
---@field array gpusim.Array in the layout that the kernel takes
---@field facts gpusim.ArrayFacts
---@field slot integer from 0
---@field name string
---@field is_written boolean
---@field is_resizable? boolean
---@field is_saved boolean whether the file has its cells

---One kernel of an export.
---@class gpusim.ExportUnit
---@field session gpusim.Session
---@field model gpusim.Model
---@field prefix string
---@field is_driven boolean
---@field frozen_inputs table<string, boolean>
---@field training gpusim.Training
---@field trained gpusim.Trained
---@field compilation gpusim.Compilation
---@field plan gpusim.Plan
---@field facts gpusim.ProgramFacts
---@field offsets? gpusim.Array
---@field channels table<any, any> a list, and each one's slot from 0
---@field arrays table<any, gpusim.ExportedArray> a list, and by the model's own array
---@field tables_of_places table<gpusim.Array, string>
---@field resized table<gpusim.Param, gpusim.ExportedArray> by the param that has their rows
---@field integral_slot? integer
---@field unfinished table<string, boolean> the results that take Lua to finish
---@field parts table<string, string[]> lines for the templates

local OUTPUT_BYTES = 40 -- of a gs_output
local PARTS = { "notes", "defaults", "params", "results", "tables", "read_params", "finish",
  "read_arrays", "default_params", "show" }
local DRIVE_NOTES = {
  "// The model's `drive` is Lua, so the driving is left to the host. Each kernel is launched on",
  "// its own, and gives its raw tallies, not the results that the `drive` makes of them.",
}

---@param model gpusim.Model
---@param given string?
---@return string
local function choose_prefix(model, given)
  local prefix = given or text.identifier((model.name:gsub("^%d", "model_%0")), {}):gsub("_$", "")
  local is_ours = (prefix .. "_"):lower():find("^gs_") or prefix == "cuda"
  if given and (is_ours or not given:find("^[A-Za-z][A-Za-z0-9_]*$")) then
    error({ usage = ("prefix must be a C name that starts with a letter, and neither gs nor cuda, "
      .. "not '%s'"):format(given) })
  end
  return is_ours and "model_" .. prefix or prefix
end

---The kernel's arguments come first, and then the arrays in `reduce` that it leaves alone.
---@param unit gpusim.ExportUnit
local function list_arrays(unit)
  local compilation, writable = unit.compilation, unit.plan.writable
  local function list(own, launched, name)
    unit.arrays[own] = { array = launched, facts = native_export.describe_array(launched),
      slot = #unit.arrays, name = writable[own] or name, is_written = writable[own] ~= nil,
      is_saved = true }
    table.insert(unit.arrays, unit.arrays[own])
  end
  for i, launched in ipairs(compile.arrays_to_launch(compilation)) do
    list(compilation.arrays[i], launched, compilation.array_names[i])
  end
  for _, array in pairs(unit.plan.model.reduce) do
    if writable[array] and not unit.arrays[array] then list(array, array) end
  end
end

---A `drive` may pass a param on in a form that has no derivative, which only a run can see.
---@param unit gpusim.ExportUnit
local function require_named_params(unit)
  local is_read = {}
  for _, param in ipairs(unit.compilation.params) do is_read[param.name] = true end
  for _, name in ipairs(unit.plan.derivatives or {}) do
    if not is_read[name] then
      error({ message = ("the kernel '%s' does not read the param '%s', which its `drive` may, so "
        .. "it cannot be exported with that derivative"):format(unit.model.name, name) })
    end
  end
end

---@param unit gpusim.ExportUnit with what is known before it is compiled
local function complete(unit)
  local session, model = unit.session, unit.model
  local sampler, rows = model.sampler, session.settings.samples or model.samples
  if segments.is_segments(model.samples) then
    if session.settings.samples and not unit.is_driven then
      error({ usage = "-n does not apply to this model, whose segments set the number of samples" })
    end
    unit.offsets, rows = segments.read(model.samples --[[@as gpusim.Segments]])
  end
  unit.training = train(session, model)
  unit.trained = sampler and sampler.trained and sampler:trained(model) or {}
  ---@cast rows integer
  unit.compilation, unit.plan = compile.model(session, model, session.settings.arch, nil, rows)
  if unit.is_driven then require_named_params(unit) end
  unit.facts = native_export.describe_program(unit.compilation.program)
  unit.channels, unit.arrays, unit.parts = {}, {}, {}
  unit.tables_of_places, unit.unfinished, unit.resized = {}, {}, {}
  for _, part in ipairs(PARTS) do unit.parts[part] = {} end
  for i, channel in ipairs(unit.compilation.channels) do
    unit.channels[i], unit.channels[channel] = channel, i - 1
  end
  add(unit.parts.defaults, "#define %s_DEFAULT_SAMPLES UINT64_C(%d)", unit.prefix, rows)
  add(unit.parts.defaults, "#define %s_DEFAULT_SEED UINT64_C(%d)", unit.prefix,
    session.settings.seed or model.seed)
  list_arrays(unit)
  add_params(unit)
  add_results(unit)
  add_form(unit)
end

---@param source string
---@return string the same, and then lines that take its macros back
local function with_own_macros(source)
  local lines = { source }
  for name in source:gmatch("\n#define ([%w_]+)") do add(lines, "#undef %s", name) end
  return table.concat(lines, "\n")
end

---@param unit gpusim.ExportUnit
---@return string
local function kernel_section(unit)
  local compilation = unit.compilation
  local source = compilation.source:gsub('\nextern "C" __global__', "\n__global__")
  return text.filled("kernels.cuh", unit.prefix, {
    kernels = { with_own_macros(source) },
    size = { ("enum { GS_ARGUMENT_BYTES = %d };"):format(OUTPUT_BYTES * #compilation.channels
      + 8 * (#compilation.params + #compilation.arrays)) },
  })
end

---The part of the host code that these calls use.
---@param calls string[]
---@return string
local function host_library(calls)
  local names, is_named = {}, {}
  for name in table.concat(calls):gmatch("%f[%w_][Gg][Ss]_[%w_]+") do
    if not is_named[name] then table.insert(names, name) end
    is_named[name] = true
  end
  local user = ("extern void gs_user(void) { %s; }"):format(table.concat(names, "; "))
  local excerpt = native_export.host_excerpt("templates/export/distributions.h", user)
  -- nvcc does not know GCC's pragma.
  return (excerpt:gsub("\n*extern void gs_user%b() %b{}\n", ""):gsub("\n#include <[%w.]+>", "")
    :gsub("\n[#%w ]*GS_UNROLL[^\n]*", ""))
end

---@param model gpusim.Model
---@param units gpusim.ExportUnit[]
---@param arch string
---@return string[]
local function opening(model, units, arch)
  local lines, is_fast = {}, true
  for _, unit in ipairs(units) do is_fast = is_fast and unit.facts.is_fast end
  add(lines, '// The model "%s", exported by gpusim %s.', text.comment(model.name), system.version)
  add(lines, "// Compile with: nvcc -std=c++17 -O2 -arch=%s%s", arch, is_fast and " --use_fast_math"
    or "")
  return table.move(DRIVE_NOTES, 1, model.drive and #DRIVE_NOTES or 0, #lines + 1, lines)
end

---@param session gpusim.Session
---@param model gpusim.Model
---@return string
return function(session, model)
  local prefix, frozen_inputs, units, taken = choose_prefix(model, session.settings.prefix), {}, {},
    {}
  for name, input in pairs(session.inputs) do
    frozen_inputs[name] = native_arrays.take_was_read(input.array)
      or table_data.sources[input.array] or session.previewed[name]
  end
  for _, word in ipairs { "default", "identity", "contents", "edges", "places", "read",
    "survey" } do
    taken[word] = true -- they start the names of the first kernel's own functions and tables
  end
  kernels.each(session, kernels.chosen(session, model), function(own, is_first)
    local name = own.name:match("^" .. prefix .. "_(%d+)$") -- of a model without a name of its own
      or text.identifier(own.name, taken):gsub("_$", "")
    local unit = { session = session, model = own, is_driven = model.drive ~= nil,
      frozen_inputs = frozen_inputs, prefix = is_first and prefix or prefix .. "_" .. name }
    complete(unit)
    table.insert(units, unit)
  end)
  local parts = { opening = opening(model, units, session.settings.arch), interfaces = {},
    kernels = {}, calls = {} }
  for i, unit in ipairs(units) do
    if units[2] then
      add(unit.parts.notes, '// The kernel is "%s".', text.comment(unit.model.name))
    end
    parts.interfaces[i] = text.filled("interface.h", unit.prefix, unit.parts)
    parts.kernels[i] = kernel_section(unit)
    parts.calls[i] = text.filled("calls.cuh", unit.prefix, unit.parts)
  end
  parts.library = { host_library(parts.calls) }
  parts.main = { text.filled("main.cuh", prefix, units[1].parts) }
  return text.filled("file.cuh", prefix, parts)
end
