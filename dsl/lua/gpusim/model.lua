-- gs.model: checks a model's keys and fills in their defaults.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local derived_results = require "gpusim.derived"
local knobs = require "gpusim.tuning.knobs"
local segments = require "gpusim.segments"
local stack = require "gpusim.stack"

local models = { DEFAULT_RNG = "philox7" }

---@alias gpusim.DrivenRun fun(options?: gpusim.RunOptions): table, gpusim.RunFacts

---@class gpusim.ModelOptions
---@field name? string
---@field samples? integer|number|gpusim.Segments
---@field real? "f32"|"f64"
---@field math? "exact"|"fast"
---@field seed? integer
---@field rng? "philox7"|"philox"|"xoshiro"
---@field rng_bits? integer
---@field sampler? gpusim.Sampler
---@field source? fun(ctx: gpusim.Context): any, number?
---@field step? fun(sample: any, ctx: gpusim.Context): boolean?
---@field integrand? fun(sample: any, ctx: gpusim.Context): number?
---@field max_steps? integer|number
---@field registers? integer short for the same in `tuning`
---@field tuning? gpusim.Knobs
---@field reduce? table<string, gpusim.Reducer|gpusim.Array|gpusim.Stack>
---@field derived? table<string, fun(r: table<string, any>): any> results made from the tallies
---@field derivatives? string[] the params by which results are differentiated
---@field nonfinite? "error"|"count"
---@field reproducible? boolean
---@field drive? fun(run: gpusim.DrivenRun, time_left?: (fun(): number), samples?: any): table
---Chooses the estimate that a progress bar shows, from the results of the samples so far.
---@field watch? fun(results: table, samples: integer): string?, gpusim.Estimate?
---@field revision? integer rises when a library's samples can no longer be added to earlier ones
---@field first_revision? gpusim.FirstRevision

---What a library with a later revision stored in the checkpoints of gpusim 0.1.0.
---@class gpusim.FirstRevision
---@field reduce table<string, gpusim.Reducer> its reducers then
---@field convert? fun(results: table, samples: integer): table from their results to today's
---@field changed? table<string, boolean> the results that have changed by more than 5% since

---@class gpusim.Model: gpusim.ModelOptions
---@field name string
---@field real string
---@field rng_bits integer
---@field seed integer
---@field revision integer
---@field reduce table<string, any>
---@field tuning gpusim.Knobs
---@field stacks gpusim.Stack[] all that its session makes outside kernels
---@field candidate? gpusim.Knobs what the tuner tries in place of `tuning`
---Samplers set the rest on the models that they derive.
---@field has_uneven_points? boolean whether those come with a Jacobian
---@field draw_point? fun(): number[], number? the source's numbers, and their Jacobian
---@field observe? fun(value: number, point: any, ctx: gpusim.Context) sees the weighted integrand
---@field renumber? fun(row: integer): integer from the launch's rows to the whole run's
---@field profile? gpusim.Profile if the points are quasi-random
---@field scrambling_keys? gpusim.Array of those points, which each run draws
---@field integral? gpusim.Reducer the integrand's tally
local Model = {}

local KEYS = { "name", "samples", "real", "math", "seed", "rng", "rng_bits", "sampler", "source",
  "step", "integrand", "max_steps", "registers", "tuning", "reduce", "nonfinite", "reproducible",
  "drive", "watch", "revision", "first_revision", "derived", "derivatives" }
local CHOICES = {
  real = { "f64", "f32" },
  math = { "exact", "fast" },
  nonfinite = { "error", "count" },
}
local MANTISSA_BITS = { f32 = 23, f64 = 52 }

local NOT_TEXT = "%s %q is not UTF-8 text, which JSON needs; save the file as UTF-8"

---@param value any
---@return boolean
function models.is_model(value) return getmetatable(value) == Model end

---@param reduce any
---@return table<string, any>
local function check_reducers(reduce)
  if type(reduce) ~= "table" or common.is_reducer(reduce) then
    check.fail("`reduce` must be a table of named reducers, such as {total = gs.sum()}")
  end
  local checked = {}
  for name, reducer in pairs(reduce) do
    if type(name) ~= "string" or name == "" then
      check.fail("each reducer in `reduce` needs a name, as in {total = gs.sum()}")
    end
    if not check.is_name(name) then check.fail(NOT_TEXT, "the reducer's name", name) end
    if not (common.is_reducer(reducer) or arrays.is_array(reducer) or stack.is_stack(reducer)) then
      check.fail("'%s' in `reduce` must be a reducer, such as gs.sum(), or an array, not %s", name,
        check.describe(reducer))
    end
    checked[name] = reducer
  end
  return checked
