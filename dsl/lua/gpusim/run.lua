-- gs.run: checks a run's options, and hands them to the model's `drive` if it has one.
local check = require "gpusim.check"
local models = require "gpusim.model"
local options = require "gpusim.options"
local run_rounds = require "gpusim.rounds"
local running = require "gpusim.kernel.running"
local segments = require "gpusim.segments"
local session = require "gpusim.session"

---@class gpusim.RunFacts
---@field samples integer
---@field seconds number spent in kernels

local KEYS = { "samples", "params", "stream", "accumulate", "rtol", "atol" }

---@type table<gpusim.Model, boolean>
local is_driving = setmetatable({}, { __mode = "k" })
local samples_so_far = 0

---@param given any
---@param defaults gpusim.RunOptions
---@return gpusim.RunOptions
local function check_options(given, defaults)
  if given == nil then given = {} end
  check.keys(given, KEYS, "a run")
  local checked = { samples = defaults.samples, params = {} }
  if given.samples ~= nil then checked.samples = segments.check_samples(given.samples) end
  if given.stream ~= nil then
    checked.stream = check.integer(given.stream, "`stream`", 0, 0xffffffff)
  end
  if given.accumulate ~= nil then
    checked.accumulate = check.choice(given.accumulate, { true, false }, "`accumulate`")
  end
  for _, key in ipairs { "rtol", "atol" } do
    checked[key] = given[key] or defaults[key]
    if checked[key] and check.number(checked[key], key) < 0 then
      check.fail("%s cannot be negative", key)
    end
  end
  for name, value in pairs(defaults.params or {}) do checked.params[name] = value end
  for name, value in pairs(check.keys(given.params or {}, options.names("param"), "`params`")) do
    checked.params[name] = value
  end
  return checked
end

---@param body fun(): table
---@return table results
---@return gpusim.RunFacts
local function measured(body)
  local samples, seconds = samples_so_far, session.seconds.kernel
  local results = body()
  return results, { samples = samples_so_far - samples, seconds = session.seconds.kernel - seconds }
end

---@param model gpusim.Model
---@param checked gpusim.RunOptions
---@return table
local function run_once(model, checked)
  local results, samples = run_rounds(model, checked)
  samples_so_far = samples_so_far + samples
  return results
end

---@param model gpusim.Model
---@param defaults gpusim.RunOptions
---@return table
local function drive(model, defaults)
  local outer_reader = running.read_param
  local _ <close> = setmetatable({}, {
    __close = function() running.read_param, is_driving[model] = outer_reader, nil end,
  })
  is_driving[model] = true
  function running.read_param(param) return options.value_of(param, defaults.params) end
  local first = { stream = defaults.stream, accumulate = defaults.accumulate }
  local results = model.drive(function(given)
    local checked = check_options(given, defaults)
    checked.stream = checked.stream or first.stream
    if checked.accumulate == nil then checked.accumulate = first.accumulate end
    first = {}
    return measured(function() return run_once(model, checked) end)
  end)
  if type(results) ~= "table" then
    check.fail("`drive` must return a table of results, as in `return run()`, not %s",
      check.describe(results))
  end
  return results
end

---@param model gpusim.Model
---@param given? gpusim.RunOptions
---@return table results shaped like the JSON's, with arrays as gs.arrays
---@return gpusim.RunFacts
return function(model, given)
  if not models.is_model(model) then
    check.fail("gs.run takes what gs.model returns, not %s", check.describe(model))
  end
  if running.interpreter then check.fail("a kernel cannot call gs.run; use `drive`") end
  local checked = check_options(given, {})
  return measured(function()
    return (model.drive and not is_driving[model] and drive or run_once)(model, checked)
  end)
end
