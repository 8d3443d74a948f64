-- From a plan to source text, for a target.
local builtins = require "gpusim.kernel.builtins"
local compiler = require "gpusim.native.compiler"
local derivatives = require "gpusim.derivatives"
local knobs = require "gpusim.tuning.knobs"
local layouts = require "gpusim.tuning.layouts"
local models = require "gpusim.model"
local plan_for = require "gpusim.plan"
local reproducible = require "gpusim.reproducible"
local segments = require "gpusim.segments"
local stand_ins = require "gpusim.stand_ins"
local store = require "gpusim.tuning.store"
local system = require "gpusim.native.system"

local compile = { arrays_to_launch = layouts.arrays_to_launch }

local SHORT_TURNS = 16
local SWITCH = { [true] = 1, [false] = -1 }

---@class gpusim.Target
---@field arch? string nil for the CPU
---@field device? string nil where only the architecture is known
---@field limits? gpusim.GpuLimits the same
---@field last_pass? string stops the compilation after that pass, for a dump of its IR

---@param session gpusim.Session
---@param plan gpusim.Plan
---@param offset_type string?
---@param short_turns integer?
---@param relaid table<gpusim.Array, gpusim.Array>
---@return gpusim.Compilation
local function evaluate(session, plan, offset_type, short_turns, relaid)
  local model = plan.model
  local generator, philox_rounds = models.generator(model, session.default_rng)
  local open, open_names = stand_ins.open_arrays(session)
  for array in next, open do relaid[array] = nil end -- a copy would not follow its rows
  local compilation = compiler.evaluate {
    name = model.name, real = model.real, fast_math = model.math == "fast", rng = generator,
    philox_rounds = philox_rounds, rng_bits = model.rng_bits, reproducible = plan.is_reproducible,
    sample = plan.sample, writable = plan.writable, open = open, derivatives = plan.derivatives,
    lanes = plan.lanes or 1, offset_type = offset_type, builtins = builtins, relaid = relaid,
    short_turns = short_turns or SHORT_TURNS, unchecked = session.settings.unchecked,
    trap_nan = session.settings.trap_nan, stop_flag = session:stop_flag(),
  } or session:stop_here()
  compilation.relaid, compilation.open_names = relaid, open_names
  return compilation
end

---A stored winner holds for as long as the kernel and all that is set by hand stay the same.
---@param session gpusim.Session
---@param compilation gpusim.Compilation
---@param by_hand gpusim.Knobs
---@return string
local function tuning_key(session, compilation, by_hand)
  local parts = { compilation.identity, knobs.text(by_hand),
    tostring(session.settings.unchecked or false) }
  for _, channel in ipairs(compilation.channels) do
    table.insert(parts, channel.name .. "=" .. channel.layout .. channel.copies)
  end
  table.insert(parts, table.concat(compilation.array_names, ","))
  for _, own in ipairs(session.layouts) do table.insert(parts, own.name) end
  return table.concat(parts, " ")
end

---@param session gpusim.Session
---@param model gpusim.Model
---@param key string
---@param target gpusim.Target
---@return gpusim.Knobs?
local function stored_winner(session, model, key, target)
  if session.settings.untuned or session.settings.tune then return nil end
  local winner, device = store.find(key, target)
  if winner then
    session:note(("note: '%s' is tuned for %s: %s"):format(model.name, device,
      next(winner) and knobs.text(winner) or "the defaults were fastest"))
  end
  return winner
end

---@param scale number?
---@return integer?
local function percent(scale) return scale and (scale == 0 and -1 or math.ceil(100 * scale)) end

