-- gs.multivariate_normal: the mean, plus a triangular factor of the covariance times normal draws.
local check = require "gpusim.check"
local data = require "gpusim.tables.data"
local primitives = require "gpusim.kernel.primitives"
local standard = require "gpusim.draws.standard"

local hypot = require("gpusim.native.math").hypot

local WHAT = "`covariance` of gs.multivariate_normal"
local MOST_DIM, MOST_UNROLLED = 256, 64
-- The rounding that a correlation may have had, by the type of its array.
local ROUNDING, ROUNDING_IN_F32 = 1e-10, 2e-6

---@param format string
---@param ... any
local function refuse(format, ...)
  check.fail("%s is not positive semidefinite: " .. format, WHAT, ...)
end

---Variables of any size then count alike.
---@param covariance number[][]
---@param rounding number
---@return number[][] correlations
---@return number[] sds
local function standardised(covariance, rounding)
  local sds, correlations = {}, {}
  for i, row in ipairs(covariance) do
    data.check_finite(row, ("row %d of %s"):format(i, WHAT), 1)
    if row[i] < 0 then refuse("variance %d is %s", i, row[i]) end
    sds[i], correlations[i] = math.sqrt(row[i]), {}
    for j = 1, i do
      local own, mirrored, bound = row[j], covariance[j][i], sds[i] * sds[j]
      if math.abs(own - mirrored) > rounding * bound then
        check.fail("%s must be symmetric, but has %s at (%d, %d) and %s at (%d, %d)", WHAT, own, i,
          j, mirrored, j, i)
      end
      if math.abs(own) > (1 + rounding) * bound then
        refuse("its entry (%d, %d), %s, makes a correlation beyond 1", i, j, own)
      end
      correlations[i][j] = bound > 0 and own / bound or 0.0
      correlations[j][i] = correlations[i][j]
    end
  end
  return correlations, sds
end

---Cholesky's method, with the pivoting that a singular matrix needs. It uses the matrix up.
---@param rest number[][]
---@param rounding number
---@return number[][] factor whose product with its transpose is the matrix
local function pivoted_factor(rest, rounding)
  local dim, factor = #rest, {}
  for i = 1, dim do factor[i] = {} end
  for column = 1, dim do
    local pivot, largest = 1, 0
    for i, row in ipairs(rest) do
      if row[i] > rest[pivot][pivot] then pivot = i end
      for j = 1, i do largest = math.max(largest, math.abs(row[j])) end
    end
    -- In a semidefinite matrix the largest entry is on the diagonal. What is left is rounding.
    local has_pivot = rest[pivot][pivot] > math.max(dim * 0x1p-52, largest / 2)
    if not has_pivot and largest > dim * rounding then
      refuse("some combination of its variables has a negative variance")
    end
    local root = math.sqrt(has_pivot and rest[pivot][pivot] or 1)
    for i = 1, dim do factor[i][column] = has_pivot and rest[i][pivot] / root or 0.0 end
    for i, row in ipairs(rest) do
      for j = 1, dim do row[j] = row[j] - factor[i][column] * factor[j][column] end
    end
  end
  return factor
end

---Rotates the columns, which leaves the product as it is, until nothing is above the diagonal.
---@param factor number[][]
local function make_triangular(factor)
  for i, row in ipairs(factor) do
    for j = i + 1, #row do
      local length = hypot(row[i], row[j])
      local cosine, sine = row[i] / length, row[j] / length
      for k = i, length > 0 and #factor or 0 do
        local own = factor[k]
        own[i], own[j] = cosine * own[i] + sine * own[j], cosine * own[j] - sine * own[i]
      end
    end
  end
  factor[#factor][#factor] = math.abs(factor[#factor][#factor])
end

---Leaves the factor among the lists, since finding it is the check.
---@param lists table<string, any>
---@param own gpusim.Table
local function check_and_factor(lists, own)
  local dim, covariance = own.options.dim, own.sources.covariance
  if #lists.mean ~= dim then
    check.fail("`mean` of gs.multivariate_normal must keep its length of %d, since that fixes the "
      .. "length of a draw, but now has %d numbers", dim, #lists.mean)
  end
  if #covariance ~= dim or covariance.shape[2] ~= dim then
    check.fail("%s must have the shape {%d, %d}, as `mean` has %d numbers, not {%s}", WHAT, dim,
      dim, dim, table.concat(covariance.shape, ", "))
  end
  data.check_finite(lists.mean, "`mean` of gs.multivariate_normal", 1)
  local rounding = covariance.type == "f32" and ROUNDING_IN_F32 or ROUNDING
  local correlations, sds = standardised(lists.covariance, rounding)
  lists.factor, lists.sds = pivoted_factor(correlations, rounding), sds
end

---Each of its rows has a mean, and then that row of the factor.
---@param dim integer
---@return gpusim.TableKind
local function kind_of(dim)
  local function build(lists)
    local rows = {}
    make_triangular(lists.factor)
    for i, row in ipairs(lists.factor) do
      table.insert(rows, lists.mean[i])
      for _, entry in ipairs(row) do table.insert(rows, entry * lists.sds[i]) end
    end
    return { rows = rows }
  end
  return { parts = { rows = { columns = 1 + dim, is_fixed = true } }, check = check_and_factor,
    build = build }
end

---@class gpusim.MultivariateNormalOptions
---@field mean number[]|gpusim.Array
---@field covariance number[][]|gpusim.Array

---@param options gpusim.MultivariateNormalOptions
---@return gpusim.Distribution of a list
return function(options)
  check.keys(options, { "mean", "covariance" }, "gs.multivariate_normal")
  local mean = data.source(options.mean, "`mean` of gs.multivariate_normal")
  local dim = check.integer(#mean, "the length of `mean` of gs.multivariate_normal", 1, MOST_DIM)
  local own = data.new(kind_of(dim),
    { mean = mean, covariance = data.source(options.covariance, WHAT, 2) }, { dim = dim })
  return { _draw = function(rng)
    local rows, normals, x = data.parts(own).rows, {}, {}
    local unrolled = (dim <= MOST_UNROLLED or rng.point) and dim or 0
    for i in primitives.next_unrolled, unrolled, 0 do normals[i] = standard.normal(rng) end
    for i = unrolled + 1, dim do normals[i] = standard.normal(rng) end
    for i = 1, dim do
      local sum = 0.0
      for j = 1, i do sum = sum + rows:get(i, 1 + j) * normals[j] end
      x[i] = rows:get(i, 1) + sum
    end
    return x
  end }
end
