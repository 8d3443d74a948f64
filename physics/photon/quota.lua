-- A run that ends once enough photons are detected.
local quota = {}

local MOST_GROWTH, SHORTFALL_SIGMAS, LAST_ROUNDS = 1000, 3, 20
local MOST_PHOTONS = 1 << 62

---@param wanted integer detections that are still missing
---@param count integer so far
---@param photons integer so far
---@return number
local function next_round(wanted, count, photons)
  local aim = math.max(wanted - SHORTFALL_SIGMAS * math.sqrt(wanted), wanted / LAST_ROUNDS)
  local high_rate = (math.sqrt(count) + 1) ^ 2 / math.max(photons, 1)
  return math.max(wanted, math.min(aim / high_rate, MOST_GROWTH * photons))
end

---The rounds shrink as the goal nears, so that the last one seldom passes it.
---@param run function the drive's
---@param time_left? fun(): number
---@param most? integer photons
---@param goal integer
---@param count_in fun(raw: table): integer
---@return table raw
---@return integer photons
function quota.in_rounds(run, time_left, most, goal, count_in)
  local raw, facts
  local count, photons, limit = 0, 0, most or MOST_PHOTONS
  repeat
    local samples = math.floor(math.min(next_round(goal - count, count, photons), limit - photons))
    raw, facts = run { samples = samples, accumulate = photons > 0 }
    count, photons = count_in(raw), photons + facts.samples
  until count >= goal or photons == limit or facts.partial or time_left and time_left() <= 0
  return raw, photons
end

---For photons that must be told by their indices alone. Each launch starts over, until one has
---enough. Its records say which photon was the last that is needed.
---@param run function the drive's
---@param time_left? fun(): number
---@param most? integer photons
---@param goal integer
---@return table raw
---@return integer photons
function quota.in_one_stream(run, time_left, most, goal)
  local limit = most or MOST_PHOTONS
  local raw, facts = run { samples = math.min(goal, limit) }
  while raw.records.count ~= goal and not facts.partial and not (time_left and time_left() <= 0) do
    local count = raw.records.count
    local growth = (math.sqrt(goal) + SHORTFALL_SIGMAS) ^ 2 / math.max(count, goal / MOST_GROWTH)
    local samples = count > goal and raw.records.value.photon:get(goal)
      or math.floor(math.min(facts.samples * growth + 1, limit))
    if samples == facts.samples then break end
    raw, facts = run { samples = samples, stream = facts.stream, independent = true }
  end
  raw.records.stream = facts.stream
  return raw, facts.samples
end

return quota
