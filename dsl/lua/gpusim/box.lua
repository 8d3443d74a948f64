-- gs.box: points spread evenly over a box, with its volume as their weight.
local check = require "gpusim.check"
local primitives = require "gpusim.kernel.primitives"

local MOST_DIMENSIONS = 4096
local NORMAL_FLOATS = { f32 = { 0x1p-126, 0x1p127 }, f64 = { 0x1p-1022, 0x1p1023 } }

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
  local volume = 1.0
  for axis = 1, dim do
    if lo[axis] >= hi[axis] then
      check.fail("gs.box needs lo < hi, but axis %d has %s and %s", axis, lo[axis], hi[axis])
    end
    volume = volume * (hi[axis] - lo[axis])
  end
  return function(ctx)
    local sample = primitives.current() -- nil where host code, such as hep.filter, tries a source
    local real = sample and sample.real or "f64"
    if volume < NORMAL_FLOATS[real][1] or volume > NORMAL_FLOATS[real][2] then
      check.fail("the volume of gs.box, %g, is out of the range of %s; rescale the variables%s",
        volume, real, real == "f32" and ', or use real = "f64"' or "")
    end
    local x = {}
    for axis in primitives.next_unrolled, dim, 0 do
      local offset = (hi[axis] - lo[axis]) * ctx.rng:uniform()
      x[axis] = lo[axis] == 0 and offset or lo[axis] + offset
    end
    return x, volume
  end
end
