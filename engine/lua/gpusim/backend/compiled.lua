-- The `cuda` and `cpu` back ends: compiles a plan, keeps its channels in arrays, and launches it.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local compile = require "gpusim.compile"
local devices = require "gpusim.native.devices"
local growing = require "gpusim.backend.growing"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local printing = require "gpusim.printing"
local races = require "gpusim.races"
local stand_ins = require "gpusim.stand_ins"
local system = require "gpusim.native.system"
local table_data = require "gpusim.tables.data"
local totals = require "gpusim.long.totals"
local variants = require "gpusim.backend.variants"

local compiled = {}

local BY_KEY = { __mode = "k" }
local UNPROBED_WIDTHS = 64
-- In seconds. On a GPU each slice of a walk ends in a tail, while the last samples finish.
local LONGEST_SLICE = { cpu = 0.25, cuda = 4 }

---@class (partial) gpusim.Backend
---@field number? integer of its device
---@field device_count? integer of those that it could have opened
---@field kind? string the same for devices that take the same source
---@field variants? table<gpusim.Plan, table<string, gpusim.Variants>>

---@class (partial) gpusim.Kernel
---@field loaded? userdata
---@field has_growing? boolean whether a collector of its grows
---@field blocks? integer the most that a launch has

---A channel's memory, in the form that a launch takes.
---@class gpusim.Storage
---@field cells gpusim.Array
---@field present? gpusim.Array
---@field strata_totals? gpusim.Array
---@field size integer
---@field copies integer
---@field identity? string one cell's bytes
---@field rate? gpusim.RecordRate of a collector that grows
---@field signature string its fields' types
---@field placement? gpusim.Placement that it was last found to fit

---@param channel gpusim.Channel
---@param fields gpusim.ChannelField[]
---@return string
function compiled.identity_bytes(channel, fields)
  if channel.operator == "collect" then return string.pack("i8", 0) end
  local bytes = {}
  for i, field in ipairs(fields) do
    bytes[i] = string.pack(field.type == "i64" and "i8" or "d", field.identity)
  end
  return table.concat(bytes)
end

