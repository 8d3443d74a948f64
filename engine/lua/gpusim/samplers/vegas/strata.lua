-- VEGAS's frozen run on pseudo-random points in adaptive strata (Lepage's VEGAS+). A pilot run
-- measures each stratum's spread.
local add_agreement = require "gpusim.samplers.vegas.agreement"
local kernels = require "gpusim.samplers.vegas.kernels"
local native_vegas = require "gpusim.native.vegas"
local segments = require "gpusim.segments"

local POINTS_A_STRATUM = 32 -- in the pilot
local MOST_STRATA_BITS = 13 -- more strata cost the host more time than their lower error saves
local MOST_JUMP_DIMENSIONS = 3 -- in more, a step crosses so many cells that the pilot finds it

---@param rows integer
---@return integer
local function strata_bits(rows)
  local bits = 0
  while bits < MOST_STRATA_BITS and rows >> bits + 1 >= POINTS_A_STRATUM do bits = bits + 1 end
  return bits
end

---@return gpusim.Segments
local function allot(...) return segments.new { offsets = native_vegas.allot_rows(...) } end

---@class gpusim.StrataRun
---@field session gpusim.Session
---@field map gpusim.VegasMap
---@field model gpusim.Model
---@field strata gpusim.Strata
---@field bits integer
---@field shares? gpusim.Array
---@field rows integer
---@field iterations {rows: integer, value: number}[]
---@field allotted? {rows: integer, segments: gpusim.Segments} the latest

---Without strata a launch can end anywhere.
---@param run gpusim.StrataRun
local function drop_strata(run)
  run.bits, run.shares, run.allotted = 0, nil, nil
  kernels.cut(run.strata, run.map, 0)
end

---@param run gpusim.StrataRun
---@param points integer
---@param beta number
---@param launch gpusim.Launch
---@return integer evaluations
local function run_pilot(run, points, beta, launch)
  kernels.cut(run.strata, run.map, run.bits)
  run.strata.first_row.default = 0
  local results, rows = launch(run.model, allot(1 << run.bits, points))
  kernels.integral_of(results)
  if run.session.stop_reason then return rows end
  local tally = run.model.integral --[[@as gpusim.Tally]]
  local errors, means = tally.strata_errors()
  run.shares = native_vegas.strata_shares(errors, beta,
    run.map.dim <= MOST_JUMP_DIMENSIONS and means or nil, run.strata.extents)
  return rows
end

---Adds one iteration, or as much of it as counts.
---@param run gpusim.StrataRun
---@param own integer its rows
---@param launch gpusim.Launch
---@param closes boolean?
---@return table? results
---@return boolean is_whole
local function iterate(run, own, launch, closes)
  local last, results = run.rows + own, nil
  repeat
    local part = run.bits > 0 and native_vegas.next_part(last - run.rows, own, run.rows) or own
    if not run.allotted or run.allotted.rows ~= part then
      run.allotted = { rows = part, segments = allot(1 << run.bits, part, run.shares) }
    end
    run.strata.first_row.default = run.rows
    local newer, rows = launch(run.model, run.allotted.segments, run.rows > 0, run.rows, closes)
    if rows == part or run.bits == 0 then results, run.rows = newer, run.rows + rows end
  until run.rows == last or rows < part or run.session.stop_reason
  if results then
    table.insert(run.iterations, { rows = run.rows, value = kernels.integral_of(results).value })
  end
  return results, run.rows == last
end

---@param run gpusim.StrataRun
---@param samples integer
---@param iterations integer
---@param launch gpusim.Launch
---@return table? results
---@return integer rows
---@return integer? least rows of a round
local function run_round(run, samples, iterations, launch)
  kernels.cut(run.strata, run.map, run.bits)
  local before, results = run.rows, nil
  local least = run.bits > 0 and 2 << run.bits or 1 -- an error needs two rows in each cell
  samples = math.max(samples, least)
  local count = math.max(math.min(iterations, samples // (2 << run.bits)), 1)
  for i = 1, count do
    if run.session.stop_reason then break end
    local own = samples // count + (i <= samples % count and 1 or 0)
    local newer, is_whole = iterate(run, own, launch)
    results = newer or results
    if not is_whole then break end
  end
  if run.rows == 0 then
    drop_strata(run)
    results = iterate(run, samples, launch, true)
  end
  if not results then return nil, 0 end
  add_agreement(results.integral, run.iterations)
  return results, run.rows - before, least
end

---@param model gpusim.Model
---@param map gpusim.VegasMap
---@param options gpusim.VegasOptions
---@return gpusim.FrozenKernel
return function(model, map, options)
  local production, strata = kernels.production(model, map, MOST_STRATA_BITS)
  local iterations, beta = assert(options.iterations), assert(options.beta)
  local function start(session, budget, points)
    points = math.min(points, budget // iterations)
    local run = { session = session, map = map, model = production, strata = strata,
      bits = strata_bits(points), rows = 0, iterations = {} }
    local has_pilot = run.bits > 0 and beta > 0
    return {
      strata = run,
      pilot_points = has_pilot and points or 0,
      prepare = function(is_trained, launch)
        if not is_trained then drop_strata(run) end
        return is_trained and has_pilot and run_pilot(run, points, beta, launch) or 0
      end,
      round = function(samples, launch) return run_round(run, samples, iterations, launch) end,
    }
  end
  return { model = production, start = start }
end
