-- Compares stored results with those of a trial. A name is that of a result that differs.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local host = require "gpusim.native.host"

local evidence = {}

local ROUNDING = { f32 = 2e-7, f64 = 1e-9 }
local NOISE = 1e-9 -- a raw result below it may be nothing but rounding
local SIGMAS, OUTLYING_SHARE, FEWEST_BATCHES = 6, 0.05, 8
local MOST_CELLS = 1 << 18 -- of an array that are looked at

---@param value number|gpusim.Array
---@return fun(i: integer): number cell
---@return integer count
local function cells_of(value)
  if not arrays.is_array(value) then return function() return value --[[@as number]] end, 1 end
  local count = arrays.count_cells(value --[[@as gpusim.Array]])
  local flat = count > 0 and common.take(value --[[@as gpusim.Array]], 1, { count })
  return function(i) return flat:get(i) end, count
end

---@param a number
---@param b number
---@param floor number
---@return boolean
local function is_close(a, b, floor)
  if a == b or math.type(a) == "integer" then return a == b end
  local rounding = ROUNDING[host.f32(a) == a and "f32" or "f64"] * math.abs(a)
  return a ~= a and b ~= b or math.abs(a - b) <= math.max(floor, rounding) and rounding < math.huge
end

---Whether `stored` begins with `own`, or is the same if `is_whole`.
---@param stored any
---@param own any
---@param stderr any of the stored one
---@param is_whole boolean
---@return boolean
local function matches(stored, own, stderr, is_whole)
  if type(stored) == "table" or arrays.is_array(stored) and stored.fields then
    for key, member in pairs(type(stored) == "table" and stored or stored.fields) do
      local a, b = member, type(own) == "table" and own[key]
      if type(stored) ~= "table" then a, b = stored:field(member[1]), own:field(member[1]) end
      if not matches(a, b, nil, is_whole) then return false end
    end
    return true
  end
  local a, count = cells_of(stored)
  local b, own_count = cells_of(own)
  local error_at = stderr and cells_of(stderr)
  if own_count > count or is_whole and own_count < count then return false end
  for i = 1, own_count, own_count // MOST_CELLS + 1 do
    local floor = not error_at and NOISE or error_at(i) < math.huge and 1e-6 * error_at(i) or 0
    if not is_close(a(i), b(i), floor) then return false end
  end
  return true
end

---For a trial of all the rows, whose samples should be the very same.
---@param stored table<string, table>
---@param own table<string, table>
---@return string?
function evidence.unequal(stored, own)
  for name, result in pairs(stored) do
    local other = own[name]
    if not other or result.count and not matches(result.count, other.count, nil, true) then
      return name
    end
    local is_arbitrary = (result.dropped or 0) > 0
    if not (is_arbitrary or matches(result.value, other.value, result.stderr, true)) then
      return name
    end
  end
end

---For a trial of the first rows: their records come first, and their extremes lie within.
---@param stored table<string, table>
---@param own table<string, table>
---@param reduce table<string, any>
---@return string?
function evidence.not_a_part(stored, own, reduce)
  for name, result in pairs(stored) do
    local kind = common.is_reducer(reduce[name]) and reduce[name].kind
    if kind == "collect" and (result.dropped or 0) == 0
      and not matches(result.value, own[name].value, nil, false) then
      return name
    elseif (kind == "min" or kind == "max") and math.type(result.value) then
      local a, b = result.value, own[name].value
      if (kind == "min" and b < a or kind == "max" and b > a) and not is_close(a, b, NOISE) then
        return name
      end
    end
  end
end

---Cells count only where a value stands out from its error, since sparse ones are far from normal.
---@param stored table
---@param own table
---@param ratio number of the stored rows to the trial's
---@param allowance number a relative difference that is no sign of another model
---@return boolean
function evidence.disagree(stored, own, ratio, allowance)
  local a, count = cells_of(stored.value)
  local b, a_error, b_error = cells_of(own.value), cells_of(stored.stderr), cells_of(own.stderr)
  local telling, outlying = 0, 0
  for i = 1, count, count // MOST_CELLS + 1 do
    local foreseen, seen = a_error(i) * math.sqrt(ratio), b_error(i)
    local reach = SIGMAS * math.sqrt((seen > foreseen and seen or foreseen) ^ 2 + a_error(i) ^ 2)
    local size = math.max(math.abs(a(i)), math.abs(b(i)))
    if size > reach and b(i) == b(i) then
      telling = telling + 1
      if math.abs(a(i) - b(i)) > reach + allowance * size then outlying = outlying + 1 end
    end
  end
  return outlying > OUTLYING_SHARE * telling
end

---@param reducer any
---@return boolean whether its errors are steady enough to judge by
function evidence.has_enough_batches(reducer)
  return not (common.is_reducer(reducer) and (reducer.batches or FEWEST_BATCHES) < FEWEST_BATCHES)
end

---For raw sums from samples that are only alike. Their error comes from the trial's parts, if
---those are steady.
---@param stored table<string, table>
---@param rows integer that they have had
---@param outcome gpusim.Trial.Outcome
---@return string?
function evidence.unlike_sums(stored, rows, outcome)
  for name, parts in pairs(outcome.parts) do
    local mean, before, squares = parts[#parts].sum / outcome.rows, { rows = 0, sum = 0 }, 0.0
    for _, after in ipairs(parts) do
      local own_rows = after.rows - before.rows
      squares, before = squares + (after.sum - before.sum - mean * own_rows) ^ 2 / own_rows, after
    end
    local stderr = math.sqrt(squares / (#parts - 1) / outcome.rows)
    local value = stored[name] and stored[name].value
    local total = arrays.is_array(value) and value:sum() or value
    if total and #parts >= 2 * FEWEST_BATCHES and stderr < 0.1 * math.abs(mean)
      and math.abs(total / rows - mean) > 1.5 * SIGMAS * stderr + 1e-3 * math.abs(mean) then
      return name
    end
  end
end

return evidence
