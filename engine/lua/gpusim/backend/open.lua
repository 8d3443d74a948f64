-- Opens the back end and the devices that the settings name.
local compiled = require "gpusim.backend.compiled"

---@param text string? the setting
---@return integer[]? numbers nil unless it lists some
local function listed_numbers(text)
  if not text or text == "all" then return nil end
  local numbers = {}
  for digits in text:gmatch("%d+") do table.insert(numbers, math.tointeger(tonumber(digits))) end
  return numbers
end

---The ranks of a node take the devices in turn. If those are too few, several ranks share one.
---@param numbers integer[]
---@param ranks gpusim.Ranks
---@return integer[]
local function own_numbers(numbers, ranks)
  local own = {}
  for i = ranks.rank_on_node + 1, #numbers, ranks.count_on_node do table.insert(own, numbers[i]) end
  own[1] = own[1] or numbers[ranks.rank_on_node % #numbers + 1]
  return own
end

---@param numbers integer[]
---@param name string of the back end
---@param count integer of its devices
local function check_numbers(numbers, name, count)
  local highest = math.max(table.unpack(numbers))
  if highest < count then return end
  error({ usage = ("there is no device %d: %s"):format(highest,
    name ~= "cuda" and ("the %s back end has only device 0"):format(name)
    or ("%s visible; see nvidia-smi -L and CUDA_VISIBLE_DEVICES"):format(
      count == 1 and "only GPU 0 is" or ("the GPUs 0 to %d are"):format(count - 1))) })
end

---@param session gpusim.Session
---@param name "cuda"|"cpu"
---@return gpusim.Backend?
---@return string? problem of the first device
local function open_compiled(session, name)
  local ranks, setting = session.ranks, session.settings.devices
  local numbers = listed_numbers(setting)
  local first, problem = compiled.open(session, name,
    numbers and own_numbers(numbers, ranks)[1] or ranks.rank_on_node, {})
  if not (first and setting) then return first, problem end
  if not numbers then
    numbers = {}
    for i = 1, first.device_count do numbers[i] = i - 1 end
  end
  check_numbers(numbers, name, first.device_count)
  local members, own = { first }, own_numbers(numbers, ranks)
  for i = 2, #own do
    local member, failure = compiled.open(session, name, own[i], members)
    members[i] = member or error({ message = ("cannot use device %d: %s"):format(own[i], failure) })
  end
  return #members > 1 and require("gpusim.backend.shared").new(session, members) or first
end

---@param session gpusim.Session
---@param name string
---@return gpusim.Backend
return function(session, name)
  if name == "lua" then
    check_numbers(listed_numbers(session.settings.devices) or { 0 }, name, 1)
    return require("gpusim.backend.interpreter").open()
  end
  local backend, problem = open_compiled(session, name == "cpu" and "cpu" or "cuda")
  if not backend and name == "auto" then
    -- The CPU cannot stand in for a device other than 0, so say why there is no GPU.
    if (session.settings.devices or ""):find("[1-9]") then error({ message = problem }) end
    session:note(("note: running on the CPU: %s"):format(problem))
    backend, problem = open_compiled(session, "cpu")
  end
  return backend or error({ message = problem })
end
