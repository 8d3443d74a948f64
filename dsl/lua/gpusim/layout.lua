-- gs.layout: an order of cells in memory that the model describes.
local check = require "gpusim.check"
local native = require "gpusim.native.arrays"
local primitives = require "gpusim.kernel.primitives"
local running = require "gpusim.kernel.running"

local layout = {}

local LARGEST_SIZE, RECHECKED_CELLS = 1 << 32, 256
local BUILT_IN = { auto = true, aos = true, soa = true, morton = true, registers = true,
  shared = true, global = true }

---@class gpusim.LayoutOptions
---@field size fun(shape: integer[]): integer how many places it takes, with any padding
---@field index fun(shape: integer[], ...: integer): integer a cell's place, from 1
---@field name? string for reports and `tuning`

---@class gpusim.Layout: gpusim.LayoutOptions
---@field name string
---@field is_additive? boolean place - 1 is a sum of one term for each axis, which is 0 at index 1

---A layout that has been checked for one shape. The host looks its places up, and kernels compute
---them.
---@class gpusim.Order
---@field layout gpusim.Layout
---@field size integer
---@field places gpusim.Array each cell's, from 0
---@field place fun(...: integer): integer from 1, for indices that are in range

local Layout = { __tostring = function(self) return self.name end }

---@type table<gpusim.Layout, table<string, gpusim.Order>>
local orders = setmetatable({}, { __mode = "k" })

---@param value any
---@return boolean
function layout.is_layout(value) return getmetatable(value) == Layout end

---@param options gpusim.LayoutOptions
---@param default_name string
---@return gpusim.Layout
function layout.new(options, default_name)
  check.keys(options, { "size", "index", "name" }, "gs.layout")
  local name = options.name
  local is_word = type(name) == "string" and name:find("^[%a_][%w_]*$")
  if name ~= nil and (not is_word or BUILT_IN[name]) then
    check.fail("the name of gs.layout must be a word that no built-in layout has, not %s",
      check.describe(name))
  end
  return setmetatable({
    name = name or default_name,
    size = check.callable(options.size, "the size of gs.layout"),
    index = check.callable(options.index, "the index of gs.layout"),
  }, Layout)
end

---A kernel is compiled later than the check, and must still agree with the table of places.
---@param index function
---@param shape integer[]
---@param places gpusim.Array
---@param what string
local function recheck(index, shape, places, what)
  local _, cells = check.shape(shape, what)
  for probe = 0, math.min(cells, RECHECKED_CELLS) - 1 do
    local cell, indices = cells <= RECHECKED_CELLS and probe or probe * 2654435761 % cells, {}
    for axis = #shape, 1, -1 do
      indices[axis], cell = cell % shape[axis] + 1, cell // shape[axis]
    end
    if index(shape, table.unpack(indices)) ~= places:get(table.unpack(indices)) + 1 then
      check.fail("%s has moved the cell {%s} since it was checked; its `index` may use only "
        .. "values that never change", what, table.concat(indices, ", "))
    end
  end
end

---@param own gpusim.Layout
---@param shape integer[]
---@return gpusim.Order
local function new_order(own, shape)
  local index = own.index
  local what = ("the layout '%s', for the shape {%s},"):format(own.name, table.concat(shape, ", "))
  local size = check.integer(own.size(shape), "the size of " .. what, 0, LARGEST_SIZE)
  local places = native.new(shape, { { type = "u32" } }, "aos", "aos", {})
  native.find_places(places, size, index, shape, what, own.is_additive)
  local function place(...)
    if running.interpreter then return places:get(...) + 1 end
    primitives.at_compile_time(recheck, index, shape, places, what)
    local found = primitives.call_index(index, shape, ...)
    found = math.type(found) == "integer" and found or primitives.fit(found, "i64", "a place")
    primitives.assume(found >= 1)
    primitives.assume(found <= size)
    return found
  end
  return { layout = own, size = size, places = places, place = place }
end

---Checks that the layout is one-to-one and in range, unless an order for that shape is in use.
---@param own gpusim.Layout
---@param shape integer[]
---@return gpusim.Order
function layout.order(own, shape)
  orders[own] = orders[own] or setmetatable({}, { __mode = "v" })
  local key = table.concat(shape, " ")
  local order = orders[own][key] or new_order(own, table.move(shape, 1, #shape, 1, {}))
  orders[own][key] = order
  return order
end

return layout
