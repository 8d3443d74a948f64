-- Sums, sorts and selections of whole arrays, which are computed where the array is, and searches.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native = require "gpusim.native.bulk"
local native_arrays = require "gpusim.native.arrays"
local native_cells = require "gpusim.native.cells"
local primitives = require "gpusim.kernel.primitives"
local types = require "gpusim.types"

local bulk = {}

local MOST_DRAWS = 0xffffffff

---@class gpusim.Array
local Array = native_arrays.methods

---Indices that were made here need no check, for which the host would have to wait for a GPU.
---@type table<gpusim.Array, {most: integer, writes: integer}>
local known_ranges = setmetatable({}, { __mode = "k" })

---@param indices gpusim.Array
---@param most integer
---@return gpusim.Array indices
local function with_range(indices, most)
  known_ranges[indices] = { most = most, writes = native_cells.count_writes(indices) }
  return indices
end

---A gs.layout is made for one shape, and only the host has its table of places.
---@param array gpusim.Array
---@return boolean
function bulk.has_own_layout(array) return type(array.layout) ~= "string" end

---@param array gpusim.Array
---@return gpusim.Array
local function strided(array)
  return bulk.has_own_layout(array) and array:convert { layout = "aos" } or array
end

---A new array with the type, layout and later extents of `like`.
---@param like gpusim.Array
---@param source gpusim.Array|table<string, gpusim.Array> or an array for each field
---@param indices gpusim.Array? the source's rows to take, which are in range; all by default
---@return gpusim.Array
function bulk.gather(like, source, indices)
  if bulk.has_own_layout(like) then
    local plain = arrays.array { type = like.type, fields = like.fields,
      shape = { 0, table.unpack(like.shape, 2) } }
    return bulk.gather(plain, source, indices):convert { layout = like.layout }
  end
  if arrays.is_array(source) then source = strided(source) end
  if not like.fields then return native.gather(like, { source }, { 1 }, indices) end
  local has_columns, numbers, sources, source_fields = not arrays.is_array(source), {}, {}, {}
  for i, field in ipairs(not has_columns and source.fields or {}) do numbers[field[1]] = i end
  for i, field in ipairs(like.fields) do
    sources[i] = has_columns and strided(source[field[1]]) or source
    source_fields[i] = numbers[field[1]] or 1
  end
  return native.gather(like, sources, source_fields, indices)
end

---@param array gpusim.Array
---@param what string
local function check_list(array, what)
  if array.fields then
    check.fail('%s needs an array of numbers, not of records: take one with a:field("%s")', what,
      array.fields[1][1])
  end
  if #array.shape ~= 1 then
    check.fail("%s needs an array with one axis, not %d", what, #array.shape)
  end
end

---@param self any
---@param method string
local function check_self(self, method)
  if not native_arrays.is_array(self) then
    check.fail("call an array's methods with a colon, as in a:%s()", method)
  end
end

---@param array gpusim.Array
---@param what string
---@return gpusim.Array with its numbers side by side
local function packed(array, what)
  check_list(array, what)
  if array.layout == "aos" or array.layout == "soa" then return array end
  return bulk.gather(arrays.array { type = array.type, shape = { 0 } }, array)
end

---@param self any
---@param method string
---@param ... any what else the method was given
---@return gpusim.Array
local function packed_self(self, method, ...)
  check_self(self, method)
  if select("#", ...) > 0 then check.fail("%s takes no arguments", method) end
  return packed(self, method)
end

---The sums of the first 1, 2, ... cells, as f64 or i64.
---@return gpusim.Array
function Array:cumsum(...) return native.cumsum(packed_self(self, "cumsum", ...)) end

---The cells in rising order, with any NaN last.
---@return gpusim.Array
function Array:sort(...) return native.sort(packed_self(self, "sort", ...), false) end

---The indices that sort the array. Equal cells keep their order.
---@return gpusim.Array
function Array:argsort(...)
  return with_range(native.sort(packed_self(self, "argsort", ...), true), #self)
end

---@param value any
---@param element_type string of a list's cells
---@param what string
---@return gpusim.Array
local function as_packed(value, element_type, what)
  if arrays.is_array(value) then return packed(value, what) end
  if not check.is_list(value) then
    check.fail("%s takes an array or a list, not %s", what, check.describe(value))
  end
  return arrays.array { type = element_type, shape = { #value }, fill = value }
end

---@param indices gpusim.Array
---@param rows integer
local function check_range(indices, rows)
  local known = known_ranges[indices]
  if known and known.most <= rows and known.writes == native_cells.count_writes(indices)
    or native.are_within(indices, rows) then
    return
  end
  for i = 1, #indices do
    local index = indices:get(i)
    if index < 1 or index > rows then
      check.fail("index %d is out of range 1..%d (entry %d of the indices of take)", index, rows, i)
    end
  end
end

---The rows at these indices, which may repeat.
---@param indices gpusim.Array|integer[]
---@return gpusim.Array
function Array:take(indices)
  check_self(self, "take")
  indices = as_packed(indices, "i64", "take")
  if not types.ranges[indices.type] then
    check.fail("the indices of take must have an integer type, not %s", indices.type)
  end
  check_range(indices, #self)
  return bulk.gather(self, self, indices)
end

---How many cells of a sorted array are at most x. It works in kernels too.
---@param x number
---@return integer
function Array:search(x)
  check_self(self, "search")
  check_list(self, "search")
  x = primitives.number(x, "the argument of search")
  local below, unknown = 0, #self
  while unknown > 0 do
    local step = (unknown + 1) // 2
    local index = below + step
    primitives.assume(index >= 1 and index <= #self)
    local cell = self.type == "f64" and primitives.f64(self:get(index)) or self:get(index)
    below, unknown = cell <= x and index or below, unknown - step
  end
  return below
end

---@param weights gpusim.Array
---@param total number
local function refuse_weights(weights, total)
  for i = 1, total < math.huge and 0 or #weights do
    local weight = weights:get(i)
    if weight < 0 or not primitives.is_finite(weight) then
      check.fail("weight %d of gs.resample is %s, but weights must be finite and not negative", i,
        weight)
    end
  end
  check.fail("the weights of gs.resample sum to %g, which is too %s; if they are exponentials, "
    .. "subtract the largest exponent first", total, total > 1 and "large" or "small")
end

---Systematic resampling.
---@param weights any
---@param count any
---@param shift number uniform between 0 and 1
---@return gpusim.Array indices in rising order
function bulk.resample(weights, count, shift)
  weights = as_packed(weights, "f64", "gs.resample")
  if #weights == 0 then check.fail("gs.resample needs at least one weight") end
  if #weights > MOST_DRAWS then check.fail("gs.resample takes at most 2^32 - 1 weights") end
  if count == nil then count = #weights end
  local outcome = native.resample(weights,
    check.integer(count, "the count of gs.resample", 0, MOST_DRAWS), shift)
  if type(outcome) == "number" then refuse_weights(weights, outcome) end
  return with_range(outcome --[[@as gpusim.Array]], #weights)
end

return bulk
