-- gpusim.photon where the answer has a closed form.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"
local vec = require "gpusim.vec"

local N = variants.size(1500, 50000, 2000000)
local LIGHT_SPEED = 299.792458e9

local function column(results, name) return results.records.value[name]:tolist() end

t.test("Beer's law, gate by gate, after a flight through the air", function()
  local unit, n, mua = 0.5, 1.5, 0.3
  -- Entering after 2 voxels of air, the ray leaves voxel k at the time 2 + 1.5 k.
  local tick = unit / LIGHT_SPEED
  local results = tools.run({
    size = { 1, 1, 6 }, unit = unit, media = { { mua = mua, n = n } }, mismatch = false,
    source = photon.pencil { position = { 0.5, 0.5, -2 } }, output = "flux",
    time = { start = 4 * tick, stop = 8.5 * tick, gates = 2 },
  }, 16)
  local function survival(time) return math.exp(-mua * unit * (time - 2) / n) end
  local function flux(from, to)
    return (survival(from) - survival(to)) / mua / unit ^ 3 / (2.25 * tick)
  end
  t.close(results.volume.value, { { { { 0, 0 }, { flux(4, 5), 0 },
    { flux(5, 6.25), flux(6.25, 6.5) }, { 0, flux(6.5, 8) }, { 0, flux(8, 8.5) }, { 0, 0 } } } },
    1e-5)
  t.close(results.timed_out.value, survival(8.5), 1e-5)
  t.close(results.absorbed.value, 1 - survival(8.5), 1e-5)
end)

t.test("a step is cut where time runs out, and split where a gate ends", function()
  for _, gates in ipairs { 1, 3 } do
    local results = tools.run({
      size = { 1, 1, 6 }, unit = 10, media = { { mua = 0.01 } }, output = "energy",
      source = photon.pencil { position = { 0.5, 0.5, 0 } },
      time = { stop = gates * 15 / LIGHT_SPEED, gates = gates },
    }, 16)
    local by_gate = tools.by_gate(results.volume.value)
    for gate = 1, gates do t.close(by_gate[gate], 0.139292 * math.exp(0.15 - 0.15 * gate), 1e-5) end
    t.close(results.absorbed.value, 1 - math.exp(-0.15 * gates), 1e-5)
  end
end)

-- With no way out and even absorption, the path at a given time is the same for all packets.
t.test("gates follow Beer's law however the light scatters", function()
  local results = tools.run({
    size = { 2, 2, 2 }, boundary = "mirror", output = "energy",
    media = { { mua = 0.2, mus = 3, g = 0.5, n = 1.25 }, { mua = 0.2, mus = 0.5, n = 1.25 } },
    shapes = { photon.layer { label = 2, from = 1, to = 2 } },
    source = photon.isotropic { position = { 0.5, 0.5, 0.5 } },
    time = { start = 1 / LIGHT_SPEED, stop = 6 / LIGHT_SPEED, gates = 40 },
  }, 200)
  for gate, energy in ipairs(tools.by_gate(results.volume.value)) do
    t.close(energy / (1 - math.exp(-0.02)), math.exp(-0.2 * (0.7 + 0.1 * gate)), 1e-5)
  end
  t.equal(results.volume.value:min() >= 0, true)
end)

t.test("light that arrives late begins in its gate, or has timed out", function()
  local results = tools.run({
    size = { 1, 1, 2 }, media = { {} }, surface = true,
    source = { photon.pencil { position = { 0.5, 0.5, -2.5 } },
      photon.pencil { position = { 0.5, 0.5, -9 } } },
    time = { stop = 6 / LIGHT_SPEED, gates = 6 },
  }, 100)
  local early = results.transmittance.value
  t.consistent(results.timed_out, 0.5)
  t.near(tools.by_gate(results.volume.value), { 0, 0, early / 2, early, early / 2, 0 }, 1e-6)
  t.near(tools.by_gate(results.surface.value), { 0, 0, 0, 0, early, 0 }, 1e-6)
end)

t.test("shares, fluence and their errors do not depend on the source's weight", function()
  local power = gs.param("power", 1)
  local model = photon.model {
    size = { 2, 2, 2 }, media = { { mua = 1, mus = 1 } }, roulette = 0.3,
    source = function() return vec(0.5, 0.5, 0), vec(0, 0, 1), gs.f64(power()) ^ 3 end,
  }
  local function run(root)
    local r = gs.run(model, { samples = 1000, stream = 0, params = { power = root } })
    t.close(r.launched.value / root ^ 3, 1, 1e-6)
    return { r.absorbed, r.transmittance, r.reflectance, r.volume.value:tolist(),
      r.volume.stderr:tolist() }
  end
  local expected = run(1)
  for _, root in ipairs { 1e-3, 1e-6, 1e-20, 1e15 } do t.close(run(root), expected, 1e-6) end
  t.fails(function() run(1e-35) end, "at least 1e-100")
end)

