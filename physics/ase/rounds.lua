-- Rounds of rays for a group of sample points, until each has the error that was asked for, or the
-- time is up. Every ray of every round counts in the result. All tetrahedra are like one point.
local check = require "gpusim.check"
local gs = require "gpusim"

local rounds = { FEWEST_RAYS = 32 }

---What ase.model and ase.evolve both take.
---@class gpusim.ase.RayOptions
---@field crystal gpusim.ase.Crystal
---@field reflections? boolean
---@field rays? number for each sample point or cell; with `rtol`, in the first round
---@field rtol? number the relative standard error to reach; 0 for one round
---@field max_rays? number
---@field name? string
---@field real? "f32"|"f64"
---@field seed? integer
---@field tuning? gpusim.Knobs

---@alias gpusim.ase.Tracing {real: string, math: string, has_reflections: boolean, seed?: integer}

---@class gpusim.ase.Goal
---@field rays integer
---@field fewest_rays integer with which a run under a time limit begins
---@field cells integer that share these rays
---@field rtol number
---@field max_rays integer
---@field most_timed_rays integer takes the place of `max_rays` under a time limit
---@field is_pumped boolean if so, F = 0 may only mean that all rays missed the pumped region

-- Rounds aim below the goal, so that few points stop only because their error was underestimated.
local MARGIN, LEAST_GROWTH, MOST_GROWTH = 0.8, 2, 32
local MOST_TIMED_GROWTH = 8
local BLIND_GROWTH = 4 -- of a point that has light, but no error bar yet
local OPENING_RAYS, LONGEST_FIRST_PART, LONGEST_PART = 1 << 20, 1 << 26, 1 << 32
local MOST_RAYS, MOST_SHARED_RAYS = 1 << 36, 1 << 56
-- ASE grows faster than β, so the noise in a replica's β lowers its gain, in proportion to
-- 1 / rays. With so many in a step, that stays near a sixth of the error even under strong ASE.
local FEWEST_RAYS_A_STEP = 1 << 14
local USUAL_MAX_RAYS, USUAL_MAX_SHARED_RAYS = 1e8, 1 << 34

---@param rays number
---@return integer
local function rounded_up(rays) return math.ceil(rays / rounds.FEWEST_RAYS) * rounds.FEWEST_RAYS end

