-- What samplers share. A sampler derives models whose `draw_point` supplies the source's numbers.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local models = require "gpusim.model"
local native_arrays = require "gpusim.native.arrays"
local plan_for = require "gpusim.plan"
local primitives = require "gpusim.kernel.primitives"
local segments = require "gpusim.segments"

local samplers = {}

---`before` is the number of rows that the run has had so far. A warm-up leaves it out. A launch
---returns how many rows it ran, which is fewer after a stop or if its time is up. Only a brief one
---that `closes` may follow a stop. One that a `queue` takes gives raw cells in place of results.
---@alias gpusim.Launch fun(model, samples, adds?: boolean, before?: integer, closes?, queue?): ...

---Runs so many more samples, and returns the results of all rounds so far. The generator is for the
---sampler's own random choices. It also returns how many it ran, and the fewest that it can.
---After a stop it may have no results.
---@alias gpusim.Round fun(samples: any, launch: gpusim.Launch, generator: any): table?, any, any

---@class gpusim.Sampler
---@field revision integer as a model's
---@field dim? integer
---@field doubles? boolean whether each round should just double the samples
---@field bounds_rounding? boolean whether its error allows for the spacing of floats
---@field first_round? fun(budget: integer): integer under a time limit, if launches must run whole
---@field review? fun(session: gpusim.Session, integral: table) warns about a finished run
---@field start fun(self: any, model: gpusim.Model, budget: integer, session: any): gpusim.Round
---@field kernel fun(self: any, model: gpusim.Model): gpusim.Model the one that gpusimc shows
---@field training_kernel? fun(self: any, model: gpusim.Model): gpusim.Model? for the report
---@field trained? fun(self: any, model: gpusim.Model): gpusim.Trained? for an export

samplers.MOST_DIMENSIONS = 1024
local PROBES = 32

---A param that only its sampler sets, through the field `default`.
---@param name string
---@param element_type? string
---@return gpusim.Param
function samplers.private_param(name, element_type)
  return { name = "sampler " .. name, type = element_type, default = 0 } --[[@as any]]
end

---The model with reducers that keep nothing, and with these others beside them.
---@param model gpusim.Model
---@param changes table<string, any>
---@return gpusim.Model
function samplers.without_results(model, changes)
  local reduce = changes.reduce or {}
  local nothing = common.discarding()
  for name, reducer in pairs(model.reduce) do
    reduce[name] = common.is_reducer(reducer) and nothing or reducer
  end
  changes.reduce, changes.integral, changes.sampler, changes.drive = reduce, nothing, false, false
  return models.derive(model, changes)
end

---Arrays that kernels write get their contents back afterwards.
---@param model gpusim.Model
---@param body function called with `...`
function samplers.discarding(model, body, ...)
  local saved = {}
  for _, reducer in pairs(model.reduce) do
    if arrays.is_array(reducer) then saved[reducer] = arrays.clone(reducer) end
  end
  body(...)
  for array, contents in next, saved do native_arrays.copy(array, contents) end
end

---A point with as many axes as the model draws, for runs in Lua.
---@param note? fun(axis: integer, use: gpusim.DrawUse)
---@param pinned? table<integer, number> the numbers on some axes; the others are pseudo-random
---@return gpusim.Point
function samplers.endless_point(note, pinned)
  ---@type table
  local point = { note = note or false }
  function point.rest(axis) return 1 - point[axis] end
  function point.cell(axis) return point[axis], 0 end
  return setmetatable(point, {
    __len = function() return math.maxinteger end,
    __index = function(_, axis)
      local number = pinned and pinned[axis] or primitives.uniform()
      rawset(point, axis, number)
      return number
    end,
  })
end

---Runs a few samples of a changed model in Lua, and leaves no trace.
---@param model gpusim.Model
---@param changes table<string, any>
---@param rows integer
---@param read_param? fun(param: gpusim.Param): number
function samplers.probe(model, changes, rows, read_param)
  local plan = plan_for(samplers.without_results(model, changes), rows)
  local backend = require("gpusim.backend.interpreter").open()
  samplers.discarding(model, function(job) backend.submit(plan, job)() end, {
    first = 0, count = rows, total_rows = rows, rows_before = 0, seed = 0, stream = 0,
    is_fresh = true,
    read_param = read_param or function(param) return param.default end,
  })
end

---Runs the source a few times in Lua, and counts its draws.
---@param model gpusim.Model
---@return integer fewest
---@return integer most
local function count_draws(model)
  local fewest, most = math.maxinteger, 0
  samplers.probe(model, {
    step = false,
    draw_point = samplers.endless_point,
    integrand = function(_, ctx)
      fewest, most = math.min(fewest, ctx.rng.drawn), math.max(most, ctx.rng.drawn)
    end,
  }, math.min(PROBES, model.samples --[[@as integer]]))
  return fewest, most
end

---How many of the source's draws the sampler supplies.
---@param sampler gpusim.Sampler
---@param model gpusim.Model
---@param what string
---@return integer
function samplers.dimension(sampler, model, what)
  if segments.is_segments(model.samples) then
    check.fail("%s arranges the samples itself, so `samples` must be a count, not segments", what)
  end
  for name, reducer in pairs(model.reduce) do
    if common.is_reducer(reducer) and reducer.per_segment then
      check.fail('%s arranges the samples itself, so \'%s\' cannot have per = "segment"', what,
        name)
    end
  end
  if not model.source then
    check.fail("%s supplies the source's draws, so it needs a `source`", what)
  end
  if sampler.dim then return sampler.dim end
  local fewest, most = count_draws(model)
  if fewest ~= most then
    check.fail("the source draws from %d to %d numbers; say with %s{dim = ...} how many of the "
      .. "first ones it should supply", fewest, most, what)
  end
  if most == 0 or most > samplers.MOST_DIMENSIONS then
    check.fail("the source draws %d numbers, but %s supplies from 1 to %d; set its `dim`, or draw "
      .. "in the source", most, what, samplers.MOST_DIMENSIONS)
  end
  return most
end

---@param dim any
---@param what string
---@return integer?
function samplers.check_dimension(dim, what)
  if dim == nil then return nil end
  return check.integer(dim, "`dim` of " .. what, 1, samplers.MOST_DIMENSIONS)
end

return samplers