t.test("transmittance is along the light, wherever that comes from", function()
  local x, z, vx, vz = gs.param("x", 0), gs.param("z", 0), gs.param("vx", 0), gs.param("vz", 0)
  local model = photon.model {
    size = { 20, 1, 4 }, labels = 0, media = { { mua = 0.1 } }, output = "none",
    shapes = { photon.layer { label = 1, from = 0, to = 2 } },
    source = function() return vec(x(), 0.5, z()), vec(vx(), 0, vz()) end,
  }
  for what, ray in pairs {
    ["down, from outside"] = { 5, 9, 0, -1, path = 2 },
    ["up, from the face"] = { 5, 0, 0, 1, path = 2 },
    ["down, from inside"] = { 5, 1.5, 0, -1, path = 1.5 },
    ["sideways"] = { 25, 1, -1, 0, path = 20 },
    ["slanting, from just inside"] = { 5, 0.2, 0.8, 0.6, path = 3 },
    ["slanting, through empty voxels"] = { 0, 3.5, 0.8, -0.6, path = 2 / 0.6 },
  } do
    local results = gs.run(model, { samples = 16,
      params = { x = ray[1], z = ray[2], vx = ray[3], vz = ray[4] } })
    t.close(results.transmittance.value, math.exp(-0.1 * ray.path), 1e-5, what)
    t.equal(results.reflectance.value, 0, what)
    t.close(results.reflectance.stderr, 1 / 16, 0.1, what)
  end
end)

