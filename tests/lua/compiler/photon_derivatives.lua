-- A photon model's derivatives by its media's properties.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local N = variants.size(0, 60000, 20000000)
local VALUES = { mua = 0.1, mus = 0.9, g = 0.5 }
local mua, mus = gs.param("mua", VALUES.mua), gs.param("mus", VALUES.mus)
local g = gs.param("g", VALUES.g)

-- A slab of 2 mm without sides.
local function slab(changes)
  return photon.model(tools.changed({
    size = { 2, 2, 4 }, unit = 0.5, media = { { mua = mua, mus = mus, g = g } },
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic", ["-y"] = "cyclic", ["+y"] = "cyclic" },
    detectors = { { face = "+z" }, { face = "-z" } }, max_records = 0,
    source = photon.pencil { position = { 0.5, 0.5, 0 }, direction = { 0, 0, 1 } },
  }, changes))
end

local function run(model, samples, options)
  options.samples, options.stream = samples, 0
  return (gs.run(model, options))
end

local GAUSS_LEGENDRE = { { 0.1834346425, 0.3626837834 }, { 0.5255324099, 0.3137066459 },
  { 0.7966664774, 0.2223810345 }, { 0.9602898565, 0.1012285363 } }

-- The slab's reflectance and transmittance, by discrete ordinates in thin layers: each pass adds
-- one more order of scattering.
local function exact(values)
  local layers, nodes, azimuths = 60, 8, 16
  local extinction, cosines, weights = values.mua + values.mus, {}, {}
  for i = 1, nodes do
    local x, weight = table.unpack(GAUSS_LEGENDRE[(i + 1) // 2])
    cosines[i] = (1 + (-1) ^ i * x) / 2
    cosines[nodes + i], weights[i], weights[nodes + i] = -cosines[i], weight, weight
  end
  local beam, turns = 2 * nodes + 1, {}
  cosines[beam] = 1
  for from, a in ipairs(cosines) do
    local total = 0
    turns[from] = variants.tabulate({ 2 * nodes }, function(to)
      local sum, b = 0, cosines[to]
      for k = 1, azimuths do
        local cosine = a * b
          + math.sqrt((1 - a * a) * (1 - b * b)) * math.cos(math.pi * (k - 0.5) / azimuths)
        sum = sum + (1 + values.g ^ 2 - 2 * values.g * cosine) ^ -1.5 * weights[to]
      end
      total = total + sum
      return sum
    end)
    for to, sum in ipairs(turns[from]) do
      turns[from][to] = sum / total * values.mus / extinction
    end
  end
  local function zeros() return variants.tabulate({ layers, beam }, function() return 0 end) end
  local born, reflected, transmitted = zeros(), 0, 0
  for order = 0, 30 do
    local scattered = zeros()
    for from, cosine in ipairs(cosines) do
      local depth = extinction * 2 / layers / math.abs(cosine)
      local flux, kept = from == beam and order == 0 and 1 or 0, math.exp(-depth)
      for step = 1, layers do
        local layer = cosine > 0 and step or layers + 1 - step
        local after = flux * kept + born[layer][from] * (1 - kept) / depth
        local collided, into = flux + born[layer][from] - after, scattered[layer]
        for to, share in ipairs(turns[from]) do into[to] = into[to] + collided * share end
        flux = after
      end
      if cosine > 0 then transmitted = transmitted + flux else reflected = reflected + flux end
    end
    born = scattered
  end
  return { reflectance = reflected, transmittance = transmitted }
end

local function exact_slopes(name)
  local function at(step)
    return exact(setmetatable({ [name] = VALUES[name] + step }, { __index = VALUES }))
  end
  local above, below = at(1e-4), at(-1e-4)
  return (above.reflectance - below.reflectance) / 2e-4,
    (above.transmittance - below.transmittance) / 2e-4
end

local SLOPES = {}
for name in pairs(VALUES) do SLOPES[name] = { exact_slopes(name) } end

for _, case in ipairs { { estimator = "track", roulette = 0.8 },
  { estimator = "marks", tuning = { simd = false } } } do
  t.test("a slab's shares and map, with the estimator " .. case.estimator, function()
    local results = run(slab(case), N, { derivatives = { "mua", "mus", "g" } })
    for name, slopes in pairs(SLOPES) do
      local reflected, transmitted = table.unpack(slopes)
      -- The ordinates are good to 0.1%.
      tools.agrees(results.reflectance.derivatives[name], reflected, 3e-4 * reflected, name)
      tools.agrees(results.transmittance.derivatives[name], transmitted, 3e-4 * transmitted, name)
      local signal = results.signal.derivatives[name]
      t.close(signal.value:tolist(), { results.transmittance.derivatives[name].value,
        results.reflectance.derivatives[name].value }, 1e-5)
      local absorbed = -reflected - transmitted
      tools.agrees(results.absorbed.derivatives[name], absorbed, 3e-4 * absorbed, name)
      -- The absorbed share is mua times the fluence's integral.
      local map, volume = results.volume.derivatives[name], 0.5 ^ 3
      local direct = name == "mua" and volume * results.volume.value:sum() or 0
      tools.agrees({ value = direct + VALUES.mua * volume * map.value:sum(),
        stderr = VALUES.mua * volume * map.stderr:sum() }, absorbed, 3e-4 * absorbed, name)
    end
    t.close(results.signal.value:get(2), results.reflectance.value, 1e-5)
    t.equal(results.escaped.derivatives.mus.value:get(3), results.reflectance.derivatives.mus.value)
  end)
end

-- A change of mua keeps every path, so finite differences are exact to rounding.
t.test("by mua, with gates, a phase, an index step, detectors and two media", function()
  local model = slab { real = "f64", estimator = "track", omega = 1e11, surface = true,
    media = { { mua = 0.2, mus = 1, n = 1.4 },
      { mua = function() return 2 * mua() end, mus = mus } },
    labels = function(_, _, k) return k > 2 and 2 or 1 end, max_records = 20,
    time = { stop = 2e-11, gates = 2 } }
  t.with({ backend = "lua" }, function()
    local results = run(model, 20, { derivatives = { "mua" } })
    local above = run(model, 20, { params = { mua = 0.1001 } })
    local below = run(model, 20, { params = { mua = 0.0999 } })
    local function total(result) return tonumber(result.value) or result.value:sum() end
    for _, name in ipairs { "reflectance", "absorbed", "timed_out", "volume", "volume_imag",
      "surface" } do
      t.close(total(results[name].derivatives.mua),
        (total(above[name]) - total(below[name])) / 2e-4, 1e-5, name)
    end
  end)
end)

-- Absorption only changes weights, so the count is the reflectance of a slab that does not absorb.
t.test("the detected share, in rounds until enough photons have come", function()
  local results = t.with({ backend = "lua" }, function()
    return run(slab { media = { { mua = mua, mus = mus } }, detectors = { { face = "-z" } },
      until_detected = 30 }, 1000, { derivatives = { "mua", "mus" }, params = { mua = 0 } })
  end)
  t.close(results.detected.derivatives.mus.value, results.reflectance.derivatives.mus.value, 1e-6)
  t.equal(results.detected.derivatives.mua.value, 0)
end)

t.test("what moves the paths themselves is refused", function()
  local function refused(changes, name, message)
    t.fails(function()
      t.with({ backend = "lua" }, function() run(slab(changes), 2, { derivatives = { name } }) end)
    end, message or ("reads the param '%s'"):format(name))
  end
  refused({ media = { { mua = mua, mus = 1, n = function() return 1 + g() end } } }, "g")
  refused({ isotropic_after = 3 }, "mus")
  refused({ media = function() return { { mua = mua() } } end }, "mua")
  refused({ media = { { mus = function() return mus() - VALUES.mus end } } }, "mus", "its mus is 0")
end)
