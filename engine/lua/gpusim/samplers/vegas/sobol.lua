-- VEGAS's frozen run on Sobol's points. Under a trained map, most of the variance that is left
-- comes from the steps of the Jacobian along each axis, and these points cancel that.
local add_agreement = require "gpusim.samplers.vegas.agreement"
local kernels = require "gpusim.samplers.vegas.kernels"
local scramblings = require "gpusim.samplers.scramblings"

---Groups of the batches stand for iterations.
---@param tally gpusim.Tally
---@param count integer
---@return {rows: integer, value: number}[] the pooled rows and value after each
local function iterations_of(tally, count)
  local sums, counts = tally.batch_sums()
  local iterations, rows, sum = {}, 0, 0.0
  count = math.min(count, #sums)
  for batch, own in ipairs(sums) do
    rows, sum = rows + counts[batch], sum + own
    local ends_group = batch * count // #sums > (batch - 1) * count // #sums
    local is_empty = rows == (iterations[#iterations] or { rows = 0 }).rows
    if ends_group and not is_empty then
      table.insert(iterations, { rows = rows, value = sum / rows })
    end
  end
  return iterations
end

---@param model gpusim.Model
---@param map gpusim.VegasMap
---@param options gpusim.VegasOptions
---@return gpusim.FrozenKernel
return function(model, map, options)
  local kernel = scramblings.kernel(model, map.dim, function(words, salt)
    return map:draw(function(axis) return map:locate_word(words[axis], salt) end, 1.0)
  end, true)
  local tally = kernel.model.integral --[[@as gpusim.Tally]]
  local function start(session)
    local scrambled, has_rows = scramblings.rounds(kernel, session), false
    local function round(samples, launch, generator)
      local results, done = nil, 0
      if not session.stop_reason then results, done = scrambled(samples, launch, generator) end
      if done == 0 and not has_rows then
        results, done = scrambled(samples, launch, generator, true)
      end
      if done == 0 or not results then return nil, 0 end
      has_rows = true
      add_agreement(kernels.integral_of(results), iterations_of(tally, options.iterations))
      return results, done
    end
    return { pilot_points = 0, prepare = function() return 0 end, round = round }
  end
  return { model = kernel.model, start = start }
end
