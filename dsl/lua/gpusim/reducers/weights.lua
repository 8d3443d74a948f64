-- The weights of the reducers that describe a distribution: gs.covariance and gs.quantiles.
local primitives = require "gpusim.kernel.primitives"

local f64, position = primitives.f64, primitives.position

---@param name string the reducer's
---@param plan gpusim.Plan
---@return fun(given: any): number weight of an add: what it gives, or 1, times ctx.weight
return function(name, plan)
  local what = ("the weight for '%s'"):format(name)
  local has_strata = plan.lanes and plan.model.draw_point
  return function(given)
    local sample = primitives.current() --[[@as gpusim.Sample]]
    if not sample.is_weighed then sample.needs_unit_weight = "adds to '" .. name .. "'" end
    local weight = f64(sample.weight)
    if given ~= nil then weight = weight * f64(primitives.number(given, what)) end
    if has_strata then
      local rows = position("segment_end") - position("segment_start")
      weight = weight * (f64(position("total_rows")) / f64(rows))
    end
    primitives.insist(weight >= 0 or not primitives.is_finite(weight),
      what .. " is " .. weight .. ", but a distribution has no negative weights")
    return weight
  end
end
