-- The module "gpusim": everything that a model uses. Each session has its own.
local arrays = require "gpusim.array"
local builtins = require "gpusim.kernel.builtins"
local check = require "gpusim.check"
local clock_seed = require "gpusim.clock_seed"
local derivatives = require "gpusim.derivatives"
local environment = require "gpusim.environment"
local estimates = require "gpusim.reducers.estimates"
local files = require "gpusim.files"
local inputs = require "gpusim.inputs"
local layout = require "gpusim.layout"
local models = require "gpusim.model"
local primitives = require "gpusim.kernel.primitives"
local raw = require "gpusim.reducers.raw"
local resample = require "gpusim.resample"
local run = require "gpusim.run"
local snapshots = require "gpusim.long.snapshots"
local special = require "gpusim.native.math"
local stack = require "gpusim.stack"
local system = require "gpusim.native.system"
local variables = require "gpusim.variables"
local vegas = require "gpusim.samplers.vegas"
local weighted = require "gpusim.tables.weighted"

local session = select(2, ...) --[[@as gpusim.Session]]

---@class gpusim
local gs = {
  version = system.version,
  box = require "gpusim.box",
  sobol = require "gpusim.samplers.sobol",
  sobol_sequence = require("gpusim.sobol.sequence").new,
  segments = require("gpusim.segments").new,

  tally = estimates.tally,
  histogram = estimates.histogram,
  histogram2d = estimates.histogram2d,
  sum = raw.sum,
  min = raw.min,
  max = raw.max,
  count = raw.count,
  mean = require "gpusim.reducers.mean",
  top = require "gpusim.reducers.top",
  covariance = require "gpusim.reducers.covariance",
  quantiles = require "gpusim.reducers.quantiles",
  reducer = require("gpusim.reducers.own").reducer,
  collect = require "gpusim.reducers.collect",
  replicated = require("gpusim.reducers.layouts").replicated,
  hot_spot = require("gpusim.reducers.layouts").hot_spot,
  move_hot_spot = require("gpusim.reducers.hot_spot").move,

  array = arrays.array,
  aosoa = arrays.aosoa,
  tiled = arrays.tiled,
  morton = require "gpusim.morton",

  discrete = weighted.discrete,
  tabulated = weighted.tabulated,
  multivariate_normal = require "gpusim.tables.multivariate_normal",
  interp = require "gpusim.tables.interp",

  variable = variables.new,
  series = require "gpusim.series",
  solve = require "gpusim.solve",

  f32 = primitives.f32,
  f64 = primitives.f64,
  real = primitives.real,
  isfinite = primitives.is_finite,
  detach = require "gpusim.derivatives.detach",
  has_derivatives = require "gpusim.derivatives.has_derivatives",

  erf = special.erf, erfc = special.erfc, gamma = special.gamma, lgamma = special.lgamma,
  log1p = special.log1p, expm1 = special.expm1, log2 = special.log2, log10 = special.log10,
  sinh = special.sinh, cosh = special.cosh, tanh = special.tanh, asinh = special.asinh,
  acosh = special.acosh, atanh = special.atanh, cbrt = special.cbrt, hypot = special.hypot,
  copysign = special.copysign, normal_quantile = special.normal_quantile,
}

---@param options gpusim.ModelOptions
---@return gpusim.Model
function gs.model(options)
  local model = models.new(options, session.model_name, session.stacks)
  model.derivatives = derivatives.check(session, options.derivatives)
  if session.is_loading then table.insert(session.loaded_models, model) end
  return model
end

---A value that is folded into the kernel.
---@generic T: number|boolean|string
---@param name string
---@param default T
---@return T
function gs.const(name, default) return session.options:const(name, default) end

---A kernel argument: changing it does not recompile.
---@param name string
---@param default number
---@param element_type? string|{type: string} such as "i32"; the model's float by default
---@return gpusim.Param
function gs.param(name, default, element_type)
  return session.options:param(name, default, element_type)
end

---An array that a host program binds, or that `-D name=FILE.npy` reads.
---@param name string
---@param default? gpusim.Array|gpusim.InputOptions
---@return gpusim.Array
function gs.input(name, default) return inputs.input(session, name, default) end

