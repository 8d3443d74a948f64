-- Generated processes, compiled.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local scattering = require "scattering"
local t = require "harness"

local function compare(case, tolerance, options)
  local momenta = gs.array { shape = { #case.events, #case.events[1], 4 } }
  for i, p in ipairs(case.events) do hep.store(momenta, i, p) end
  options.process, options.momenta, options.tuning = case.generated, momenta, { simd = false }
  local me2 = gs.run(hep.matrix_elements(options)).me2.value
  for i, point in ipairs(case.points) do
    t.near(me2:get(i) / point.m2, 1, tolerance, case.process)
  end
end

local cases = {}
for _, case in ipairs(scattering.madgraph_cases(scattering.MADGRAPH_POINTS)) do
  cases[case.process] = case
end

t.test("loops over polarisations and orderings give MadGraph's value, in f32 too", function()
  compare(cases["g g > t t~ g g"], 1e-4, { real = "f32", sqrts = 1000 })
  compare(cases["ta+ ta- > vt vt~ h"], 1e-10, { loop = { 1, 3 } })
end)

t.test("the Z' of the lesson saturates the cross-section of a resonance", function()
  local results = gs.run(t.example("z_prime", { sqrts = 1000 }), { samples = 1e5, stream = 0 })
  -- Half of its decays are to each lepton. The photon and the Z add 3e-5 of this.
  t.consistent(results.integral, 12 * math.pi / 1000 ^ 2 / 4 * hep.PICOBARNS)
end)

t.test("a coupling may be a param, which gives the derivative by it", function()
  local theory, coupling = hep.standard_model(), gs.param("yukawa", 0.2)
  table.insert(theory.particles, hep.scalar { name = "phi" })
  table.insert(theory.vertices, { "e+", "e-", "phi", coupling = coupling })
  table.insert(theory.vertices, { "mu+", "mu-", "phi",
    coupling = function() return coupling() + 1 end })
  local process = hep.generate("e+ e- > mu+ mu- / a z", { theory = theory })
  local integral = t.run({
    source = hep.collisions { process = process, sqrts = 100 },
    integrand = hep.squared { process = process, sqrts = 100 },
  }, { samples = 10, derivatives = { "yukawa" } }).integral
  -- |M| is the product of the two couplings, at any angle.
  local flux = hep.PICOBARNS / (16 * math.pi * 100 ^ 2)
  t.close({ integral.value, integral.derivatives.yukawa.value },
    { flux * 0.24 ^ 2, flux * 2 * 0.24 * 1.4 })
end)

-- The C compiler would take minutes over these.
if t.backend == "cuda" then
  t.test("all reference points", function()
    for _, case in ipairs(scattering.madgraph_cases(t.reference "amplitudes/processes.json")) do
      compare(case, 1e-10, {})
    end
    for _, text in ipairs { "g g > t t~ g g", "g g > u u~ d d~ g", "w+ w+ > w+ w+ z" } do
      compare(cases[text], 1e-10, { sqrts = 1000 })
    end
  end)
end
