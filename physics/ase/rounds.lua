-- Rounds of rays for a group of sample points, until each has the error that was asked for, or the
-- time is up. Every ray of every round counts in the result.
local gs = require "gpusim"

local rounds = { FEWEST_RAYS = 32 }

---@class gpusim.ase.Goal
---@field rays integer
---@field rtol number
---@field max_rays integer
---@field most_timed_rays integer takes the place of `max_rays` under a time limit
---@field is_pumped boolean if so, F = 0 may only mean that all rays missed the pumped region

-- Rounds aim below the goal, so that few points stop only because their error was underestimated.
local MARGIN, LEAST_GROWTH, MOST_GROWTH = 0.8, 2, 32
local MOST_TIMED_GROWTH = 8
local BLIND_GROWTH = 4 -- of a point that has light, but no error bar yet
local OPENING_RAYS, LONGEST_FIRST_PART, LONGEST_PART = 1 << 20, 1 << 26, 1 << 32

---@param goal gpusim.ase.Goal
---@param value number
---@param stderr number
---@return boolean
function rounds.falls_short(goal, value, stderr)
  local is_precise = value > 0 and stderr <= goal.rtol * value
  return goal.rtol > 0 and goal.is_pumped and not is_precise
end

---@param rays number
---@return integer
local function rounded_up(rays) return math.ceil(rays / rounds.FEWEST_RAYS) * rounds.FEWEST_RAYS end

---@param goal gpusim.ase.Goal
---@param value number
---@param stderr number
---@param convergence number
---@return number growth of a point's rays
local function growth_for_goal(goal, value, stderr, convergence)
  if not rounds.falls_short(goal, value, stderr) then return 1 end
  if value == 0 then return MOST_GROWTH end
  if not gs.isfinite(stderr) then return BLIND_GROWTH end
  local growth = (stderr / (MARGIN * goal.rtol * value)) ^ (1 / convergence)
  return math.max(LEAST_GROWTH, math.min(growth, MOST_GROWTH))
end

---Scales a round down to so many rays, or to none if its points cannot all have some.
---@param done integer[]
---@param wanted integer[]
---@param affordable number
local function shrink(done, wanted, affordable)
  local rays, points = 0, 0
  for segment, count in ipairs(wanted) do
    rays, points = rays + count - done[segment], points + (count > done[segment] and 1 or 0)
  end
  local part = affordable < points * rounds.FEWEST_RAYS / 2 and 0 or affordable / rays
  for segment, count in ipairs(part < 1 and wanted or {}) do
    wanted[segment] = math.min(count, done[segment] + rounded_up(part * (count - done[segment])))
  end
end

---A long round runs in parts that each serve all points, so that a stop leaves none without rays.
---@param done integer[]
---@param wanted integer[]
---@return integer[] # `wanted` itself for the last part
local function next_part(done, wanted)
  local before, after = 0, 0
  for segment, count in ipairs(wanted) do before, after = before + done[segment], after + count end
  local longest = before == 0 and LONGEST_FIRST_PART or math.max(LONGEST_PART, before)
  if after - before <= longest then return wanted end
  local part = table.move(wanted, 1, #wanted, 1, {})
  local rays = before == 0 and OPENING_RAYS or longest
  shrink(done, part, math.max(rays, #wanted * rounds.FEWEST_RAYS))
  return part
end

---A round that was stopped has reached only the first segments.
---@param done integer[]
---@param wanted integer[]
---@param rays integer that the round has run
local function add_rays(done, wanted, rays)
  for segment, count in ipairs(wanted) do
    local own = math.min(count - done[segment], rays)
    done[segment], rays = done[segment] + own, rays - own
  end
end

---@param done integer[]
---@param wanted integer[] gets the next round's totals
---@param flux {value: gpusim.Array, stderr: gpusim.Array}
---@param goal gpusim.ase.Goal
---@param convergence number
---@param is_timed boolean
local function grow(done, wanted, flux, goal, convergence, is_timed)
  local most = is_timed and goal.most_timed_rays or goal.max_rays
  for segment, rays in ipairs(done) do
    local growth = is_timed and (goal.rtol == 0 or rays < goal.rays) and MOST_TIMED_GROWTH
      or growth_for_goal(goal, flux.value:get(segment), flux.stderr:get(segment), convergence)
    if growth > 1 then wanted[segment] = math.min(rounded_up(rays * growth), most) end
  end
end

---Under a time limit all points start with few rays, which grow for as long as time allows.
---@param run function
---@param schedule gpusim.ase.Schedule
---@param wanted integer[] each segment's rays in the first round
---@param goal gpusim.ase.Goal
---@param convergence number
---@param time_left? fun(): number for this group
---@return table<string, {value: gpusim.Array, stderr: gpusim.Array}> tallies
---@return integer[] rays of each segment
---@return boolean is_stopped
function rounds.run(run, schedule, wanted, goal, convergence, time_left)
  local done, tallies, allowed = {}, nil, time_left and time_left()
  for segment, rays in ipairs(wanted) do
    done[segment], wanted[segment] = 0, time_left and math.min(rays, rounds.FEWEST_RAYS) or rays
  end
  while true do
    local part, left_before = next_part(done, wanted), time_left and time_left()
    if schedule:plan(done, part) == 0 then return assert(tallies), done, false end
    local results, facts = run { accumulate = tallies ~= nil, time = false }
    tallies = results
    add_rays(done, part, facts.samples)
    if facts.partial then return tallies, done, true end
    if part == wanted then
      grow(done, wanted, tallies.flux, goal, convergence, time_left ~= nil)
    end
    if time_left then
      local left = time_left()
      local seconds = left > 0 and 0.8 * left + 0.01 * allowed or 0
      shrink(done, wanted, facts.samples / (left_before - left) * seconds)
    end
  end
end

return rounds
