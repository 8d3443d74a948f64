-- Two ways to sum weighted points, so that their covariance survives a large mean.
local common = require "gpusim.reducers.common"
local expansions = require "gpusim.reducers.expansions"
local forms = require "gpusim.reducers.forms"
local operators = require "gpusim.reducers.operators"
local own = require "gpusim.reducers.own"
local primitives = require "gpusim.kernel.primitives"

local comoments = {}

local unrolled = primitives.next_unrolled

---@class gpusim.Comoments
---@field count integer
---@field weight number the sum of the weights
---@field squares number of their squares
---@field mean number[]
---@field products number[] of weighted deviations from the mean, in the order of `pair`

---@class gpusim.ComomentSums
---@field channel gpusim.Channel
---@field add fun(cell: integer, x: number[], weight: number) for a positive weight
---@field read fun(cells: gpusim.Array, cell: integer): gpusim.Comoments cells count from 0

---@param i integer
---@param j integer at most i
---@return integer
function comoments.pair(i, j) return i * (i - 1) // 2 + j end

---@param count integer
---@return number[]
local function zeros(count)
  local list = {}
  for i in unrolled, count, 0 do list[i] = 0.0 end
  return list
end

---Chan's update of a mean and its products. The mean is kept as an offset from one of the points,
---so that rounding it costs no digits of the spread.
---@param a table
---@param b table without `products` if it is one point
---@return table a
local function pooled(a, b)
  local weight, step = a.weight + b.weight, {}
  local share = b.weight / weight
  for i in unrolled, #a.origin, 0 do
    if a.count == 0 then a.origin[i] = b.origin[i] end
    step[i] = (b.origin[i] - a.origin[i]) + (b.offset[i] - a.offset[i])
    if share > 0.5 then -- the heavier side has the better origin
      a.origin[i], a.offset[i] = b.origin[i], b.offset[i] - step[i] * (a.weight / weight)
    else
      a.offset[i] = a.offset[i] + step[i] * share
    end
    for j in unrolled, i, 0 do
      local at = comoments.pair(i, j)
      a.products[at] = a.products[at] + a.weight * share * step[i] * step[j]
      if b.products then a.products[at] = a.products[at] + b.products[at] end
    end
  end
  a.count, a.weight, a.squares = a.count + b.count, weight, a.squares + b.squares
  return a
end

---In each thread's registers. The result depends on the order of the adds, by rounding.
---@param reducer gpusim.Covariance
---@param name string
---@return gpusim.ComomentSums
function comoments.running(reducer, name)
  local dim = reducer.dim
  local operator = own.operator {
    identity = { count = 0, weight = 0.0, squares = 0.0, origin = zeros(dim), offset = zeros(dim),
      products = zeros(comoments.pair(dim, dim)) },
    combine = pooled,
    add = function(state, x, weight)
      return pooled(state, { count = 1, weight = weight, squares = weight * weight, origin = x,
        offset = zeros(dim) })
    end,
  }
  local channel = own.channel(reducer, name, operator)
  return {
    channel = channel,
    add = function(cell, x, weight)
      local form, numbers = own.item(name, x, weight)
      primitives.reduce(channel, 0, cell, form, table.unpack(numbers))
    end,
    read = function(cells, cell)
      local record, numbers = cells:get(cell + 1), {}
      for i, field in ipairs(operator.fields) do numbers[i] = record[field.name] end
      local state = forms.join(operator.form, numbers, 0)
      state.mean = {}
      for i = 1, dim do state.mean[i] = state.origin[i] + state.offset[i] end
      return state
    end,
  }
end

local COUNT, WEIGHT, SQUARES, PARTS = 0, 1, 2, 3

---In exact sums of exact products, which give the same bits in any order. With y = weight × x, it
---sums weight × x[i], y[i], and x[i] × y[j]. A product has parts of three sizes, which are summed
---apart so that the small ones are not rounded away.
---@param reducer gpusim.Covariance
---@param name string
---@return gpusim.ComomentSums
function comoments.exact(reducer, name)
  local dim = reducer.dim
  local x_sums, y_sums, product_sums = SQUARES, SQUARES + dim, SQUARES + 2 * dim
  local size = PARTS * (product_sums + comoments.pair(dim, dim) + 1)
  local channel = common.channel(reducer, name, "exact_sum", operators.FLOAT)
  channel.cells = channel.cells * size

  local function add_product(cell, sum, a, b)
    local first, a_high, a_low = cell * size + sum * PARTS, expansions.halves(a)
    local b_high, b_low = expansions.halves(b)
    local parts = { a_high * b_high, a_low * b_high, a_high * b_low, a_low * b_low }
    if primitives.is_known(b_low) and b_low == 0 then parts = { parts[1], parts[2] } end
    for i in unrolled, #parts, 0 do
      if parts[i] ~= 0 then primitives.reduce(channel, 0, first + i // 2, parts[i]) end
    end
  end

  local rows, columns = {}, {}
  for i = 1, dim do
    for j = 1, i do rows[comoments.pair(i, j)], columns[comoments.pair(i, j)] = i, j end
  end

  local function add(cell, x, weight)
    add_product(cell, COUNT, 1.0, 1.0)
    add_product(cell, WEIGHT, weight, 1.0)
    add_product(cell, SQUARES, weight * weight, 1.0)
    for i = 1, dim do
      add_product(cell, x_sums + i, x[i], weight)
      add_product(cell, y_sums + i, weight * x[i], 1.0)
    end
    -- Nested loops would be unrolled, which makes thousands of adds.
    for at = 1, #rows do
      add_product(cell, product_sums + at, x[rows[at]], weight * x[columns[at]])
    end
  end

  local function read(cells, cell)
    local add_multiple, rounded = expansions.add_multiple, expansions.rounded
    local function total(sum)
      local parts = {}
      for part = 1, PARTS do
        local held = cells:get(cell * size + sum * PARTS + part)
        expansions.add(parts, held.low)
        expansions.add(parts, held.high)
      end
      return parts
    end
    local weights, x_rest, y_rest, mean, products = total(WEIGHT), {}, {}, {}, {}
    local weight = rounded(weights)
    for i = 1, dim do
      mean[i] = rounded(total(x_sums + i)) / weight
      x_rest[i] = add_multiple(total(x_sums + i), weights, -mean[i])
      y_rest[i] = rounded(add_multiple(total(y_sums + i), weights, -mean[i]))
      for j = 1, i do
        local at = comoments.pair(i, j)
        local sum = add_multiple(total(product_sums + at), total(y_sums + j), -mean[i])
        products[at] = rounded(add_multiple(sum, x_rest[i], -mean[j]))
          - rounded(x_rest[i]) * (y_rest[j] / weight)
      end
    end
    return { count = math.tointeger(rounded(total(COUNT))), weight = weight,
      squares = rounded(total(SQUARES)), mean = mean, products = products }
  end
  return { channel = channel, add = add, read = read }
end

return comoments