t.test("every detected photon has its record, unless none is wanted", function()
  local options = {
    size = { 4, 4, 4 }, media = { { mua = 0.01, mus = 0.1 } }, output = "none", max_records = 50,
    source = { photon.pencil { position = { 1, 1, 0 } }, photon.pencil { position = { 3, 3, 0 } } },
    detectors = { { face = "+z" } },
  }
  local results = tools.run(options, N)
  local weights = results.records.value.weight
  t.close({ #weights / N, weights:sum() / N },
    { results.detected.value, results.transmittance.value }, 1e-9)
  tools.agrees(results.transmittance, 0.697, 5e-4)
  options.max_records = 0
  local counted = tools.run(options, N)
  t.equal(counted.records, nil)
  t.near(counted.detected, results.detected, 1e-4)
end)

t.test("rays through edges and corners finish, with the length of the diagonal", function()
  local rays = { { 1, 1, 1 }, { -1, -1, -1 }, { 1, 1, 0 }, { 0, -1, 1 }, { -1, 0, 0 } }
  local results = tools.run({
    size = { 4, 4, 4 }, media = { {} }, output = "none",
    detectors = { { position = { 2, 2, 2 }, radius = 9 } },
    source = function(rng)
      local direction = vec(table.unpack(rays[rng:integer(#rays)]))
      return vec(2, 2, 2) - 3 * direction, direction:normalized()
    end,
  }, 60)
  t.equal(results.records.count, 60)
  local vx, vy, vz = column(results, "vx"), column(results, "vy"), column(results, "vz")
  for i, path in ipairs(column(results, "path1")) do
    t.close(path, 4 / math.max(math.abs(vx[i]), math.abs(vy[i]), math.abs(vz[i])), 1e-5)
  end
end)

local function reflectance(incidence, refraction)
  local minus, plus = incidence - refraction, incidence + refraction
  return ((math.sin(minus) / math.sin(plus)) ^ 2 + (math.tan(minus) / math.tan(plus)) ^ 2) / 2
end

t.test("a glass plate follows Snell and Fresnel, and the records show it", function()
  local outer = 1.0
  local inner = math.asin(math.sin(outer) / 1.5)
  local results = tools.run({
    size = { 2, 2, 3 }, media = { {}, { n = 1.5 } }, output = "none", momentum = true,
    shapes = { photon.layer { label = 2, from = 1, to = 2 } },
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic" }, detectors = { { face = "+z" } },
    source = photon.pencil { position = { 0.25, 0.5, 0 },
      direction = { math.sin(outer), 0, math.cos(outer) } },
  }, N)
  local r = reflectance(outer, inner)
  t.consistent(results.transmittance, (1 - r) / (1 + r))
  t.close(results.detected, results.transmittance, 1e-6)
  local records = results.records.value
  for i = 1, 200 do
    local passes = records.path2:get(i) * math.cos(inner)
    t.near(passes, 2 * math.floor(passes / 2) + 1, 1e-4)
    t.close(records.path1:get(i), 2 / math.cos(outer), 1e-5)
    t.close(records.x:get(i), (0.25 + 2 * math.tan(outer) + passes * math.tan(inner)) % 2, 1e-4)
    t.close({ records.z:get(i), records.vx:get(i) }, { 3, math.sin(outer) }, 1e-5)
    t.close(records.time:get(i) * LIGHT_SPEED, records.path1:get(i) + 1.5 * records.path2:get(i),
      1e-5)
  end
end)

t.test("specular entry through empty voxels, and the surface map", function()
  local outer = 0.3
  local inner = math.asin(math.sin(outer) / 1.4)
  local results = tools.run({
    size = { 3, 2, 4 }, labels = 0, unit = 2, media = { { n = 1.4 } }, mismatch = false,
    shapes = { photon.layer { label = 1, from = 1, to = 3 } }, specular = true, surface = true,
    source = photon.pencil { position = { 0.1, 1.5, -1 },
      direction = { math.sin(outer), 0, math.cos(outer) } },
  }, 16)
  t.close(results.launched.value, 1 - reflectance(outer, inner), 1e-6)
  t.close(results.volume.value:sum() * 2 ^ 3, 4 / math.cos(inner), 1e-5)
  local x = 0.1 + 2 * math.tan(outer) + 2 * math.tan(inner)
  t.close({ results.surface.value:get(math.ceil(x), 2, 4, 1), results.surface.value:sum() },
    { 1 / 4, 1 / 4 }, 1e-5)
end)

t.test("photons that miss do not count as launched, and the errors allow for that", function()
  local results = tools.run({
    size = { 2, 1, 1 }, media = { {} }, output = "none",
    optics = { mua = gs.array { shape = { 2, 1, 1 }, fill = { { { 0 } }, { { 50 } } } } },
    source = photon.slit { position = { -2, 0.5, -1 }, edge = { 4, 0, 0 } },
  }, N)
  t.consistent(results.launched, 0.5)
  t.consistent(results.absorbed, 0.5)
  t.near(results.absorbed.stderr * math.sqrt(N / 2), 0.5, 0.03)
end)

-- Under even light from all sides the mean path is 4 V / S, however the inside scatters.
t.test("Cauchy's mean path, with the user's own phase function", function()
  local results = tools.run({
    size = { 3, 3, 3 }, media = { { mus = 2 } }, momentum = true,
    phase = photon.tabulated { -1, 0.5, 1 },
    source = photon.planar { position = { 0, 0, 0 }, edge1 = { 3, 0, 0 }, edge2 = { 0, 3, 0 },
      focus = "lambertian" },
    detectors = { { position = { 0, 0, 0 }, radius = 9 } },
  }, N)
  local records = results.records.value
  local path, scatters = records.path1:sum() / N, records.scatters1:sum()
  t.near(path, 2, 4 * 2.5 / math.sqrt(N))
  t.close(results.volume.value:sum(), path, 1e-5)
  t.near(scatters / N, 2 * path, 4 * math.sqrt(scatters) / N)
  t.near(records.momentum1:sum() / scatters, 1 - 0.25, 4 * 0.6 / math.sqrt(scatters))
end)

t.test("a voxel's error is that of independent photons", function()
  -- Each photon leaves 1 in one of two voxels.
  local volume = tools.run({
    size = { 2, 1, 1 }, media = { {} }, batches = 256,
    source = { photon.pencil { position = { 0.5, 0.5, 0 } },
      photon.pencil { position = { 1.5, 0.5, 0 } } },
  }, N).volume
  t.consistent(tools.cell(volume, 1, 1, 1, 1), 0.5)
  t.near(volume.stderr:get(1, 1, 1, 1) * math.sqrt(N), 0.5, 4 * 0.5 / math.sqrt(2 * 255))
end)

t.test("Henyey and Greenstein's moments are the powers of g", function()
  local values, old = { -0.9, 0, 1e-6, 0.5, 0.99 }, vec(2, -3, -6) / 7
  local results = t.run {
    samples = N, real = "f32",
    integrand = function(_, ctx)
      for i, g in ipairs(values) do
        local new = photon.turn(old, photon.henyey_greenstein(ctx.rng, { g = g }), ctx.rng)
        ctx.out.moments:add(i, 1, new:dot(old))
        ctx.out.moments:add(i, 2, 1.5 * new:dot(old) ^ 2 - 0.5)
        ctx.out.moments:add(i, 3, new.x)
        ctx.out.length:add(math.abs(new:norm() - 1))
      end
    end,
    reduce = { moments = gs.mean { shape = { #values, 3 } }, length = gs.max() },
  }
  for i, g in ipairs(values) do
    for moment, expected in ipairs { g, g * g, g * old.x } do
      t.consistent(tools.cell(results.moments, i, moment), expected, "g = " .. g)
    end
  end
  t.near(results.length.value, 0, 1e-6)
end)

t.test("a source or a function that misbehaves stops the run", function()
  local function run(changes)
    local options = { size = { 2, 2, 2 }, media = { { mus = 9 } }, output = "none",
      source = photon.pencil { position = { 1, 1, 0 } } }
    for key, value in pairs(changes) do options[key] = value end
    return function() tools.run(options, 10) end
  end
  t.fails(run { source = function(rng) return vec(1, 1, 1), vec(0, 0, 2 + rng:uniform()) end },
    "length 1")
  t.fails(run { source = function() return { 1, 1, 1 }, { 0, 0, 1 } end }, "each a vec(x, y, z)")
  t.fails(run { source = function() return vec(1, 1, 1) end }, "a position and a direction")
  t.fails(run { shapes = photon.sphere { label = 1, centre = { 1, 1, 1 }, radius = 1 } },
    "`shapes` must be a list")
  t.fails(run { source = photon.pencil { position = { 1, 1, 3 } } }, "no photon entered")
  t.fails(run { phase = function(rng) return 1 + rng:uniform() end }, "must return a cosine")
end)
