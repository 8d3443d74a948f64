-- Asks a model's `watch` for the estimate that a progress bar shows.
local check = require "gpusim.check"

local watch = {}

---@param name any
---@param estimate any
---@return boolean
function watch.is_named_estimate(name, estimate)
  return check.is_name(name) and type(estimate) == "table" and math.type(estimate.value) ~= nil
    and math.type(estimate.stderr) ~= nil
end

---A result is only worked out if `watch` reads it, since a large grid's would slow the run.
---@param model gpusim.Model
---@param result_of fun(name: string): table?
---@param samples integer
---@return string? name
---@return gpusim.Estimate?
function watch.ask(model, result_of, samples)
  local results = setmetatable({}, {
    __index = function(known, name)
      known[name] = result_of(name)
      return rawget(known, name)
    end,
  })
  local name, estimate = model.watch(results, samples)
  if name ~= nil and not watch.is_named_estimate(name, estimate) then
    check.fail("%s`watch` must return a name and a table with the numbers `value` and `stderr`",
      check.place_of(model.watch))
  end
  return name, estimate
end

return watch
