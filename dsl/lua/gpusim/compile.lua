-- From a plan to source text, for a target.
local builtins = require "gpusim.kernel.builtins"
local native = require "gpusim.native"
local plan_for = require "gpusim.plan"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

local compile = {}

---@class gpusim.Target
---@field arch? string nil for the CPU
---@field device? string nil where only the architecture is known

---@param plan gpusim.Plan
---@param target gpusim.Target
---@param offset_type string?
---@param may_stream boolean whether it may assume that arrays indexed by row have every row
---@return gpusim.Compilation
function compile.plan(plan, target, offset_type, may_stream)
  local model, settings = plan.model, session.settings
  local compilation = native.compile {
    name = model.name, real = model.real, fast_math = model.math == "fast", rng = model.rng,
    rng_bits = model.rng_bits, sample = plan.sample, writable = plan.writable,
    lanes = plan.lanes or 1, offset_type = offset_type, builtins = builtins,
    arch = target.arch, registers = model.registers, line_info = settings.line_info,
    block = settings.block, unchecked = settings.unchecked, may_stream = may_stream,
  }
  for _, warning in pairs(compilation.warnings) do session.note(warning) end
  compilation.knobs = {}
  return compilation
end

---Compiles a model's main kernel as its first launch would.
---@param model gpusim.Model
---@param arch string? nil for the CPU
---@return gpusim.Compilation
---@return gpusim.Plan
function compile.model(model, arch)
  if model.sampler then model = model.sampler:kernel(model) end
  local samples = model.samples --[[@as any]]
  local offsets, rows = nil, samples
  if segments.is_segments(samples) then offsets, rows = segments.read(samples) end
  local plan, target = plan_for(model, samples), { arch = arch }
  local offset_type = offsets and offsets.type
  local compilation = compile.plan(plan, target, offset_type, true)
  if rows > compilation.row_limit then
    compilation = compile.plan(plan, target, offset_type, false)
  end
  return compilation, plan
end

---What the kernel is given in place of `compilation.arrays`.
---@param compilation gpusim.Compilation
---@return gpusim.Array[]
function compile.arrays_to_launch(compilation) return compilation.arrays end

return compile