end

---@param options gpusim.ModelOptions
---@param file_name string without its ending, which is the default name
---@param stacks gpusim.Stack[]
---@return gpusim.Model
function models.new(options, file_name, stacks)
  check.keys(options, KEYS, "gs.model")
  local function given(key, default) return options[key] == nil and default or options[key] end
  if not utf8.len(file_name) then file_name = file_name:gsub("[\128-\255]", "\u{fffd}") end
  local model = { name = given("name", file_name), sampler = options.sampler or nil,
    stacks = stacks }
  if type(model.name) ~= "string" or model.name == "" then
    check.fail("`name` must be a string, not %s", check.describe(model.name))
  end
  if not check.is_name(model.name) then check.fail(NOT_TEXT, "the model's name", model.name) end
  for key, allowed in pairs(CHOICES) do
    model[key] = check.choice(given(key, allowed[1]), allowed, ("`%s`"):format(key))
  end
  if options.rng ~= nil then
    model.rng = check.choice(options.rng, { "philox7", "philox", "xoshiro" }, "`rng`")
  end
  -- `false` counts as absent, so that `step = walks and step` works.
  for _, key in ipairs { "source", "step", "integrand", "drive", "watch" } do
    model[key] = options[key] and check.callable(options[key], ("`%s`"):format(key)) or nil
  end
  local most_bits = MANTISSA_BITS[model.real]
  model.rng_bits = model.real == "f32" and given("rng_bits", 32) == 32 and 32
    or check.integer(given("rng_bits", most_bits), "`rng_bits` in " .. model.real, 1, most_bits)
  if options.reproducible ~= nil then
    model.reproducible = check.choice(options.reproducible, { true, false }, "`reproducible`")
  end
  model.samples = segments.check_samples(given("samples", 1e6))
  model.revision = check.integer(given("revision", 1), "`revision`", 1)
  local first = options.first_revision
  if first then
    check.keys(first, { "reduce", "convert", "changed" }, "`first_revision`")
    model.first_revision = { reduce = check_reducers(first.reduce), changed = first.changed,
      convert = first.convert and check.callable(first.convert, "`convert` of `first_revision`") }
  end
  model.seed = check.integer(given("seed", 0), "`seed`", 0)
  model.registers = options.registers and check.integer(options.registers, "`registers`", 32, 255)
  model.tuning = knobs.with({ registers = model.registers }, knobs.check(given("tuning", {})))
  model.max_steps = check.integer(given("max_steps", 1e8), "`max_steps`", 1)
  model.reduce = check_reducers(given("reduce", {}))
  if model.reduce.integral and model.integrand then
    check.fail("the name 'integral' in `reduce` is taken by the integrand's result; choose another")
  end
  model.derived = options.derived and derived_results.check(options.derived, model) or nil
  model.derivatives = options.derivatives
  if model.sampler and not (type(model.sampler) == "table" and model.sampler.kernel) then
    check.fail("`sampler` must be gs.vegas() or gs.sobol(), not %s", check.describe(model.sampler))
  end
  if not (model.source or model.step or model.integrand or model.drive) then
    check.fail("a model needs a `source`, a `step`, an `integrand` or a `drive`")
  end
  return setmetatable(model, Model)
end

---@param model gpusim.Model
---@param default string? for a model that names no `rng`
---@return "philox"|"xoshiro" generator
---@return integer rounds of Philox, which also seeds xoshiro
function models.generator(model, default)
  local name = model.rng or default or models.DEFAULT_RNG
  return name == "xoshiro" and "xoshiro" or "philox", name == "philox7" and 7 or 10
end

---A copy of a model with some keys replaced, unchecked; `false` removes one.
---@param model gpusim.Model
---@param changes table<string, any>
---@return gpusim.Model
function models.derive(model, changes)
  local derived = {}
  for key, value in pairs(model) do derived[key] = value end
  for key, value in pairs(changes) do derived[key] = value or nil end
  return setmetatable(derived, Model)
end

return models
