-- gs.solve: a small dense linear system, by Gaussian elimination with partial pivoting.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"

local EPSILON = 2 ^ -52

---@param value any
---@param what string
---@return table
local function as_list(value, what)
  if arrays.is_array(value) then return value:tolist() end
  if not check.is_list(value) then
    check.fail("%s of gs.solve must be an array or a list, not %s", what, check.describe(value))
  end
  return value
end

---@param list any
---@param length integer
---@param what string
---@return number[] copy
local function finite_numbers(list, length, what)
  list = as_list(list, what)
  if #list ~= length then
    check.fail("%s of gs.solve must have %d numbers, not %d", what, length, #list)
  end
  local copy = {}
  for i, value in ipairs(list) do
    if type(value) ~= "number" or not primitives.is_finite(value) then
      check.fail("%s of gs.solve must hold finite numbers, not %s", what, check.describe(value))
    end
    copy[i] = value + 0.0
  end
  return copy
end

local function refuse_singular()
  check.fail("the matrix of gs.solve is singular, or too nearly so for f64; in a regression, use "
    .. "fewer terms or more samples")
end

---A power of 2, so that dividing by it is exact.
---@param count integer
---@param entry fun(i: integer): number
---@return number
local function scale_of(count, entry)
  local largest = 0
  for i = 1, count do largest = math.max(largest, math.abs(entry(i))) end
  if largest == 0 then refuse_singular() end
  return 2.0 ^ math.min(math.floor(math.log(largest, 2)), 1023)
end

---Brings the largest entry of each row and column near 1, so that units do not hide a singularity.
---@param rows number[][] with the right-hand sides after the matrix's columns
---@return number[] scales of the columns
local function equilibrate(rows)
  local scales = {}
  for _, row in ipairs(rows) do
    local scale = scale_of(#rows, function(column) return row[column] end)
    for column = 1, #row do row[column] = row[column] / scale end
  end
  for column = 1, #rows do
    scales[column] = scale_of(#rows, function(i) return rows[i][column] end)
    for _, row in ipairs(rows) do row[column] = row[column] / scales[column] end
  end
  return scales
end

---Makes the matrix upper triangular.
---@param rows number[][]
local function eliminate(rows)
  for step = 1, #rows do
    local best = step
    for i = step + 1, #rows do
      if math.abs(rows[i][step]) > math.abs(rows[best][step]) then best = i end
    end
    local pivots = rows[best]
    rows[best], rows[step] = rows[step], pivots
    if math.abs(pivots[step]) <= 4 * #rows * EPSILON then refuse_singular() end
    for i = step + 1, #rows do
      local row = rows[i]
      local factor = row[step] / pivots[step]
      for column = step + 1, #row do row[column] = row[column] - factor * pivots[column] end
    end
  end
end

---@param rows number[][] triangular
---@param side integer the column of a right-hand side
---@return number[]
local function substitute(rows, side)
  local x = {}
  for i = #rows, 1, -1 do
    local rest = rows[i][side]
    for column = i + 1, #rows do rest = rest - rows[i][column] * x[column] end
    x[i] = rest / rows[i][i]
  end
  return x
end

---The x for which A x = b, as a list or an array like b. Each column of a matrix b is solved for.
---@param matrix gpusim.Array|number[][]
---@param b gpusim.Array|number[]|number[][]
---@return any x
return function(matrix, b)
  local given, sides, rows = as_list(matrix, "the matrix"), as_list(b, "b"), {}
  if #given == 0 then check.fail("the matrix of gs.solve is empty") end
  local width = type(sides[1]) == "table" and #sides[1] or nil
  if not width or #sides ~= #given then sides = finite_numbers(sides, #given, "b") end
  for i, row in ipairs(given) do
    rows[i] = finite_numbers(row, #given, ("row %d of the square matrix"):format(i))
    local own = width and finite_numbers(sides[i], width, ("row %d of b"):format(i)) or { sides[i] }
    table.move(own, 1, #own, #given + 1, rows[i])
  end
  local scales, x = equilibrate(rows), {}
  eliminate(rows)
  for i = 1, width and #rows or 0 do x[i] = {} end
  for side = 1, width or 1 do
    for i, value in ipairs(substitute(rows, #rows + side)) do
      if width then x[i][side] = value / scales[i] else x[i] = value / scales[i] end
    end
  end
  return arrays.is_array(b) and arrays.array { shape = b.shape, fill = x } or x
end
