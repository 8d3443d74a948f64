-- |M|^2 of generated processes at single points, in plain Lua.
local hep = require "gpusim.hep"
local scattering = require "scattering"
local t = require "harness"

local E4, G4, two_body = scattering.E4, scattering.G4, scattering.two_body
local stable = hep.standard_model { widths = "zero" }

local function agree(actual, expected, what) t.near(actual / expected, 1, 1e-10, what) end
local function generate(text) return hep.generate(text, { theory = stable }) end
local function squared(text) return (hep.squared { process = generate(text) }) end
local function event_of(process)
  return scattering.draw(hep.collisions { process = process, sqrts = 1000 }, 1)[1]
end

-- Seven particles take seconds at each point, so compiler/hep_generated.lua has the rest of theirs.
local function compare_with(path, loop)
  for _, case in ipairs(scattering.madgraph_cases(path)) do
    local process = case.generated
    t.equal({ process.diagram_count, process.divisor }, { case.diagrams, case.divisor },
      case.process)
    local me2 = hep.squared { process = process, along_z = true, loop = loop and loop(process) }
    for i = 1, #process.particles < 7 and #case.events or 1 do
      agree(me2(case.events[i]), case.points[i].m2, case.process)
    end
  end
end

-- Naming the loops saves the search for the best.
t.test("MadGraph's values", function()
  compare_with(scattering.MADGRAPH_POINTS, function(process)
    local bosons = {}
    for leg, particle in ipairs(process.particles) do
      if not particle.is_fermion then bosons[#bosons + 1] = leg end
    end
    return bosons
  end)
end)

t.test("the reference points", function() compare_with(t.reference "amplitudes/processes.json") end)

t.test("closed forms, also on the beam axis and at rest, whatever is known of the beams", function()
  local muons, tops = hep.generate "e+ e- > mu+ mu-", generate "g g > t t~"
  for _, beams in ipairs { {}, { along_z = true }, { sqrts = 1500 } } do
    local function me2(process)
      return hep.squared { process = process, along_z = beams.along_z, sqrts = beams.sqrts }
    end
    local of_muons, of_tops = me2(muons), me2(tops)
    for _, theta in ipairs { 0, 1e-7, 1, math.pi / 2, 2, math.pi - 1e-7, math.pi } do
      local cos, sin = math.cos(theta), theta < math.pi and math.sin(theta) or 0
      agree(of_muons(two_body(1500, cos, sin)), scattering.ee_mumu(cos))
      agree(of_tops(two_body(1500, cos, sin, 173)), scattering.gg_tt(cos, 1500))
    end
    if not beams.sqrts then agree(of_tops(two_body(346, 1, 0, 173)), scattering.gg_tt(1, 346)) end
  end
  local photons = hep.squared { process = generate "e+ e- > a a", sqrts = 2 }
  local ratio = math.tan(0.5e-7) ^ 2
  agree(photons(two_body(2, math.cos(1e-7), math.sin(1e-7))), E4 * (ratio + 1 / ratio))
  agree(squared "e+ e- > mu+ mu- / z" (two_body(10, 0.6, 0.8)), E4 * 1.36)
end)

t.test("vector bosons on the beam axis and at rest give what they give in another frame", function()
  local me2 = squared "w+ w- > z z"
  local mass, half = stable.w.mass, stable.z.mass
  for _, sqrts in ipairs { 2 * half, 500 } do
    local p, k = two_body(sqrts, -1, 0, half), math.sqrt(sqrts ^ 2 / 4 - mass ^ 2)
    p[1].z, p[2].z = k, -k
    agree(me2(p), me2(scattering.boosted(p, 0.3, -0.2, 0.5)))
  end
end)

t.test("crossing relates quark annihilation, Compton scattering and gluon fusion", function()
  local p = two_body(2, 0.6, 0.8)
  local function crossed(s, t_, u)
    return G4 * (t_ ^ 2 + u ^ 2) * (128 / (3 * t_ * u) - 96 / s ^ 2)
  end
  agree(squared "u u~ > g g" (p), crossed(4, -0.8, -3.2) / 72)
  agree(squared "g g > u u~" (p), crossed(4, -0.8, -3.2) / 256)
  agree(squared "u g > u g" (p), -crossed(-0.8, 4, -3.2) / 96)
  agree(squared "g u~ > g u~" (p), -crossed(-0.8, 4, -3.2) / 96)
end)

t.test("Ward identities hold for gluons and photons", function()
  for text, legs in pairs { ["g g > g g g"] = { 4 }, ["u u > u u g QED=2"] = { 5 },
    ["a w+ > w+ z"] = { 1 }, ["g b > t w- a"] = { 1, 5 } } do
    local process = generate(text)
    local p = event_of(process)
    local value = hep.squared { process = process, sqrts = 1000 } (p)
    for _, leg in ipairs(legs) do
      local ward = hep.squared { process = process, sqrts = 1000, gauge = leg }
      t.near(ward(p) / value, 0, 1e-24, text)
    end
  end
end)

local function shares(list)
  local sum, each = 0, {}
  for _, value in ipairs(list) do sum = sum + value end
  for i, value in ipairs(list) do each[i] = value / sum end
  return each
end

t.test("loops, the filter and the frame change no value", function()
  for _, text in ipairs { "g u > u t t~", "u d~ > w+ g g" } do
    local process = generate(text)
    local p = event_of(process)
    local value, by_flow = hep.squared { process = process, sqrts = 1000 } (p)
    for _, loop in ipairs { {}, { 1, 4 }, { 1, 2, 3, 4, 5 } } do
      for _, filter in ipairs { true, false } do
        local other, flows = hep.squared { process = process, loop = loop, filter = filter } (p)
        agree(other, value, text)
        t.near(shares(flows), shares(by_flow), 1e-10, text)
      end
    end
    agree(hep.squared { process = process } (scattering.boosted(p, 0.5, -1, 2)), value, text)
  end
end)

t.test("five gluons have Parke and Taylor's amplitudes", function()
  local process = generate "g g > g g g"
  local polarised, helicities = hep.polarised { process = process }
  local p, total = event_of(process), 0
  local function s(i, j) return 2 * p[i]:dot(p[j]) end
  local orderings = 0
  for _, flow in ipairs(process.flows) do
    local product = 1
    for from, to in pairs(flow.links) do product = product * s(from, -to) end
    orderings = orderings + 1 / product
  end
  for h, own in ipairs(helicities) do
    local by_sign = { [1] = {}, [-1] = {} }
    for leg = 1, 5 do table.insert(by_sign[leg <= 2 and -own[leg] or own[leg]], leg) end
    local pair = #by_sign[1] == 2 and by_sign[1] or #by_sign[-1] == 2 and by_sign[-1]
    local expected = pair and G4 ^ 1.5 * 27 * 8 * s(pair[1], pair[2]) ^ 4 * orderings / 1536 or 0
    t.near(polarised(p, h), expected, 1e-10 * expected + 1e-25)
    total = total + expected
  end
  agree(hep.squared { process = process, sqrts = 1000 } (p), total)
end)

t.test("helicities are the physical ones, and sum to |M|^2", function()
  t.equal(select(2, hep.polarised { process = generate "u d~ > e+ ve" }), { { -1, 1, 1, -1 } })
  for _, process in ipairs { hep.generate "e+ e- > w+ w-", hep.generate "g g > t t~ h",
    scattering.process "gg_tt" } do
    local polarised, helicities = hep.polarised { process = process }
    local p, sum = event_of(process), 0
    for h = 1, #helicities do sum = sum + polarised(p, h) end
    agree(sum, hep.squared { process = process } (p), process.name)
    t.fails(function() polarised(p, 0) end, "no helicity combination 0")
  end
  -- Angular momentum along the beams is conserved in forward scattering.
  local polarised, helicities = hep.polarised { process = generate "e+ e- > z h" }
  for h, own in ipairs(helicities) do
    local value = polarised(two_body(500, 1, 0, stable.z.mass, 125), h)
    t.equal(value > 1e-20, (own[1] - own[2]) / 2 == own[3])
  end
end)

t.test("sampled polarisations average to the sum", function()
  local process = generate "g g > t t~ g"
  local p, mean = event_of(process), 0
  local sampled = hep.squared { process = process, loop = { 1, 5 }, sample = true }
  for i = 1, 4 do mean = mean + sampled(p, (i - 0.5) / 4) / 4 end
  agree(mean, hep.squared { process = process } (p))
  assert(math.abs(sampled(p, 0.1) / mean - 1) > 1e-3)
  t.fails(function() sampled(p) end, "uniform random number")
end)

t.test("a running coupling scales each order by its own power", function()
  local process, p = hep.generate "u u > u u QED=2", two_body(100, 0.6, 0.8)
  local weaker = hep.generate("u u > u u QED=2",
    { theory = hep.standard_model { alpha_s = 0.0295 } })
  agree(hep.squared { process = process, running = true } (p, 0.5),
    hep.squared { process = weaker } (p))
  agree(hep.polarised { process = process, running = true } (p, 1, 0.5),
    hep.polarised { process = weaker } (p, 1))
  t.fails(function() hep.squared { process = scattering.process "gg_tt", running = true } end,
    "hep.generate")
end)

t.test("a Z' and a new scalar have their textbook cross-sections", function()
  local theory, p = hep.standard_model(), two_body(900, 0.6, 0.8)
  table.insert(theory.particles, hep.vector_boson { name = "zp", mass = 1000, width = 30 })
  table.insert(theory.particles, hep.scalar { name = "phi", mass = 1000, width = 30 })
  for _, lepton in ipairs { "e", "mu" } do
    table.insert(theory.vertices, { lepton .. "-", "zp", lepton .. "+", left = 0.3, right = 0.1,
      orders = { NP = 1 } })
    table.insert(theory.vertices, { lepton .. "+", lepton .. "-", "phi", coupling = 0.2 })
  end
  local function me2(text)
    return hep.squared { process = hep.generate(text, { theory = theory }) }
  end
  local resonance = 900 ^ 4 / ((900 ^ 2 - 1000 ^ 2) ^ 2 + 30000 ^ 2)
  agree(me2 "e+ e- > mu+ mu- QED=0" (p),
    resonance / 4 * ((0.3 ^ 4 + 0.1 ^ 4) * 1.6 ^ 2 + 2 * 0.03 ^ 2 * 0.4 ^ 2))
  agree(me2 "e+ e- > mu+ mu- / a z NP=0" (p), resonance * 0.2 ^ 4)
end)

t.test("beams that are not along z are refused where that was promised", function()
  local me2 = hep.squared { process = generate "e+ e- > mu+ mu-", along_z = true }
  local p = two_body(100, 0.6, 0.8)
  agree(me2(scattering.boosted(p, 0, 0, 3)), me2(p))
  t.fails(function() me2(scattering.boosted(p, 0.1, 0, 0)) end, "along +z and -z")
  t.fails(function() me2 { p[2], p[1], p[3], p[4] } end, "along +z and -z")
end)