---@param session gpusim.Session
---@param plan gpusim.Plan
---@param target gpusim.Target
---@param offset_type string?
---@param may_stream boolean whether it may assume that arrays indexed by row have every row
---@return gpusim.Compilation
function compile.plan(session, plan, target, offset_type, may_stream)
  local model, settings = plan.model, session.settings
  local by_hand = knobs.with(model.tuning, { block = settings.block })
  -- A limit that was chosen for the values alone would spill their derivatives.
  if plan.derivatives and not model.derivatives then by_hand.registers = nil end
  local compilation = evaluate(session, plan, offset_type, by_hand.unroll_loops, {})
  local identity, key = compilation.identity, tuning_key(session, compilation, by_hand)
  local chosen = model.candidate or stored_winner(session, model, key, target) or by_hand
  local owners = layouts.owners(compilation, plan)
  -- A sampler's training kernel lacks the model's reducers.
  local is_training = model.observe ~= nil
  if chosen.layouts and not is_training then layouts.check_names(owners, chosen.layouts) end
  local start = system.clock()
  local relaid, placements = layouts.resolve(owners, chosen.layouts or {}, session.layouts)
  local copying_seconds = next(relaid) and system.clock() - start or 0.0
  if next(relaid) or chosen.unroll_loops ~= by_hand.unroll_loops then
    compilation = evaluate(session, plan, offset_type, chosen.unroll_loops, relaid)
  end
  local reducer_layouts = {}
  for slot, channel in ipairs(compilation.channels) do
    reducer_layouts[slot] = placements[channel]
  end
  local is_emitted = compiler.emit(compilation, {
    arch = target.arch, limits = target.limits, may_stream = may_stream,
    line_info = settings.line_info, last_pass = target.last_pass,
    block = chosen.block, registers = chosen.registers, unroll = chosen.unroll,
    samples_per_thread = chosen.samples_per_thread, refill = percent(chosen.refill),
    lockstep = SWITCH[chosen.lockstep],
    simd = SWITCH[chosen.simd], reducer_layouts = reducer_layouts, stop_flag = session:stop_flag(),
  })
  if not is_emitted then session:stop_here() end
  compilation.identity, compilation.tuning_key, compilation.knobs = identity, key, chosen
  compilation.target, compilation.copying_seconds = target, copying_seconds
  for _, warning in pairs(compilation.warnings) do session:note(warning) end
  return compilation
end

---Evaluates a plan that is not going to be compiled, for what that finds out and refuses.
---@param session gpusim.Session
---@param plan gpusim.Plan
---@param offset_type string?
---@return gpusim.Compilation
function compile.examine(session, plan, offset_type)
  return evaluate(session, plan, offset_type, plan.model.tuning.unroll_loops, {})
end

---Whether a param has any effect on what a model without segments adds to its reducers.
---@param session gpusim.Session
---@param model gpusim.Model
---@param param gpusim.Param
---@return boolean
function compile.depends_on(session, model, param)
  local compilation = compile.examine(session, plan_for(model, 1, reproducible.asked(session)))
  for slot, own in ipairs(compilation.params) do
    if own == param then return compiler.param_reaches_reducers(compilation.program, slot) end
  end
  return false
end

---Compiles a model's main kernel as its first launch would.
---@param session gpusim.Session
---@param model gpusim.Model
---@param arch string? nil for the CPU
---@param last_pass string?
---@param rows integer? in place of the model's
---@return gpusim.Compilation
---@return gpusim.Plan
function compile.model(session, model, arch, last_pass, rows)
  if model.sampler then model = model.sampler:kernel(model) end
  local samples = model.samples --[[@as any]]
  local offsets, own_rows = nil, samples
  if segments.is_segments(samples) then offsets, own_rows = segments.read(samples) end
  local plan = plan_for(model, samples, reproducible.asked(session), nil,
    derivatives.of_settings(session) or model.derivatives)
  local target = { arch = arch, last_pass = last_pass }
  local offset_type = offsets and offsets.type
  local compilation = compile.plan(session, plan, target, offset_type, true)
  if (rows or own_rows) > compilation.row_limit then
    compilation = compile.plan(session, plan, target, offset_type, false)
  end
  return compilation, plan
end

return compile
