-- The model of gpusim_load, which runs many times. Each run must give what a new load would, so
-- this module notices when something that the loading used has changed.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local command = require "gpusim.command"
local devices = require "gpusim.native.devices"
local inputs = require "gpusim.inputs"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"

local loaded = {}

-- Neither the model's file nor a kernel depends on these settings.
local IS_FOR_ONE_RUN = {
  samples = true, seed = true, sample = true, stream = true, rtol = true, atol = true, time = true,
  checkpoint = true, checkpoint_every = true, plot = true, output_folder = true, tune_time = true,
  arch = true, emit = true, against = true, max_registers = true, longest_slice = true,
  on_device = true, after = true, trust_checkpoint = true, derivatives = true,
}

---@class gpusim.Loaded
---@field model gpusim.Model
---@field settings gpusim.Settings at load
---@field has_launched boolean at load
---@field has_read_output_folder boolean the same
---@field has_run? boolean
---@field first_contents table<gpusim.Array, gpusim.Array|false> of those in `reduce`; false if 0
---The inputs whose cells the file used, with a copy of what was bound.
---@field used_inputs table<string, {bound: gpusim.Array?, serial: integer?, writes: integer}>

---@param session gpusim.Session
---@param name string
---@param array gpusim.Array
local function remember_used_input(session, name, array)
  devices.end_loan(array) -- since runs do not fill it again
  local binding, used = inputs.binding(session, name), { writes = native_cells.count_writes(array) }
  if binding then
    used.bound, used.serial = arrays.like(array), binding.serial
    binding.copy_to(used.bound)
  end
  session.loaded.used_inputs[name] = used
end

---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
function loaded.load(session, path, settings)
  local model = command.load_model(session, path, settings)
  session.loaded = { model = model, settings = settings, has_launched = session.seconds.kernel > 0,
    has_read_output_folder = session.options.has_read_output_folder, first_contents = {},
    used_inputs = {} }
  local is_bound = {}
  for name, input in pairs(session.inputs) do
    is_bound[input.array] = input.is_bound
    if session.loaded.has_launched or native_arrays.take_was_read(input.array) then
      remember_used_input(session, name, input.array)
    end
  end
  for _, array in pairs(model.reduce) do
    if arrays.is_array(array) and not is_bound[array] then
      session.loaded.first_contents[array] = not devices.is_clear(array) and arrays.clone(array)
    end
  end
end

---@param session gpusim.Session
---@param name string
---@param text string
function loaded.check_definition(session, name, text)
  if not session.options:kind(name) then
    error({ usage = ("the model has no option '%s'%s"):format(name,
      check.suggestion(name, session.options:names())) })
  end
  session.options:check_param(name, text)
end

---@param session gpusim.Session
---@param index integer
---@return string? name
---@return gpusim.OptionKind? kind
---@return number? value of a param
function loaded.describe_option(session, index)
  local name = session.options:names()[index]
  for param in next, session.options.params do
    if param.name == name then return name, "param", param.default end
  end
  return name, name and session.options:kind(name)
end

---@param session gpusim.Session
---@param name string
function loaded.check_binding(session, name) session.options:check_input_name(name) end

---@param session gpusim.Session
---@param old table
---@param new table
---@param matters fun(session: gpusim.Session, key: string, value: any): boolean
---@return string? key
local function first_change(session, old, new, matters)
  local first
  for key, value in next, old do
    if value ~= new[key] and not (first and first < key) and matters(session, key, value) then
      first = key
    end
  end
  for key, value in next, new do
    if old[key] == nil and not (first and first < key) and matters(session, key, value) then
      first = key
    end
  end
  return first
end

---@param session gpusim.Session
---@param key string
---@param value any
---@return boolean
local function setting_matters(session, key, value)
  if type(value) == "table" or type(value) == "function" then return false end
  local at_load = session.loaded
  return not IS_FOR_ONE_RUN[key] or key == "output_folder" and at_load.has_read_output_folder
    or key == "seed" and (at_load.has_launched or session.host_random.has_drawn_at_load)
