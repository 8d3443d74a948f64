-- Evolutions with ASE: their values, their error bars, and long runs.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"
local variants = require "variants"

local amplifier, MESHES = cases.amplifier, cases.coarse_meshes()

t.test("β first falls by the box's known flux", function()
  local beta = gs.run(ase.evolve { crystal = cases.box(), duration = 1e-7, steps = 1, rays = 256,
    rtol = 0.01 }).beta
  for name, place in pairs { centre = { 3, cases.AXIS }, face = { 5, cases.AXIS },
    corner = { 1, cases.CORNER } } do
    local lost = 0.24 * math.exp(-1e-4) - beta.value:get(2, table.unpack(place))
    local flux = { value = lost / 5e-5, stderr = beta.stderr:get(2, table.unpack(place)) / 5e-5 }
    t.consistent(flux, 0.24 * cases.BOX[true][name], name)
    assert(flux.stderr < 0.011 * flux.value)
  end
end)

local function last_gain(model)
  local gain = gs.run(model).gain
  return { value = gain.value:get(#gain.value), stderr = gain.stderr:get(#gain.value) }
end

for name, mesh in pairs(MESHES) do
  t.test(name .. ": the gain's error holds over seeds, which compile nothing", function()
    -- The fewest rays leave the greatest bias.
    local function with(rays)
      return amplifier(mesh, { rays = rays, duration = 6e-4, steps = 8 })
    end
    local truth = last_gain(with(variants.size(0, 4096, 1 << 19)))
    local model, seeds = with(32), variants.size(0, 20, 300)
    local sum, squares = 0, 0
    last_gain(model)
    local loads = t.as_lists(t.session.loads)
    for seed = 1, seeds do
      local gain = t.with({ seed = seed }, function() return last_gain(model) end)
      local pull = (gain.value - truth.value) / gs.hypot(gain.stderr, truth.stderr)
      sum, squares = sum + pull, squares + pull ^ 2
    end
    t.near(sum / seeds, 0, math.max(0.3, 3 / math.sqrt(seeds)))
    -- Pulls from 16 replicas have a root mean square of 1.07. This allows three deviations.
    t.near(math.sqrt(squares / seeds), 1.07, 2.5 / math.sqrt(seeds))
    t.equal(t.session.loads, loads)
  end)

  t.test(name .. ": a stop keeps the rows so far, and a checkpoint goes on", function()
    local path, reports = os.tmpname(), {}
    local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
    os.remove(path)
    local model = amplifier(mesh, { rays = 64 })
    local whole, all_rows = slicing.run(model, { slice = 1e4,
      progress = function(report) table.insert(reports, report) end })
    local stopped, first_rows = slicing.run(model, { checkpoint = path, stop_after = 50 })
    local _, more_rows = slicing.run(model, { checkpoint = path, stop_after = 12 })
    local resumed, other_rows = slicing.run(model, { checkpoint = path })
    local gain = whole.results.gain.value
    t.close({ stopped.partial, stopped.results.gain.value[3], stopped.results.gain.value[11] },
      { true, gain[3], 0 / 0 }, 1e-6)
    t.close(resumed.results, whole.results, 1e-5)
    t.equal({ first_rows + more_rows + other_rows, resumed.samples }, { all_rows, whole.samples })
    t.fails(function() slicing.run(amplifier(mesh, { rays = 64, steps = 20, duration = 2e-3 }),
      { checkpoint = path }) end, "10 steps in 0.001 s")
    for i = 2, #reports do assert(reports[i].fraction >= reports[i - 1].fraction) end
    local last = reports[#reports]
    t.close({ last.fraction, last.estimate_name, last.estimate }, { 0.9, "gain", gain[10] })
  end)

  t.test(name .. ": a time limit is shared among the steps", function()
    local model = amplifier(mesh, { rays = 64, steps = 3, duration = 6e-5 })
    local short = slicing.run(model, { slice = 1e5, time = 1e-3 }).results.gain
    local long = slicing.run(model, { slice = 1e5, time = 10 }).results.gain
    t.consistent({ value = short.value[4], stderr = short.stderr[4] }, long.value[4])
    assert(long.stderr[4] < short.stderr[4] / 2)
  end)
end

t.test("a crystal that is pumped to its threshold is refused, with the time", function()
  -- Without ASE, β = 0.8 (1 - exp(-t / 1 µs)) gives the gain ln 2 at β = 0.317, or 0.505 µs.
  local mirror = { reflectivity = 0.5 }
  t.fails(function()
    gs.run(ase.evolve { duration = 1e-6, steps = 3, rays = 32,
      crystal = cases.box { mesh = MESHES.prisms, beta = 0, bottom = mirror, top = mirror },
      pump = ase.pump { wavelength = 940, absorption = 8e-27, emission = 2e-27,
        intensity = 1e32 * 6.62607015e-34 * 299792458 / 940e-9 } })
  end, "the crystal lases at t = 5.0")
end)

-- These take too long without a GPU.
if t.backend == "cuda" then
  t.test("prisms and tetrahedra give the same gain", function()
    local fine = cases.mesh(17, cases.square(16))
    local prisms = last_gain(amplifier(fine, { rays = 512, steps = 40 }))
    local tetrahedra = last_gain(amplifier(cases.tetrahedra(16, 16), { rays = 128, steps = 40 }))
    t.near(tetrahedra.value / prisms.value, 1, 0.002)
  end)

  t.test("a step whose guess makes the light overflow is divided", function()
    local function gain(steps)
      return last_gain(ase.evolve { duration = 1e-3, steps = steps, rays = 4096,
        crystal = cases.box { mesh = ase.disc { radius = 20, height = 1, rings = 2, planes = 3 },
          density = 2e20, beta = 0 },
        pump = ase.pump { wavelength = 940, absorption = 5e-21, emission = 0, intensity = 1e5 } })
    end
    t.near(gain(1).value / gain(200).value, 1, 0.03)
  end)

  t.test("the published amplifier", function()
    local input = t.reference "ase/cylindrical"
    local gain = gs.run(t.example("laser", { input = input })).two_passes.value
    for row, right in pairs { [11] = 1.29, [26] = 2.59, [41] = 3.49, [51] = 3.74, [76] = 1.57 } do
      t.near(gain:get(row) / right, 1, input and 0.01 or 0.03)
    end
  end)
end
