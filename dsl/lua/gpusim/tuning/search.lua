-- Tunes one kernel: varies a knob at a time, and keeps each change that makes it faster.
local Trial = require "gpusim.tuning.trial"
local candidates_for = require "gpusim.tuning.candidates"
local knobs = require "gpusim.tuning.knobs"
local native = require "gpusim.native"
local native_arrays = require "gpusim.native.arrays"

local TRIAL_SECONDS, TRIALS_IN_BUDGET = 0.1, 150
local PROBE_SHARE, HOPELESS = 1 / 32, 2 -- a candidate this much slower in a probe goes no further
local MOST_REPEATS, CONFIRMATIONS = 15, 5
local LEAST_GAIN = { gpu = 1.01, cpu = 1.03 } -- below these lies noise

---@class gpusim.TuningRow
---@field tuning string
---@field seconds? number
---@field speed? number against the default
---@field result string "same", or what is wrong

---@class gpusim.Search
---@field kernel gpusim.Surveyed
---@field job gpusim.Job of a trial
---@field probe gpusim.Job
---@field written table<gpusim.Array, gpusim.Array>
---@field expected table<gpusim.Job, table>
---@field default gpusim.Trial
---@field default_seconds number
---@field probe_seconds number
---@field trial_seconds number to spend on one timing
---@field run_share number a trial's share of the kernel's work in the whole run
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
  local times, total = {}, 0.0
  repeat
    table.insert(times, trial:time(self.job))
    total = total + times[#times]
  until total > self.trial_seconds / 2 or #times == MOST_REPEATS
  return median(times) + trial.compilation.copying_seconds * self.run_share
end

---@param job gpusim.Job
function Search:expect(job)
  local expected = self.default:run(job, self.written)
  local again = self.default:run(job, self.written)
  for _, name in ipairs(self.default:differences(expected, again)) do
    expected[name], self.unchecked[name] = nil, true
  end
  self.expected[job] = expected
end

---@param kernel gpusim.Surveyed
---@param budget number
---@return gpusim.Search
local function start(kernel, budget)
  local trial_seconds = math.min(TRIAL_SECONDS, budget / TRIALS_IN_BUDGET)
  local share = math.min(1, trial_seconds * kernel.rows / kernel.seconds / kernel.job.total_rows)
  local search = setmetatable({
    kernel = kernel, trial_seconds = trial_seconds, written = {}, expected = {}, unchecked = {},
    job = Trial.scaled(kernel.job, share), default = Trial.new(kernel, kernel.compilation.knobs),
  }, Search)
  for array, contents in next, kernel.inputs do
    if not kernel.writes[array] or kernel.writes[array] ~= native.count_writes(array) then
      native_arrays.copy(array, contents)
    end
  end
  search.run_share = search.job.count / kernel.planned_rows
  for array in next, kernel.plan.writable do search.written[array] = array:convert {} end
  search:expect(search.job)
  search.default_seconds = search:time(search.default)
  if search.default_seconds > PROBE_SHARE * trial_seconds then
    search.probe = Trial.scaled(kernel.job, share * PROBE_SHARE)
    search:expect(search.probe)
    search.probe_seconds = search.default:time(search.probe)
  end
  return search
end

---@param trial gpusim.Trial
---@return number seconds
---@return string[] differences
function Search:try(trial)
  -- A probe has too few rows to fill the device once each thread must take many.
  if self.probe and not trial.compilation.knobs.samples_per_thread then
    trial:time(self.probe)
    local slowdown = trial:time(self.probe) / self.probe_seconds
    if slowdown > HOPELESS then
      local results = trial:run(self.probe, self.written)
      return slowdown * self.default_seconds, trial:differences(self.expected[self.probe], results)
    end
  end
  local results = trial:run(self.job, self.written)
  return self:time(trial), trial:differences(self.expected[self.job], results)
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
  local deadline = native.clock() + budget
  local search, slowest = start(kernel, budget), 0.0
  local least_gain = LEAST_GAIN[kernel.compilation.skeleton == "cpu" and "cpu" or "gpu"]
  local best, best_seconds, untried = search.default, search.default_seconds, 0
  local rows = { { tuning = knobs.text(best.compilation.knobs), seconds = best_seconds, speed = 1.0,
    result = "default" } }
  local seen = { [best:text()] = true }

  ---@param candidate gpusim.Knobs
  local function try(candidate)
    local trial = Trial.new(kernel, candidate)
    if seen[trial:text()] then return end
    seen[trial:text()] = true
    local seconds, differences = search:try(trial)
    table.insert(rows, {
      tuning = knobs.text(candidate), seconds = seconds, speed = search.default_seconds / seconds,
      result = #differences == 0 and "same" or "differs in " .. table.concat(differences, ", "),
    })
    if #differences == 0 and seconds * least_gain < best_seconds then
      best, best_seconds = trial, seconds
    end
  end

  for _, group in ipairs(candidates_for(kernel)) do
    local base = best.compilation.knobs
    for _, change in ipairs(group) do
      local began, candidate = native.clock(), knobs.with(base, change)
      local reserve = slowest + 2 * CONFIRMATIONS * search.trial_seconds
      if began + reserve > deadline or is_stopping() then
        untried = untried + 1
      else
        local has_run, problem = pcall(try, candidate)
        if not has_run then
          table.insert(rows, { tuning = knobs.text(candidate), result = first_line(problem) })
        end
        collectgarbage() -- a candidate's reducers may fill much of the device
        slowest = math.max(slowest, native.clock() - began)
        -- Lower caps would only spill more.
        if change.registers and (rows[#rows].speed or 0) < 1 / HOPELESS then break end
      end
    end
  end

  local speed = best ~= search.default and search:confirm(best) or 1.0
  if speed < least_gain then best, speed = search.default, 1.0 end
  local unchecked = {}
  for name in pairs(search.unchecked) do table.insert(unchecked, name) end
  return best.compilation.knobs, {
    name = kernel.plan.model.name, samples = search.job.count, candidates = rows, untried = untried,
    winner = knobs.text(best.compilation.knobs), speed = speed,
    unchecked = #unchecked > 0 and table.concat(unchecked, ", ") or nil,
  }
end
