-- gs.sobol: quasi-random points under Owen's scrambling.
--
-- Rows are dealt to the batches in turn, and each batch is the sequence under a scrambling of its
-- own. The batches are thus independent, and their spread gives every tally's error.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local common = require "gpusim.reducers.common"
local estimates = require "gpusim.reducers.estimates"
local generators = require "gpusim.native.random"
local models = require "gpusim.model"
local primitives = require "gpusim.kernel.primitives"
local samplers = require "gpusim.samplers.common"
local sequence = require "gpusim.sobol.sequence"
local word_point = require "gpusim.samplers.word_point"

local BATCHES, WORD = 32, 0xffffffff
local PROFILED_POINTS = 4096 -- of each batch

---A tally whose error comes from batches that are whole scramblings.
---@param reducer any
---@return any
local function in_batches(reducer)
  if not (common.is_reducer(reducer) and (reducer.kind == "tally"
    or reducer.kind == "histogram")) then
    return reducer
  end
  local copy = setmetatable({}, getmetatable(reducer))
  for key, value in pairs(reducer) do copy[key] = value end
  copy.batches = reducer.batches or reducer.cells == 1 and BATCHES or nil
  if BATCHES % (copy.batches or 1) ~= 0 then
    check.fail("under gs.sobol a tally's `batches` must divide %d, not be %d", BATCHES,
      copy.batches)
  end
  return copy
end

---@class gpusim.SobolKernel
---@field model gpusim.Model
---@field keys gpusim.Array
---@field first_point gpusim.Param
---@field first_row gpusim.Param

---@class gpusim.Sobol: gpusim.Sampler
---@field kernels table<gpusim.Model, gpusim.SobolKernel>
-- Each round may leave a point of each batch unused, and there are fewer than 64 rounds.
local Sobol = { revision = 1, doubles = true, most_samples = (WORD + 1 - 64) * BATCHES }
Sobol.__index = Sobol

---@param model gpusim.Model
---@param dim integer
---@return gpusim.SobolKernel
local function make_kernel(model, dim)
  local points, bits = sequence.new(dim), math.min(model.rng_bits, 32)
  local keys = arrays.array { fields = { { "shift", "u32" }, { "factor", "u32" } },
    shape = { dim, BATCHES } }
  local first_point = samplers.private_param("first point", "u32")
  local first_row = samplers.private_param("first row", "i64")
  local function number_of_point()
    local number = primitives.param(first_point) + primitives.position("row") // BATCHES
    -- A point's last bits say where it lies. Shuffling them spreads a tail over all stripes.
    return number ~ (((number >> 3) * 0x9e3779b9 & WORD) >> 29)
  end
  local function word_on(axis, number)
    local scrambling = keys:get(axis, primitives.position("row") % BATCHES + 1)
    return sequence.word(points, axis, number, scrambling)
  end
  local function draw_point()
    local number, words = number_of_point(), {}
    local batch = primitives.position("row") % BATCHES + 1
    for axis in primitives.next_unrolled, dim, 0 do
      words[axis] = word_on(axis, number)
    end
    return word_point(words, keys:get(1, batch).factor >> 8, bits, model.real)
  end
  ---@type gpusim.Profile
  local profile = {
    axes = math.min(dim, BATCHES),
    is_kept = function() return number_of_point() < PROFILED_POINTS end,
    cell = function(cells)
      local axis = primitives.position("row") % BATCHES % math.min(dim, BATCHES)
      return axis * cells + (word_on(axis + 1, number_of_point()) * cells >> 32)
    end,
  }
  local reduce = {}
  for name, reducer in pairs(model.reduce) do reduce[name] = in_batches(reducer) end
  local derived = models.derive(model, {
    sampler = false, drive = false, draw_point = draw_point, reduce = reduce, profile = profile,
    renumber = function(row) return primitives.param(first_row) + row end,
    integral = estimates.tally { batches = BATCHES },
  })
  return { model = derived, keys = keys, first_point = first_point, first_row = first_row }
end

---@param model gpusim.Model
---@return gpusim.SobolKernel
function Sobol:kernel_for(model)
  self.kernels[model] = self.kernels[model]
    or make_kernel(model, samplers.dimension(self, model, "gs.sobol"))
  return self.kernels[model]
end

---@param model gpusim.Model
---@return gpusim.Model
function Sobol:kernel(model) return self:kernel_for(model).model end

---Later rounds go on with the same scramblings, so that the error keeps falling at Sobol's rate.
---@param model gpusim.Model
---@return gpusim.Round
function Sobol:start(model)
  local kernel, points, rows = self:kernel_for(model), 0, 0
  return function(samples, launch, generator)
    if rows == 0 then
      local function word() return generators.random_integer(generator, WORD + 1) - 1 end
      for axis = 1, #kernel.keys do
        for batch = 1, BATCHES do
          kernel.keys:set(axis, batch, { shift = word(), factor = word() })
        end
      end
    end
    kernel.first_point.default, kernel.first_row.default = points, rows
    if points + (samples + BATCHES - 1) // BATCHES > WORD + 1 then
      check.fail("gs.sobol has at most 2^37 samples, not %d", rows + samples)
    end
    -- Each scrambled point is uniform, so a launch that is cut short has no bias.
    local results, done = launch(kernel.model, samples, rows > 0, rows)
    points, rows = points + (done + BATCHES - 1) // BATCHES, rows + done
    return results, done
  end
end

---@param options? {dim?: integer}
---@return gpusim.Sampler
return function(options)
  if options == nil then options = {} end
  local dim = samplers.check_dimension(check.keys(options, { "dim" }, "gs.sobol").dim, "gs.sobol")
  return setmetatable({ dim = dim, kernels = setmetatable({}, { __mode = "k" }) }, Sobol)
end
