-- Replays, against the records of the first run and against finite differences.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local N, UNIT, STOP, GATES = variants.size(nil, 30000, 3000000), 0.5, 1e-10, 2
local mua, mus = gs.param("mua", 0.05), gs.param("mus", 2)

-- Label 2 is the lower half.
local function slab(changes)
  return tools.changed({
    size = { 6, 6, 4 }, unit = UNIT, seed = 5, photons = N, real = "f64",
    tuning = tools.WITHOUT_SIMD,
    media = { { mua = 0.02, mus = 3, g = 0.5, n = 1.3 }, { mua = mua, mus = mus, n = 1.4 } },
    shapes = { photon.layer { label = 2, from = 2, to = 4 } },
    source = photon.fourier { position = { 2, 2, 0 }, edge1 = { 2, 0, 0 }, edge2 = { 0, 2, 0 },
      frequencies = { 1, 0 } },
    time = { stop = STOP, gates = GATES }, detectors = { { face = "-z" }, { face = "+z" } },
  }, changes)
end

local forward = photon.model(slab { record = { photon = true, momentum = true }, output = "none" })
local first = gs.run(forward, { stream = 3 })
local records = t.as_lists(first.records.value)

-- The sum over the lower half's voxels.
local function in_lower_half(map, ...)
  local sum, indices = 0, { ... }
  variants.tabulate({ 6, 6, 2 }, function(i, j, k)
    sum = sum + map:get(i, j, k + 2, table.unpack(indices))
  end)
  return sum
end

-- Sum of w term(i) over a detector's records in a gate, over the sum of w in all gates.
local function mean_of(term, detector, gate, weight_of)
  local sum, total = 0, 0
  for i, weight in ipairs(records.weight) do
    weight = weight_of and weight_of(i) or weight
    if not detector or records.detector[i] == detector then
      total = total + weight
      if records.time[i] // (STOP / GATES) + 1 == gate then sum = sum + weight * term(i) end
    end
  end
  return sum / total
end

local function weight_detected(params, detector)
  local sum, squares = 0, 0
  local own = t.as_lists(gs.run(forward, { stream = 3, params = params }).records.value)
  for i, weight in ipairs(own.weight) do
    if own.detector[i] == detector then sum, squares = sum + weight, squares + weight ^ 2 end
  end
  return sum, math.sqrt(squares) / sum
end

t.test("the Jacobian for mua is each record's path, and the finite difference", function()
  local results = gs.run(photon.model(slab { output = "jacobian_mua",
    replay = { photons = first.records, detector = "each" } }))
  t.equal(results.volume.value.shape, { 6, 6, 4, GATES, 2 })
  t.equal(results.records.value.photon:tolist(), records.photon)
  t.close(results.launched.value, first.records.value.launched:sum() / #records.photon, 1e-12)
  for detector = 1, 2 do
    local total = 0
    for gate = 1, GATES do
      local sum = in_lower_half(results.volume.value, gate, detector)
      t.close(sum, -mean_of(function(i) return records.path2[i] end, detector, gate), 1e-9)
      total = total + sum
    end
    local above = weight_detected({ mua = 0.0501 }, detector)
    local below = weight_detected({ mua = 0.0499 }, detector)
    t.close(total, math.log(above / below) / 2e-4, 1e-6)
    t.close(results.replayed_weight.value:get(detector), weight_detected({}, detector), 1e-9)
  end
end)

t.test("a detector without photons has an unknown Jacobian, not one of 0", function()
  local reflected = {}
  for i, index in ipairs(records.photon) do
    reflected[#reflected + 1] = records.detector[i] == 1 and index < 100 and index or nil
  end
  local errors = gs.run(photon.model(slab { output = "jacobian_mua",
    replay = { photons = reflected, stream = 3, detector = "each" } })).volume.stderr
  assert(gs.isfinite(in_lower_half(errors, 1, 1)))
  t.equal({ errors:get(1, 1, 1, 1, 2), errors:get(6, 6, 4, GATES, 2) }, { math.huge, math.huge })
end)

t.test("a replay of new photons gives the finite difference in mus", function()
  local results, facts = gs.run(photon.model(slab { output = "jacobian_mus",
    replay = { detector = 2 } }), { stream = 3 })
  t.equal(facts.samples, N)
  local map = results.volume.value
  local jacobian = in_lower_half(map, 1) + in_lower_half(map, 2)
  local function score(i) return records.scatters2[i] / 2 - records.path2[i] end
  t.close(jacobian, mean_of(score, 2, 1) + mean_of(score, 2, 2), 1e-9)
  local above, error_above = weight_detected({ mus = 2.4 }, 2)
  local below, error_below = weight_detected({ mus = 1.6 }, 2)
  assert(jacobian < -0.2)
  t.near(0.8 * jacobian, math.log(above / below), 4 * gs.hypot(error_above, error_below))
end)

t.test("momentum transfer with the time of flight and its phase, without launch weights", function()
  local omega = 3e10
  local results = gs.run(photon.model(slab { output = "momentum", omega = omega, replay = {
    photons = records.photon, stream = 3, times_flight = true, launch_weights = false } }))
  local waves = { volume = math.cos, volume_imag = function(x) return -math.sin(x) end }
  for name, wave in pairs(waves) do
    local expected = mean_of(function(i)
      return records.momentum2[i] * records.time[i] * wave(omega * records.time[i])
    end, nil, 1, function(i) return records.weight[i] / records.launched[i] end)
    t.close(in_lower_half(results[name].value, 1), expected, 1e-8, name)
  end
end)

t.test("photons of another seed are refused", function()
  local model = photon.model(slab { output = "jacobian_mua", seed = 6,
    replay = { photons = first.records, detector = "each" } })
  t.fails(function() gs.run(model) end, "reach no detector this time")
  model = photon.model(slab { replay = { photons = { 7, 3, 7 } } })
  t.fails(function() gs.run(model) end, "photon 7 is listed twice")
  t.fails(function() photon.model(slab { output = "path" }) end, "needs `replay`")
  t.fails(function() photon.model(slab { replay = true, detectors = false }) end, "`detectors`")
end)

t.test("a run to a count of detections keeps its photons' indices", function()
  local results = gs.run(photon.model(slab { record = { photon = true, momentum = true },
    output = "none", until_detected = 500 }), { stream = 3 })
  t.equal(results.records.value.photon:tolist(), table.move(records.photon, 1, 500, 1, {}))
  t.equal(results.records.stream, 3)
end)
