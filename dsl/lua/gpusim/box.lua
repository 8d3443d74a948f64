-- gs.box: points spread evenly over a box, with its volume as their weight.
local check = require "gpusim.check"
local host = require "gpusim.native.host"
local primitives = require "gpusim.kernel.primitives"

local MOST_DIMENSIONS = 4096
local MOST_UNROLLED = 64 -- axes; a longer list lies in memory anyway, and a loop compiles faster
local NORMAL_FLOATS = { f32 = { 0x1p-126, 0x1p127 }, f64 = { 0x1p-1022, 0x1p1023 } }
local FORMATS = { f32 = { "f", "i4" }, f64 = { "d", "i8" } } -- of a float and of its bits
local FEWEST_FLOATS = 256 -- on an axis

---@class gpusim.BoxAxis
---@field lo number
---@field hi number
---@field width number
---@field is_from_hi boolean whether `hi` is nearer to 0, where floats are dense
---@field inside table<string, number[]> for each float type, the least and greatest in the box

---The next float after x, upwards for a `direction` of 1 and downwards for -1.
---@param x number
---@param direction integer
---@param real string
---@return number
local function next_float(x, direction, real)
  if real == "f32" then x = host.f32(x) end
  if math.abs(x) < NORMAL_FLOATS[real][1] then return direction * NORMAL_FLOATS[real][1] end
  local float, bits = table.unpack(FORMATS[real])
  return (float:unpack(bits:pack(bits:unpack(float:pack(x)) + (x > 0 and direction or -direction))))
end

---@param lo number
---@param hi number
---@return gpusim.BoxAxis
local function new_axis(lo, hi)
  local axis = { lo = lo, hi = hi, width = hi - lo, is_from_hi = math.abs(hi) < math.abs(lo),
    inside = {} }
  for real in pairs(FORMATS) do
    axis.inside[real] = { next_float(lo, 1, real), next_float(hi, -1, real) }
  end
  return axis
end

---@param axes gpusim.BoxAxis[]
---@param real string
---@return gpusim.BoxAxis? the first that holds too few numbers of that type
local function find_coarse_axis(axes, real)
  for _, axis in ipairs(axes) do
    local least, greatest = table.unpack(axis.inside[real])
    local spacing = math.max(least - axis.lo, axis.hi - greatest)
    if FEWEST_FLOATS * spacing > axis.width then return axis end
  end
end

---In a kernel: a number strictly inside the axis.
---@param axis gpusim.BoxAxis
---@param rng any ctx.rng, or a stand-in with its public methods
---@param real string
---@return number
local function draw_inside(axis, rng, real)
  local least, greatest = axis.inside[real][1], axis.inside[real][2]
  local x = rng._on_axis and rng:_on_axis(axis) or axis.lo + axis.width * rng:uniform()
  -- The product of `hi` and a float below 1 is below `hi`.
  if axis.lo == 0 then return x end
  x = x > least and x or least
  return x < greatest and x or greatest
end

---@param bound any
---@param name string
---@param dim integer
---@return number[]
local function per_axis(bound, name, dim)
  if type(bound) == "table" and not (check.is_list(bound) and #bound == dim) then
    check.fail("`%s` of gs.box must be a number or a list of %d numbers", name, dim)
  end
  local bounds = {}
  for axis = 1, dim do
    local value = type(bound) == "table" and bound[axis] or bound
    bounds[axis] = check.number(value, ("`%s` of gs.box"):format(name)) + 0.0
  end
  return bounds
end

---@class gpusim.BoxOptions
---@field dim? integer
---@field lo? number|number[]
---@field hi? number|number[]

---@param options gpusim.BoxOptions
---@return fun(ctx: gpusim.Context): number[], number
return function(options)
  check.keys(options, { "dim", "lo", "hi" }, "gs.box")
  local list = type(options.lo) == "table" and options.lo or type(options.hi) == "table"
    and options.hi
  local dim = check.integer(options.dim or list and #list or nil, "`dim` of gs.box", 1,
    MOST_DIMENSIONS)
  local lo, hi = per_axis(options.lo or 0, "lo", dim), per_axis(options.hi or 1, "hi", dim)
  local volume, axes = 1.0, {}
  for axis = 1, dim do
    if lo[axis] >= hi[axis] then
      check.fail("gs.box needs lo < hi, but axis %d has %s and %s", axis, lo[axis], hi[axis])
    end
    volume, axes[axis] = volume * (hi[axis] - lo[axis]), new_axis(lo[axis], hi[axis])
  end
  local coarse = { f32 = find_coarse_axis(axes, "f32"), f64 = find_coarse_axis(axes, "f64") }
  return function(ctx)
    local sample = primitives.current() -- nil where host code, such as hep.filter, tries a source
    local real = sample and sample.real or "f64"
    if volume < NORMAL_FLOATS[real][1] or volume > NORMAL_FLOATS[real][2] then
      check.fail("the volume of gs.box, %g, is out of the range of %s; rescale the variables%s",
        volume, real, real == "f32" and ', or use real = "f64"' or "")
    end
    if coarse[real] then
      check.fail("%s has too few numbers from %s to %s for gs.box; shift the variable%s", real,
        coarse[real].lo, coarse[real].hi, real == "f32" and ', or use real = "f64"' or "")
    end
    local x, sampled = {}, ctx.rng.point and #ctx.rng.point or 0
    local unrolled = dim - sampled > MOST_UNROLLED and sampled or dim
    for axis in primitives.next_unrolled, unrolled, 0 do
      x[axis] = draw_inside(axes[axis], ctx.rng, real)
    end
    for axis = unrolled + 1, dim do x[axis] = draw_inside(axes[axis], ctx.rng, real) end
    return x, volume
  end
end
