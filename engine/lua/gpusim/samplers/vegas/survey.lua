-- A trained map may leave parts of the cube all but unvisited. The frozen run cannot know what they
-- hold: a second peak that training has lost, or the bulk of a tally that does not follow the
-- integrand. So a survey with evenly spread points looks there, and checks the run's error bars.
-- templates/export/survey.h applies its findings in an exported model.
local Map = require "gpusim.samplers.vegas.map"
local common = require "gpusim.reducers.common"
local models = require "gpusim.model"
local primitives = require "gpusim.kernel.primitives"
local raw = require "gpusim.reducers.raw"
local samplers = require "gpusim.samplers.common"
local trust = require "gpusim.trust"

local MASSES = "sampler masses"
local ESTIMATES, MOST_CELLS = { tally = true, histogram = true, mean = true }, 1 << 16
-- A map needs no survey if the whole cube would get so many points at its lowest density, or if
-- no point weighs much more than an even one.
local AMPLE_POINTS, MILD_JACOBIAN = 300, 64
-- Points are sorted by |f| times the Jacobian, in classes that each span a factor of e^STEP.
local CLASSES, STEP = 512, 2.0
-- A run has met no point that would move it by so many of its errors.
local UNSEEN_ERRORS = 10
local FEWEST_FOR_MEAN = 32
local SCATTERING_FACTOR = 0x9e3779b97f4a7c15 -- 2^64 over the golden ratio
local REASON = "VEGAS's map all but leaves out a region that matters"

---@class gpusim.Survey
---@field model gpusim.Model
---@field budget gpusim.Param keeps ctx.index within that of the frozen run
---@field map gpusim.VegasMap
local Survey = {}
Survey.__index = Survey

---@class gpusim.Findings
---@field results table plain estimates
---@field points integer

---@param reducer any
---@return boolean
local function is_surveyed(reducer)
  return common.is_reducer(reducer) and ESTIMATES[reducer.kind] and reducer.cells <= MOST_CELLS
    or false
end

---@param model gpusim.Model
---@param map gpusim.VegasMap
---@return gpusim.Survey
function Survey.new(model, map)
  local even, budget = Map.new(map.dim, 1, model.real), samplers.private_param("budget", "i64")
  local reduce, nothing = { [MASSES] = raw.sum { shape = { CLASSES } } }, common.discarding()
  for name, reducer in pairs(model.reduce) do
    reduce[name] = (is_surveyed(reducer) or not common.is_reducer(reducer)) and reducer or nothing
  end
  local derived = models.derive(model, {
    name = model.name .. " survey",
    reduce = reduce, integral = nothing, sampler = false, drive = false, nonfinite = "count",
    renumber = function(row)
      primitives.assume(primitives.param(budget) > 0)
      -- Data that are read by ctx.index may be sorted, so the first rows would mislead.
      return (row * SCATTERING_FACTOR >> 1) % primitives.param(budget)
    end,
    draw_point = function()
      return (even:draw(function() return 0, primitives.uniform() end, 1.0))
    end,
    observe = function(value, point, ctx)
      if value == 0 or not primitives.is_finite(value) then return end
      local class = (math.log(math.abs(value)) + map:log_jacobian_at(point)) / STEP + CLASSES / 2
      ctx.out[MASSES]:add(math.floor(math.min(math.max(class, 1), CLASSES)), math.abs(value))
    end,
  })
  return setmetatable({ model = derived, budget = budget, map = map }, Survey)
end

---@param model gpusim.Model
---@param jacobian number the map's largest
---@param budget integer the samples of the frozen run
---@param is_trained boolean or else the user vouches that the map suits the integrand
---@return boolean
function Survey.is_needed(model, jacobian, budget, is_trained)
  local has_estimates = is_trained
  for _, reducer in pairs(model.reduce) do has_estimates = has_estimates or is_surveyed(reducer) end
  return has_estimates and jacobian > math.max(budget / AMPLE_POINTS, MILD_JACOBIAN)
end

---@param budget integer
---@return integer
function Survey.points(budget) return math.max(math.min(budget // 8, 1 << 18), 1 << 12) end

---@param budget integer
---@param launch gpusim.Launch
---@return gpusim.Findings? nil if a stop came first
function Survey:run(budget, launch)
  self.budget.default = budget
  local results, points = launch(self.model, Survey.points(budget))
  return points > 0 and { results = results, points = points } or nil
end

---@param findings gpusim.Findings
---@return gpusim.Array the sum of |f| in each class
function Survey.masses(findings) return findings.results[MASSES].value end

---The integral of |f| over the points that the frozen run would weight by more than `least`.
---@param findings gpusim.Findings
---@param least number
---@return number
function Survey.mass_above(findings, least)
  local place = math.min(math.max(math.log(least) / STEP + CLASSES / 2, 2), CLASSES + 1)
  local skipped = math.ceil(place) - 1
  if skipped == CLASSES then return 0 end
  local above = common.take(Survey.masses(findings), 1, { CLASSES - skipped }, nil, skipped)
  return above:sum() / findings.points
end

---The error that a plain estimate shows another to have, or 0 if the two agree. Even points may
---themselves miss a peak, so only a tally that they find to be larger counts.
---@param value number
---@param stderr number
---@param plain number
---@param plain_stderr number
---@param count number? of a mean's plain adds
---@return number
local function proven_error(value, stderr, plain, plain_stderr, count)
  local gap = math.abs(plain - value)
  local is_telling = count and count >= FEWEST_FOR_MEAN and plain_stderr > 0
    or not count and math.abs(plain) > math.abs(value)
  return is_telling and gap > 3 * stderr + 4 * plain_stderr and gap or 0
end

---@param result table with arrays
---@param plain table
local function review_cells(result, plain)
  local shape, size = result.value.shape, 1
  for _, extent in ipairs(shape) do size = size * extent end
  local function flat(array) return array and array:reshape { size } end
  local values, errors = flat(result.value), flat(result.stderr)
  local plain_values, plain_errors = flat(plain.value), flat(plain.stderr)
  local counts = flat(plain.count)
  for i = 1, size do
    local proven = proven_error(values:get(i), errors:get(i), plain_values:get(i),
      plain_errors:get(i), counts and counts:get(i))
    if proven > 0 then errors:set(i, proven) end
  end
  result.stderr = errors:reshape(shape)
  for _, side in ipairs(result.under and { "under", "over" } or { result.outside and "outside" }) do
    local key = side .. "_stderr"
    local proven = proven_error(result[side], result[key], plain[side], plain[key])
    if proven > 0 then result[key] = proven end
  end
end

---Withdraws or widens the error bars that the survey contradicts.
---@param findings gpusim.Findings
---@param results table of the frozen run
---@param rows integer
function Survey.review(findings, results, rows)
  local stderr = results.integral.stderr
  if stderr < math.huge
    and Survey.mass_above(findings, UNSEEN_ERRORS * stderr * rows) > 2 * stderr then
    trust.withdraw(results.integral, REASON)
  end
  for name, plain in pairs(findings.results) do
    local result = results[name]
    if result and type(plain.stderr) == "number" then
      trust.widen(result,
        proven_error(result.value, result.stderr, plain.value, plain.stderr, plain.count), REASON)
    elseif result and plain.stderr then
      review_cells(result, plain)
    end
  end
end

return Survey
