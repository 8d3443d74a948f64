-- Draws are floats, so a run integrates a staircase and not the integrand itself. More samples do
-- not shrink that error, and their spread does not show it. It is about the part of the integral
-- that lies on one step. The error bar is kept from falling below that, and a run in which one step
-- holds much is refused.
local Options = require "gpusim.options"
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local samplers = require "gpusim.samplers.common"
local segments = require "gpusim.segments"
local trust = require "gpusim.trust"

local rounding = {}

local SPACING = { f32 = 0x1p-24, f64 = 0x1p-53 } -- of floats just below 1
local ERROR_A_STEP = 3 -- a pole holds a few times more than its last step shows
-- A step with the first share of the integral is refused unless the error bar covers it. One with
-- the second may hide any amount.
local MOST_SHARE, MOST_COVERED_SHARE = 1e-3, 1e-2
local PROBES, MOST_PROBED_DRAWS = 4, 32
local SURE_SAMPLES = 40 -- a stretch that expects half as many is all but sure to get one
local LEAST_PROBED_SAMPLES = 1 << 20
local REMEDIES = {
  f32 = 'use real = "f64"',
  f64 = "even f64 is too coarse there, so change variables to bring that place to 0",
}

---The heaviest step of the staircase.
---@class gpusim.Grain
---@field share number of the integral of |f|
---@field scale number that integral, or 0 if it is not known
---@field axis integer
---@field step? number the longest that was probed
---@field weight? number the most that such a step holds

---As in templates/common/vegas_training.h.
---@class gpusim.Spacing
---@field relative number
---@field from number
---@field shift number

---@param uses table<integer, gpusim.DrawUse[]>
---@return fun(axis: integer, use: gpusim.DrawUse)
local function noting(uses)
  return function(axis, use)
    uses[axis] = uses[axis] or {}
    for _, known in ipairs(uses[axis]) do
      if known == use then return end
    end
    table.insert(uses[axis], use)
  end
end

---What the source makes of each of its draws, as far as a few runs in Lua show.
---@param model gpusim.Model
---@return table<integer, gpusim.DrawUse[]>
function rounding.uses_of(model)
  local uses = {}
  local function draw_point() return samplers.endless_point(noting(uses)) end
  -- A source that fails here fails in the run too, with its own message.
  pcall(samplers.probe, model, { step = false, integrand = false, draw_point = draw_point },
    math.min(8 * PROBES, model.samples --[[@as integer]]))
  return uses
end

---@param uses gpusim.DrawUse[]? of one draw
---@param real string
---@return gpusim.Spacing[]
function rounding.spacings(uses, real)
  local spacings = {}
  for i, use in ipairs(uses or { "uniform" }) do
    local spacing = { relative = SPACING[use == "integer" and "f64" or real], shift = 0,
      from = use == "tails" and 0 or -1 }
    if type(use) == "table" then
      spacing.from = use.is_from_hi and 1 or -1
      spacing.shift = (use.is_from_hi and -use.hi or use.lo) / (use.hi - use.lo)
    end
    spacings[i] = spacing
  end
  return spacings
end

---Widens the error, or refuses the run.
---@param session gpusim.Session
---@param integral table
---@param grain gpusim.Grain?
---@param real string
function rounding.allow_for(session, integral, grain, real)
  grain = grain or { share = 0, scale = 0, axis = 1 }
  local stderr, scale = integral.stderr, math.max(math.abs(integral.value), grain.scale)
  local bound = ERROR_A_STEP * math.max(grain.share, SPACING[real]) * scale
  local is_covered = bound < stderr and stderr < math.huge
  if grain.share > (is_covered and MOST_COVERED_SHARE or MOST_SHARE) then
    check.fail("%s cannot resolve this integrand: about %.2g%% of the integral lies between two "
      .. "neighbouring values of draw %d; %s", real, 100 * math.min(grain.share, 1), grain.axis,
      REMEDIES[real])
  end
  if not (stderr > 0 and stderr < bound) then return end
  integral.stderr = bound
  if real == "f32" then
    session:note('note: the error of \'integral\' is that of rounding to f32, which more samples '
      .. 'do not shrink; real = "f64" does')
  end
end

---The steps at the ends of a draw's range where floats are coarse, as parts of the range.
---@param use gpusim.DrawUse
---@return number lower 0 where they are fine
---@return number upper
local function end_steps(use)
  local step = 2 * SPACING.f32
  if type(use) ~= "table" then return 0, use == "uniform" and step or 0 end
  local function at(edge)
    return edge == 0 and 0 or step * math.max(math.abs(edge) / (use.hi - use.lo), 1)
  end
  return at(use.lo), at(use.hi)
end

