-- Maps by source, by pattern and in the frequency domain, and the adjoint Jacobians.
local complex = require "gpusim.complex"
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local N, LIGHT_SPEED = variants.size(nil, 40000, 4000000), 299.792458e9

t.test("each source has its own Beer's law, with its phase, and its own dref", function()
  local omega, n, mua, unit = 2e11, 1.5, 0.3, 0.5
  local results = tools.short_run({
    size = { 3, 1, 6 }, unit = unit, media = { { mua = mua, n = n } }, mismatch = false,
    shapes = { photon.box { label = 0, corner = { 0, 0, 4 }, size = { 2, 1, 2 } } },
    source = { photon.pencil { position = { 0.5, 0.5, -2 } },
      photon.pencil { position = { 1.5, 0.5, 0 } },
      photon.pencil { position = { 2.5, 0.5, 0 }, weight = 7 } },
    separate = true, omega = omega, surface = "void",
  }, 300)
  local function cell(name, ...)
    return { results[name].value:get(...), results[name .. "_imag"].value:get(...) }
  end
  local z = complex(mua, omega * n / LIGHT_SPEED) * unit
  for source, delay in ipairs { 2, 0, 0 } do
    local entering = complex.polar(1, -omega * delay * unit / LIGHT_SPEED) / unit ^ 2
    for k = 1, 4 do
      local fluence = entering * ((-z * (k - 1)):exp() - (-z * k):exp()) / z
      t.near(cell("volume", source, 1, k, 1, source), { fluence.re, fluence.im }, 1e-5)
      t.equal(cell("volume", source % 3 + 1, 1, k, 1, source), { 0, 0 })
    end
    local leaving = source < 3 and entering * (-4 * z):exp() or complex(0)
    t.near(cell("surface", source, 1, source < 3 and 5 or 6, 1, source),
      { leaving.re, leaving.im }, 1e-5)
  end
  t.close(results.launched_each.value:tolist(), { 1, 1, 7 }, 1e-12)
  t.close(results.absorbed_each.value:get(3), 1 - math.exp(-6 * mua * unit), 1e-6)
end)

t.test("with marks, an endless medium holds the fluence 1 / (mua + i omega n / c)", function()
  local omega, medium = 4e10, { mua = 0.2, mus = 2, g = 0.5, n = 1.4 }
  local results = tools.short_run({ size = { 1, 1, 1 }, media = { medium }, boundary = "cyclic",
    source = photon.isotropic { position = { 0.5, 0.5, 0.5 } }, time = { stop = 4e-10 },
    omega = omega, estimator = "marks" }, N // 10)
  local total = 1 / complex(medium.mua, omega * medium.n / LIGHT_SPEED)
  t.consistent(tools.cell(results.volume, 1, 1, 1, 1), total.re)
  t.consistent(tools.cell(results.volume_imag, 1, 1, 1, 1), total.im)
end)

t.test("shared patterns each light their own columns, and weigh the path at its start", function()
  local weights = { { { 1, 0, 2 }, { 1, 0, 0 } }, { { 1, 3, 0 }, { 1, 0, 6 } } }
  local results = tools.short_run({ size = { 2, 2, 2 }, media = { { mua = 0.5 } },
    output = "length",
    source = photon.pattern { position = { 0, 0, 0 }, edge1 = { 2, 0, 0 }, edge2 = { 0, 2, 0 },
      weights = gs.array { shape = { 2, 2, 3 }, fill = weights } },
    detectors = { { face = "+z" } } }, 1000)
  local records, counts = t.as_lists(results.records.value), { 0, 0, 0, 0 }
  for i, pixel in ipairs(records.pixel) do
    t.equal(pixel, 1 + records.x[i] // 1 + 2 * (records.y[i] // 1))
    counts[pixel] = counts[pixel] + 1
  end
  for pattern = 1, 3 do
    local function launched(i, j) return counts[i + 2 * j - 2] * weights[i][j][pattern] end
    local total = launched(1, 1) + launched(1, 2) + launched(2, 1) + launched(2, 2)
    variants.tabulate({ 2, 2, 2 }, function(i, j, k)
      t.near(results.volume.value:get(i, j, k, 1, pattern),
        launched(i, j) / total * math.exp(-0.5 * (k - 1)), 1e-6)
    end)
  end
end)

t.test("adjoint Jacobians are those of diffusion in an endless medium", function()
  local mua, mus, unit, edge = 0.03, 1.5, 2, 17
  local results, facts = gs.run(photon.model { photons = N, tuning = tools.WITHOUT_SIMD,
    size = { edge, edge, edge }, unit = unit, mismatch = false,
    media = { { mua = mua, mus = 2 * mus, g = 0.5 } }, time = { stop = 6e-10, gates = 2 },
    source = photon.isotropic { position = { 6.5, 8.5, 8.5 } },
    detectors = { { position = { 10.5, 8.5, 8.5 }, radius = 0, direction = { 0, 0, 1 },
      focus = "isotropic" } }, adjoint = { "mua", "diffusion", "mus", "reduced_mus" } },
    { stream = 0 })
  t.equal(facts.samples, N)
  local diffusion = 1 / (3 * mus)
  local decay = math.sqrt(mua / diffusion)
  local function fluence(r) return math.exp(-decay * r) / (4 * math.pi * diffusion * r) end
  local function jacobian(name, ...) return tools.cell(results["jacobian_" .. name], ...) end
  t.equal(results.jacobian_mua.value.shape, { edge, edge, edge, 1, 1 })
  local by_mua = -unit ^ 3 * fluence(math.sqrt(8) * unit) ^ 2
  tools.agrees(jacobian("mua", 9, 11, 9, 1, 1), by_mua, 0.02 * by_mua)
  -- The two gradients are opposite, halfway between source and detector.
  local function mean_fluence(x, source)
    local map = results.volume.value
    return map:get(x, 9, 9, 1, source) + map:get(x, 9, 9, 2, source)
  end
  local function slope(source) return (mean_fluence(10, source) - mean_fluence(8, source)) / 2 end
  local by_diffusion = jacobian("diffusion", 9, 9, 9, 1, 1).value
  t.close(by_diffusion, -unit * slope(1) * slope(2), 0.02)
  t.close(by_diffusion, unit * ((fluence(3 * unit) - fluence(unit)) / 2) ^ 2, 0.2)
  t.close(jacobian("reduced_mus", 9, 9, 9, 1, 1).value, -3 * diffusion ^ 2 * by_diffusion, 1e-6)
  t.close(jacobian("mus", 9, 9, 9, 1, 1).value, -1.5 * diffusion ^ 2 * by_diffusion, 1e-6)
end)
