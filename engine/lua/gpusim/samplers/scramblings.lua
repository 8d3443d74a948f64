-- Runs a model on Sobol's points under Owen's scrambling.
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

local BATCHES, WORD = 32, 0xffffffff
local PROFILED_POINTS, MOST_POINTS = 4096, 1 << 32 -- of each batch

local scramblings = {}

---A tally whose error comes from batches that are whole scramblings.
---@param reducer any
---@return any
local function in_batches(reducer)
  if not common.is_tally(reducer) then return reducer end
  local copy = setmetatable({}, getmetatable(reducer))
  for key, value in pairs(reducer) do copy[key] = value end
  copy.batches = reducer.batches or reducer.cells == 1 and BATCHES or nil
  if BATCHES % (copy.batches or 1) ~= 0 then
    check.fail("under Sobol's points a tally's `batches` must divide %d, not be %d", BATCHES,
      copy.batches)
  end
  return copy
end

---@class gpusim.SobolKernel
---@field model gpusim.Model
---@field keys gpusim.Array
---@field first_point gpusim.Param
---@field first_row gpusim.Param

---Makes a point from a word for each axis. `salt` has 24 random bits, the same throughout a batch.
---@alias gpusim.PointOfWords fun(words: integer[], salt: integer): gpusim.Point, number?

---@param model gpusim.Model
---@param dim integer
---@param point_of gpusim.PointOfWords
---@param is_uneven boolean? whether that also gives a Jacobian
---@return gpusim.SobolKernel
function scramblings.kernel(model, dim, point_of, is_uneven)
  local points = sequence.new(dim)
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
    return point_of(words, keys:get(1, batch).factor >> 8)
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
    has_uneven_points = is_uneven or false, scrambling_keys = keys,
    renumber = function(row) return primitives.param(first_row) + row end,
    integral = estimates.tally { batches = BATCHES },
  })
  return { model = derived, keys = keys, first_point = first_point, first_row = first_row }
end

---Later rounds go on with the same scramblings, so that the error keeps falling at Sobol's rate.
---When the sequence is used up, it starts again under new ones.
---@param kernel gpusim.SobolKernel
---@param session gpusim.Session
---@return fun(samples, launch: gpusim.Launch, generator, closes: boolean?): table?, integer
function scramblings.rounds(kernel, session)
  local points, rows = MOST_POINTS, 0
  return function(samples, launch, generator, closes)
    local before, results = rows, nil
    repeat
      if points == MOST_POINTS then
        generators.fill_words(generator, kernel.keys)
        points = 0
      end
      kernel.first_point.default, kernel.first_row.default = points, rows
      local part = math.min(before + samples - rows, (MOST_POINTS - points) * BATCHES)
      -- Each scrambled point is uniform, so a launch that is cut short has no bias.
      local newer, done = launch(kernel.model, part, rows > 0, rows, closes)
      results = (done > 0 or not results) and newer or results
      points, rows = points + (done + BATCHES - 1) // BATCHES, rows + done
    until rows == before + samples or done < part or session.stop_reason
    return results, rows - before
  end
end

return scramblings
