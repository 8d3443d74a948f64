-- From the tallies of the maps to results in their units.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"

local ORDINARY = 1e15 -- f32 holds the cells of a map whose photons have such a weight, or 1 over it

---Labels and extents for --plot.
---@param label string
---@param setup gpusim.photon.Setup
---@return table
local function plot_of(label, setup)
  local domain, clock, axes = setup.domain, setup.clock, {}
  for axis, name in ipairs { "x", "y", "z" } do
    axes[axis] = { label = name, unit = "mm", lo = 0, hi = domain.size[axis] * domain.unit }
  end
  local tick = 1e9 * clock.tick
  axes[4] = clock.stop and { label = "t", unit = "ns", lo = clock.start * tick,
    hi = clock.stop * tick } or {}
  for _ in ipairs(setup.layers.shape) do table.insert(axes, {}) end
  return { label = label, axes = axes }
end

---@param name string
---@param output gpusim.photon.Output
---@return string
local function label_of(name, output)
  local label = not name:find("^surface") and output.label
    or output.is_per_area and "escaping " .. output.label or "share that escaped"
  return name:find("_imag$") and label .. ", imaginary part" or label
end

---@param map gpusim.photon.Map
---@param raw table
---@param name string the map's
---@param factors number|gpusim.Array
---@return table<string, table>
local function map_derivatives(map, raw, name, factors)
  local by_param = {}
  for param in pairs(raw[name].derivatives) do
    local own = {}
    for key in pairs(map.reducers) do own[key] = raw[key].derivatives[param] end
    by_param[param] = { value = map.take(own, "value"):scale(factors),
      stderr = map.take(own, "stderr"):scale(factors) }
  end
  return by_param
end

---A replay's map is a mean over its photons, so nothing is known of one that has none.
---@param errors gpusim.Array
---@param weights gpusim.Array of its layers
local function mark_empty_layers(errors, weights)
  local shape = errors.shape
  for layer, weight in ipairs(weights:reshape { weights.shape[1] * (shape[6] or 1) }:tolist()) do
    if weight == 0 then
      gs.note("warning: a map of the replay has no detected photon within the gates, so its cells "
        .. "are 0 and their errors infinite; run more photons")
      local fifth = shape[5] and (layer - 1) // (shape[6] or 1) + 1
      local sixth = shape[6] and (layer - 1) % shape[6] + 1
      errors:fill(math.huge, { 1, 1, 1, 1, fifth, sixth },
        { shape[1], shape[2], shape[3], shape[4], fifth, sixth })
    end
  end
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return fun(raw: table, sums: gpusim.photon.Sums): table results
return function(options, setup)
  local is_normalised = arguments.flag(options.normalise, "`normalise`", true)
  local output, layers, maps = setup.output, setup.layers, setup.maps

  ---The factor on a tally's mean over its rows.
  ---@param weight number of the photons that were scored
  ---@param rows integer
  ---@param sums gpusim.photon.Sums
  ---@return number
  local function factor_for(weight, rows, sums)
    local mean = math.abs(weight) / rows
    if maps.type == "f32" and mean > 0 and (mean > ORDINARY or mean < 1 / ORDINARY) then
      check.fail('weights of about %.2g do not fit maps of f32; set map_type = "f64"', mean)
    end
    if not is_normalised then return setup.replay and rows or rows ^ 2 / sums.entered end
    local per_area = output.is_per_area and setup.domain.unit ^ -2 or 1
    local per_time = output.is_per_time and 1 / setup.clock.gate_seconds or 1
    return weight == 0 and 0 or per_area * per_time / (weight / rows)
  end

  ---@param raw table
  ---@param rows integer
  ---@param sums gpusim.photon.Sums
  ---@return number|gpusim.Array factors
  ---@return number first
  local function factors_of(raw, rows, sums)
    if #layers.shape == 0 then
      local weight = layers.has_sums and layers.weights(raw):get(1) or sums.launched
      local factor = factor_for(weight, rows, sums)
      return factor, factor
    end
    local weights, first = layers.weights(raw), 0
    return gs.array { shape = layers.shape, fill = function(...)
      local factor = factor_for(weights:get(...), rows, sums)
      if math.max(...) == 1 then first = factor end
      return factor
    end }, first
  end

  return function(raw, sums)
    if not raw[next(maps.by_name) or ""] then return {} end -- or a replay was stopped before them
    local rows = raw.scored_rows or sums.photons
    local factors, first = factors_of(raw, rows, sums)
    local normaliser = { value = is_normalised and first / rows or 1.0 }
    local results = { normaliser = options.normalise ~= nil and normaliser or nil }
    for name, map in pairs(maps.by_name) do
      results[name] = { value = map.take(raw, "value"):scale(factors),
        stderr = map.take(raw, "stderr"):scale(factors),
        plot = plot_of(is_normalised and label_of(name, output) or "sum of weights", setup) }
      if setup.replay and is_normalised then
        mark_empty_layers(results[name].stderr, layers.weights(raw))
      end
      if setup.perturbation and raw[name].derivatives then
        results[name].derivatives = map_derivatives(map, raw, name, factors)
      end
    end
    return results
  end
end
