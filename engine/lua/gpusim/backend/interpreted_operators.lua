-- The operators of templates/, for the `lua` back end. Each adds an item to a cell, which is a list
-- of its fields.

---What a value is multiplied by, so that its square fits a double; see templates/common/squares.h.
---@param value number
---@return number
local function unit_for(value)
  local size = math.abs(value)
  return size < 0x1p-480 and 0x1p450 or size > 0x1p480 and 0x1p-450 or 1.0
end

---@param cell number[]
---@param value number
---@param weight number
local function add_moments(cell, value, weight)
  if cell[1] == 0 then cell[2] = value + 0.0 end
  local deviation = value - cell[2]
  local unit = unit_for(deviation)
  local place = unit == 1 and 4 or 5
  cell[1], cell[3] = cell[1] + weight, cell[3] + weight * deviation
  cell[place] = cell[place] + weight * (deviation * unit) * (deviation * unit)
end

---@param cell number[]
---@param at integer where the least is, before the greatest
---@param value number
local function add_extremes(cell, at, value)
  cell[at], cell[at + 1] = math.min(cell[at], value + 0.0), math.max(cell[at + 1], value + 0.0)
end

---@param cell number[]
---@param at integer where the sum's high part is, before its low one
---@param high number
---@param low number
local function add_exactly(cell, at, high, low)
  local before = cell[at]
  local sum = before + high
  local taken = sum - before
  cell[at], cell[at + 1] = sum, cell[at + 1] + ((before - (sum - taken)) + (high - taken) + low)
end

---A product and its rounding error, by Dekker's splitting.
---@param a number
---@param b number
---@return number
---@return number
local function two_product(a, b)
  local function split(x)
    local scaled = x * (0x1p27 + 1)
    local high = scaled - (scaled - x)
    return high, x - high
  end
  local a_high, a_low = split(a)
  local b_high, b_low = split(b)
  return a * b, a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low
end

---@param cell number[]
---@param value number
---@param weight number
local function add_exact_moments(cell, value, weight)
  local unit = unit_for(value)
  local high, low = two_product(weight + 0.0, value * unit)
  local square, lost = two_product(high, value * unit)
  add_exactly(cell, 1, weight, 0)
  add_exactly(cell, 3, high / unit, low / unit)
  add_exactly(cell, unit == 1 and 5 or 7, square, lost + low * (value * unit))
end

---@type table<string, fun(channel: gpusim.Channel, cell: number[], ...: number)>
return {
  sum = function(_, cell, value) cell[1] = cell[1] + value end,
  min = function(_, cell, value) cell[1] = math.min(cell[1], value) end,
  max = function(_, cell, value) cell[1] = math.max(cell[1], value) end,
  extremes = function(_, cell, value) add_extremes(cell, 1, value) end,
  exact_sum = function(_, cell, value) add_exactly(cell, 1, value + 0.0, 0) end,
  moments = function(_, cell, value) add_moments(cell, value, 1) end,
  exact_moments = function(_, cell, value) add_exact_moments(cell, value, 1) end,
  weighted_moments = function(_, cell, value, weight) add_moments(cell, value, weight) end,
  exact_weighted_moments = function(_, cell, value, weight)
    add_exact_moments(cell, value, weight)
  end,
  stratum = function(_, cell, value)
    add_moments(cell, value, 1)
    add_extremes(cell, 6, value)
  end,
  exact_stratum = function(_, cell, value)
    add_exact_moments(cell, value, 1)
    add_extremes(cell, 9, value)
  end,
  model = function(channel, cell, first, ...)
    local values = table.move(cell, 1, #cell, 1, {})
    table.move({ channel.add and 1 or first, ... }, 1, 1 + select("#", ...), #cell + 1, values)
    local changed = channel.add and { channel.add(1, first, table.unpack(values)) }
      or { channel.combine(table.unpack(values)) }
    table.move(changed, 1, #cell, 1, cell)
  end,
}
