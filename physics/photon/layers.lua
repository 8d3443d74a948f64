-- The axes that maps may have beyond the voxels and gates: a replay's detectors, and then the
-- sources or the patterns. Each combination is a layer, and is normalised by its own weight.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"

-- Columns of the table of sums.
local PHOTONS, WEIGHT, WEIGHT_SQUARES, ABSORBED, ABSORBED_SQUARES, PRODUCTS = 1, 2, 3, 4, 5, 6

---Gets the factor on what a packet gives to a layer, and that layer's indices.
---@alias gpusim.photon.Visit fun(factor: number, ...: integer)

---@class gpusim.photon.Layers: gpusim.photon.Observer
---@field shape integer[] empty if there is one map
---@field has_sums boolean whether the launched weight alone cannot normalise the maps
---@field each fun(packet: gpusim.photon.Packet, visit: gpusim.photon.Visit)
---@field tabulate fun(raw: table, of: fun(sums: number[]): number): gpusim.Array
---@field weights fun(raw: table): gpusim.Array the total of each layer
---@field results fun(raw: table): table

---@param sums number[]
---@param squared_deviations number
---@return number
local function error_of_sum(sums, squared_deviations)
  if sums[PHOTONS] < 2 then return math.huge end
  return math.sqrt(math.max(squared_deviations, 0) * sums[PHOTONS] / (sums[PHOTONS] - 1))
end

---Each result's value and error, from a layer's sums.
---@type table<string, fun(sums: number[]): number, number>
local ESTIMATES = {
  launched_each = function(sums)
    local count = math.max(sums[PHOTONS], 1)
    return sums[WEIGHT] / count,
      error_of_sum(sums, sums[WEIGHT_SQUARES] - sums[WEIGHT] ^ 2 / count) / count
  end,
  absorbed_each = function(sums)
    if sums[WEIGHT] == 0 then return 0, math.huge end
    local share = sums[ABSORBED] / sums[WEIGHT]
    return share, error_of_sum(sums, sums[ABSORBED_SQUARES] - 2 * share * sums[PRODUCTS]
      + share ^ 2 * sums[WEIGHT_SQUARES]) / math.abs(sums[WEIGHT])
  end,
}

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return gpusim.photon.Layers
return function(options, setup)
  local patterns, replay = setup.emitter.patterns, setup.replay
  local by_source = arguments.flag(options.separate, "`separate`", false) and not patterns
  local shape, count = { replay and replay.detectors_apart }, 1
  shape[#shape + 1] = patterns and patterns.shape[#patterns.shape]
    or by_source and setup.emitter.count or nil
  for _, extent in ipairs(shape) do count = count * extent end
  local layers = { shape = shape, has_sums = #shape > 0 or replay ~= nil }

  function layers.each(packet, visit)
    local function visit_last(factor, ...)
      if not (replay and replay.detectors_apart) then return visit(factor, ...) end
      return visit(factor, packet.scored_detector, ...)
    end
    if by_source then return visit_last(1, packet.source) end
    if not patterns then return visit_last(1) end
    local indices = { table.unpack(packet.pixel) }
    for pattern = 1, shape[#shape] do
      indices[#packet.pixel + 1] = pattern
      visit_last(gs.f64(patterns:get(table.unpack(indices))), pattern)
    end
  end

  if not layers.has_sums then return layers --[[@as gpusim.photon.Layers]] end
  layers.reducers = { layers = gs.sum { shape = { count, PRODUCTS }, layout = gs.replicated(64) } }

  ---@param packet gpusim.photon.Packet
  ---@param ctx gpusim.Context
  ---@param terms fun(weight: number): table<integer, number> by column
  local function add(packet, ctx, terms)
    if packet.is_unscored then return end
    local weight = packet.has_entered and (packet.scored_weight or packet.launched) or 0.0
    layers.each(packet, function(factor, first, second)
      local layer = second and (first - 1) * shape[2] + second or first or 1
      for column, term in pairs(terms(factor * weight)) do
        ctx.out.layers:add(layer, column, term)
      end
    end)
  end

  function layers.start(packet, ctx)
    add(packet, ctx, function(weight)
      return { [PHOTONS] = 1.0, [WEIGHT] = weight, [WEIGHT_SQUARES] = weight * weight }
    end)
  end

  function layers.finish(packet, ctx)
    if replay then return end
    add(packet, ctx, function(weight)
      local lost = weight * packet.absorbed
      return { [ABSORBED] = lost, [ABSORBED_SQUARES] = lost * lost, [PRODUCTS] = lost * weight }
    end)
  end

  function layers.tabulate(raw, of)
    local rows = raw.layers.value:tolist()
    return gs.array { shape = { count }, fill = function(layer) return (of(rows[layer])) end }
      :reshape(#shape > 0 and shape or { 1 })
  end

  function layers.weights(raw)
    return layers.tabulate(raw, function(sums) return sums[WEIGHT] end)
  end

  function layers.results(raw)
    if replay then return { replayed_weight = { value = layers.weights(raw) } } end
    local results = {}
    for name, estimate in pairs(ESTIMATES) do
      results[name] = { value = layers.tabulate(raw, estimate),
        stderr = layers.tabulate(raw, function(sums) return select(2, estimate(sums)) end) }
    end
    return results
  end

  function layers.update()
    if patterns and options.normalise ~= false and patterns:min() < 0 then
      check.fail("patterns with negative weights cannot be normalised; set normalise = false")
    end
  end

  layers.update()
  return layers --[[@as gpusim.photon.Layers]]
end
