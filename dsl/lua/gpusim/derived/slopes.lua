-- The derivative of a derived result by a param. The function is a black box, so it is evaluated at
-- steps along the tallies' own derivatives.
local slopes = {}

local FIRST_STEP, STEP_FACTOR, STEP_TRIES = 0x1p-10, 8, 10
local MOST_CURVATURE = 1e-5 -- the fourth order then leaves about its square
local NUDGE, ROUNDING = 0x1p-30, 0x1p-47
local GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

---@return number
local function unshifted() return 0 end

---Central differences of the fourth order, and what that order has added to the second.
---@param reading gpusim.Reading
---@param shift fun(variable: gpusim.Variable): number
---@param param string
---@param step number
---@return number[] slopes
---@return number[] corrections
function slopes.at(reading, shift, param, step)
  local function at(steps) return (reading:evaluate(shift, param, steps * step)) end
  local far_below, below, above, far_above = at(-2), at(-1), at(1), at(2)
  local found, corrections = {}, {}
  for i = 1, #below do
    local near, far = (above[i] - below[i]) / (2 * step), (far_above[i] - far_below[i]) / (4 * step)
    corrections[i] = (near - far) / 3
    found[i] = near + corrections[i]
  end
  return found, corrections
end

---How far rounding may move each of the function's values, which is more than their last digit if
---they are small differences.
---@param reading gpusim.Reading
---@param param string
---@return number[]
local function roundings(reading, param)
  local values, nudges = reading:evaluate(unshifted, param, 0), {}
  for i, variable in ipairs(reading.variables) do
    nudges[variable] = NUDGE * variable.value * (i * GOLDEN_RATIO % 1)
  end
  local has_run, nudged = pcall(reading.evaluate, reading, function(own) return nudges[own] end)
  for i, value in ipairs(values) do
    local change = (has_run and nudged[i] or value) - value
    values[i] = ROUNDING * (math.abs(value) + math.abs(change) / NUDGE)
  end
  return values
end

---A step of the param that changes no tally by much, and less still if the function is steep.
---@param reading gpusim.Reading
---@param param string
---@return number? nil if none will do, as at a jump
function slopes.choose_step(reading, param)
  local noise, longest = roundings(reading, param), math.huge
  local value = reading.params[param]
  if value then longest = value ~= 0 and math.abs(value) or 1 end
  for _, variable in ipairs(reading.variables) do
    local size = variable.slope and math.abs(variable.value) + variable.error or 0
    if size > 0 then longest = math.min(longest, size / math.abs(variable.slope.value)) end
  end
  local step = FIRST_STEP * (longest < math.huge and longest or 1)
  for _ = 1, STEP_TRIES do
    local is_fine, found, corrections = pcall(slopes.at, reading, unshifted, param, step)
    for i, own_noise in ipairs(noise) do
      is_fine = is_fine and (own_noise - own_noise ~= 0 -- an undefined cell has no say
        or math.abs(corrections[i]) <= MOST_CURVATURE * math.abs(found[i]) + own_noise / step)
    end
    if is_fine then return step end
    step = step / STEP_FACTOR
  end
end

return slopes
