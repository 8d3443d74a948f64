-- A tally with derivatives is several tallies behind one handle: its own, and a sibling for each
-- param, which is given the derivative of every add. Siblings get their errors like any other.
local common = require "gpusim.reducers.common"
local primitives = require "gpusim.kernel.primitives"

local current, detach, unrolled = primitives.current, primitives.detach, primitives.next_unrolled

local derivatives = {}

---@class gpusim.Sibling: gpusim.Output
---@field param string
---@field tag integer for primitives.derivative
---@field reducer gpusim.Reducer

---Registers and shared memory that hold a reducer may not hold its siblings too.
---@param reducer gpusim.Reducer
---@return gpusim.Reducer
local function sibling_reducer(reducer)
  local copy = setmetatable({}, getmetatable(reducer))
  for key, value in pairs(reducer) do copy[key] = value end
  if copy.layout == "registers" or copy.layout == "shared" then copy.layout = "auto" end
  return copy
end

---@param sibling gpusim.Sibling
---@param run gpusim.Run
---@return table
local function result_of(sibling, run)
  local result = assert(sibling.result(run))
  for key in pairs(common.SHARED_BY_CELLS) do result[key] = nil end
  result.present, result.nonfinite = nil, nil
  -- Samples that are all 0 prove nothing, but the compiler can.
  local nonzero = not run.traced and run.job.nonzero_derivatives
  if nonzero and not nonzero[sibling.tag] and type(result.value) == "number" then
    result.value, result.stderr, result.raw_stderr, result.note = 0.0, 0.0, nil, nil
  end
  return result
end

---In a kernel: the derivative of a weighted add's mean, which has a term for the score.
---@param sibling gpusim.Sibling
---@param number integer of its param
---@param weighted number
---@param problem string
---@return number
local function derivative_of(sibling, number, weighted, problem)
  local scored = weighted + detach(weighted) * current().score
  local derivative = primitives.derivative(scored, number, sibling.tag)
  primitives.insist(primitives.is_finite(derivative),
    problem .. sibling.param .. "' is " .. derivative .. ", which is not finite")
  return derivative
end

---In a kernel: gives a sibling a value that has its weight already.
---@param handle table
---@param ... number
local function add_weighted(handle, ...)
  local sample = current() --[[@as gpusim.Sample]]
  local weight = sample.weight
  sample.weight = 1.0
  handle:add(...)
  sample.weight = weight
end

---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@param make fun(plan: gpusim.Plan, name: string, reducer: gpusim.Reducer): gpusim.Output
---@return gpusim.Output
function derivatives.output(reducer, name, plan, make)
  local base, siblings = make(plan, name, reducer), {}
  local output = { name = name, is_integral = base.is_integral, recipe = base.recipe,
    channels = common.channels(base.channels), siblings = siblings }
  for i, param in ipairs(plan.derivatives) do
    local copy = sibling_reducer(reducer)
    local sibling = make(plan, name .. " by " .. param, copy) --[[@as gpusim.Sibling]]
    sibling.param, sibling.reducer, sibling.tag = param, copy, #plan.outputs * #plan.derivatives + i
    for _, channel in ipairs(sibling.channels) do channel.is_derivative = true end
    siblings[i], output.channels = sibling, common.channels(output.channels, sibling.channels)
  end

  -- One cell waits for the sample's end, and so for its whole score. Many cells cannot.
  local places = #(reducer.shape or {}) + (reducer.coordinates or 0)
  local what, problem = "the value for '" .. name .. "'", "the derivative of '" .. name .. "' by '"
  local not_finite = ("a sample of '%s' is not finite. With derivatives it cannot be left out, "
    .. "since a param may decide which samples are"):format(name)
  local handle = common.handle(name, function(...)
    local sample, given = current() --[[@as gpusim.Sample]], { ... }
    local own = sample.sums[output]
    own.handle:add(...)
    local value = select("#", ...) > places and primitives.number(given[places + 1], what) or 1.0
    local weighted = value * sample.weight
    if plan.model.nonfinite == "count" then
      primitives.insist(primitives.is_finite(weighted), not_finite)
      for i in unrolled, places, 0 do
        primitives.insist(primitives.is_finite(given[i]), not_finite)
      end
    end
    if places == 0 then
      own.sum, own.has_added = own.sum + primitives.f64(weighted), true
      return
    end
    for i in unrolled, #siblings, 0 do
      given[places + 1] = derivative_of(siblings[i], i, weighted, problem)
      if given[places + 1] ~= 0 then add_weighted(own[i], table.unpack(given, 1, places + 1)) end
    end
  end)

  function output.open(sample)
    local own = { handle = base.open(sample), sum = primitives.f64(-0.0), has_added = false }
    for i in unrolled, #siblings, 0 do own[i] = siblings[i].open(sample) end
    sample.sums[output] = own
    return handle
  end
  output.weigh = base.weigh and function(weight)
    base.weigh(weight)
    local own = current().sums[output]
    if own.has_added then own.sum = own.sum * weight end
  end
  function output.close()
    base.close()
    local own = current().sums[output]
    for i in unrolled, #siblings, 0 do
      if own.has_added then
        add_weighted(own[i], derivative_of(siblings[i], i, own.sum, problem))
      end
      siblings[i].close()
    end
  end
  function output.count(run)
    base.count(run)
    for _, sibling in ipairs(siblings) do sibling.count(run) end
  end
  function output.result(run)
    local result = base.result(run)
    if not result then return nil end
    result.derivatives = {}
    for _, sibling in ipairs(siblings) do
      result.derivatives[sibling.param] = result_of(sibling, run)
    end
    return result
  end
  return output
end

return derivatives
