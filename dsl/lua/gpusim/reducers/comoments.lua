-- Two ways to sum weighted points, so that their covariance survives a large mean.
-- templates/host/covariance.h reads their cells.
local common = require "gpusim.reducers.common"
local operators = require "gpusim.reducers.operators"
local own = require "gpusim.reducers.own"
local primitives = require "gpusim.kernel.primitives"

local comoments = {}

local unrolled = primitives.next_unrolled

---@class gpusim.ComomentSums
---@field channel gpusim.Channel
---@field add fun(cell: integer, x: number[], weight: number) for a positive weight

---@param i integer
---@param j integer at most i
---@return integer
local function pair(i, j) return i * (i - 1) // 2 + j end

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
      local at = pair(i, j)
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
  local operator = own.operator { -- a cell has its fields in the order of their names
    identity = { count = 0, weight = 0.0, squares = 0.0, origin = zeros(dim), offset = zeros(dim),
      products = zeros(pair(dim, dim)) },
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
  }
end

local COUNT, WEIGHT, SQUARES, PARTS = 0, 1, 2, 3

---Two floats of 26 bits each, whose products are therefore exact. A compiler may fuse a
---multiplication with an addition, so only exact products are added here. That is why x, which may
---be a product itself, is doubled first.
---@param x number
---@return number high
---@return number low
local function halves(x)
  local doubled = 2.0 * x
  local scaled = doubled * 0x1p27 + doubled
  local high = scaled - (scaled - doubled)
  return 0.5 * high, 0.5 * (doubled - high)
end

---In exact sums of exact products, which give the same bits in any order. With y = weight × x, it
---sums weight × x[i], y[i], and x[i] × y[j]. A product has parts of three sizes, which are summed
---apart so that the small ones are not rounded away.
---@param reducer gpusim.Covariance
---@param name string
---@return gpusim.ComomentSums
function comoments.exact(reducer, name)
  local dim = reducer.dim
  local x_sums, y_sums, product_sums = SQUARES, SQUARES + dim, SQUARES + 2 * dim
  local size = PARTS * (product_sums + pair(dim, dim) + 1)
  local channel = common.channel(reducer, name, "exact_sum", operators.FLOAT)
  channel.cells = channel.cells * size

  local function add_product(cell, sum, a, b)
    local first, a_high, a_low = cell * size + sum * PARTS, halves(a)
    local b_high, b_low = halves(b)
    local parts = { a_high * b_high, a_low * b_high, a_high * b_low, a_low * b_low }
    if primitives.is_known(b_low) and b_low == 0 then parts = { parts[1], parts[2] } end
    for i in unrolled, #parts, 0 do
      if parts[i] ~= 0 then primitives.reduce(channel, 0, first + i // 2, parts[i]) end
    end
  end

  local rows, columns = {}, {}
  for i = 1, dim do
    for j = 1, i do rows[pair(i, j)], columns[pair(i, j)] = i, j end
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

  return { channel = channel, add = add }
end

return comoments