---The weighted integrand of so many samples in Lua, whose draws include the integrand's own.
---@param model gpusim.Model
---@param params table<string, number>
---@param rows integer
---@param point_of fun(row: integer): gpusim.Point
---@return number[] sizes 0 where it is not finite, or the sample failed
local function probe_sizes(model, params, rows, point_of)
  local sizes, point = {}, nil
  pcall(samplers.probe, model, {
    renumber = function() return 0 end,
    nonfinite = "count",
    draw_point = function()
      table.insert(sizes, 0)
      point = point_of(#sizes)
      return point
    end,
    integrand = function(x, ctx)
      ctx.rng.point = point
      return model.integrand(x, ctx)
    end,
    observe = function(value) sizes[#sizes] = value - value == 0 and math.abs(value) or 0 end,
  }, rows, function(param) return Options.value_of(param, params) end)
  return sizes
end

---@type table<gpusim.Model, number> the longest of the steps that have been probed
local coarsest_steps = setmetatable({}, { __mode = "k" })

---Tries the integrand on the outermost steps of each draw, where it may have a pole.
---@param model gpusim.Model
---@param params table<string, number>
---@param value number of the integral
---@return gpusim.Grain
local function probe_ends(model, params, value)
  local uses, ends, grain = {}, {}, { share = 0, scale = math.abs(value), axis = 1 }
  local function free_point() return samplers.endless_point(noting(uses)) end
  local sizes = probe_sizes(model, params, PROBES, free_point)
  table.sort(sizes)
  grain.scale = math.max(grain.scale, sizes[(#sizes + 1) // 2] or 0)
  for axis = 1, math.min(#uses, MOST_PROBED_DRAWS) do
    local lower, upper = end_steps(uses[axis][1])
    if lower > 0 then table.insert(ends, { axis = axis, step = lower, u = SPACING.f32 }) end
    if upper > 0 then table.insert(ends, { axis = axis, step = upper, u = 1 - SPACING.f32 }) end
  end
  coarsest_steps[model] = 0
  for _, at in ipairs(ends) do coarsest_steps[model] = math.max(coarsest_steps[model], at.step) end
  if #ends == 0 then return grain end
  sizes = probe_sizes(model, params, #ends, function(row)
    return samplers.endless_point(nil, { [ends[row].axis] = ends[row].u })
  end)
  for i, size in ipairs(sizes) do
    grain.step = math.max(grain.step or 0, ends[i].step)
    grain.weight = math.max(grain.weight or 0, ends[i].step * size)
    local share = ends[i].step * (size > grain.scale and size / grain.scale or 1)
    if share > grain.share then grain.share, grain.axis = share, ends[i].axis end
  end
  return grain
end

---@param session gpusim.Session
---@param model gpusim.Model
---@return boolean
local function can_probe(session, model)
  for _, reducer in pairs(model.reduce) do
    if arrays.is_array(reducer) then return false end -- its copy would cost more than the run
  end
  return not (model.step or segments.is_segments(model.samples) or session.replay)
end

---Whether the run's own samples show that no step matters, which spares a probe its milliseconds.
---Some have come near each end, and a pole grows no faster than 1 / x from there.
---@param model gpusim.Model
---@param integral table
---@param samples integer
---@return boolean
local function is_cleared(model, integral, samples)
  local step, range, size = coarsest_steps[model], trust.ranges[integral], math.abs(integral.value)
  if not (step and range) then return false end
  local bound = (size + range) * math.max(2 * step, SURE_SAMPLES / samples)
  return ERROR_A_STEP * bound < integral.stderr and integral.stderr < math.huge
    and bound < MOST_SHARE * size
end

---For samples that are spread evenly, by Sobol's points or by no sampler. They reach no further
---than f32 does, so only f32 is checked.
---@param session gpusim.Session
---@param model gpusim.Model
---@param integral table?
---@param samples integer so far
---@param params table<string, number>?
function rounding.review(session, model, integral, samples, params)
  if not integral or model.real ~= "f32" or model.sampler and model.sampler.bounds_rounding then
    return
  end
  -- Fewer pseudo-random samples seldom share a step, and their own error is then the larger.
  local may_matter = (model.sampler or samples >= LEAST_PROBED_SAMPLES)
    and not is_cleared(model, integral, samples)
  rounding.allow_for(session, integral, may_matter and can_probe(session, model)
    and probe_ends(model, params or {}, integral.value) or nil, "f32")
end

---What an exported model checks its integral with, if anything. It probes with the default params.
---@param session gpusim.Session
---@param model gpusim.Model
---@param grain gpusim.Grain? that its sampler's training has found
---@return table<"spacing"|"step"|"weight"|"scale"|"least_samples", number>?
function rounding.steps_of(session, model, grain)
  local is_bounded = model.sampler and model.sampler.bounds_rounding
  if not is_bounded and model.real ~= "f32" then return nil end
  if not is_bounded and can_probe(session, model) then grain = probe_ends(model, {}, 0) end
  grain = grain or { share = 0, scale = 0, axis = 1 }
  return { spacing = SPACING[model.real], step = grain.step or grain.share, scale = grain.scale,
    weight = grain.weight or 0, least_samples = model.sampler and 1 or LEAST_PROBED_SAMPLES }
end

return rounding
