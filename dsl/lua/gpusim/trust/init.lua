-- The checks on a single estimate's error bar. They widen it where the samples bound what it may
-- have missed, and withdraw it where they do not.
local chains = require "gpusim.trust.chains"
local common = require "gpusim.reducers.common"
local operators = require "gpusim.reducers.operators"
local primitives = require "gpusim.kernel.primitives"
local statistics = require "gpusim.native.statistics"

local trust = {}

---@type table<gpusim.Estimate, number> from the least to the greatest sample, where that is known
trust.ranges = setmetatable({}, { __mode = "k" })

local STRIPES, PROFILE_CELLS = 256, 256 -- as in templates/host

---Where a sampler's first points lie. Each batch follows one axis.
---@class gpusim.Profile
---@field axes integer
---@field is_kept fun(): boolean whether this row's point is among them
---@field cell fun(cells: integer): integer from 0, where each axis has so many

---@class gpusim.Estimate
---@field value number
---@field stderr number infinite if the samples support no error bar
---@field raw_stderr? number as the samples' spread gives it, if the checks have changed it
---@field note? string why they have

---@class gpusim.Checks
---@field channels gpusim.Channel[]
---@field stripes? gpusim.Channel
---@field profiles? gpusim.Channel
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
    and extremes_channel(name .. " extremes", 1, STRIPES) or nil
  if stripes then stripes.is_striped = true end
  local profile = stripes and plan.model.profile
  local profiles = profile
    and extremes_channel(name .. " profiles", profile.axes * PROFILE_CELLS, 1)
  local series = {}

  local function observe(value)
    if stripes then
      primitives.reduce(stripes, primitives.position("row") % STRIPES, 0, value)
    end
    if profiles and profile and profile.is_kept() then
      primitives.reduce(profiles, 0, profile.cell(PROFILE_CELLS), value)
    end
  end

  local function review(run, estimate, samples, largest)
    local stderr, reason, was_examined, range = statistics.review(estimate, {
      samples = samples, largest = largest, repeats_stream = run.repeats_stream,
      stripes = stripes and common.read(stripes, plan, run), axes = profile and profile.axes,
      read_profiles = function() return (common.read(assert(profiles), plan, run)) end,
    })
    trust.ranges[estimate] = stripes and range
    if reason then trust.widen(estimate, stderr, reason) end
    if was_examined and chains.may_carry_state(plan) then
      run.memory[series] = run.memory[series] or {}
      trust.widen(estimate, chains.error_of_series(run.memory[series], run, estimate),
        "the launches differ by more than their samples explain")
    end
  end

  local channels = common.channels({ stripes }, { profiles })
  return { channels = channels, stripes = stripes, profiles = profiles, observe = observe,
    review = review }
end

return trust
