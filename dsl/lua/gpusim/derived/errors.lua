-- The error of a function of estimates, by the jackknife: each batch's move is taken back in turn,
-- and the squares of the function's changes add up. The function is a black box.
local hypot = require("gpusim.native.math").hypot

local errors = {}

local PROBE = 1 / 32 -- of an error: a step over which a function is as good as linear
local REACH, MOST_BEND = 3, 1.5 -- so many errors away, it may have changed by this much more
local NOISE_PROBES, NOISE_STEP = 32, 0x1p-10
local NEGLIGIBLE = 1e-11 -- of a value: a change that may be its rounding
local MOST_PROBED = 8 -- variables, for what lies beyond a kink
local MOST_SHARED_FACTOR = 4
local SIGNS_FACTOR = 0x9e3779b97f4a7c15

---One estimated number that a function has read.
---@class gpusim.Variable
---@field value number
---@field error number from its own estimator
---@field moves number[] as in gpusim.derived.fluctuations
---@field has_finer_moves? boolean whether those know the error better than `error` does
---@field owner string its tally's name
---@field reported fun(): number its error as the checks have left it by now

---Evaluates the function, with each variable shifted. It gives NaN where the function fails.
---@alias gpusim.Shifted fun(shift: fun(variable: gpusim.Variable): number): number[]

---@class gpusim.Propagation
---@field shifted gpusim.Shifted
---@field values number[] without a shift
---@field variables gpusim.Variable[]
---@field groups integer how many moves each has

---The errors that the function would have if its tallies were independent. The cells of one tally
---are shifted together, with signs that are as good as random.
---@param own gpusim.Propagation
---@param error_of fun(variable: gpusim.Variable): number
---@return number[]
local function as_if_independent(own, error_of)
  local totals, by_owner = {}, {}
  for i in ipairs(own.values) do totals[i] = 0.0 end
  for i, variable in ipairs(own.variables) do
    local mixed = i * SIGNS_FACTOR
    local sign = (mixed ~ mixed >> 32) * SIGNS_FACTOR < 0 and -1 or 1
    by_owner[variable.owner] = by_owner[variable.owner] or {}
    by_owner[variable.owner][variable] = sign * PROBE * error_of(variable)
  end
  for _, shifts in pairs(by_owner) do
    local values = own.shifted(function(variable) return shifts[variable] or 0 end)
    for i, value in ipairs(own.values) do
      totals[i] = hypot(totals[i], (values[i] - value) / PROBE)
    end
  end
  return totals
end

---@param variable gpusim.Variable
---@return number
local function batched_error(variable)
  local total = 0.0
  for _, move in ipairs(variable.moves) do total = hypot(total, move) end
  return total
end

---@param variable gpusim.Variable
---@return number
local function own_error(variable) return variable.error end

---@param variable gpusim.Variable
---@return number
local function best_error(variable)
  return variable.has_finer_moves and batched_error(variable) or variable.error
end

---How much more than a straight line the function changes within REACH errors, along the way on
---which it changes most. Infinite if it turns back or ends there.
---@param own gpusim.Propagation
---@param changes number[] that the moves have made
---@param stderr number
---@return number
local function bend(own, changes, stderr)
  local direction, most = {}, 0
  for _, variable in ipairs(own.variables) do
    local sum = 0.0
    for group, move in ipairs(variable.moves) do sum = sum - move * (changes[group] / stderr) end
    direction[variable] = sum
  end
  for _, reach in ipairs { -REACH, -1, 1, REACH } do
    local value = own.shifted(function(variable) return reach * (direction[variable] or 0) end)[1]
    local slope = (value - own.values[1]) / (reach * stderr)
    most = math.max(most, slope >= 0 and slope or math.huge)
  end
  return most
end

