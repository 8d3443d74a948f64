-- VEGAS's map. On each axis it has bins of equal probability, and is linear inside a bin.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native_vegas = require "gpusim.native.vegas"
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"

---@class gpusim.VegasMap
---@field dim integer
---@field bins integer
---@field table gpusim.Array each bin's lower edge and width, and a last entry for the edge at 1
---@field rests gpusim.Array from each bin's upper edge to 1, which is precise where the edge is not
---@field real string
local Map = {}
Map.__index = Map

local BELOW_ONE = { f32 = 1 - 2 ^ -24, f64 = 1 - 2 ^ -53 }
local NARROWEST = { f32 = 0x1p-100, f64 = 0x1p-900 } -- leaves a bin room for normal floats
local FINEST_CELLS = 1 << 13 -- of an axis, that an f32 place covers evenly
local STEEPEST = 256 -- a ratio of neighbouring widths that a graded map stays under

---@param dim integer
---@param bins integer
---@param edge fun(axis: integer, i: integer): number for i from 1 to bins + 1
---@return gpusim.Array
local function make_table(dim, bins, edge)
  return arrays.array {
    fields = { { "edge", "f64" }, { "width", "f64" } },
    shape = { dim, bins + 1 },
    fill = function(axis, i)
      return { edge = edge(axis, i), width = i <= bins and edge(axis, i + 1) - edge(axis, i) or 0 }
    end,
  }
end

---@param edges gpusim.Array
---@param dim integer
---@return integer bins
local function check_edges(edges, dim)
  local shape = edges.shape
  if edges.fields or #shape ~= 2 or shape[1] ~= dim or shape[2] < 2 then
    check.fail("the map for gs.vegas must have a row of edges for each of the source's %d draws, "
      .. "but its shape is {%s}", dim, table.concat(shape, ", "))
  end
  for axis = 1, dim do
    local is_valid = edges:get(axis, 1) == 0 and edges:get(axis, shape[2]) == 1
    for i = 2, shape[2] do is_valid = is_valid and edges:get(axis, i) >= edges:get(axis, i - 1) end
    if not is_valid then
      check.fail("row %d of the map for gs.vegas must rise from 0 to 1", axis)
    end
  end
  return shape[2] - 1
end

---@param map gpusim.VegasMap
---@return boolean
local function is_graded(map)
  for axis = 1, map.dim do
    for i = 2, map.bins do
      local a, b = map.table:get(axis, i - 1).width, map.table:get(axis, i).width
      if math.max(a, b) > STEEPEST * math.min(a, b) then return false end
    end
  end
  return true
end

---@param dim integer
---@param bins integer
---@param real string
---@param edges? gpusim.Array of a saved map, which then sets the bins
---@return gpusim.VegasMap
function Map.new(dim, bins, real, edges)
  if edges then bins = check_edges(edges, dim) end
  local function edge(axis, i) return edges and edges:get(axis, i) or (i - 1) / bins end
  local map = setmetatable({ dim = dim, bins = bins, real = real,
    table = make_table(dim, bins, edge),
    -- The entry at 1 has no weight, and only needs a point where the integrand is finite.
    rests = arrays.array { shape = { dim, bins + 1 },
      fill = function(axis, i) return 1 - edge(axis, i <= bins and i + 1 or bins) end },
  }, Map)
  if edges and not is_graded(map) then
    native_vegas.grade_map(map.table, map.rests, map:narrowest())
  end
  return map
end

---@return number width that a bin may have
function Map:narrowest() return NARROWEST[self.real] end

---In a kernel: the logarithm of the Jacobian at a point of the cube.
---@param point number[]
---@return number
function Map:log_jacobian_at(point)
  local places, sum = {}, 0.0
  for axis in primitives.next_unrolled, self.dim, 0 do places[axis] = point[axis] end
  for axis = 1, self.dim do
    local low, count = 1, self.bins
    while count > 1 do
      local half = count // 2
      low = self.table:get(axis, low + half).edge <= places[axis] and low + half or low
      count = count - half
    end
    sum = sum + math.log(self.table:get(axis, low).width * self.bins)
  end
  return sum
end

---In a kernel: the point at `fraction` of a bin, which counts from 0, and the bin's Jacobian.
---@param axis integer
---@param bin integer
---@param fraction number
---@return number x
---@return number jacobian
function Map:at(axis, bin, fraction)
  local entry = self.table:get(axis, bin + 1)
  local x = entry.edge + fraction * entry.width
  local below_one = BELOW_ONE[self.real]
  return x < below_one and x or below_one, entry.width * self.bins
end

---In a kernel: the bin of a place from 0 to `bins`, and the fraction of it.
---@param place number
---@return integer bin
---@return number fraction
function Map:locate(place)
  primitives.assume(place > -1)
  primitives.assume(place <= self.bins)
  return primitives.trunc_to_integer(place), place - special.trunc(place)
end

---In a kernel: the same for a fraction of 32 bits. The salt moves that within its last bit.
---@param word integer
---@param salt integer of 24 bits
---@return integer bin
---@return number fraction
function Map:locate_word(word, salt)
  local place = word * self.bins + (salt * self.bins >> 24)
  local dropped = self.real == "f32" and 9 or 0 -- so that the fraction cannot round to 1
  return place >> 32, (((place & 0xffffffff) >> dropped) + 0.5) * 2.0 ^ (dropped - 32)
end

---@class gpusim.VegasPoint: gpusim.Point
---@field bins integer[] from 0
---@field jacobian number

---In a kernel: a point, from the bin and the fraction of it that `pick` gives for each axis.
---@param pick fun(axis: integer): integer, number
---@param jacobian number that of picking
---@return gpusim.VegasPoint
---@return number jacobian
function Map:draw(pick, jacobian)
  local point, bins, fractions = {}, {}, {}
  for axis in primitives.next_unrolled, self.dim, 0 do
    bins[axis], fractions[axis] = pick(axis)
    local x, stretch = self:at(axis, bins[axis], fractions[axis])
    point[axis], jacobian = x, jacobian * stretch
  end
  function point.rest(axis)
    local entry = bins[axis] + 1
    return self.rests:get(axis, entry) + (1 - fractions[axis]) * self.table:get(axis, entry).width
  end
  function point.cell(axis)
    local entry = self.table:get(axis, bins[axis] + 1)
    local cells = math.max(FINEST_CELLS // self.bins, 1)
    local length = primitives.f64(entry.width) / cells
    return primitives.f64(entry.edge) + special.trunc(fractions[axis] * cells) * length, length
  end
  point.bins, point.jacobian = bins, jacobian
  return point, jacobian
end

---@param path string
function Map:save(path)
  local edges = self.table:field("edge")
  -- A GPU sums the widths in a tree, so an edge may be a last digit below the one before.
  for axis = 1, self.dim do
    for i = 2, self.bins do
      edges:set(axis, i, math.max(edges:get(axis, i - 1), edges:get(axis, i)))
    end
  end
  edges:save(path)
end

return Map
