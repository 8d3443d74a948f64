-- A run that ends once enough photons are detected. Its rounds shrink as the goal nears, so that
-- the last one seldom passes it.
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

---@param run function the drive's
---@param time_left? fun(): number
---@param most? integer photons
---@param quota integer
---@param count_in fun(raw: table): integer
---@return table raw
---@return integer photons
return function(run, time_left, most, quota, count_in)
  local raw, facts
  local count, photons, limit = 0, 0, most or MOST_PHOTONS
  repeat
    local samples = math.floor(math.min(next_round(quota - count, count, photons), limit - photons))
    raw, facts = run { samples = samples, accumulate = photons > 0 }
    count, photons = count_in(raw), photons + facts.samples
  until count >= quota or photons == limit or facts.partial or time_left and time_left() <= 0
  return raw, photons
end