---The error that the function shows within REACH errors of each variable, as the others follow it
---by their correlations. For a linear function that is at most its own. It is more if a variable
---takes over close by, as in math.max(a, 0).
---@param own gpusim.Propagation
---@return number
local function error_nearby(own)
  local count, most = #own.variables, 0
  for i = 1, count, (count + MOST_PROBED - 1) // MOST_PROBED do
    local leader, direction = own.variables[i], {}
    local size = batched_error(leader)
    for _, variable in ipairs(size > 0 and own.variables or {}) do
      local sum = 0.0
      for group, move in ipairs(leader.moves) do sum = sum + move / size * variable.moves[group] end
      direction[variable] = sum
    end
    for reach = -REACH, REACH, 2 * REACH do
      local value = own.shifted(function(variable) return reach * (direction[variable] or 0) end)[1]
      local change = math.abs(value - own.values[1]) / REACH
      if change > most then most = change end
    end
  end
  return most
end

---Where fluctuations cancel exactly, rounding is all that is left. It does not shrink with a move.
---@param own gpusim.Propagation
---@param stderr number
---@return boolean
local function is_rounding(own, stderr)
  local value, most = own.values[1], 0
  for group = 1, math.min(own.groups, NOISE_PROBES) do
    local values = own.shifted(function(variable) return NOISE_STEP * variable.moves[group] end)
    most = math.max(most, math.abs(values[1] - value))
  end
  return stderr <= NEGLIGIBLE * math.abs(value) or most * math.sqrt(own.groups) > stderr / 16
end

---@param own gpusim.Propagation
---@return number[] errors
---@return number wider for a single value, the error that allows for a bend or a kink; else 0
function errors.propagate(own)
  local totals, changes = {}, {}
  for i in ipairs(own.values) do totals[i] = 0.0 end
  for group = 1, own.groups do
    local values = own.shifted(function(variable) return -variable.moves[group] end)
    for i, value in ipairs(own.values) do totals[i] = hypot(totals[i], values[i] - value) end
    changes[group] = own.values[1] and values[1] - own.values[1]
  end
  local batched, precise = as_if_independent(own, batched_error), as_if_independent(own, best_error)
  local local_error, is_single = totals[1], #totals == 1 and own.groups > 0
  local may_bend = is_single and local_error > 0 and not is_rounding(own, local_error)
  local bent = may_bend and bend(own, changes, local_error) or 1
  local nearby = is_single and error_nearby(own) or 0
  -- Most tallies know their own errors better than batches do. The correction counts as far as
  -- their fluctuations do not cancel.
  for i, total in ipairs(totals) do
    local unit = math.max(total, batched[i])
    local excess = (precise[i] / unit) ^ 2 - (batched[i] / unit) ^ 2
    totals[i] = unit == 0 and precise[i] or total * math.sqrt(1 + excess)
  end
  local has_kink = is_single and nearby > MOST_BEND * math.max(local_error, totals[1])
    and nearby > NEGLIGIBLE * math.max(math.abs(own.values[1]), batched[1])
  return totals, math.max(bent > MOST_BEND and bent * totals[1] or 0, has_kink and nearby or 0)
end

---The errors once the checks on the tallies are allowed for. Where those have added a modest
---factor, it applies to the function too. More than that is unseen, and so may not cancel.
---@param own gpusim.Propagation
---@param stderrs number[]
---@return number[]? nil if no tally's error has changed
---@return string? owner of one that has, or of one that has none
function errors.after_checks(own, stderrs)
  local owner, wider = nil, {}
  for _, variable in ipairs(own.variables) do
    local reported = variable.reported()
    if reported == math.huge then
      for i in ipairs(stderrs) do wider[i] = math.huge end
      return wider, variable.owner
    end
    if reported > variable.error * (1 + 1e-6) then owner = owner or variable.owner end
  end
  if not owner then return nil end
  local before = as_if_independent(own, own_error)
  local after = as_if_independent(own, function(variable) return variable.reported() end)
  for i, stderr in ipairs(stderrs) do
    local share = before[i] / after[i]
    wider[i] = stderr
    if share < 1 then
      wider[i] = share * MOST_SHARED_FACTOR >= 1 and stderr / share
        or hypot(stderr, after[i] * math.sqrt(1 - share * share))
    end
  end
  return wider, owner
end

return errors
