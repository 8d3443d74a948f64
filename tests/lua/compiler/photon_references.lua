-- gpusim.photon against MCX's results, published values, and the cases where MCX is not exact.
local gs = require "gpusim"
local json = require "gpusim.json"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"

local function size(cpu, cuda) return variants.size(nil, cpu, cuda) end

-- What MCX v2025.10 absorbs and detects.
local MCX_PHOTONS = 1e8
local MCX = {
  cube60 = { 0.1769567, 0.00300398 },
  cube60b = { 0.2723737, 0.00451097 },
  cube60planar = { 0.2551125, 0.00655898 },
  cube60slit = { 0.2604211, 0.01774073 },
  spherebox = { 0.109588 },
  skinvessel = { 0.3976383 },
}

local function read_profiles()
  local path = t.reference "photon/reference.json"
  if not path then return nil end
  local file <close> = assert(io.open(path))
  return json.decode(file:read("a"))
end
local profiles = read_profiles()

local AXES = { "x", "y", "z", "gate" }
-- MCX gives a step to the gate in which it ends. So it may count this much of a gate too late: a
-- voxel's diagonal, over the 21.9 mm of spherebox's gates.
local LATE_SHARE = math.sqrt(3) / 21.9

-- The sums of a volume onto each axis.
local function project(volume)
  local shape, reduce = volume.shape, {}
  for axis, name in ipairs(AXES) do reduce[name] = gs.sum { shape = { shape[axis] } } end
  return t.run {
    samples = shape[1] * shape[2], reduce = reduce,
    integrand = function(column, ctx)
      local i, j = (column - 1) // shape[2] + 1, (column - 1) % shape[2] + 1
      for k = 1, shape[3] do
        for gate = 1, shape[4] do
          for axis, index in ipairs { i, j, k, gate } do
            ctx.out[AXES[axis]]:add(index, volume:get(i, j, k, gate))
          end
        end
      end
    end,
  }
end

-- A part of a photon's track varies by no more than the root mean square of the whole, which what
-- it loses stands in for. That bounds the error of a cumulative profile.
local function compare_profiles(results, expected, photons)
  local found, absorbed = project(results.volume.value), results.absorbed
  local spread = math.sqrt(1 + photons * (absorbed.stderr / absorbed.value) ^ 2)
  local bound = spread * math.sqrt(1 / photons + 1 / MCX_PHOTONS)
  for _, axis in ipairs(AXES) do
    local total, difference = 0, 0
    for _, value in ipairs(expected[axis]) do total = total + value end
    t.equal(#found[axis].value, #expected[axis], axis)
    for i, value in ipairs(expected[axis]) do
      difference = difference + found[axis].value:get(i) - value
      local late = axis == "gate" and LATE_SHARE * value / total or 0
      t.near(difference / total, late / 2, 4 * bound + late / 2, axis .. i)
    end
  end
end

for name, expected in pairs(MCX) do
  t.test(name .. " agrees with MCX", function()
    local is_large, photons = name == "spherebox" or name == "skinvessel", size(3e4, 2e7)
    local results = tools.run(tools.benchmark(name, { batches = is_large and 2 }), photons)
    for i, key in ipairs { "absorbed", expected[2] and "detected" or nil } do
      local mcx_error = results[key].stderr * math.sqrt(photons / MCX_PHOTONS)
      tools.agrees(results[key], expected[i], mcx_error, key)
    end
    local fates = results.absorbed.value + results.escaped.value:sum() + results.timed_out.value
    t.near(fates, 1, 1e-6, "all that was launched")
    if profiles then compare_profiles(results, profiles[name], photons) end
    if name == "cube60" then
      -- The hottest voxel, which a sum in f32 gets wrong.
      tools.agrees(tools.cell(results.volume, 30, 30, 1, 1), 0.8712, 1e-4)
    end
  end)
end

local function slab(thickness, medium)
  return {
    size = { 2, 2, 2 }, unit = thickness / 2, media = { medium }, specular = true,
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic", ["-y"] = "mirror", ["+y"] = "mirror" },
    source = photon.pencil { position = { 0.5, 0.5, -1 } }, roulette = 0.01, output = "energy",
  }
end

t.test("van de Hulst's slab", function()
  local results = tools.run(slab(0.2, { mua = 1, mus = 9, g = 0.75 }), size(5e5, 1e8))
  tools.agrees(results.reflectance, 0.09739, 2e-5)
  tools.agrees(results.transmittance, 0.66096, 2e-5)
  t.close(results.volume.value:sum(), results.absorbed.value, 1e-5)
end)

t.test("Giovanelli's half space", function()
  local options = slab(1, { mua = 1, mus = 9, g = 0, n = 1.5 })
  options.size = { 2, 2, 20 }
  local results = tools.run(options, size(1e5, 1e7))
  t.near(results.launched.value, 0.96, 1e-6)
  t.near(results.specular.value, 0.04 / 0.96, 1e-6)
  tools.agrees(results.reflectance, (0.2600 - 0.04) / 0.96, 1e-4)
end)

t.test("the fluence is flat as absorption vanishes", function()
  local mua = gs.param("mua", 0)
  local model = photon.model(tools.benchmark("cube60",
    { optics = { mua = function() return mua() end }, detectors = false, batches = 2 }))
  local function total(value)
    local options = { samples = size(1e4, 1e7), stream = 0, params = { mua = value } }
    return gs.run(model, options).volume.value:sum()
  end
  local clear = total(0)
  t.near(clear, 78.6, 4 * 200 / math.sqrt(size(1e4, 1e7)))
  for _, value in ipairs { 1e-7, 2e-7, 1e-6 } do t.near(total(value) / clear, 1, 1e-3) end
end)

t.test("roulette is unbiased and leaves no voxel negative", function()
  local options = tools.benchmark("cube60", { roulette = 0.01, output = "energy" })
  options.media[1].mua = 0.1
  local results = tools.run(options, size(1e5, 2e7))
  tools.agrees(results.absorbed, 0.569885, 3.6e-5) -- MCX without roulette, at 1e8 photons
  t.equal(results.volume.value:min() >= 0, true)
  t.close(results.volume.value:sum(), results.absorbed.value, 1e-5)
end)

t.test("a pattern of weights 0.5 is the planar source", function()
  local planar = tools.run(tools.benchmark("cube60planar"), 5000)
  local pattern = tools.run(tools.benchmark("cube60planar", { source = photon.pattern {
    position = { 10, 10, -10 }, edge1 = { 40, 0, 0 }, edge2 = { 0, 40, 0 },
    weights = gs.array { shape = { 3, 2 }, fill = 0.5 },
  } }), 5000)
  t.equal(pattern.launched, { value = 0.5, stderr = 0 })
  -- Two kernels may round differently, which sends a few photons elsewhere.
  t.near(pattern.absorbed, planar.absorbed, 1e-3)
  t.close(pattern.volume.value:sum(), planar.volume.value:sum(), 5e-3)
end)
