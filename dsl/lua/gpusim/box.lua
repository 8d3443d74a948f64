-- gs.box: points spread evenly over a box, with its volume as their weight. An infinite range is
-- reached by a change of variables, whose Jacobian joins the weight.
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
---@field width number of an infinite range, the scale of its change of variables
---@field open_ends integer how many of its ends are infinite
---@field is_from_hi boolean whether `hi` is nearer to 0, where floats are dense
---@field inside table<string, number[]> for each float type, the least and greatest in the box

---The next float after x, upwards for a `direction` of 1 and downwards for -1.
---@param x number
---@param direction integer
---@param real string
---@return number
local function next_float(x, direction, real)
  if math.abs(x) == math.huge then return x end
  if real == "f32" then x = host.f32(x) end
  if math.abs(x) < NORMAL_FLOATS[real][1] then return direction * NORMAL_FLOATS[real][1] end
  local float, bits = table.unpack(FORMATS[real])
  return (float:unpack(bits:pack(bits:unpack(float:pack(x)) + (x > 0 and direction or -direction))))
end

---@param lo number
---@param hi number
---@param scale number
---@return gpusim.BoxAxis
local function new_axis(lo, hi, scale)
  local open_ends = (lo == -math.huge and 1 or 0) + (hi == math.huge and 1 or 0)
  local axis = { lo = lo, hi = hi, width = open_ends > 0 and scale or hi - lo,
    open_ends = open_ends, is_from_hi = math.abs(hi) < math.abs(lo), inside = {} }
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
    local spacing = math.max(least > axis.lo and least - axis.lo or 0,
      greatest < axis.hi and axis.hi - greatest or 0)
    if FEWEST_FLOATS * spacing > axis.width then return axis end
  end
end

---With u / (1 - u) for a half-open range, half of the points lie within the scale of its end.
---@param axis gpusim.BoxAxis
---@param rng any
---@return number x
---@return number jacobian in units of the scale
local function draw_unbounded(axis, rng)
  local u, rest
  if rng._uniform_and_rest then u, rest = rng:_uniform_and_rest() else u = rng:uniform() end
  local per_u, per_rest = 1 / u, 1 / (rest or (1 - u))
  if axis.open_ends == 2 then
    return axis.width * (per_rest - per_u) * (3 / 8), (per_rest ^ 2 + per_u ^ 2) * (3 / 8)
  end
  local distance = axis.width * (u * per_rest)
  return axis.is_from_hi and axis.hi - distance or axis.lo + distance, per_rest ^ 2
end

---In a kernel: a number strictly inside the axis.
---@param axis gpusim.BoxAxis
---@param rng any ctx.rng, or a stand-in with its public methods
---@param real string
---@return number x
---@return number jacobian
local function draw_inside(axis, rng, real)
  local least, greatest = axis.inside[real][1], axis.inside[real][2]
  local x, jacobian
  if axis.open_ends > 0 then
    x, jacobian = draw_unbounded(axis, rng)
  else
    x = rng._on_axis and rng:_on_axis(axis) or axis.lo + axis.width * rng:uniform()
    jacobian = 1.0
  end
  -- The product of `hi` and a float below 1 is below `hi`.
  if axis.lo == 0 or axis.open_ends == 2 then return x, jacobian end
  x = x > least and x or least
  return x < greatest and x or greatest, jacobian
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
    local is_open = name ~= "scale" and (value == math.huge or value == -math.huge)
    bounds[axis] = is_open and value or check.number(value, ("`%s` of gs.box"):format(name)) + 0.0
  end
  return bounds
end

---@class gpusim.BoxOptions
---@field dim? integer
---@field lo? number|number[]
---@field hi? number|number[]
---@field scale? number|number[] of infinite ranges: the distance within which half their points lie

---@param options gpusim.BoxOptions
---@return fun(ctx: gpusim.Context): number[], number
return function(options)
  check.keys(options, { "dim", "lo", "hi", "scale" }, "gs.box")
  local list = type(options.lo) == "table" and options.lo or type(options.hi) == "table"
    and options.hi
  local usual_dim = list and #list or (options.lo or options.hi) and 1 or nil
  local dim = check.integer(options.dim or usual_dim, "`dim` of gs.box", 1, MOST_DIMENSIONS)
  local lo, hi = per_axis(options.lo or 0, "lo", dim), per_axis(options.hi or 1, "hi", dim)
  local scales, volume, axes = per_axis(options.scale or 1, "scale", dim), 1.0, {}
  local is_unbounded = false
  for axis = 1, dim do
    if lo[axis] >= hi[axis] then
      check.fail("gs.box needs lo < hi, but axis %d has %s and %s", axis, lo[axis], hi[axis])
    end
    if scales[axis] <= 0 then
      check.fail("`scale` of gs.box must be positive, not %s", scales[axis])
    end
    axes[axis] = new_axis(lo[axis], hi[axis], scales[axis])
    volume, is_unbounded = volume * axes[axis].width, is_unbounded or axes[axis].open_ends > 0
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
    local weight = volume
    local function draw(axis)
      local own, jacobian = draw_inside(axes[axis], ctx.rng, real)
      x[axis], weight = own, weight * jacobian
    end
    for axis in primitives.next_unrolled, unrolled, 0 do draw(axis) end
    for axis = unrolled + 1, dim do draw(axis) end
    if is_unbounded and weight > NORMAL_FLOATS[real][2] then
      primitives.insist(false, "the weight of a point far out in an infinite gs.box is too large "
        .. "for " .. real .. (real == "f32" and '; use real = "f64"' or "; change the variables"))
    end
    return x, weight
  end
end
