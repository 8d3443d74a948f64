-- The checks on a single estimate's error bar. They widen it where the samples bound what it may
-- have missed, and withdraw it where they do not.
local chains = require "gpusim.trust.chains"
local common = require "gpusim.reducers.common"
local jumps = require "gpusim.trust.jumps"
local native_cells = require "gpusim.native.cells"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"
local tails = require "gpusim.trust.tails"

local trust = {}

---@type table<gpusim.Estimate, number> from the least to the greatest sample, where that is known
trust.ranges = setmetatable({}, { __mode = "k" })

local LEAST_SQUARED = 0x1p-950 -- below this, squares vanish even in their smallest unit

---@class gpusim.Estimate
---@field value number
---@field stderr number infinite if the samples support no error bar
---@field raw_stderr? number as the samples' spread gives it, if the checks have changed it
---@field note? string why they have

---@class gpusim.Checks
---@field channels gpusim.Channel[]
---@field observe fun(value: number) takes each sample's own value, in the kernel
---`largest` is the most by which one row has moved the value, where strata know that.
---@field review fun(run: gpusim.Run, estimate: gpusim.Estimate, samples: number, largest?: number)

---@param estimate gpusim.Estimate
---@param stderr number
---@param reason string
function trust.widen(estimate, stderr, reason)
  local is_wider = stderr > estimate.stderr
  if not is_wider then return end
  estimate.raw_stderr, estimate.stderr = estimate.raw_stderr or estimate.stderr, stderr
  estimate.note = (stderr == math.huge and "no error bar: " or "error bar widened: ") .. reason
end

---@param estimate gpusim.Estimate
---@param reason string
function trust.withdraw(estimate, reason) trust.widen(estimate, math.huge, reason) end

---@param name string
---@param cells integer
---@param batches integer
---@return gpusim.Channel
local function extremes_channel(name, cells, batches)
  local channel = common.hidden_channel({ cells = cells, per_segment = false } --[[@as any]], name,
    "extremes", operators.FLOAT)
  channel.batches = batches
  return channel
end

---@param channel gpusim.Channel
---@param plan gpusim.Plan
---@param run gpusim.Run
---@return gpusim.Extremes
local function read_stripes(channel, plan, run)
  local cells = common.read(channel, plan, run)
  local lowest, highest = statistics.range_of_stripes(cells)
  return { cells = cells, lowest = lowest, highest = highest }
end

---@param channel gpusim.Channel
---@param plan gpusim.Plan
---@param run gpusim.Run
---@return gpusim.Profiles
local function read_profiles(channel, plan, run)
  local cells, _, size = common.read(channel, plan, run)
  return { least = native_cells.slice(cells, 1, { size }),
    greatest = native_cells.slice(cells, 2, { size }) }
end

---@param estimate gpusim.Estimate
---@param factor number
---@param reason string? for an infinite factor
local function allow_for_tail(estimate, factor, reason)
  if reason then
    trust.withdraw(estimate, reason)
  else
    trust.widen(estimate, factor * estimate.stderr, "a few samples make most of the variance")
  end
end

---Rows are dealt in turn to stripes, which keep their extremes. That costs two comparisons, does
---not depend on the order of the rows, and shows the largest samples. Strata have means of their
---own, and so keep their own extremes. `is_blind` is for values whose size says nothing of their
---share.
---@param name string
---@param plan gpusim.Plan
---@param is_blind boolean?
---@return gpusim.Checks
function trust.new(name, plan, is_blind)
  local stripes = not (plan.lanes or is_blind)
    and extremes_channel(name .. " extremes", 1, tails.STRIPES) or nil
  if stripes then stripes.is_striped = true end
  local profile = stripes and plan.model.profile
  local profiles = profile and extremes_channel(name .. " profiles", profile.axes * jumps.CELLS, 1)
  local series = {}

  local function observe(value)
    if stripes then
      primitives.reduce(stripes, primitives.position("row") % tails.STRIPES, 0, value)
    end
    if profiles and profile and profile.is_kept() then
      primitives.reduce(profiles, 0, profile.cell(jumps.CELLS), value)
    end
  end

  local function review(run, estimate, samples, largest)
    local extremes = stripes and read_stripes(stripes, plan, run)
    local range = extremes and extremes.highest - extremes.lowest or 0
    trust.ranges[estimate] = extremes and range or nil
    if estimate.value == 0 and estimate.stderr == 0 and range <= 0 then
      return trust.withdraw(estimate, "every sample is 0")
    end
    if estimate.stderr ~= estimate.stderr then return end
    if run.repeats_stream then
      return trust.withdraw(estimate, "`accumulate` has added launches of the same stream")
    end
    if largest then
      allow_for_tail(estimate, tails.factor_for_strata(largest, estimate, samples))
    end
    if range > 0 and range < LEAST_SQUARED then
      trust.widen(estimate, range / 2 / math.sqrt(samples), "the samples are too small to square")
    end
    if extremes and range > 0 then
      allow_for_tail(estimate, tails.factor(extremes, estimate, samples, profiles ~= nil))
    end
    if profiles and range > 0 then
      trust.widen(estimate, jumps.least_error(estimate, range, samples, function()
        return read_profiles(profiles, plan, run)
      end), "the value jumps between neighbouring points")
    elseif range > 0 and estimate.stderr == 0 then
      trust.widen(estimate, range / samples, "the samples differ, though their batches agree")
    end
    if chains.may_carry_state(plan) then
      run.memory[series] = run.memory[series] or {}
      trust.widen(estimate, chains.error_of_series(run.memory[series], run, estimate),
        "the launches differ by more than their samples explain")
    end
  end

  local channels = common.channels({ stripes }, { profiles })
  return { channels = channels, observe = observe, review = review }
end

return trust
