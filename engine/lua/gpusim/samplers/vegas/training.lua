-- Trains VEGAS's map.
--
-- A map that follows the few points which outweigh all others drops the second of two peaks, and
-- most of a ridge, for good. So it is trained on a power of |f| that many points bear on. The power
-- rises to 1 as the map closes in.
local generators = require "gpusim.native.random"
local kernels = require "gpusim.samplers.vegas.kernels"
local native_vegas = require "gpusim.native.vegas"
local rounding = require "gpusim.samplers.rounding"

local POINTS_A_GROUP = 200 -- of bins, in one iteration
local FEWEST_HITS = 16 -- bins that have seen the integrand, before the map moves
local GROWTH, MOST_GROWTH = 2, 8 -- of the power, beyond what the last iteration supported
local COARSE_GROUPS = 32
local QUIET_SUPPORT = 8 -- a supported power that shows the squares to have little noise
local LONGEST = 3 -- times `warmup`, for a map that is slow to settle
-- In few dimensions, an even share of a coarse map's bins keeps up the search for other peaks.
local EVEN_SHARES = { 0.5, 0.5, 0.3 }

---While few points have found the peaks, a coarse map gets there faster and more surely.
---@param stage number the part of the training that is done
---@param map gpusim.VegasMap
---@param points integer
---@return integer group of bins
---@return number even_share
local function coarseness(stage, map, points)
  local groups = math.min(math.max(points // POINTS_A_GROUP, 16),
    stage <= 0.3 and COARSE_GROUPS or stage <= 0.5 and 128 or map.bins)
  return (map.bins + groups - 1) // groups, stage <= 0.4 and EVEN_SHARES[map.dim] or 0
end

---Lepage's damping slows with the logarithm of the groups. Where there is little noise to damp, a
---fine map may move as fast as a coarse one.
---@param groups number
---@param support number
---@return number factor of alpha
local function haste(groups, support)
  return support < QUIET_SUPPORT and 1 or math.max(math.log(groups, COARSE_GROUPS), 1)
end

---@param made gpusim.VegasKernels
---@param squares gpusim.Array? measured on the present map
---@param points number that they are the sums of; infinite if they are not of (J f)^2 itself
---@return gpusim.Grain
local function measure_grain(made, squares, points)
  local map, grain = made.map, { share = 0, axis = 1, scale = 0 }
  for axis = 1, map.dim do
    for _, spacing in ipairs(rounding.spacings(made.uses[axis], map.real)) do
      local share, roots = map:heaviest_float(squares, axis, spacing)
      if share > grain.share then
        grain = { share = share, axis = axis, scale = roots / math.sqrt(points * map.bins) }
      end
    end
  end
  return grain
end

---Leaves the map's `grain` in `made`.
---@param session gpusim.Session
---@param made gpusim.VegasKernels
---@param options table
---@param points integer in each iteration
---@param launch gpusim.Launch
---@param generator userdata
---@return integer evaluations
---@return boolean is_whole
return function(session, made, options, points, launch, generator)
  local map, training, warmup = made.map, made.training, options.warmup
  points = (points + map.bins - 1) // map.bins * map.bins
  local most = options.may_extend and LONGEST * warmup or warmup
  local done, settled, pooled, pooled_points = 0, 0, nil, 0
  map:reset()
  made.grain = warmup == 0 and measure_grain(made, nil, math.huge) or nil
  training.power.default = 1.0
  while done < warmup or done < most and settled < 0.6 * warmup do
    if done >= warmup then session.progress:expect_extra(points) end
    training.salt.default = generators.random_integer(generator, 1 << 32) - 1
    local results, rows = launch(training.model, points)
    if rows < points or session.stop_reason then return points * done + rows, false end
    done = done + 1
    local squares = results[kernels.SQUARES].value
    local support, hits = native_vegas.pool_squares(squares, pooled)
    pooled, pooled_points = squares, pooled_points + points
    local power = training.power.default
    if hits >= math.min(FEWEST_HITS, map.bins // 4) or hits > 0 and done >= most // 3 then
      if power == 1 and support >= 1 then settled = settled + 1 end
      if done >= warmup then
        made.grain = measure_grain(made, pooled, power == 1 and pooled_points or math.huge)
      end
      local stage = math.min(done, options.may_extend and settled + 0.4 * warmup or done) / warmup
      local group, even_share = coarseness(options.map and 1 or stage, map, points)
      local alpha = options.alpha * haste(map.bins / group, support)
      map:refine(pooled, { group = group, alpha = alpha, power = math.min(support, 1),
        even_share = even_share })
      training.power.default = math.min(power * math.min(GROWTH * support, MOST_GROWTH), 1.0)
      pooled, pooled_points = nil, 0
    end
  end
  if options.save then map:save(options.save) end
  return points * done, true
end
