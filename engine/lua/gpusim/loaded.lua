-- The model of gpusim_load, which runs many times. Each run must give what a new load would, so
-- this module notices when something that the loading used has changed.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local command = require "gpusim.command"
local host_random = require "gpusim.host_random"
local inputs = require "gpusim.inputs"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local options = require "gpusim.options"
local session = require "gpusim.session"

local loaded = {}

-- Neither the model's file nor a kernel depends on these settings.
local IS_FOR_ONE_RUN = {
  samples = true, seed = true, sample = true, stream = true, rtol = true, atol = true, time = true,
  checkpoint = true, checkpoint_every = true, plot = true, output_folder = true, tune_time = true,
  arch = true, emit = true, against = true, max_registers = true,
}

---@type gpusim.Model
local model
---@type gpusim.Settings
local settings_at_load
local has_launched_at_load, has_read_output_folder, has_run = false, false, false
---What the arrays that kernels write held at first.
---@type table<gpusim.Array, gpusim.Array>
local first_contents = {}
---The inputs whose cells the file used, with a copy of what was bound.
---@type table<string, {bound: gpusim.Array?, writes: integer}>
local used_inputs = {}

---@param name string
---@param array gpusim.Array
local function remember_used_input(name, array)
  local binding, used = inputs.binding(name), { writes = native_cells.count_writes(array) }
  if binding then
    used.bound = arrays.like(array)
    binding.copy_to(used.bound)
  end
  used_inputs[name] = used
end

---@param path string
---@param settings gpusim.Settings
function loaded.load(path, settings)
  model, settings_at_load = command.load_model(path, settings), settings
  has_launched_at_load = session.seconds.kernel > 0
  has_read_output_folder = options.has_read_output_folder
  local is_bound = {}
  for name, input in pairs(inputs.all) do
    is_bound[input.array] = input.is_bound
    if has_launched_at_load or native_arrays.take_was_read(input.array) then
      remember_used_input(name, input.array)
    end
  end
  for _, array in pairs(model.reduce) do
    if arrays.is_array(array) and not is_bound[array] then
      first_contents[array] = arrays.clone(array)
    end
  end
end

---@param name string
---@param text string
function loaded.check_definition(name, text)
  if not options.kind(name) then
    error({ usage = ("the model has no option '%s'%s"):format(name,
      check.suggestion(name, options.names())) })
  end
  options.parse_param(name, text)
end

loaded.check_binding = options.check_input_name

---@param old table
---@param new table
---@param matters fun(key: string, value: any): boolean
---@return string? key
local function first_change(old, new, matters)
  for _, each in ipairs { old, new } do
    for key, value in pairs(each) do
      if old[key] ~= new[key] and matters(key, value) then return key end
    end
  end
end

---@param key string
---@param value any
---@return boolean
local function setting_matters(key, value)
  if type(value) == "table" or type(value) == "function" then return false end
  return not IS_FOR_ONE_RUN[key] or key == "output_folder" and has_read_output_folder
    or key == "seed" and (has_launched_at_load or host_random.has_drawn_at_load())
end

---@param name string
---@return boolean
local function definition_matters(name)
  return options.kind(name) ~= "param" or has_launched_at_load
end

---@param name string
---@param input gpusim.Input
---@return string?
local function input_change(name, input)
  local binding, used = inputs.binding(name), used_inputs[name]
  if not binding then return input.is_bound and "is no longer bound" or nil end
  if session.settings.defines[name] then return "is bound" end
  if inputs.mismatch(binding, input.array) then return "has another shape or type" end
  -- Once the copy has been overwritten, it can no longer tell.
  if used and (not used.bound or binding.copy_to(used.bound)
      or native_cells.count_writes(input.array) ~= used.writes) then
    used.bound = nil
    return "has changed, and the model uses its cells as it loads"
  end
end

---Why the model has to be loaded again, or nil.
---@param settings gpusim.Settings
---@return string?
function loaded.staleness(settings)
  session.settings = settings
  if has_launched_at_load and has_run then return "it calls gs.run as it loads" end
  local key = first_change(settings_at_load, settings, setting_matters)
  if key then return ("the setting '%s' has changed"):format(key) end
  key = first_change(settings_at_load.defines, settings.defines, definition_matters)
  if key then return ("the option '%s' has changed"):format(key) end
  for name, input in pairs(inputs.all) do
    local change = input_change(name, input)
    if change then return ("the input '%s' %s"):format(name, change) end
  end
end

---Brings in what the host program's arrays hold now.
---@return table<string, integer> writes each bound array's count
local function fill_inputs()
  local writes = {}
  for name, input in pairs(inputs.all) do
    local binding = inputs.binding(name)
    if binding then
      if not used_inputs[name] then binding.copy_to(input.array) end
      input.is_bound, first_contents[input.array] = true, nil
      writes[name] = native_cells.count_writes(input.array)
    end
  end
  return writes
end

---@param settings gpusim.Settings
---@return table?
function loaded.run(settings)
  session.settings = settings
  for name, text in pairs(settings.defines) do
    for param, value in next, options.parse_param(name, text) do param.default = value end
  end
  local writes = fill_inputs()
  if has_run then
    session.reset()
    for array, contents in next, first_contents do native_arrays.assign(array, contents) end
  end
  has_run = true
  local run = command.run_loaded(model, settings)
  for name, count in pairs(writes) do
    local array = inputs.all[name].array
    if native_cells.count_writes(array) ~= count and not settings.tune then
      settings.bindings[name].copy_from(array)
    end
  end
  -- Kernels that an earlier run left in memory count as cached.
  if run and run.backend ~= "lua" then run.cached = session.loads.compiled == 0 end
  return run
end

---For gpusim_run. Without bound arrays it needs none of the copies that this module keeps.
---@param path string
---@param settings gpusim.Settings
---@return table?
function loaded.run_once(path, settings)
  if not next(settings.bindings) then return command.run(path, settings) end
  loaded.load(path, settings)
  return loaded.run(settings)
end

return loaded
