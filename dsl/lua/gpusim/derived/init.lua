-- A model's `derived` results: functions of its tallies, with errors that allow for correlations.
local Reading = require "gpusim.derived.reading"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local errors = require "gpusim.derived.errors"
local slopes = require "gpusim.derived.slopes"
local trust = require "gpusim.trust"

local derived = { rehearse = require "gpusim.derived.rehearsal" }

---@type table<table, {propagation: gpusim.Propagation, stderrs: number[]}> by result
local unreviewed = setmetatable({}, { __mode = "k" })

---@return number
local function unshifted() return 0 end

---@param given any
---@param model gpusim.Model
---@return table<string, function>?
function derived.check(given, model)
  if type(given) ~= "table" then
    check.fail("`derived` must be a table of named functions, such as {ratio = function(r) return "
      .. "r.a / r.b end}, not %s", check.describe(given))
  end
  local checked = {}
  for name, f in pairs(given) do
    if not check.is_name(name) then
      check.fail("each function in `derived` needs a name, as in {ratio = function(r) ... end}")
    end
    if model.reduce[name] or name == "integral" and model.integrand then
      check.fail("the name '%s' in `derived` is taken by another result; choose another", name)
    end
    checked[name] = check.callable(f, ("'%s' in `derived`"):format(name))
  end
  return next(checked) and checked
end

---@param list number[]
---@param shape integer[]?
---@return number|gpusim.Array
local function shaped(list, shape)
  return shape and arrays.array { shape = { #list }, fill = list }:reshape(shape) or list[1]
end

---@param reading gpusim.Reading
---@param evaluate gpusim.Shifted which may fail
---@param shape integer[]?
---@return table
local function estimate(reading, evaluate, shape)
  local values = evaluate(unshifted)
  reading:take_moves()
  local function shifted(shift)
    local has_run, list = pcall(evaluate, shift)
    if has_run and #list == #values then return list end
    return setmetatable({}, { __index = function() return 0 / 0 end })
  end
  local propagation = { values = values, shifted = shifted, variables = reading.variables,
    groups = reading.groups }
  local stderrs, wider = errors.propagate(propagation)
  local result = { value = shaped(values, shape), stderr = shaped(stderrs, shape) }
  if not shape then
    trust.widen(result, wider, "the function is far from linear within the errors")
  end
  unreviewed[result] = { propagation = propagation, stderrs = stderrs }
  return result
end

---@param shape integer[]?
---@return table
local function without_derivative(shape)
  local function filled(number)
    return shape and arrays.array { shape = shape, fill = number } or number
  end
  return { value = filled(0 / 0), stderr = filled(math.huge),
    note = "no error bar: the function is not smooth here, so it has no derivative" }
end

---@param name string
---@param launched gpusim.Launched
---@return table
local function result_of(name, launched)
  local reading = Reading.new(name, launched)
  local _, shape = reading:evaluate(unshifted)
  local result = estimate(reading, function(shift) return (reading:evaluate(shift)) end, shape)
  for _, param in ipairs(launched.plan.derivatives or {}) do
    local own = Reading.new(name, launched)
    local step = slopes.choose_step(own, param)
    result.derivatives = result.derivatives or {}
    result.derivatives[param] = step and estimate(own, function(shift)
      return (slopes.at(own, shift, param, step))
    end, shape) or without_derivative(shape)
  end
  return result
end

---Adds the derived results to those of a launch.
---@param plan gpusim.Plan
---@param run gpusim.Run
---@param results table<string, table>
function derived.add(plan, run, results)
  local launched = { plan = plan, results = results, numbered = {},
    run = setmetatable({ traced = {} }, { __index = run }) }
  for name in pairs(plan.model.derived) do results[name] = result_of(name, launched) end
end

---Passes on what the checks have found about the tallies, once the sampler has made its own.
---@param results table<string, table>
function derived.review(results)
  for _, result in pairs(results) do
    local pending = unreviewed[result]
    unreviewed[result] = nil
    local wider, owner = nil, nil
    if pending then wider, owner = errors.after_checks(pending.propagation, pending.stderrs) end
    if wider and arrays.is_array(result.stderr) then
      result.stderr = shaped(wider, result.stderr.shape)
    elseif wider then
      trust.widen(result, wider[1], ("'%s' has %s"):format(owner,
        wider[1] == math.huge and "none" or "a widened one"))
    end
    if pending then derived.review(result.derivatives or {}) end
  end
end

---For a tolerance, in a model without `integral`. Each single number gets its `converged`.
---@param model gpusim.Model
---@param results table<string, table>
---@param goal fun(size: number): number
---@return gpusim.Estimate?
function derived.furthest_from_goal(model, results, goal)
  local furthest, most = nil, -1
  for name in pairs(model.derived or {}) do
    local result = results[name]
    if type(result.value) == "number" then
      local own_goal = goal(math.abs(result.value))
      result.converged = result.stderr <= own_goal
      local ratio = result.stderr == 0 and 0 or result.stderr / own_goal
      if ratio ~= ratio then ratio = math.huge end
      if ratio > most then furthest, most = result, ratio end
    end
  end
  return furthest
end

return derived
