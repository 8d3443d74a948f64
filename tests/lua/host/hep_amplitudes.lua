-- Matrix elements at single points, in plain Lua.
local hep = require "gpusim.hep"
local scattering = require "scattering"
local t = require "harness"

local sm = hep.standard_model()
local E4, G4, two_body = scattering.E4, scattering.G4, scattering.two_body

local function agree(actual, expected, what) t.near(actual / expected, 1, 1e-10, what) end
local function unfiltered(process) return (hep.squared { process = process, filter = false }) end

-- Ordinary angles, both ends of the beam axis, and 1e-7 rad from each.
local ANGLES = { { 0.6, 0.8 }, { 0, 1 }, { -0.28, 0.96 }, { 1, 0 }, { -1, 0 },
  { math.cos(1e-7), math.sin(1e-7) }, { -math.cos(1e-7), math.sin(1e-7) } }

t.test("ee_mumu and gg_tt equal their closed forms, also on the beam axis", function()
  local muons = hep.squared { process = scattering.process "ee_mumu", sqrts = 1500 }
  local tops = hep.squared { process = scattering.process("gg_tt", { top_width = 0 }) }
  for _, angle in ipairs(ANGLES) do
    local cos, sin = table.unpack(angle)
    agree(muons(two_body(1500, cos, sin)), scattering.ee_mumu(cos))
    for _, sqrts in ipairs { 346, 347, 1500 } do
      agree(tops(two_body(sqrts, cos, sin, 173)), scattering.gg_tt(cos, sqrts))
    end
  end
end)

