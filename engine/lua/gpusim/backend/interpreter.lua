-- The `lua` back end: the model's own functions in the Lua interpreter, one sample after another.
-- It shares no reduction code with the kernels, which makes it their oracle.
local OPERATORS = require "gpusim.backend.interpreted_operators"
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local generators = require "gpusim.native.random"
local host = require "gpusim.native.host"
local models = require "gpusim.model"
local running = require "gpusim.kernel.running"
local system = require "gpusim.native.system"

---@class gpusim.Store
---@field size integer
---@field cells table<integer, number[]> sparse, from 0; of "collect", the list of its records
---@field count integer of "collect"

---@alias gpusim.Stores table<gpusim.Plan, table<gpusim.Channel, gpusim.Store>>

---A store is sparse, so it tries at once whether its cells will fit when they are read.
---@param channel gpusim.Channel
---@param size integer
---@return gpusim.Store
local function new_store(channel, size)
  if channel.operator ~= "collect" then
    common.new_cells(channel, common.cell_fields(channel), channel.batches * size, false)
  end
  return { size = size, cells = {}, count = 0 }
end

---@param store gpusim.Store
---@param places integer
---@param cell integer
---@param value number
local function add_to_top(store, places, cell, value)
  for at = (places - 1) * store.size + cell, cell, -store.size do
    local held = store.cells[at]
    if held and held[1] >= value then return end
    if at + store.size < places * store.size then store.cells[at + store.size] = held end
    store.cells[at] = { value }
  end
end

---@param stores gpusim.Stores
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param positions table<string, integer>
---@return fun(channel: gpusim.Channel, batch: integer, cell: integer, ...: number)
local function reducer_for(stores, plan, job, positions)
  local own = stores[plan]
  return function(channel, batch, cell, ...)
    own[channel] = own[channel]
      or new_store(channel, common.size(channel, job.segments, plan.lanes))
    local store = own[channel]
    if channel.operator == "collect" then
      store.count = store.count + 1
      if store.count <= store.size then
        store.cells[store.count] = { positions.row * (plan.lanes or 1) + positions.lane, ... }
      end
      return
    end
    if channel.operator == "top" then return add_to_top(store, channel.batches, cell, ...) end
    local at = batch * store.size + cell
    if not store.cells[at] then
      store.cells[at] = {}
      for i, field in ipairs(common.cell_fields(channel)) do store.cells[at][i] = field.identity end
    end
    OPERATORS[channel.operator](channel, store.cells[at], ...)
  end
end

---Makes the named params dual numbers, whose derivatives only the tallies' siblings take.
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param interpreter gpusim.Interpreter
---@return table restorer when it is closed
local function use_duals(plan, job, interpreter)
  local duals, reduce = require "gpusim.backend.duals", interpreter.reduce
  function running.read_param(param)
    return duals.seeded(job.read_param(param), param.name, plan.derivatives)
  end
  function interpreter.reduce(...) return reduce(duals.all_plain(...)) end
  return require "gpusim.backend.duals_in_place"(plan.sample)
end

---@param plan gpusim.Plan
---@param job gpusim.Job
---@param interpreter gpusim.Interpreter
local function run_rows(plan, job, interpreter)
  local _ <close> = plan.derivatives and use_duals(plan, job, interpreter)
  local positions = interpreter.positions
  for row = job.first, job.first + job.count - 1 do
    while job.offsets and positions.segment_end <= row do
      positions.segment, positions.segment_start = positions.segment + 1, positions.segment_end
      positions.segment_end = job.offsets:get(positions.segment + 2)
    end
    for lane = 0, (plan.lanes or 1) - 1 do
      positions.row, positions.lane = row, lane
      generators.start_row(interpreter.generator, row)
      plan.sample()
    end
  end
end

---Slices cost it nothing, and change no bit of its sums. Its samples may build on what
---earlier ones have written to an array.
---@param plan gpusim.Plan
---@return gpusim.Kernel
local function prepare(plan)
  return { width = 2, unprobed_widths = 1, longest_slice = 0.25,
    needs_order = next(plan.writable) ~= nil }
end

