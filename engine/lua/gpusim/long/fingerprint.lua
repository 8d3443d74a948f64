-- A hash of all that decides what a launch computes, and of nothing that only changes its speed.
-- It holds for one build of gpusim, since it covers the IR.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local native_cells = require "gpusim.native.cells"
local system = require "gpusim.native.system"
local totals = require "gpusim.long.totals"

local fingerprint = {}

local STANDARD_LIBRARIES = " coroutine debug io math os package string table utf8 "
local KERNEL_KEYS = { "source", "step", "integrand", "draw_point", "observe", "renumber", "real",
  "rng", "rng_bits", "max_steps", "reduce" }

---@type table<gpusim.Array, {writes: integer, hash: string}>
local hashed = setmetatable({}, { __mode = "k" })

---@param array gpusim.Array
---@return string
function fingerprint.of_array(array)
  local writes = native_cells.count_writes(array)
  if not hashed[array] or hashed[array].writes ~= writes then
    local hash = common.signature(array) .. " " .. table.concat(array.shape, " ")
    totals.each_piece(array, nil, function(...)
      hash = system.hash(hash .. system.hash(native_cells.get_column(...)))
    end)
    hashed[array] = { writes = writes, hash = hash }
  end
  return hashed[array].hash
end

---@param value any
---@return string
local function plain_text(value)
  if arrays.is_array(value) then return fingerprint.of_array(value) end
  local is_plain = type(value) == "number" or type(value) == "string" or type(value) == "boolean"
  return is_plain and ("%q"):format(value) or type(value)
end

---The `lua` back end compiles nothing, so its program is all that the model's functions can reach.
---@param session gpusim.Session
---@param model gpusim.Model
---@param job gpusim.Job
---@param add fun(value: any)
local function add_closures(session, model, job, add)
  local seen, queue = { [print] = "print", [session] = "session" }, {} -- these differ between ranks
  for name, module in pairs(package.loaded) do
    local is_library = name:match("^gpusim%f[.\0]") or STANDARD_LIBRARIES:find(" " .. name .. " ",
      1, true)
    seen[module] = is_library and name or nil
  end
  local function visit(value)
    local has_parts = type(value) == "table" or type(value) == "function"
    if has_parts and not seen[value] then
      queue[#queue + 1] = value
      seen[value] = "#" .. #queue
    end
    add(has_parts and seen[value] or value)
  end
  for _, key in ipairs(KERNEL_KEYS) do visit(model[key]) end
  for _, value in ipairs(queue) do
    if type(value) == "table" then
      local keys = {}
      for key, member in next, value do keys[key] = member end -- past any __pairs
      for key, member in pairs(keys) do
        -- A finished launch leaves these two on a tally, for the samplers.
        if plain_text(key) ~= type(key) and key ~= "strata_errors" and key ~= "batch_sums" then
          add(key)
          visit(member)
        end
      end
      visit(getmetatable(value))
    elseif debug.getinfo(value, "S").what ~= "C" then
      add(system.hash(string.dump(value, true)))
      for i = 1, debug.getinfo(value, "u").nups do
        visit((select(2, debug.getupvalue(value, i))))
      end
    end
  end
  for name, value in pairs(job.params) do
    add(name)
    add(value)
  end
end

---@param session gpusim.Session
---@param plan gpusim.Plan
---@param job gpusim.Job
---@return string digest of 16 bytes
function fingerprint.of_launch(session, plan, job)
  local parts, compilation = {}, job.kernel.compilation
  local function add(value) parts[#parts + 1] = plain_text(value) end
  for _, key in ipairs { "count", "total_rows", "offsets", "seed", "stream", "is_fresh" } do
    add(job[key])
  end
  add(plan.model.name)
  add(plan.lanes)
  for _, channel in ipairs(totals.channels_of(plan)) do add(channel.name) end
  for _, array in ipairs(totals.arrays_of(plan)) do add(array) end
  if compilation then
    add(compilation.identity)
    for _, channel in ipairs(compilation.channels) do add(channel.name) end
    for _, param in ipairs(compilation.params) do add(job.read_param(param)) end
    for _, array in ipairs(compilation.arrays) do add(array) end
  else
    add_closures(session, plan.model, job, add)
  end
  return system.hash(table.concat(parts, "\n"))
end

return fingerprint