for _, case in ipairs { { "ee_mumu", "ee_mumu", 1 }, { "gg_tt", "gg_tt_onshell", 1, 1.4915 },
  { "gg_tt", "gg_tt_onshell", 2, 0 }, { "gg_ttg", "gg_ttg_onshell", 1, 1.4915 },
  { "gg_ttg", "gg_ttg_onshell", 2, 0 } } do
  local name, file, column, width = table.unpack(case)
  t.test(("%s at the reference points, column %d"):format(name, column), function()
    local process = scattering.process(name, { top_width = width, filter = false })
    local squared = unfiltered(process)
    for i, row in ipairs(scattering.reference(file, #process.particles) or {}) do
      agree(squared(row.p), row[column], "row " .. i)
    end
  end)
end

local ttg = scattering.process("gg_ttg", { top_width = 0, filter = false })
local ttg_event = scattering.draw(hep.collisions { process = ttg, sqrts = 1500 }, 1)[1]

t.test("gg_ttg has six colour flows, and is gauge and Lorentz invariant", function()
  t.equal({ #ttg.flows, ttg.divisor }, { 6, 256 })
  local value = unfiltered(ttg)(ttg_event)
  for _, leg in ipairs { 1, 2, 5 } do
    t.near(hep.squared { process = ttg, gauge = leg } (ttg_event) / value, 0, 1e-26)
  end
  agree(unfiltered(ttg)(scattering.boosted(ttg_event, 0.5, -1, 2)), value)
end)

t.test("a width breaks gauge invariance, and the test sees it", function()
  local p = two_body(500, 0.6, 0.8, 173)
  local function ward(width)
    local process = scattering.process("gg_tt", { top_width = width })
    return hep.squared { process = process, gauge = 1 } (p)
  end
  assert(ward(0) < 1e-28 and ward(1.4915) > 1e-8)
end)

t.test("gg_ttg with a top along -z equals the same event in another frame", function()
  local k = math.sqrt(500 ^ 2 - 173 ^ 2)
  local e = (1000 ^ 2 - k * k - 173 ^ 2) / 2000
  local p = two_body(1500, 1, 0)
  p[3], p[4], p[5] = hep.momentum(500, 0, 0, -k), hep.momentum(1000 - e, -e, 0, k),
    hep.momentum(e, e, 0, 0)
  agree(unfiltered(ttg)(p), unfiltered(ttg)(scattering.boosted(p, 0.3, 0.2, 0)))
end)

local electron, photon, gluon, up = sm.electron, sm.photon, sm.gluon, sm.up
local eea, eez, qqg, ggg = sm.ffa.electron, sm.ffz.electron, sm.qqg, sm.ggg

-- Each has its particles, its diagrams, and |M|^2 in Mandelstam's variables as the textbooks give
-- it, halved where the outgoing particles are identical.
for name, case in pairs {
  ["Bhabha scattering, with its relative sign"] = {
    { electron, electron.anti, electron, electron.anti },
    function(a, b, c, d) return { eea(c, d, eea(b, a, photon)), eea(b, d, eea(c, a, photon)) } end,
    function(s, t_, u)
      return 2 * E4 * ((s * s + u * u) / t_ ^ 2 + 2 * u * u / (s * t_) + (t_ ^ 2 + u * u) / s ^ 2)
    end,
  },
  ["annihilation into photons"] = {
    { electron, electron.anti, photon, photon },
    function(a, b, c, d)
      return { eea(b, eea(electron, a, c), d), eea(b, eea(electron, a, d), c) }
    end,
    function(_, t_, u) return E4 * (u / t_ + t_ / u) end,
    angles = { 1e-7, 1, 2, math.pi - 1e-7 },
  },
  ["identical quarks"] = {
    { up, up, up, up },
    function(a, b, c, d) return { qqg(d, b, qqg(c, a, gluon)), qqg(c, b, qqg(d, a, gluon)) } end,
    function(s, t_, u)
      return G4 / 2 * (4 / 9 * ((s * s + u * u) / t_ ^ 2 + (s * s + t_ ^ 2) / u ^ 2)
        - 8 / 27 * s * s / (u * t_))
    end,
  },
  ["a quark and a gluon"] = {
    { up, gluon, up, gluon },
    function(a, b, c, d)
      return { qqg(c, qqg(up, a, b), d), qqg(qqg(c, up, b), a, d), ggg(b, qqg(c, a, gluon), d) }
    end,
    function(s, t_, u) return G4 * (s * s + u * u) * (1 / t_ ^ 2 - 4 / (9 * s * u)) end,
  },
  ["four gluons"] = {
    { gluon, gluon, gluon, gluon },
    function(a, b, c, d)
      return { ggg(ggg(a, b, gluon), c, d), ggg(b, ggg(a, gluon, c), d),
        ggg(b, c, ggg(gluon, a, d)), sm.gggg(a, b, c, d) }
    end,
    function(s, t_, u)
      return G4 * 9 / 4 * (3 - t_ * u / s ^ 2 - s * u / t_ ^ 2 - s * t_ / u ^ 2)
    end,
  },
} do
  t.test(name, function()
    local list, diagrams, expected = table.unpack(case)
    local squared = hep.squared { sqrts = 2, process = hep.process {
      incoming = { list[1], list[2] }, outgoing = { list[3], list[4] }, diagrams = diagrams } }
    for _, theta in ipairs(case.angles or { 0.4, 1, 2, 3 }) do
      agree(squared(two_body(2, math.cos(theta), math.sin(theta))),
        expected(4, -4 * math.sin(theta / 2) ^ 2, -4 * math.cos(theta / 2) ^ 2))
    end
  end)
end

t.test("a Z with all three polarisations", function()
  local p = two_body(200, 0.6, 0.8, sm.z.mass, 0)
  local s, t_, u, w = 200 ^ 2, (p[1] - p[3]):mass2(), (p[1] - p[4]):mass2(), 0.222246485786
  local squared = unfiltered(hep.process {
    incoming = { electron, electron.anti }, outgoing = { sm.z, photon },
    diagrams = function(a, b, z, g)
      return { eea(b, eez(electron, a, z), g), eez(b, eea(electron, a, g), z) }
    end,
  })
  agree(squared(p), E4 * ((w - 0.5) ^ 2 + w * w) / (w * (1 - w))
    * (t_ ^ 2 + u * u + 2 * s * sm.z.mass ^ 2) / (t_ * u))
end)

t.test("the growth of W pairs with energy cancels among the diagrams", function()
  local squared = unfiltered(hep.process {
    incoming = { electron, electron.anti }, outgoing = { sm.w.anti, sm.w },
    diagrams = function(a, b, w_minus, w_plus)
      return { sm.ffw(b, sm.ffw(sm.neutrino, a, w_minus), w_plus),
        sm.wwa(w_plus, w_minus, eea(b, a, photon)), sm.wwz(w_plus, w_minus, eez(b, a, sm.z)) }
    end,
  })
  local function at(sqrts) return squared(two_body(sqrts, 0.6, 0.8, sm.w.mass)) end
  t.near(at(1e5) / at(1e4), 1, 1e-2)
end)

t.test("at rest, axial currents meet only through the p p / m^2 of a propagator", function()
  local heavy, axial = hep.fermion { name = "f", mass = 3 }, hep.fermion_vertex(-1, 1)
  local boson, p = hep.vector_boson { name = "V", mass = 2 }, hep.momentum(3, 0, 0, 0)
  agree(unfiltered(hep.process {
    incoming = { heavy, heavy.anti }, outgoing = { heavy, heavy.anti },
    diagrams = function(a, b, c, d) return { axial(c, d, axial(b, a, boson)) } end,
  })({ p, p, p, p }), 16 * (3 / 2) ^ 4)
end)

t.test("mistakes in diagrams are named", function()
  local function draws(diagram, ...)
    t.fails(function()
      hep.process { incoming = { electron, electron.anti }, outgoing = { photon, photon },
        diagrams = function(...) return { diagram(...) } end }
    end, ...)
  end
  draws(function(a, b, c) return eea(b, a, c) end, "diagram 1 leaves out particle 4 (a)")
  draws(function(a, b, c) return eea(a, b, c) end, "line 1 of a fermion vertex must be an outgoing")
  draws(function(a, b, c) return eea(b, eea(electron, a, c), c) end, "the same external particle")
  draws(function(a, b) return eea(b, a, photon) end, "diagram 1 must end in a vertex")
  draws(function(a, b) return eea(b, a) end, "joins 3 lines, not 2")
  draws(function(a) return eea(electron, a, photon) end, "only one line")
  draws(function(a, b) return qqg(b, a, gluon) end, "no colour factor for e+, e-, g")
  draws(function() end, "a list of diagrams")
  t.fails(function() return sm.gluino end, "did you mean 'gluon'")
  t.fails(function() hep.standard_model { top_width = -1 } end, "`top_width` cannot be -1")
  t.fails(function() t.example("gg_tt", { sqrts = 300 }) end, "the outgoing masses, 346")
end)
