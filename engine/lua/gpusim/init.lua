-- The module "gpusim": everything that a model uses.
require "gpusim.standard" -- before a model can change anything
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local estimates = require "gpusim.reducers.estimates"
local options = require "gpusim.options"
local primitives = require "gpusim.kernel.primitives"
local raw = require "gpusim.reducers.raw"
local session = require "gpusim.session"
local special = require "gpusim.native.math"
local system = require "gpusim.native.system"

---@class gpusim
local gs = {
  version = system.version,
  model = require("gpusim.model").new,
  const = options.const,
  param = options.param,
  input = require("gpusim.inputs").input,
  output_folder = options.output_folder,
  write_file = require("gpusim.files").write,
  clock_seed = require "gpusim.clock_seed",
  run = require "gpusim.run",
  box = require "gpusim.box",
  vegas = require "gpusim.samplers.vegas",
  sobol = require "gpusim.samplers.sobol",
  sobol_sequence = require("gpusim.sobol.sequence").new,
  segments = require("gpusim.segments").new,

  tally = estimates.tally,
  histogram = estimates.histogram,
  sum = raw.sum,
  min = raw.min,
  max = raw.max,
  count = raw.count,
  mean = require "gpusim.reducers.mean",
  reducer = raw.reducer,
  collect = require "gpusim.reducers.collect",
  replicated = require("gpusim.reducers.common").replicated,
  stack = require("gpusim.stack").new,

  array = arrays.array,
  load = arrays.load,
  aosoa = arrays.aosoa,
  tiled = arrays.tiled,

  f32 = primitives.f32,
  f64 = primitives.f64,
  isfinite = primitives.is_finite,

  erf = special.erf, erfc = special.erfc, gamma = special.gamma, lgamma = special.lgamma,
  log1p = special.log1p, expm1 = special.expm1, log2 = special.log2, log10 = special.log10,
  sinh = special.sinh, cosh = special.cosh, tanh = special.tanh, asinh = special.asinh,
  acosh = special.acosh, atanh = special.atanh, cbrt = special.cbrt, hypot = special.hypot,
  copysign = special.copysign, normal_quantile = special.normal_quantile,
}

---@param x number
---@return boolean
function gs.isnan(x) return x ~= x end

---Declares that an integer fits 32 bits, which the kernel checks and then counts on.
---@param x integer
---@return integer
function gs.i32(x) return primitives.fit(x, "i32", "the argument of gs.i32") end

---The same, from 0 to 2^32 - 1.
---@param x integer
---@return integer
function gs.u32(x) return primitives.fit(x, "u32", "the argument of gs.u32") end

---`for i in gs.unroll(first, last)` is a numeric `for` that a kernel unrolls whatever its size.
---@param first integer
---@param last integer
---@return fun(last: integer, previous: integer): integer?
---@return integer
---@return integer
function gs.unroll(first, last)
  if not (primitives.is_known(first) and primitives.is_known(last)) then
    check.fail("gs.unroll needs bounds that are known at compile time; use a plain `for`")
  end
  return primitives.next_unrolled, check.integer(last, "the last of gs.unroll"),
    check.integer(first, "the first of gs.unroll") - 1
end

---A function that does what `f` does. A kernel compiles it once for each set of argument shapes,
---instead of inlining each call.
---@generic F: function
---@param f F
---@return F
function gs.noinline(f)
  if type(f) ~= "function" then check.fail("gs.noinline takes a function, not a %s", type(f)) end
  return function(...) return primitives.call_outlined(f, ...) end
end

---Tells the user something on stderr, once for each text.
---@param text string
function gs.note(text) session.note(tostring(text)) end

local names = {}
for name in pairs(gs) do names[#names + 1] = name end

setmetatable(gs, {
  __index = function(_, name)
    check.fail("gpusim has no '%s'%s", name, check.suggestion(name, names))
  end,
})

return gs