---@param channel gpusim.Channel
---@return gpusim.Array
local function new_records(channel)
  return arrays.array { type = "i64", shape = { 1 + channel.cells * (1 + #channel.fields) } }
end

---Storage for this launch: `old` if it fits, else new, with the old totals unless the job is fresh.
---@param old gpusim.Storage?
---@param channel gpusim.Channel
---@param placement gpusim.Placement
---@param size integer
---@param blocks integer
---@param is_fresh boolean
---@return gpusim.Storage
local function fitting_storage(old, channel, placement, size, blocks, is_fresh)
  if channel.first_capacity then return assert(old) end -- growing.submit has made room
  local copies = placement.copies > 0 and placement.copies or blocks
  local has_shape = old and old.size == size and old.copies == copies
  if old and has_shape and old.placement == placement then return old end
  local fields = common.cell_fields(channel, placement)
  local identity, names = compiled.identity_bytes(channel, fields), {}
  for i, field in ipairs(fields) do names[i] = field.type end
  local signature = channel.operator == "collect" and "i64" or table.concat(names, " ")
  if old and has_shape and old.signature == signature then
    old.identity, old.placement = identity, placement
    return old
  end
  local storage = { size = size, copies = copies, identity = identity, signature = signature,
    placement = placement }
  if channel.operator == "collect" then
    storage.cells = new_records(channel)
    return storage
  end
  storage.cells = common.new_cells(channel, fields, copies * channel.batches * size, not is_fresh)
  storage.present = channel.per_segment and arrays.array { type = "u8", shape = { size } } or nil
  storage.strata_totals = channel.operator == "stratum"
    and arrays.array { shape = { operators.STRATA_TOTALS } } or nil
  if old and not is_fresh then
    if old.signature == signature then
      totals.each_piece(old.cells, channel.batches * size, function(cells, field, first, count)
        native_cells.set_column(storage.cells, field, first, count,
          native_cells.get_column(cells, field, first, count))
      end)
    else
      for i = 1, channel.batches * size do storage.cells:set(i, old.cells:get(i)) end
    end
    storage.present = old.present
  end
  return storage
end

---Storage that holds these totals: `old` if they are its own.
---@param old gpusim.Storage?
---@param channel gpusim.Channel
---@param size integer
---@param held gpusim.ChannelTotals
---@return gpusim.Storage
local function restored_storage(old, channel, size, held)
  if old and old.cells == held.cells then
    old.strata_totals = held.strata_totals
    return old
  end
  local cells = held.cells
  if channel.first_capacity then return growing.restored(channel, cells) end
  if channel.operator == "collect" then
    cells = old and old.cells or new_records(channel)
    local count = math.min(#cells, #held.cells)
    native_cells.set_column(cells, 1, 0, count, native_cells.get_column(held.cells, 1, 0, count))
  end
  return { cells = cells, present = held.present, strata_totals = held.strata_totals, size = size,
    copies = 1, signature = common.signature(cells) }
end

---@param name "cuda"|"cpu"
---@param plan gpusim.Plan
---@param compilation gpusim.Compilation
---@param blocks integer
---@param processors integer
---@return gpusim.Kernel
local function describe_kernel(name, plan, compilation, blocks, processors)
  local threads = name == "cuda" and blocks * compilation.block or 2 * processors
  -- A kernel that streams its rows from memory has no loop, and so no slow samples.
  local is_streamed, limits = compilation.row_limit < 1 << 62, compilation.target.limits
  local has_growing = false
  for _, channel in ipairs(compilation.channels) do
    has_growing = has_growing or channel.first_capacity ~= nil
  end
  return {
    compilation = compilation, blocks = blocks, width = (threads // (plan.lanes or 1) // 2 + 1) * 2,
    unprobed_widths = is_streamed and math.huge or UNPROBED_WIDTHS,
    longest_slice = LONGEST_SLICE[name], is_repeatable = name == "cpu" or not plan.model.step,
    is_watched = limits and limits.has_watchdog, has_growing = has_growing,
  }
end

---Ctrl-C reaches the C compiler too, and its failure is then just the stop. MPI ranks can stop only
---together, so they compile again.
---@param session gpusim.Session
---@param device userdata
---@param compilation gpusim.Compilation
local function load_kernel(session, device, compilation)
  local has_loaded, outcome, blocks, is_cached = pcall(devices.load, device, compilation.program,
    compilation.kernel, session:stop_flag())
  if has_loaded then return outcome, blocks, is_cached end
  local is_stopping = session.settings.is_stopping
  if not (is_stopping and is_stopping()) then error(outcome, 0) end
  if session.ranks.count == 1 then session:stop_here() end
  return devices.load(device, compilation.program, compilation.kernel)
end

---@param session gpusim.Session
---@param name "cuda"|"cpu"
---@param number integer of the GPU, which wraps around
---@param siblings gpusim.Backend[] those that are open; a device of the same kind shares its source
---@return gpusim.Backend?
---@return string? problem
function compiled.open(session, name, number, siblings)
  local device, device_name, arch, processors, limits, device_count = devices.open_device(name,
    name == "cuda" and number or session.settings.threads or session.ranks.cores)
  if not device then return nil, device_name end
  device_count = device_count or 1

  local backend = { name = name, device = device_name, handle = device,
    number = number % device_count, device_count = device_count,
    cache_bytes = limits and limits.cache_bytes,
    kind = ("%s %s %s"):format(device_name, arch, limits and limits.has_watchdog),
    variants = setmetatable({}, BY_KEY) }
  for _, sibling in ipairs(siblings) do
    if sibling.kind == backend.kind then backend.variants = sibling.variants end
  end

  ---@type table<gpusim.Plan, gpusim.PlanState>
  local states = setmetatable({}, BY_KEY)
  ---@type table<gpusim.Compilation, gpusim.Kernel>
  local kernels = setmetatable({}, BY_KEY)
  local watches = setmetatable({}, { __mode = "v" })

  local function variant(plan, job, may_stream)
    local offset_type = job.offsets and job.offsets.type
    local own = backend.variants[plan] or {}
    backend.variants[plan] = own
    local key = (offset_type or "") .. (may_stream and " streams" or "")
      .. (session.settings.trap_nan and " traps " or " ") .. (session.default_rng or "")
    own[key] = own[key] or {}
    local is_unchanged = job.is_repeat or plan.model == session.unchanged_model
    return is_unchanged and own[key].latest
      or variants.choose(session, plan.model, own[key], function()
        return compile.plan(session, plan, { arch = arch, device = device_name, limits = limits },
          offset_type, may_stream)
      end)
  end

  function backend.prepare(plan, job)
    local start = system.clock()
    states[plan] = states[plan] or { storage = {} }
    local compilation = variant(plan, job, true)
    if math.max(job.total_rows, job.first + job.count) > compilation.row_limit then
      compilation = variant(plan, job, false)
    end
    table_data.refresh(compilation.arrays)
    if plan.writes_arrays then stand_ins.check_overlap(compilation, plan) end
    for _, warning in pairs(compilation.warnings) do session:note(warning) end -- in every run
    if not kernels[compilation] then
      local loaded, blocks, is_cached = load_kernel(session, device, compilation)
      kernels[compilation] = describe_kernel(name, plan, compilation, blocks, processors)
      kernels[compilation].loaded = loaded
      local outcome = is_cached and "cached" or "compiled"
      session.loads[outcome] = session.loads[outcome] + 1
      local warning = devices.take_warning(device)
      if warning then session:note("warning: " .. warning) end
    end
    session.seconds.compile = session.seconds.compile + system.clock() - start
    return kernels[compilation]
  end

  ---@param plan gpusim.Plan
  ---@param kernel gpusim.Kernel
  ---@param job gpusim.Job
  ---@return gpusim.Wait
  local function submit_part(plan, kernel, job)
    local compilation = assert(kernel.compilation)
    local old = states[plan].storage
    local storage, outputs, params = job.is_fresh and {} or old, {}, {}
    for i, channel in ipairs(compilation.channels) do
      local size = common.size(channel, job.segments, plan.lanes)
      outputs[i] = fitting_storage(old[channel], channel, compilation.placements[i], size,
        kernel.blocks, job.is_fresh)
      storage[channel] = outputs[i]
    end
    states[plan].storage = storage
    for i, param in ipairs(compilation.params) do params[i] = job.read_param(param) end
    local shadows, clears_shadows = races.shadows_for(watches, compilation, plan, job)
    local logs = printing.logs_for(session, compilation, plan, job)
    local pending = devices.submit(kernel.loaded, {
      first = job.first, count = job.count, total_rows = job.total_rows, offsets = job.offsets,
      seed = job.seed, stream = job.stream, is_fresh = job.is_fresh, logs = logs,
      is_continued = job.is_continued, shadows = shadows, clears_shadows = clears_shadows,
      stays_on_device = job.stays_on_device,
      rows_before = job.rows_before, named_stream = job.names_stream and job.stream or -1,
      outputs = outputs, params = params, arrays = compile.arrays_to_launch(compilation),
    })
    return function()
      local _ <close> = logs
      return devices.wait(pending)
    end
  end

  function backend.submit(plan, job)
    local kernel = job.kernel or backend.prepare(plan, job)
    if not kernel.has_growing then return submit_part(plan, kernel, job) end
    return growing.submit(plan, kernel.compilation.channels, states[plan], job, function(part)
      return submit_part(plan, kernel, part)
    end)
  end

  function backend.read(plan, channel)
    local storage = states[plan].storage[channel]
    if storage then return storage.cells, storage.present, storage.strata_totals end
  end

  function backend.restore(plan, job, held)
    local old, storage = states[plan].storage, {}
    for channel, own in next, held do
      storage[channel] = restored_storage(old[channel], channel,
        common.size(channel, job.segments, plan.lanes), own)
    end
    states[plan].storage = storage
  end

  return backend
end

return compiled
