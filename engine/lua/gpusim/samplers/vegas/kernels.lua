-- The two models that VEGAS derives from the user's: one trains the map, and one samples by strata.
local check = require "gpusim.check"
local estimates = require "gpusim.reducers.estimates"
local models = require "gpusim.model"
local primitives = require "gpusim.kernel.primitives"
local raw = require "gpusim.reducers.raw"
local samplers = require "gpusim.samplers.common"
local segments = require "gpusim.segments"

local param, position, unrolled = primitives.param, primitives.position, primitives.next_unrolled

local kernels = {}

kernels.SQUARES = "sampler squares"
local WORD = 0xffffffff

---@param word integer
---@return integer
local function hash(word)
  word = (word ~ word >> 16) * 0x21f0aaad & WORD
  word = (word ~ word >> 15) * 0x735a2d97 & WORD
  return word ~ word >> 15
end

---A step for each axis that visits every bin once, and differs from the other axes' steps.
---@param map gpusim.VegasMap
---@return integer[]
local function lattice_steps(map)
  local function is_coprime(a, b)
    while b > 0 do a, b = b, a % b end
    return a == 1
  end
  local steps = {}
  for axis = 1, map.dim do
    steps[axis] = hash(axis) % map.bins
    while not is_coprime(steps[axis], map.bins) do steps[axis] = steps[axis] + 1 end
  end
  return steps
end

---@class gpusim.VegasTraining
---@field model gpusim.Model
---@field salt gpusim.Param picks the shifts
---@field budget gpusim.Param keeps ctx.index within that of the frozen run

---Each run of `bins` rows is a lattice under a random shift. Every bin thus gets the same number of
---points, and its sum of (J f)^2 is its mean with no count needed and no noise from one.
---@param model gpusim.Model
---@param map gpusim.VegasMap
---@param state gpusim.Array whose first record has the power of |f| to train on
---@return gpusim.VegasTraining
function kernels.training(model, map, state)
  local steps, salt = lattice_steps(map), samplers.private_param("salt", "u32")
  local budget = samplers.private_param("budget", "i64")
  local squares = raw.sum { shape = { map.dim, map.bins } }
  local derived = samplers.without_results(model, {
    name = model.name .. " training",
    reduce = { [kernels.SQUARES] = squares },
    renumber = function(row)
      primitives.assume(param(budget) > 0)
      return row % param(budget)
    end,
    draw_point = function()
      local row = position("row") & WORD
      local lattice = hash(row // map.bins + param(salt) & WORD)
      return map:draw(function(axis)
        local shift = hash(lattice + axis * 0x9e3779b9 & WORD) * map.bins >> 32
        return (row % map.bins * steps[axis] + shift) % map.bins, primitives.uniform()
      end, 1.0)
    end,
    observe = function(value, point, ctx)
      local power = state:get(1).power
      if power < 1 and value ~= 0 then
        value = point.jacobian * math.exp(power * math.log(math.abs(value / point.jacobian)))
      end
      local square = primitives.f64(value) ^ 2
      if square == 0 or not primitives.is_finite(square) then return end
      for axis in unrolled, map.dim, 0 do
        ctx.out[kernels.SQUARES]:add(axis, point.bins[axis] + 1, square)
      end
    end,
  })
  return { model = derived, salt = salt, budget = budget }
end

---How the mapped cube is cut into cells. These are params, so the sample count is not baked in.
---@class gpusim.Strata
---@field axes {shift: gpusim.Param, mask: gpusim.Param, width: gpusim.Param}[]
---@field extents integer[] the cells on each axis
---@field volume gpusim.Param
---@field first_row gpusim.Param

---Cuts the cube into 2^bits cells, halving its axes in turn.
---@param strata gpusim.Strata
---@param map gpusim.VegasMap
---@param bits integer
function kernels.cut(strata, map, bits)
  local shift = 0
  for i, axis in ipairs(strata.axes) do
    local own = (bits + map.dim - i) // map.dim
    axis.shift.default, axis.mask.default = shift, (1 << own) - 1
    axis.width.default, shift = map.bins / 2 ^ own, shift + own
    strata.extents[i] = 1 << own
  end
  strata.volume.default = 2.0 ^ -bits
end

---A segment is a cell.
---@param model gpusim.Model
---@param map gpusim.VegasMap
---@param most_bits integer
---@return gpusim.Model
---@return gpusim.Strata
function kernels.production(model, map, most_bits)
  local new = samplers.private_param
  local strata = { axes = {}, extents = {}, volume = new("volume"),
    first_row = new("first row", "i64") }
  for i = 1, math.min(map.dim, most_bits) do
    strata.axes[i] = { shift = new("shift", "u8"), mask = new("mask", "u32"), width = new("width") }
  end
  return models.derive(model, {
    sampler = false, drive = false, has_uneven_points = true,
    renumber = function(row) return param(strata.first_row) + row end,
    samples = segments.new { offsets = { 0, 2 } },
    integral = estimates.tally(),
    draw_point = function()
      return map:draw(function(i)
        local axis, u = strata.axes[i], primitives.uniform()
        if not axis then return map:locate(u * map.bins) end
        primitives.assume(param(axis.shift) <= most_bits)
        local corner = position("segment") >> param(axis.shift) & param(axis.mask)
        return map:locate((corner + u) * param(axis.width))
      end, param(strata.volume))
    end,
  }), strata
end

---@param results table
---@return table integral
function kernels.integral_of(results)
  return results.integral or check.fail("gs.vegas adapts to the number that the integrand returns, "
    .. "but it returns none") or {}
end

return kernels
