-- Quantities that vary over a crystal, which users give as numbers, functions or lists.
local check = require "gpusim.check"
local gs = require "gpusim"

local fields = {}

---A number, a function of the place, or a list with a number for each cell.
---@alias gpusim.ase.Field number|number[]|number[][]|gpusim.Array|fun(...: number): number

---@param value any
---@param what string
---@return number
function fields.positive(value, what)
  if check.number(value, what) <= 0 then check.fail("%s must be positive, not %s", what, value) end
  return value + 0.0
end

---@param value any
---@param what string
---@return number
function fields.not_negative(value, what)
  if check.number(value, what) < 0 then check.fail("%s cannot be negative", what) end
  return value + 0.0
end

---A field of numbers from 0 to 1.
---@param given any
---@param what string
---@param shape integer[] of one or two axes
---@param place fun(i: integer, j?: integer): ...: number what a function is given for a cell
---@return gpusim.Array
function fields.fractions(given, what, shape, place)
  if type(given) == "number" and given >= 0 and given <= 1 then
    return gs.array { shape = shape, fill = given }
  end
  if type(given) == "userdata" then given = given:tolist() end
  if type(given) == "table" then
    local fits = #given == shape[1]
    for _, row in ipairs(shape[2] and given or {}) do
      fits = fits and type(row) == "table" and #row == shape[2]
    end
    if not fits then check.fail("%s must have the shape {%s}", what, table.concat(shape, ", ")) end
  end
  return gs.array { shape = shape, fill = function(i, j)
    local value = given
    if type(given) == "function" then value = given(place(i, j)) end
    if type(given) == "table" then value = j and given[i][j] or not j and given[i] end
    if type(value) ~= "number" or not (value >= 0 and value <= 1) then
      check.fail("%s must be from 0 to 1, but is %s at (%s)", what, check.describe(value),
        table.concat({ i, j }, ", "))
    end
    return value
  end }
end

---A field of booleans, which an array gives as 0 and 1.
---@param given any
---@param what string
---@param arguments string that a function takes
---@param count integer
---@param place fun(i: integer): ...: number
---@return boolean[]
function fields.flags(given, what, arguments, count, place)
  local flags, is_mask = {}, type(given) == "userdata" and #given.shape == 1 and #given == count
  for i = 1, count do
    if type(given) == "function" then
      flags[i] = given(place(i)) or false
    elseif type(given) == "table" and #given == count then
      flags[i] = given[i]
    elseif is_mask and (given:get(i) == 0 or given:get(i) == 1) then
      flags[i] = given:get(i) == 1
    end
    if type(flags[i]) ~= "boolean" then
      check.fail("%s must be a function of %s that gives true or false, or a list of %d booleans",
        what, arguments, count)
    end
  end
  return flags
end

---@param flags table<integer, boolean>
---@param count integer
---@return gpusim.Array? mask of 0 and 1; nil if no flag is set
function fields.mask(flags, count)
  local mask
  for i = 1, #flags do
    if flags[i] then
      mask = mask or gs.array { type = "u8", shape = { count } }
      mask:set(i, 1)
    end
  end
  return mask
end

---@param array gpusim.Array
---@param cells number|gpusim.Array
---@param first? integer by default all rows
---@param last? integer
function fields.fill_rows(array, cells, first, last)
  local from, to = { first or 1 }, { last or #array, table.unpack(array.shape, 2) }
  for axis = 2, #to do from[axis] = 1 end
  array:fill(cells, from, to)
end

---A checkpoint knows a launch by its arrays too, so a run must not find what an earlier one wrote.
---@param ... gpusim.Array
function fields.clear(...)
  for _, array in ipairs { ... } do fields.fill_rows(array, 0) end
end

---@param arrays gpusim.Array[]
---@param stored gpusim.Array[] what a snapshot has of them
function fields.restore(arrays, stored)
  for i, array in ipairs(arrays) do fields.fill_rows(array, stored[i]) end
end

---An input that stands for another list of floats in each run, so that the list stays on the
---device. Runs name it as "ase_" and `name`.
---@param name string
---@return gpusim.Array
function fields.input(name)
  return gs.input("ase_" .. name, { default = gs.array { shape = { 0 } }, resizable = true })
end

return fields
