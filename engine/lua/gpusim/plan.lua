-- A plan is a model made ready for one kind of launch: with or without segments, and their lanes.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local derivatives = require "gpusim.reducers.derivatives"
local estimates = require "gpusim.reducers.estimates"
local make_sample = require "gpusim.kernel.sample"
local reproducible = require "gpusim.reproducible"
local segments = require "gpusim.segments"
local stack = require "gpusim.stack"
local with_hot_spot = require("gpusim.reducers.hot_spot").output
local with_order = require "gpusim.reducers.ordered"

---@class gpusim.Plan
---@field model gpusim.Model
---@field lanes? integer nil without segments
---@field names string[] of ctx.out
---@field outputs gpusim.Output[] the integral's is last
---@field integral? gpusim.Reducer
---@field writable table<gpusim.Array, string>
---@field writes_arrays boolean
---@field has_uneven_points boolean whether a sampler weighs its points
---@field is_reproducible boolean
---@field cache_bytes? integer the GPU's, if a reducer is fitted to it
---@field derivatives? string[] the params that it differentiates by; never empty
---@field sample function

---A plan follows from its model alone. What its launches leave is in the back ends.
---@type table<gpusim.Model, table<string, gpusim.Plan>>
local plans = setmetatable({}, { __mode = "k" })

---@param plan gpusim.Plan
---@param name string
---@param reducer any
---@return gpusim.Output
local function make_output(plan, name, reducer)
  local is_array = arrays.is_array(reducer)
  if is_array then plan.writable[reducer] = name end
  if is_array or stack.is_stack(reducer) then
    return {
      name = name,
      open = function() return reducer end,
      result = function() return is_array and { value = reducer } or nil end,
    }
  end
  if reducer.per_segment and not plan.lanes then
    check.fail('the reducer \'%s\' has per = "segment", so `samples` must be gs.segments{...}',
      name)
  end
  if reducer.spot then return with_hot_spot(reducer, name, plan) end
  if reducer.order then return with_order(reducer, name, plan) end
  return reducer:output(name, plan)
end

---@param plan gpusim.Plan
---@param name string
---@param reducer any
local function add_output(plan, name, reducer)
  local has_derivatives = plan.derivatives and common.is_tally(reducer)
  local output = has_derivatives and derivatives.output(reducer, name, plan, make_output)
  table.insert(plan.outputs, output or make_output(plan, name, reducer))
end

---@param model gpusim.Model
---@param lanes integer?
---@param is_reproducible boolean
---@param cache_bytes integer?
---@param params string[]?
---@return gpusim.Plan
local function make_plan(model, lanes, is_reproducible, cache_bytes, params)
  local plan = { model = model, lanes = lanes, names = {}, outputs = {}, writable = {},
    writes_arrays = false, has_uneven_points = model.has_uneven_points or false,
    is_reproducible = is_reproducible, cache_bytes = cache_bytes, derivatives = params }
  for _, reducer in pairs(model.reduce) do
    plan.writes_arrays = plan.writes_arrays or arrays.is_array(reducer)
  end
  for name, reducer in pairs(model.reduce) do
    table.insert(plan.names, name)
    add_output(plan, name, reducer)
  end
  if model.integrand then
    plan.integral = model.integral or estimates.tally()
    add_output(plan, "integral", plan.integral)
  end
  if is_reproducible then reproducible.make_exact(plan.outputs) end
  plan.sample = make_sample(plan)
  return plan
end

---@param model gpusim.Model
---@return boolean
local function depends_on_cache(model)
  for _, reducer in next, model.reduce do
    if common.is_reducer(reducer) and reducer.interleave == "auto" then return true end
  end
  return false
end

---@param model gpusim.Model
---@param samples any a count or segments
---@param asked boolean? whether it must be reproducible; nil leaves it to the model
---@param cache_bytes integer? unless the plan must be the same on every device
---@param params string[]? to differentiate by
---@return gpusim.Plan
return function(model, samples, asked, cache_bytes, params)
  local has_segments = segments.is_segments(samples)
  local lanes = has_segments and (samples.lanes or 1) or nil
  plans[model] = plans[model] or {}
  local is_reproducible = reproducible.is_wanted(model, lanes, asked)
  if is_reproducible or not depends_on_cache(model) then cache_bytes = nil end
  -- What a sampler only observes needs no derivatives.
  if model.observe or params and not params[1] then params = nil end
  local key = ("%s %s %s %s"):format(lanes, is_reproducible, cache_bytes,
    table.concat(params or {}, "="))
  plans[model][key] = plans[model][key]
    or make_plan(model, lanes, is_reproducible, cache_bytes, params)
  return plans[model][key]
end
