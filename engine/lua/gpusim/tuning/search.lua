-- Tunes one kernel: varies a knob at a time, and keeps each change that makes it faster.
local Trial = require "gpusim.tuning.trial"
local candidates_for = require "gpusim.tuning.candidates"
local knobs = require "gpusim.tuning.knobs"
local system = require "gpusim.native.system"

local TRIAL_SECONDS, TRIALS_IN_BUDGET = 0.1, 150
-- A trial lasts several times as long as an empty launch, which clears and folds the reducers.
local OVERHEADS_A_TRIAL, LONG_TRIALS_IN_BUDGET, MOST_GROWTH = 4, 50, 32
local MOST_CHECKED_CELLS = 1 << 24 -- more take seconds, so only those that would win are checked
local PROBE_SHARE, HOPELESS = 1 / 32, 2 -- a candidate this much slower in a probe goes no further
local PAST_BEST_UNROLL = 1.03 -- so much slower than the value before
local MOST_REPEATS, CONFIRMATIONS = 15, 5
local LEAST_GAIN = { gpu = 1.01, cpu = 1.03 } -- below these lies noise

---@class gpusim.TuningRow
---@field tuning string
---@field seconds? number
---@field speed? number against the default
---@field result string "same", or what is wrong

---@class gpusim.Search
---@field kernel gpusim.Surveyed
---@field budget number
---@field job gpusim.Job of a trial
---@field probe? gpusim.Job
---@field expected table<gpusim.Job, table>
---@field default gpusim.Trial
---@field default_seconds number
---@field probe_seconds number
---@field trial_seconds number to spend on one timing
---@field unchecked table<string, boolean> results that differ between two default runs
local Search = {}
Search.__index = Search

