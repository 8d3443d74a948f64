-- Tries the derived results on made-up values before a model's first launch, so that a tally which
-- they cannot read does not cost the user a long run. Other failures may be due to those values,
-- and are ignored.
local Reading = require "gpusim.derived.reading"
local cells = require "gpusim.derived.cells"
local common = require "gpusim.reducers.common"

local MOST_INSTRUCTIONS = 1 << 21 -- a search among made-up values may never end

---@type table<gpusim.Plan, boolean>
local rehearsed = setmetatable({}, { __mode = "k" })

---@param plan gpusim.Plan
---@param run gpusim.Run
---@param output gpusim.Output
---@return integer[]
local function shape_of(plan, run, output)
  local reducer = output.is_integral and plan.integral or plan.model.reduce[output.name]
  ---@cast reducer gpusim.Tally
  local shape, bins = common.result_shape(reducer, plan, run), reducer.binning
  return common.extended(shape, table.unpack(bins and bins.shape or {}))
end

---@param name string
---@param plan gpusim.Plan
---@param run gpusim.Run
local function rehearse(name, plan, run)
  local reading = Reading.new(name, { plan = plan, run = run, results = {}, numbered = {} })
  local refusal, is_cut_off = nil, false
  function reading.made_up(own)
    local is_readable, output = pcall(reading.output, reading, own)
    if not is_readable then
      refusal = output
      error(refusal, 0)
    end
    local shape, value = shape_of(plan, run, output), 1 + #own / 16
    return shape[1] and cells.new(shape, function() return value end) or value
  end
  local trial = coroutine.create(pcall)
  debug.sethook(trial, function()
    is_cut_off = true
    error("cut off")
  end, "", MOST_INSTRUCTIONS)
  local _, _, failure = coroutine.resume(trial, reading.evaluate, reading, function() return 0 end)
  coroutine.close(trial)
  if type(failure) == "string" and failure:find(cells.TOO_MANY, 1, true) then refusal = failure end
  if refusal and not is_cut_off then error(refusal, 0) end
end

---@param plan gpusim.Plan
---@param run gpusim.Run
return function(plan, run)
  if rehearsed[plan] then return end
  for name in pairs(plan.model.derived) do rehearse(name, plan, run) end
  rehearsed[plan] = true
end