---@param stores gpusim.Stores
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return number seconds
local function launch(stores, plan, job)
  local start = system.clock()
  if job.is_fresh then stores[plan] = {} end
  local positions = { segment = -1, segment_end = 0, total_rows = job.total_rows }
  local outer_reader = running.read_param
  running.read_param = job.read_param
  local generator, philox_rounds = models.generator(plan.model, job.default_rng)
  running.interpreter = {
    positions = positions, bits = plan.model.rng_bits,
    reduce = reducer_for(stores, plan, job, positions),
    generator = generators.new_generator(generator, job.seed, job.stream, philox_rounds),
  }
  host.trap_nan(job.trap_nan)
  local has_finished, problem = xpcall(run_rows, host.locate, plan, job, running.interpreter)
  host.trap_nan(false)
  running.interpreter, running.read_param = nil, outer_reader
  if has_finished then return system.clock() - start end
  if type(problem) ~= "string" then error(problem) end
  local stream = job.names_stream and ", stream " .. job.stream or ""
  local first_line, rest = problem:match("^([^\n]*)(.*)$")
  -- The library's own checks run when none of the model's functions is on the stack.
  local model = plan.model
  local blamed = model.integrand or model.step or model.source
  if type(blamed) == "function" and not first_line:find(":%d+:%d+: ") then
    local info = debug.getinfo(blamed, "S")
    first_line = ("%s:%d:1: %s"):format(info.short_src, info.linedefined, first_line)
  end
  local index = job.rows_before + positions.row + 1
  error(("%s (sample %d%s)%s"):format(first_line, index, stream, rest), 0)
end

---The count, and then each record's sample and fields, as the kernels lay them out.
---@param channel gpusim.Channel
---@param store gpusim.Store
---@return gpusim.Array
local function collected_words(channel, store)
  local words = { store.count }
  for _, record in ipairs(store.cells) do
    words[#words + 1] = record[1]
    for i, field in ipairs(channel.fields) do
      local value = record[i + 1]
      words[#words + 1] = field.type == "i64" and value
        or string.unpack("i8", string.pack("d", value))
    end
  end
  return arrays.array { type = "i64", shape = { #words }, fill = words }
end

---@param stores gpusim.Stores
---@param plan gpusim.Plan
---@param channel gpusim.Channel
---@return gpusim.Array?
---@return gpusim.Array?
local function read(stores, plan, channel)
  local store = stores[plan][channel]
  if not store then return nil end
  if channel.operator == "collect" then return collected_words(channel, store) end
  local field_types = {}
  for _, cell in next, store.cells do
    for i, value in ipairs(cell) do
      field_types[i] = math.type(value) == "float" and "f64" or field_types[i]
    end
  end
  local fields = common.cell_fields(channel, field_types)
  local cells = common.new_cells(channel, fields, channel.batches * store.size, true)
  local present = channel.per_segment and arrays.array { type = "u8", shape = { store.size } }
    or nil
  for at, cell in next, store.cells do
    local record = {}
    for i, field in ipairs(fields) do record[field.name or 1] = cell[i] end
    cells:set(at + 1, #fields > 1 and record or cell[1])
    if present then present:set(at % store.size + 1, 1) end
  end
  return cells, present
end

---@param channel gpusim.Channel
---@param store gpusim.Store
---@param words gpusim.Array
local function restore_records(channel, store, words)
  store.count = words:get(1)
  for number = 1, math.min(store.count, store.size) do
    local at = 2 + (number - 1) * (1 + #channel.fields)
    local record = { words:get(at) }
    for i, field in ipairs(channel.fields) do
      local word = words:get(at + i)
      record[i + 1] = field.type == "i64" and word or string.unpack("d", string.pack("i8", word))
    end
    store.cells[number] = record
  end
end

---@param channel gpusim.Channel
---@param store gpusim.Store
---@param held gpusim.ChannelTotals
local function restore_cells(channel, store, held)
  local fields = common.cell_fields(channel)
  for at = 0, channel.batches * store.size - 1 do
    local record, cell = held.cells:get(at + 1), {}
    local is_used = held.present and at < store.size and held.present:get(at + 1) == 1
    for i, field in ipairs(fields) do
      cell[i] = #fields > 1 and record[field.name] or record
      is_used = is_used or cell[i] ~= field.identity
    end
    store.cells[at] = is_used and cell or nil
  end
end

---@param stores gpusim.Stores
---@param plan gpusim.Plan
---@param job gpusim.Job
---@param held table<gpusim.Channel, gpusim.ChannelTotals>
local function restore(stores, plan, job, held)
  stores[plan] = {}
  for channel, own in next, held do
    local store = { size = common.size(channel, job.segments, plan.lanes), cells = {}, count = 0 }
    stores[plan][channel] = store
    if channel.operator == "collect" then
      restore_records(channel, store, own.cells)
    else
      restore_cells(channel, store, own)
    end
  end
end

---@return gpusim.Backend
local function open()
  local stores = setmetatable({}, { __mode = "k" })
  return {
    name = "lua", device = _VERSION, prepare = prepare,
    submit = function(plan, job)
      local seconds = launch(stores, plan, job)
      return function() return seconds end
    end,
    read = function(plan, channel) return read(stores, plan, channel) end,
    restore = function(plan, job, held) restore(stores, plan, job, held) end,
  }
end

return { open = open }