end

---@param session gpusim.Session
---@param name string
---@return boolean
local function definition_matters(session, name)
  return session.options:kind(name) ~= "param" or session.loaded.has_launched
end

---@param session gpusim.Session
---@param name string
---@param input gpusim.Input
---@return string?
local function input_change(session, name, input)
  local binding, used = inputs.binding(session, name), session.loaded.used_inputs[name]
  if not binding then return input.is_bound and "is no longer bound" or nil end
  if session.settings.defines[name] then return "is bound" end
  if inputs.mismatch(binding, input.array, input.has_own_type) then
    return "has another shape or type"
  end
  if not used then return nil end
  -- Once the copy has been overwritten, it can no longer tell.
  local bound, is_known = used.bound, binding.serial and binding.serial == used.serial
  used.bound = nil
  if not bound or native_cells.count_writes(input.array) ~= used.writes
    or not is_known and binding.copy_to(bound) then
    return "has changed, and the model uses its cells as it loads"
  end
  used.bound, used.serial = bound, binding.serial
end

---Why the model has to be loaded again, or nil. The session keeps the settings for its next run.
---@param session gpusim.Session
---@param settings gpusim.Settings
---@return string?
function loaded.staleness(session, settings)
  session.settings = settings
  local at_load = session.loaded
  if at_load.has_launched and at_load.has_run then return "it calls gs.run as it loads" end
  local key = first_change(session, at_load.settings, settings, setting_matters)
  if key then return ("the setting '%s' has changed"):format(key) end
  key = first_change(session, at_load.settings.defines, settings.defines, definition_matters)
  if key then return ("the option '%s' has changed"):format(key) end
  for name, input in pairs(session.inputs) do
    local change = input_change(session, name, input)
    if change then return ("the input '%s' %s"):format(name, change) end
  end
end

---Brings in what the host program's arrays hold now.
---@param session gpusim.Session
---@return table<string, integer> writes each bound array's count
local function fill_inputs(session)
  local writes = {}
  for name, input in pairs(session.inputs) do
    local binding = inputs.binding(session, name)
    if binding then
      input.is_bound, session.loaded.first_contents[input.array] = true, nil
      if not session.loaded.used_inputs[name] then inputs.fill(input, binding) end
      writes[name] = native_cells.count_writes(input.array)
    end
  end
  return writes
end

---@param session gpusim.Session
---@param settings gpusim.Settings
---@return table?
function loaded.run(session, settings)
  session.settings = settings
  session.options:update_params()
  local writes = fill_inputs(session)
  if session.loaded.has_run then
    local model = session.loaded.model
    session:reset()
    session.unchanged_model = not (model.drive or model.sampler) and model or nil
    for array, contents in next, session.loaded.first_contents do
      if contents then native_arrays.assign(array, contents) else devices.clear(array) end
    end
  end
  session.loaded.has_run = true
  local run = command.run_loaded(session, session.loaded.model, settings)
  for name, count in next, writes do
    local array = session.inputs[name].array
    if native_cells.count_writes(array) ~= count and not settings.tune then
      settings.bindings[name].copy_from(array)
    end
  end
  -- Kernels that an earlier run left in memory count as cached.
  if run and run.backend ~= "lua" then run.cached = session.loads.compiled == 0 end
  return run
end

---For results that stay on the GPU.
---@param session gpusim.Session
---@return userdata? device unless the back end is another
---@return table<gpusim.Array, any> reset the arrays that the next run fills anew
function loaded.gpu(session)
  local backend = session:backend()
  return backend.name == "cuda" and backend.handle or nil,
    session.loaded and session.loaded.first_contents or {}
end

---For gpusim_run. Without bound arrays it needs none of the copies that this module keeps.
---@param session gpusim.Session
---@param path string
---@param settings gpusim.Settings
---@return table?
function loaded.run_once(session, path, settings)
  if not next(settings.bindings) then return command.run(session, path, settings) end
  loaded.load(session, path, settings)
  return loaded.run(session, settings)
end

return loaded