---@param options gpusim.ase.RayOptions
---@param is_evolving? boolean if so, rays come in sets that replicas can share
---@return gpusim.ase.Goal
function rounds.check_goal(options, is_evolving)
  local crystal = options.crystal
  local is_shared = crystal.cells == "tetrahedra"
  local cells = is_shared and #crystal.mesh.cells or 1
  local most = math.min(MOST_RAYS, MOST_SHARED_RAYS // cells)
  local rays = check.integer(options.rays or 1e4, "`rays`", is_shared and 1 or rounds.FEWEST_RAYS,
    most)
  local rtol = check.number(options.rtol or 0, "`rtol`")
  if rtol < 0 then check.fail("`rtol` must be positive, or 0 for a single round, not %s", rtol) end
  local max_rays = check.integer(options.max_rays
    or math.max(rays, math.min(USUAL_MAX_RAYS, USUAL_MAX_SHARED_RAYS // cells)), "`max_rays`", rays,
    most)
  local least = is_evolving and FEWEST_RAYS_A_STEP / (is_shared and 1
    or crystal.mesh.planes * #crystal.mesh.points) or 0
  local function total(count)
    return is_evolving and rounded_up(math.max(count * cells, least)) or count * cells
  end
  return { rays = total(rays), rtol = rtol, max_rays = total(max_rays), cells = cells,
    fewest_rays = rounded_up(total(1)),
    most_timed_rays = total(options.max_rays and max_rays or most),
    is_pumped = is_evolving or crystal.beta:max() > 0 }
end

---@param options gpusim.ase.RayOptions
---@return gpusim.ase.Tracing
function rounds.check_tracing(options)
  local real = check.choice(options.real or "f32", { "f32", "f64" }, "`real`")
  check.choice(options.reflections or false, { true, false }, "`reflections`")
  return { real = real, math = real == "f32" and "fast" or "exact", seed = options.seed,
    has_reflections = options.reflections ~= false }
end

---@param samples any that a drive is given
---@param own any those of its model
function rounds.refuse_count(samples, own)
  if math.type(samples) and samples ~= own then
    check.fail("a number of samples, as from -n, does not apply to this model; set its `rays`")
  end
end

---@param goal gpusim.ase.Goal
---@param culprits string
---@param time_left? function
function rounds.warn(goal, culprits, time_left)
  gs.note(("warning: %s did not reach rtol = %g within %s"):format(culprits, goal.rtol,
    time_left and "the time" or "max_rays = " .. goal.max_rays // goal.cells))
end

---@param goal gpusim.ase.Goal
---@param value number
---@param stderr number
---@return boolean
function rounds.falls_short(goal, value, stderr)
  local is_precise = value > 0 and stderr <= goal.rtol * value
  return goal.rtol > 0 and goal.is_pumped and not is_precise
end

---@param goal gpusim.ase.Goal
---@param schedule gpusim.ase.Schedule
---@param tallies table
---@param done integer[]
---@return boolean
function rounds.any_falls_short(goal, schedule, tallies, done)
  for segment, rays in ipairs(goal.rtol > 0 and done or {}) do
    if rays > 0 and rounds.falls_short(goal, schedule:flux(tallies, segment)) then return true end
  end
  return false
end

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
    local own = count - done[segment] < rays and count - done[segment] or rays
    done[segment], rays = done[segment] + own, rays - own
  end
end

---@param done integer[]
---@param wanted integer[] gets the next round's totals
---@param schedule gpusim.ase.Schedule
---@param tallies table
---@param goal gpusim.ase.Goal
---@param is_timed boolean
local function grow(done, wanted, schedule, tallies, goal, is_timed)
  local most = is_timed and goal.most_timed_rays or goal.max_rays
  for segment, rays in ipairs(done) do
    local growth = MOST_TIMED_GROWTH
    if not (is_timed and (goal.rtol == 0 or rays < goal.rays)) then
      local value, stderr = schedule:flux(tallies, segment)
      growth = growth_for_goal(goal, value, stderr, schedule.convergence)
    end
    if growth > 1 then wanted[segment] = math.min(rounded_up(rays * growth), most) end
  end
end

---Under a time limit all points start with few rays, which grow for as long as time allows.
---@param run function
---@param schedule gpusim.ase.Schedule
---@param wanted integer[] each segment's rays in the first round
---@param goal gpusim.ase.Goal
---@param time_left? fun(): number for this group
---@param inputs? table for each run
---@return table<string, {value: gpusim.Array, stderr: gpusim.Array}> tallies
---@return integer[] rays of each segment
---@return boolean is_stopped
function rounds.run(run, schedule, wanted, goal, time_left, inputs)
  local done, tallies, allowed = {}, nil, time_left and time_left()
  for segment, rays in ipairs(wanted) do
    done[segment], wanted[segment] = 0, time_left and math.min(rays, goal.fewest_rays) or rays
  end
  while true do
    local part, left_before = next_part(done, wanted), time_left and time_left()
    if schedule:plan(done, part) == 0 then return assert(tallies), done, false end
    local results, facts = run { accumulate = tallies ~= nil, time = false, inputs = inputs,
      samples = schedule.samples }
    tallies = results
    add_rays(done, part, facts.samples)
    if facts.partial then return tallies, done, true end
    if part == wanted then
      if goal.rtol == 0 and not time_left then return tallies, done, false end
      grow(done, wanted, schedule, tallies, goal, time_left ~= nil)
    end
    if time_left then
      local left = time_left()
      local seconds = left > 0 and 0.8 * left + 0.01 * allowed or 0
      shrink(done, wanted, facts.samples / (left_before - left) * seconds)
    end
  end
end

return rounds
