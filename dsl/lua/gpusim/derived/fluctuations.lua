-- How far each batch of samples has moved a tally. All tallies of a model deal their samples to
-- batches alike, so these moves carry their correlations, and no squares are ever subtracted.
local arrays = require "gpusim.array"
local common = require "gpusim.reducers.common"
local estimators = require "gpusim.reducers.estimators"
local segments = require "gpusim.segments"

local fluctuations = {}

local MOST_BATCHES, LEAST_BATCHES = 1024, 32
local AMPLE_CELLS = 1 << 16 -- in all the batches of a tally
local CELL_BITS = 40

---One tally's cells, as a launch has left them.
---@class gpusim.Traced
---@field estimator? gpusim.Estimator nil if its batches are unlike those of other tallies
---@field values gpusim.Array
---@field errors gpusim.Array before any check
---@field sums gpusim.Array
---@field rows? gpusim.Array in each batch, unless they are contrasts
---@field batches integer or pairs of them, for contrasts

---@param reducer gpusim.Tally
---@param plan gpusim.Plan
---@return integer
local function batches_for(reducer, plan)
  local cells, samples, batches = reducer.cells, plan.model.samples, MOST_BATCHES
  if reducer.per_segment and segments.is_segments(samples) then
    cells = cells * plan.lanes * #samples --[[@as gpusim.Segments]].offsets
  end
  while batches > LEAST_BATCHES and batches * cells > AMPLE_CELLS do batches = batches // 2 end
  return batches
end

---@param estimator gpusim.Estimator
---@return integer its batches, or its pairs of them for contrasts
local function independent_batches(estimator)
  return estimator.channel.batches // (estimator.method == "contrasts" and 2 or 1)
end

---The estimator that gives a tally's fluctuations: its own, or a second one. Its batches are a
---power of two, so that any two tallies can pool theirs into the same groups. Under segments they
---all take contrasts, which hold for a segment as well as for the sum over strata.
---@param reducer gpusim.Tally
---@param name string
---@param plan gpusim.Plan
---@param own gpusim.Estimator
---@return gpusim.Estimator?
function fluctuations.estimator(reducer, name, plan, own)
  if not plan.model.derived or own.ways then return nil end
  if own.method == (plan.lanes and "contrasts" or "batches") then
    local count = independent_batches(own)
    if count > 1 and count & count - 1 == 0 then return own end
  end
  local batches = batches_for(reducer, plan)
  local second = plan.lanes and estimators.contrasted(reducer, name, plan, batches)
    or estimators.batched(reducer, name, plan, batches)
  local channel = second.channel
  channel.name, channel.layout, channel.copies = name .. " in batches", "auto", 1
  channel.is_hidden = true
  second.is_finer = reducer.batches ~= nil and reducer.batches < batches
  return second
end

---Notes a tally in `run.traced`, and gives a number for each cell. In place of the values, those
---then show where a layout has put each cell in the result.
---@param run gpusim.Run
---@param plan gpusim.Plan
---@param estimator gpusim.Estimator?
---@param values gpusim.Array
---@param errors gpusim.Array
---@return gpusim.Array
function fluctuations.trace(run, plan, estimator, values, errors)
  local traced = { estimator = estimator, values = values, errors = errors }
  if estimator then
    local channel = estimator.channel
    traced.sums, traced.rows = common.read(channel, plan, run), run.memory[channel]
    traced.batches = independent_batches(estimator)
  end
  table.insert(run.traced, traced)
  local first = #run.traced << CELL_BITS
  return arrays.array { shape = { #values }, fill = function(cell) return first + cell end }
end

---@param run gpusim.Run
---@param number number from a traced result
---@return gpusim.Traced
---@return integer cell from 1
function fluctuations.find(run, number)
  local whole = math.tointeger(number)
  return run.traced[whole >> CELL_BITS], whole & (1 << CELL_BITS) - 1
end

---One move for each of so many groups of batches. Their squares sum to the cell's variance.
---@param run gpusim.Run
---@param traced gpusim.Traced
---@param cell integer
---@param groups integer that divide the batches
---@return number[]
function fluctuations.moves(run, traced, cell, groups)
  local sums, size, moves, rows = traced.sums, #traced.values, {}, {}
  local mean, total_rows, used = traced.values:get(cell), 0, 0
  for batch = 0, traced.batches - 1 do
    local group = batch % groups + 1
    local move
    if traced.rows then
      local own_rows = traced.rows:get(1, batch + 1)
      move = sums:get(batch * size + cell) - own_rows * mean
      rows[group], total_rows = (rows[group] or 0) + own_rows, total_rows + own_rows
    else
      move = (sums:get(2 * batch * size + cell) - sums:get((2 * batch + 1) * size + cell))
        / run.rows
    end
    moves[group] = (moves[group] or 0) + move
  end
  for _, own_rows in ipairs(rows) do used = used + (own_rows > 0 and 1 or 0) end
  for group, own_rows in ipairs(rows) do
    moves[group] = own_rows > 0 and moves[group] / math.sqrt(own_rows * (used - 1) * total_rows)
      or 0.0
  end
  return moves
end

return fluctuations
