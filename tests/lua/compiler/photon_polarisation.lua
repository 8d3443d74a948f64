-- Mie's series against published values, and polarised light against Rayleigh's and Fresnel's laws.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local N = variants.size(nil, 20000, 1000000)

local function sphere(size, n)
  return photon.mie { radius = size / (2 * math.pi), n = n, wavelength = 1000 }
end

t.test("Mie's series gives the published efficiencies", function()
  -- The example of Bohren and Huffman's appendix A.
  local glass = photon.mie { radius = 0.525, n = 1.55, wavelength = 632.8 }
  t.close(glass.efficiency, 3.10543, 2e-6)
  local size = 2 * math.pi * 0.525 / 0.6328
  t.close(4 * glass.amplitudes(-1):abs2() / size ^ 2, 2.92534, 2e-6)
  -- Wiscombe's test cases for MIEV0.
  t.close({ sphere(10, 0.75).efficiency, sphere(10, 0.75).g }, { 2.232265, 0.896473 }, 1e-6)
  t.close(sphere(0.101, 0.75).efficiency, 8.033542e-6, 1e-5)
  -- Rayleigh's limit, and the optical theorem.
  t.close(sphere(0.002, 1.5).efficiency, 8 / 3 * 0.002 ^ 4 * (1.25 / 4.25) ^ 2, 1e-5)
  t.close(4 * sphere(300, 1.2).amplitudes(1).re / 300 ^ 2, sphere(300, 1.2).efficiency, 1e-9)
  t.fails(function() sphere(600, 1.2) end, "over the wavelength")
end)

local radius, n, mus = gs.param("radius", 0.001), gs.param("n", 1), gs.param("mus", 1)
local q, u, v, lean = gs.param("q", 0), gs.param("u", 0), gs.param("v", 0), gs.param("lean", 0)
local model = photon.model { size = { 9, 9, 1 }, output = "none", specular = true,
  media = { { mus = mus, n = n, spheres = { radius = radius, n = 1.59 } } },
  polarisation = { wavelength = 632.8, stokes = { 1, q, u, v } },
  source = photon.pencil { position = { 4.5, 4.5, gs.param("depth", -0.1) },
    direction = { lean, 0, 1 } },
  detectors = { { position = { 0, 0, 0 }, radius = 99 } }, momentum = true }

-- Calls `visit` with the records that have scattered so often, and returns their count.
local function each_record(params, scatterings, visit)
  local results = gs.run(model, { samples = N, params = params, stream = 0 })
  local columns, count = t.as_lists(results.records.value), 0
  for i, own in ipairs(columns.scatters1) do
    if own == scatterings then
      count = count + 1
      visit(setmetatable({}, { __index = function(_, name) return columns[name][i] end }))
    end
  end
  assert(count > N / 10)
  return count, results
end

t.test("a dipole radiates the part of its field that lies across the new ray", function()
  local field, sum = { math.cos(0.4), math.sin(0.4) }, 0
  local count = each_record({ q = math.cos(0.8), u = math.sin(0.8) }, 1, function(record)
    local sine = math.sqrt(record.vx ^ 2 + record.vy ^ 2)
    local outward = (field[1] * record.vx + field[2] * record.vy) / sine
    local along, across = outward * record.vz, (field[2] * record.vx - field[1] * record.vy) / sine
    local intensity = along ^ 2 + across ^ 2
    if intensity > 0.01 then
      t.near({ record.stokes_q, record.stokes_u, record.stokes_v },
        { (along ^ 2 - across ^ 2) / intensity, 2 * along * across / intensity, 0 }, 2e-3)
    end
    -- Whatever the polar angle, the mean of cos 2 phi is -sin^2 / (2 + 2 cos^2).
    sum = sum + 2 * outward ^ 2 - 1 + sine ^ 2 / (2 + 2 * record.vz ^ 2)
  end)
  t.near(sum / count, 0, 4 * math.sqrt(0.5 / count))
end)

t.test("a large sphere scatters with its g, and turns light as its amplitudes say", function()
  local mie = photon.mie { radius = 0.3, n = 1.59, wavelength = 632.8 }
  local _, results = each_record({ radius = 0.3, v = 1 }, 1, function(record)
    local s1, s2 = mie.amplitudes(record.vz)
    local intensity, product = (s1:abs2() + s2:abs2()) / 2, s1 * s2:conj()
    t.near({ record.stokes_q, record.stokes_u, record.stokes_v },
      { (s2:abs2() - s1:abs2()) / 2 / intensity, product.im / intensity, product.re / intensity },
      2e-3)
  end)
  local count = results.records.value.scatters1:sum()
  t.near(results.records.value.momentum1:sum() / count, 1 - mie.g, 4 * 0.5 / math.sqrt(count))
end)

t.test("at Brewster's angle only the perpendicular field is reflected", function()
  local passed = 1 - ((1.5 ^ 2 - 1) / (1.5 ^ 2 + 1)) ^ 2
  local direct = 0
  local count, results = each_record({ mus = 0, n = 1.5, lean = 1.5, u = 1 }, 0, function(record)
    if record.path1 > 1.5 then return t.near(record.stokes_q, -1, 1e-4) end
    direct = direct + 1
    t.near({ record.stokes_q, record.stokes_u },
      { (1 - passed ^ 2) / (1 + passed ^ 2), 2 * passed / (1 + passed ^ 2) }, 1e-4)
  end)
  t.close(results.launched.value, (1 + passed) / 2, 1e-5)
  t.near(direct / count, (1 + passed ^ 2) / (1 + passed), 4 * math.sqrt(0.07 / count))
end)

t.test("each total reflection delays one field, as in Fresnel's rhomb", function()
  local angle = math.rad(54.6)
  local delay = 2 * math.atan(math.cos(angle) * math.sqrt(math.sin(angle) ^ 2 - 1.51 ^ -2)
    / math.sin(angle) ^ 2)
  t.near(delay, math.pi / 4, 1e-3)
  -- The ray is reflected three times on its way to the +x face. Each time the parallel field gains
  -- exp(-i delay) on the other, and so does U + iV.
  each_record({ mus = 0, n = 1.51, lean = math.tan(angle), u = 1, depth = 0.5 }, 0, function(record)
    if record.path1 > 6 then return end
    t.near(record.stokes_v / record.stokes_u, -math.tan(3 * delay), 1e-3)
  end)
end)

t.test("media of spheres are checked", function()
  local function refusal(changes, ...)
    t.fails(function()
      photon.model(tools.changed({ size = { 1, 1, 1 }, polarisation = { wavelength = 500 },
        source = photon.pencil { position = { 0, 0, 0 } }, media = { {} } }, changes))
    end, ...)
  end
  refusal({ media = { { mus = 1 } } }, "`spheres` of medium 1")
  refusal({ media = { { spheres = { radius = 1, n = 1.5 } } } }, "either `mus` or the `density`")
  refusal({ media = { { spheres = {} } }, polarisation = false }, "need the option `polarisation`")
  refusal({ polarisation = { wavelength = 500, stokes = { 1, 1, 1, 0 } } }, "a Stokes vector")
  refusal({ plane = "xy" }, "cannot be used with `plane`")
end)
