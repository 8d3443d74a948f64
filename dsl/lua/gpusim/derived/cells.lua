-- What a derived result sees of a tally with many cells. It reads like an array, has arithmetic
-- cell by cell, and computes only the cells that are asked for.
local arrays = require "gpusim.array"
local check = require "gpusim.check"

local cells = { TOO_MANY = "a derived result can sum or return at most 2^20 cells" }

local MOST_CELLS = 1 << 20 -- each takes the host about a kilobyte

---@class gpusim.Cells
---@field shape integer[]
---@field count integer
---@field at fun(place: integer): number counts from 1, in NumPy's order
---@field total number|false its sum, once that is known
local Cells = {}
local meta = {}

---@param shape integer[]
---@param at fun(place: integer): number
---@return gpusim.Cells
function cells.new(shape, at)
  local count = 1
  for _, extent in ipairs(shape) do count = count * extent end
  return setmetatable({ shape = shape, count = count, at = at, total = false }, meta)
end

---@param value any
---@return gpusim.Cells? nil unless it has cells
function cells.of(value)
  if getmetatable(value) == meta then return value end
  if arrays.is_array(value) and not value.fields then
    local flat = value:reshape { arrays.count_cells(value) }
    return cells.new(value.shape, function(place) return flat:get(place) end)
  end
  if not check.is_list(value) then return nil end
  return cells.new({ #value }, function(place) return value[place] end)
end

---Before all the cells are computed.
---@param own gpusim.Cells
function cells.check_count(own)
  if own.count <= MOST_CELLS then return end
  check.fail("%s, not %d; add to a smaller tally in the kernel", cells.TOO_MANY, own.count)
end

---@param ... integer
---@return number
function Cells:get(...)
  local shape, place = self.shape, 0
  if select("#", ...) ~= #shape then
    check.fail("this tally has the shape {%s}, so `get` takes %d %s", table.concat(shape, ", "),
      #shape, #shape == 1 and "index" or "indices")
  end
  for axis, extent in ipairs(shape) do
    place = place * extent + check.integer(select(axis, ...), "an index", 1, extent) - 1
  end
  return self.at(place + 1)
end

---@return number
function Cells:sum()
  if self.total then return self.total --[[@as number]] end
  cells.check_count(self)
  local sum = 0.0
  for place = 1, self.count do sum = sum + self.at(place) end
  self.total = sum
  return sum
end

---@param self gpusim.Cells
---@param key any
---@return any
function meta.__index(self, key)
  if type(key) ~= "number" then
    return Cells[key] or check.fail("a tally in `derived` has no '%s'%s", key,
      check.suggestion(key, { "get", "sum", "shape" }))
  end
  local is_inside = math.type(key) == "integer" and key >= 1 and key <= self.count
  if is_inside and not self.shape[2] then return self.at(key) end
  return key ~= self.shape[1] + 1 and self:get(key) or nil -- which ends ipairs
end

---@param self gpusim.Cells
---@return integer
function meta.__len(self) return self.shape[1] end

for event, operation in pairs {
  __add = function(a, b) return a + b end, __sub = function(a, b) return a - b end,
  __mul = function(a, b) return a * b end, __div = function(a, b) return a / b end,
  __pow = function(a, b) return a ^ b end, __unm = function(a) return -a end,
} do
  meta[event] = function(a, b)
    local left, right = cells.of(a), cells.of(b)
    local shape = assert(left or right).shape
    if left and right and table.concat(shape, ", ") ~= table.concat(right.shape, ", ") then
      check.fail("arithmetic on cells needs equal shapes, not {%s} and {%s}",
        table.concat(shape, ", "), table.concat(right.shape, ", "))
    end
    return cells.new(shape, function(place)
      return operation(left and left.at(place) or a, right and right.at(place) or b)
    end)
  end
end

return cells