---@param value any
---@return boolean whether it is an array of gs.input
function gs.is_input(value) return variables.is_input(session, value) end

---Calls `f`, which may read params. The inputs that it reads do not count as used by the loading.
---@param f function
---@return any ...
function gs.preview(f) return variables.preview(session, f) end
builtins[gs.preview] = function(f) return f() end

---The folder of `-o`, where a `drive` may write files of its own; nil without that option.
---@return string?
function gs.output_folder() return session.options:output_folder() end

---@param model gpusim.Model
---@param options? gpusim.RunOptions
---@return table results shaped like the JSON's, with arrays as gs.arrays
---@return gpusim.RunFacts
function gs.run(model, options)
  local _ <close> = environment.enter(session)
  return run(session, model, options)
end

---Draws indices in proportion to their weights, by systematic resampling, where the weights are.
---@param weights gpusim.Array|number[]
---@param count? integer as many as the weights by default
---@return gpusim.Array indices in rising order
function gs.resample(weights, count) return resample(session, weights, count) end

---Writes a whole file, or leaves an earlier one as it was. Under MPI only rank 0 writes.
---@param path string
---@param contents string|string[]|gpusim.FilePieces
function gs.write_file(path, contents) return files.write(session, path, contents) end

---Finds a data file whose relative path may start at the model's folder or at the current one.
---@param path string
---@param relative_to? "model"|"current" by default, whichever has the file
---@return string path from the current folder
function gs.find_file(path, relative_to) return files.find(session, path, relative_to) end

---A seed that differs from run to run, and is the same on all MPI ranks.
---@param asker? string names what asks for it, for the note
---@return integer
function gs.clock_seed(asker) return clock_seed(session, asker) end

---Reads a .npy or a CSV file.
---@param path string
---@param options? gpusim.LoadOptions
---@return gpusim.Array
function gs.load(path, options) return arrays.load(path, options, session.folder, gs.note) end

---@param options? gpusim.VegasOptions
---@return gpusim.Sampler
function gs.vegas(options) return vegas(options, session.folder) end

---@param options {fields: string[][], capacity: integer}
---@return gpusim.Stack
function gs.stack(options) return stack.new(options, session.stacks) end

---An order of cells in memory, for arrays and reducers. The tuner tries it on arrays.
---@param options gpusim.LayoutOptions
---@return gpusim.Layout
function gs.layout(options)
  local own = layout.new(options, ("layout(%d)"):format(#session.layouts + 1))
  table.insert(session.layouts, own)
  return own
end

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

---Makes the progress bar show how far a drive of many runs has come, instead of each run.
---@param fraction? number from 0 to 1; nil when that work is over
---@param name? string
---@param estimate? gpusim.Estimate
function gs.progress(fraction, name, estimate)
  session.progress:set_whole(fraction, name, estimate)
end

---Lets a drive of many steps keep its checkpoint small.
---@param key string tells these steps from others; a checkpoint with another key is refused
---@return fun(state: table) take stores the state in place of all launches since this call
---@return table? state of the latest snapshot, if the run resumes from one
function gs.snapshots(key) return snapshots(session, key) end

---Tells the user something on stderr, once for each text.
---@param text string
function gs.note(text) session:note(tostring(text)) end

for _, name in ipairs { "array", "layout", "load", "const", "param", "model", "run", "segments",
  "progress", "resample", "series", "solve", "variable", "discrete", "tabulated",
  "multivariate_normal", "interp", "snapshots", "find_file" } do
  local message = ("a kernel cannot call gs.%s; call it before the model is built, and capture the "
    .. "result"):format(name)
  builtins[gs[name]] = function() primitives.reject(message) end
end

local names = {}
for name in pairs(gs) do names[#names + 1] = name end

setmetatable(gs, {
  session = session, -- for the benchmarks, which reach into the engine
  __index = function(_, name)
    check.fail("gpusim has no '%s'%s", name, check.suggestion(name, names))
  end,
})

return gs
