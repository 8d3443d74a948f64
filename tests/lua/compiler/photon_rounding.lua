-- gpusim.photon in f32, where a long walk or a small angle would show its rounding.
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local LIGHT_SPEED = 299.792458e9
local EVERYWHERE = { { position = { 0, 0, 0 }, radius = 1e7 } }

local function first_record(results)
  local record = {}
  for name, column in pairs(results.records.value) do record[name] = column:get(1) end
  return record
end

t.test("a weak absorption is not lost", function()
  local results = tools.run({
    size = { 4, 4, 60 }, unit = 1e-3, media = { { mua = 1e-4 } }, output = "energy",
    source = photon.pencil { position = { 2.5, 2.5, 0 } },
  }, 16)
  t.close(results.absorbed.value / 5.999982e-6, 1, 1e-6)
  t.close(results.volume.value:sum() / 5.999982e-6, 1, 1e-6)
end)

t.test("weight, time, paths and position after a million voxels of two media", function()
  local count, slope, mua = 1000000, 1e-6, { 3e-6, 1e-12 }
  local results = tools.run({
    size = { 2, 1, count }, media = { { mua = mua[1], n = 1.37 }, { mua = mua[2], n = 1.37 } },
    labels = function(_, _, k) return k // 3 % 2 + 1 end, mismatch = false, output = "none",
    source = photon.pencil { position = { 0.6, 0.5, 0 }, direction = { slope, 0, 1 } },
    detectors = EVERYWHERE,
  }, 2)
  local record, paths = first_record(results), { count / 2, count / 2 }
  local weight = math.exp(-mua[1] * paths[1] - mua[2] * paths[2])
  t.close({ record.path1, record.path2, record.time * LIGHT_SPEED, record.weight, record.x },
    { paths[1], paths[2], 1.37 * count, weight, 0.6 + slope * count }, 1e-6)
  t.close(results.absorbed.value, 1 - weight, 1e-6)
end)

t.test("gates keep their width through a long walk, far from the source", function()
  local far, width, gates, mua, n = 1e8, 3000.7, 100, 1e-5, 1.37
  local results = tools.run({
    size = { 2, 2, 2 }, media = { { mua = mua, n = n } }, boundary = "cyclic", output = "energy",
    source = photon.disk { position = { 1, 1, -far }, radius = 0.5 },
    time = { start = (far + 10.3) / LIGHT_SPEED, gates = gates,
      stop = (far + 10.3 + gates * width) / LIGHT_SPEED },
  }, 2)
  local function survival(gate) return math.exp(-mua * (10.3 + gate * width) / n) end
  for gate, energy in ipairs(tools.by_gate(results.volume.value)) do
    t.close(energy / (survival(gate - 1) - survival(gate)), 1, 3e-6, "gate " .. gate)
  end
  t.close(results.timed_out.value, survival(gates), 3e-6)
end)

t.test("ten million scatterings in one voxel keep the path and the direction's length", function()
  local results = tools.run({
    size = { 1, 1, 1 }, media = { { mua = 1, mus = 1e7, g = 1 - 1e-9 } }, momentum = true,
    source = photon.pencil { position = { 0.5, 0.5, 0 } }, detectors = EVERYWHERE,
  }, 1)
  local record = first_record(results)
  t.near(record.scatters1, record.path1 * 1e7, 5 * math.sqrt(1e7))
  t.near(record.vx ^ 2 + record.vy ^ 2 + record.vz ^ 2, 1, 1e-6)
  -- The ray has bent so little that its path is nearly the chord.
  local chord = math.sqrt((record.x - 0.5) ^ 2 + (record.y - 0.5) ^ 2 + record.z ^ 2)
  assert(record.path1 > chord - 1e-6 and record.path1 < chord + record.momentum1, record.path1)
  t.close(results.volume.value:sum(), 1 - math.exp(-record.path1), 3e-6)
end)

-- Walls draw no random numbers here, so a packet takes the same path in voxels of any size.
t.test("a free path over a million voxels is as long as over a few", function()
  local function paths(count)
    return tools.run({
      size = { 1, 1, count }, unit = 1 / count, media = { { mus = 1, g = -1 } }, output = "none",
      boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic", ["-y"] = "cyclic", ["+y"] = "cyclic" },
      source = photon.pencil { position = { 0.5, 0.5, 0 } }, detectors = EVERYWHERE,
    }, 8).records.value.path1:tolist()
  end
  t.close(paths(1000000), paths(4), 3e-6)
end)

t.test("a ray keeps its direction through many index steps", function()
  local results = tools.run({
    size = { 1, 1, 200000 }, media = { { n = 1.37 }, { n = 1.3701 } }, outside = 1.37,
    labels = function(_, _, k) return k % 2 + 1 end, output = "none", detectors = EVERYWHERE,
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic" },
    source = photon.pencil { position = { 0.5, 0.5, 0 }, direction = { 0.6, 0, 0.8 } },
  }, 1)
  local record, sine = first_record(results), 0.6 * 1.3701 / 1.37
  t.close({ record.vx, math.abs(record.vz) }, { sine, math.sqrt(1 - sine ^ 2) }, 1e-6)
end)

t.test("narrow beams from afar fill their discs", function()
  local angle, slant = 2e-6, math.sqrt(0.5)
  local far = 10 / angle
  local function from(x) return { 30 + 100 * x, 30, 2 - far } end
  local function sphere(x) return { position = { 30 + 100 * x, 30, 2 }, radius = 5 } end
  local photons = variants.size(nil, 40000, 400000)
  local results = tools.run({
    size = { 400, 60, 2 }, media = { {} }, output = "none",
    source = {
      photon.cone { position = from(0), half_angle = angle },
      photon.cone { position = from(1), half_angle = angle, even_angles = true },
      photon.spread(photon.pencil { position = from(2) },
        function(rng) return angle * rng:uniform() ^ 2 end),
      photon.cone { position = { 330 - slant * far, 30, 2 - slant * far }, half_angle = angle,
        direction = { 1, 0, 1 } },
    },
    detectors = { sphere(0), sphere(1), sphere(2), sphere(3) },
  }, photons)
  local counts = { 0, 0, 0, 0 }
  for _, detector in ipairs(results.records.value.detector:tolist()) do
    counts[detector] = counts[detector] + 1
  end
  for i, share in ipairs { 0.25, 0.5, math.sqrt(0.5), 0.25 * slant } do
    t.near(counts[i], photons * share / 4, 4 * math.sqrt(photons * share / 4), "source " .. i)
  end
  t.close(results.records.value.path1:min(), 2, 1e-6)
end)
