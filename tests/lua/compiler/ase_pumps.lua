-- Pumps and the rate equation without ASE, against closed forms and an independent solver.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local t = require "harness"

local ABSORPTION, EMISSION, DENSITY, LIFETIME = 8e-21, 2e-21, 2.5e20, 1e-3
local PHOTON = 6.62607015e-34 * 299792458 / 940e-9

local function pump(options)
  options.wavelength, options.absorption, options.emission = 940, ABSORPTION, EMISSION
  return ase.pump(options)
end

local function evolve(crystal, options)
  crystal.beta, crystal.density = crystal.beta or 0, crystal.density or DENSITY
  options.crystal, options.ase = cases.box(crystal), false
  return gs.run(ase.evolve(options))
end

local function log_gain(excited) return DENSITY * (2.5e-20 * excited - 1e-21) end
local function column(planes) return cases.mesh(planes, cases.square(1)) end

t.test("in a thin crystal, pumps add, saturate and end in the middle of a step", function()
  -- The second takes the crystal's cross sections, 1e-21 and 1.2e-20 at its wavelength.
  local results = evolve({ mesh = column(2), density = 1, beta = 0.05,
    emission = { wavelengths = { 930, 950 }, values = { 0, 2.4e-20 } } }, {
    duration = 2e-3, steps = 4,
    pump = { pump { intensity = 1e5, duration = 0.7e-3, back_reflectivity = 0.5 },
      ase.pump { wavelength = 940, intensity = function(x) return 1e4 * (x + 1) end,
        duration = 1e-3, face = "top" } },
  })
  local function after(beta, time, first, second)
    local source = (ABSORPTION * first + 1e-21 * second) / PHOTON
    local rate = (1e-20 * first + 1.3e-20 * second) / PHOTON + 1 / LIFETIME
    return source / rate + (beta - source / rate) * math.exp(-rate * time)
  end
  t.close(results.time.value, { 0, 0.5e-3, 1e-3, 1.5e-3, 2e-3 })
  for point, second in ipairs { 0, 2e4 } do
    local at_1_ms = after(after(0.05, 0.7e-3, 1.5e5, second), 0.3e-3, 0, second)
    for row, beta in ipairs { 0.05, after(0.05, 0.5e-3, 1.5e5, second), at_1_ms,
      at_1_ms * math.exp(-0.5), at_1_ms * math.exp(-1) } do
      t.close(results.beta.value:get(row, 2, point), beta, 1e-12)
    end
  end
  t.equal(results.gain.stderr, { 0, 0, 0, 0, 0 })
end)

t.test("a pump bleaches a crystal as Frantz and Nodvik say, even in one step", function()
  for steps, tolerance in pairs { [1] = 0.005, [200] = 1e-4 } do
    local beta = evolve({ mesh = column(41), density = 5e20, lifetime = 1e9 }, {
      duration = 1e-6, steps = steps, pump = pump { intensity = 3e26 * PHOTON, face = "top" },
    }).beta.value
    for plane = 1, 41 do
      local fluence = math.exp(3) - 1
      t.near(beta:get(steps + 1, plane, 1),
        0.8 * fluence / (fluence + math.exp(4 * (41 - plane) / 40)), tolerance)
    end
  end
end)

-- The mean β at 1 ms, by Runge and Kutta's rule in 100 slabs, whose β changes by the photons that
-- each takes from the beams.
local function mean_by_slabs()
  local SLABS, STEPS = 100, 50
  local function slopes(beta, is_top_on)
    local taken, flux = {}, 0
    local function pass(first, last, step)
      for i = first, last, step do
        local gain = DENSITY * (beta[i] * (ABSORPTION + EMISSION) - ABSORPTION)
        local left = flux * math.exp(gain / SLABS)
        taken[i], flux = (taken[i] or 0) + flux - left, left
      end
    end
    flux = 16e3 / PHOTON
    pass(1, SLABS, 1)
    flux = 0.9 * flux + (is_top_on and 1e4 / PHOTON or 0)
    pass(SLABS, 1, -1)
    for i = 1, SLABS do taken[i] = taken[i] * SLABS / DENSITY - beta[i] / LIFETIME end
    return taken
  end
  local function moved(beta, slope, time)
    local sum = {}
    for i = 1, SLABS do sum[i] = (beta[i] or 0) + time * (slope[i] or 0) end
    return sum
  end
  local beta, h, mean = moved({}, {}, 0), 1e-3 / STEPS, 0
  for step = 1, STEPS do
    local slope, result = {}, beta
    for stage, reach in ipairs { 0, 0.5, 0.5, 1 } do
      slope = slopes(moved(beta, slope, reach * h), step <= 0.6 * STEPS)
      result = moved(result, slope, h * (stage % 3 == 1 and 1 / 6 or 1 / 3))
    end
    beta = result
  end
  for i = 1, SLABS do mean = mean + beta[i] / SLABS end
  return mean
end

for name, mesh in pairs { prisms = column(65), tetrahedra = cases.tetrahedra(2, 32) } do
  t.test(name .. ": beams from both faces agree with another solver, to second order", function()
    local found = {}
    for i, steps in ipairs { 20, 40, 80 } do
      found[i] = math.log(evolve({ mesh = mesh }, { duration = 1e-3, steps = steps, pump = {
        pump { intensity = 16e3, back_reflectivity = 0.9 },
        pump { intensity = 1e4, duration = 0.6e-3, face = "top" },
      } }).gain.value:get(steps + 1))
    end
    t.near(found[3], log_gain(mean_by_slabs()), 5e-4)
    t.near((found[1] - found[2]) / (found[2] - found[3]), 4, 0.2)
  end)
end

t.test("cladding keeps its β, and absorbs pumps and the probe", function()
  local crystal = { mesh = cases.tetrahedra(2, 4), beta = 0.125, density = 1, cladding = {
    cells = function(_, _, z, label) return z < 0.25 and label == 0 end, absorption = 2 } }
  for _, probe in ipairs { { 0, 0 }, { -1, -1 }, { 1, 0.5 }, { 0.3, 0.3 } } do
    local results = evolve(crystal, { duration = 1, steps = 1, probe = probe,
      pump = pump { intensity = 1e4, back_reflectivity = 1 } })
    local flux = 2e4 / PHOTON * math.exp(-0.5)
    t.close({ results.beta.value:get(2, 24), results.beta.value:get(2, 25) },
      { 0.125, ABSORPTION * flux / (1e-20 * flux + 1 / LIFETIME) }, 1e-9)
    t.close(results.gain.value:get(2), math.exp(-0.5), 1e-9)
  end

  crystal = { mesh = cases.mesh(2), beta = 0.125,
    cladding = { triangles = function(x) return x > 0.5 end, absorption = 2 } }
  for x, gain in pairs { [0.5] = log_gain(0.125 / math.exp(1)), [0.7] = -2 } do
    local results = evolve(crystal, { duration = 1e-3, steps = 1, probe = { x, 0.1 } })
    t.close({ results.beta.value:get(2, 1, 4), results.beta.value:get(2, 1, 5) },
      { 0.125 / math.exp(1), 0.125 })
    t.close(results.gain.value:get(2), math.exp(gain))
  end
end)

t.test("the published amplifier without ASE", function()
  local results = gs.run(t.example("laser", { ase = false, rings = 2, planes = 29 }))
  for row, gain in pairs { [11] = 1.279, [26] = 2.718, [41] = 4.618, [51] = 5.994, [76] = 2.423 } do
    t.near(results.two_passes.value:get(row) / gain, 1, 1e-3)
  end
end)