---@param values number[]
---@return number
local function median(values)
  table.sort(values)
  return values[(#values + 1) // 2]
end

---With its share of the time that copying arrays into other layouts adds to a run.
---@param trial gpusim.Trial
---@return number
function Search:time(trial)
  local times, began = {}, system.clock()
  repeat
    table.insert(times, trial:time(self.job))
  until system.clock() - began > self.trial_seconds / 2 or #times == MOST_REPEATS
  local run_share = self.job.count / self.kernel.planned_rows
  return median(times) + trial.compilation.copying_seconds * run_share
end

---The names of the results in which a trial, which has just run the job, departs from the default.
---@param trial gpusim.Trial
---@param job gpusim.Job
---@return string[]
function Search:check(trial, job)
  local results = trial:results(job)
  local expected = self.expected[job] or self.default:run(job)
  self.expected[job] = expected
  if #trial:differences(expected, results) == 0 then return {} end
  for _, name in ipairs(trial:differences(expected, self.default:run(job))) do
    expected[name], self.unchecked[name] = nil, true
  end
  return trial:differences(expected, results)
end

---The share of the launch that makes a trial. The survey gives only a first guess, since its
---launches were the first to touch their memory.
---@return number share
---@return number overhead
function Search:find_share()
  local job = self.kernel.job
  local function time(share) return self.default:time(Trial.scaled(job, share)) end
  local single_row = 1 / job.total_rows
  local overhead = math.min(time(single_row), time(single_row))
  local wanted = math.max(self.trial_seconds,
    math.min(OVERHEADS_A_TRIAL * overhead, self.budget / LONG_TRIALS_IN_BUDGET))
  local share = math.max(wanted * self.kernel.rows / self.kernel.seconds, 1) * single_row
  while share < 1 do
    local growth = wanted / math.max(time(share) - overhead, wanted / MOST_GROWTH)
    if growth < 2 then return share, overhead end
    share = share * growth
  end
  return 1, overhead
end

---@param kernel gpusim.Surveyed
---@param budget number
---@return gpusim.Search
local function start(kernel, budget)
  local search = setmetatable({
    kernel = kernel, budget = budget, expected = {}, unchecked = {},
    trial_seconds = math.min(TRIAL_SECONDS, budget / TRIALS_IN_BUDGET),
    default = Trial.new(kernel, kernel.compilation.knobs),
  }, Search)
  local share, overhead = search:find_share()
  search.job = Trial.scaled(kernel.job, share)
  search.default:time(search.job) -- the first launch of a size is slower
  search.default_seconds = search:time(search.default)
  if search.default_seconds > math.max(PROBE_SHARE * search.trial_seconds,
    2 * OVERHEADS_A_TRIAL * overhead) then
    search.probe = Trial.scaled(kernel.job, share * PROBE_SHARE)
    search.probe_seconds = search.default:time(search.probe)
  end
  return search
end

---@param trial gpusim.Trial
---@return number seconds
---@return gpusim.Job job the one that it has run last
function Search:measure(trial)
  -- A probe has too few rows to fill the device once each thread must take many.
  if self.probe and not trial.compilation.knobs.samples_per_thread then
    trial:time(self.probe)
    local slowdown = trial:time(self.probe) / self.probe_seconds
    if slowdown > HOPELESS then return slowdown * self.default_seconds, self.probe end
  end
  trial:time(self.job)
  return self:time(trial), self.job
end

---@param trial gpusim.Trial
---@param to_beat number seconds
---@return gpusim.TuningRow
function Search:try(trial, to_beat)
  local seconds, job = self:measure(trial)
  local row = { tuning = knobs.text(trial.compilation.knobs), seconds = seconds,
    speed = self.default_seconds / seconds, result = "not compared" }
  if seconds < to_beat or trial:cells(job) <= MOST_CHECKED_CELLS then
    local differences = self:check(trial, job)
    row.result = #differences == 0 and "same" or "differs in " .. table.concat(differences, ", ")
  end
  return row
end

---Noise alone makes the best of many look faster, so the winner meets the default afresh.
---@param winner gpusim.Trial
---@return number speed
function Search:confirm(winner)
  local ratios = {}
  for i = 1, CONFIRMATIONS do ratios[i] = self:time(self.default) / self:time(winner) end
  return median(ratios)
end

---@param problem any
---@return string
local function first_line(problem)
  return (tostring(type(problem) == "table" and problem.message or problem):match("[^\n]*"))
end

---@param kernel gpusim.Surveyed
---@param budget number seconds
---@param is_stopping fun(): boolean
---@return gpusim.Knobs winner
---@return table account
return function(kernel, budget, is_stopping)
  local deadline = system.clock() + budget
  local _ <close> = Trial.lend_inputs(kernel)
  local search, slowest = start(kernel, budget), 0.0
  local least_gain = LEAST_GAIN[kernel.compilation.skeleton == "cpu" and "cpu" or "gpu"]
  local best, best_seconds, untried = search.default, search.default_seconds, 0
  local rows = { { tuning = knobs.text(best.compilation.knobs), seconds = best_seconds, speed = 1.0,
    result = "default" } }
  local seconds_of = { [best:text()] = best_seconds }

  ---@param candidate gpusim.Knobs
  ---@return number seconds
  local function try(candidate)
    local trial = Trial.new(kernel, candidate)
    local text = trial:text()
    if seconds_of[text] then return seconds_of[text] end
    local row = search:try(trial, best_seconds / least_gain)
    table.insert(rows, row)
    if row.result == "same" and row.seconds < best_seconds / least_gain then
      best, best_seconds = trial, row.seconds
    end
    seconds_of[text] = row.seconds
    return row.seconds
  end

  for _, group in ipairs(candidates_for(kernel)) do
    local base, before = best.compilation.knobs, math.huge
    for _, change in ipairs(group) do
      local began, candidate = system.clock(), knobs.with(base, change)
      local reserve = slowest
        + 2 * CONFIRMATIONS * math.max(search.trial_seconds, search.default_seconds)
      if began + reserve > deadline or is_stopping() then
        untried = untried + 1
      else
        local has_run, outcome = pcall(try, candidate)
        if not has_run then
          table.insert(rows, { tuning = knobs.text(candidate), result = first_line(outcome) })
        end
        collectgarbage() -- a candidate's reducers may fill much of the device
        slowest = math.max(slowest, system.clock() - began)
        -- Lower caps would only spill more, and more unrolling would only compile for longer.
        local seconds = has_run and outcome or math.huge
        if change.registers and seconds > HOPELESS * search.default_seconds
          or change.unroll and seconds > PAST_BEST_UNROLL * before then
          break
        end
        before = seconds
      end
    end
  end

  local speed = best ~= search.default and not is_stopping() and search:confirm(best) or 1.0
  if speed < least_gain then best, speed = search.default, 1.0 end
  local unchecked = {}
  for name in pairs(search.unchecked) do table.insert(unchecked, name) end
  return best.compilation.knobs, {
    name = kernel.plan.model.name, samples = search.job.count, candidates = rows, untried = untried,
    winner = knobs.text(best.compilation.knobs), speed = speed,
    unchecked = #unchecked > 0 and table.concat(unchecked, ", ") or nil,
  }
end
