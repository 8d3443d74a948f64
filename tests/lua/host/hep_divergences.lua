-- Which cross-sections are refused as infinite, and the other mistakes that a collider can have.
local hep = require "gpusim.hep"
local limits = require "gpusim.hep.limits"
local refuse_divergence = require "gpusim.hep.divergence"
local t = require "harness"
local toy = require "toy_proton"

local function check(text, cuts, options)
  options = options or {}
  local sum = hep.generate(text, { theory = hep.standard_model { widths = options.widths } })
  if not cuts[1] then
    cuts = hep.detector_cuts { process = sum, min_pt = cuts.pt, max_eta = cuts.eta,
      min_delta_r = cuts.delta_r }
  end
  for _, process in ipairs(sum.subprocesses) do
    refuse_divergence { process = process, limits = limits.new(process.particles, cuts),
      sqrts = options.sqrts or 1000, has_partons = options.has_partons or text:find("^p p") ~= nil }
  end
end

t.test("finite cross-sections pass", function()
  for _, text in ipairs { "e+ e- > mu+ mu-", "e+ e- > w+ w- z", "e+ e- > ve ve~ h", "p p > t t~",
    "p p > e+ ve", "p p > w+ w-", "e+ e- > ta+ ta- b b~", "a a > ta+ ta-", "e+ e- > j j" } do
    check(text, {})
  end
  check("e+ e- > e+ e-", { eta = 2 })
  check("e+ e- > e+ e-", { { "cos_theta", of = 3, max = 0.9 } })
  check("e+ e- > e+ e-", { { "cos_theta", of = 4, min = -0.9 } })
  check("e+ e- > z a", { eta = 2 })
  check("e+ e- > e+ e- h", { eta = 3 })
  check("e+ e- > t t~ g", { { "energy", of = 5, min = 10 } })
  check("e+ e- > u u~ g",
    { { "mass", of = { 3, 5 }, min = 10 }, { "mass", of = { 4, 5 }, min = 10 } })
  check("p p > z j", { { "pt", of = 3, min = 10 } })
  check("p p > e+ e-", { { "mass", of = { 3, 4 }, min = 50 } })
  check("p p > e+ e-", { pt = 50 }, { widths = "zero" })
  check("p p > t t~ j", { pt = 20 }, { widths = "zero" })
  check("p p > j j j", { pt = 20, delta_r = 0.4 })
  check("e+ e- > mu+ mu-", {}, { widths = "zero" })
end)

t.test("infinite ones are refused, with the cause and a remedy", function()
  for _, case in ipairs {
    { "e+ e- > e+ e-", {}, "along a beam", "min_pt" },
    { "e+ e- > e+ e-", { { "cos_theta", of = 3, min = -0.9 } }, "along a beam" },
    { "e+ e- > z a", {}, "a (particle 4) goes along a beam" },
    { "g g > g g", {}, "along a beam" },
    { "b b > b b", {}, "along a beam" },
    { "g g > t t~ g", { eta = 5 }, "g (particle 5) is soft" },
    { "e+ e- > t t~ g", {}, "is soft" },
    { "e+ e- > w+ w- a", { eta = 2, delta_r = 1 }, "is soft" },
    { "e+ e- > mu+ mu- a", { pt = 10 }, "are collinear", "min_delta_r" },
    { "e+ e- > z mu+ mu-", { delta_r = 0.4 }, "go along a beam" },
    { "p p > j j j", { pt = 20 }, "are collinear" },
    { "p p > z j", { eta = 2 }, "is soft" },
    { "p p > e+ e-", { eta = 2 }, "have no energy" },
  } do
    t.fails(function() check(case[1], case[2]) end, "diverges without cuts", table.unpack(case, 3))
  end
  t.fails(function() check("p p > e+ e-", { pt = 20 }, { widths = "zero" }) end, "has no width")
  t.fails(function() check("e+ e- > z w+ b t~", {}, { widths = "zero" }) end, "real t,")
  t.fails(function() check("e+ e- > mu+ mu-", {}, { widths = "zero", sqrts = 91.188 }) end, "width")
end)

t.test("between partons, a cut on angles alone does not bound a massless exchange", function()
  local partons = { has_partons = true }
  for _, text in ipairs { "u c > u c", "u d~ > d~ u", "a a > e+ e-", "b u > b u" } do
    check(text, { eta = 2.5 })
    t.fails(function() check(text, { eta = 2.5 }, partons) end, "have no energy", "min_pt")
    check(text, { pt = 1 }, partons)
    check(text, { { "eta", of = 4, min = -2, max = 2 }, { "mass", of = { 3, 4 }, min = 10 } },
      partons)
  end
  check("u s > d c", {}, partons)
  check("a a > ta+ ta-", {}, partons)
end)

t.test("an unstable beam is refused exactly where it makes an exchanged line real", function()
  -- In z e- > z e-, u = 0 needs s > 2 mz^2. The electron then has pt = mz^2 sqrt(s - 2 mz^2) /
  -- (s - mz^2), which is 8.315 GeV at 1 TeV.
  check("z e- > z e-", {}, { sqrts = 128.9 })
  t.fails(function() check("z e- > z e-", {}, { sqrts = 129 }) end, "a real e+")
  for _, text in ipairs { "z e- > z e-", "e- z > e- z" } do
    check(text, { pt = 8.32 })
    t.fails(function() check(text, { pt = 8.31 }) end, "a decay of the beam Z", "a real e+")
  end
  check("w+ w- > e+ e-", {})
  t.fails(function() check("ta+ ta- > w+ e- ve~", {}) end, "beam ta-", "a real vt")
  t.fails(function() check("z z > ve ve~ h", {}) end, "diverges without cuts")
  -- The W- decays at its own mass, so the exchanged photon can have no momentum.
  t.fails(function() check("w+ w- > w+ e- ve~", { pt = 45 }) end, "W+ (particle 3) goes along")
end)

t.test("a resonance without a width passes if the cuts keep it out of reach", function()
  -- A real Z would leave the photon (s - mz^2) / (2 sqrts) = 8.42 GeV.
  local options = { widths = "zero", sqrts = 100 }
  check("e+ e- > ve ve~ a", { pt = 8.43 }, options)
  t.fails(function() check("e+ e- > ve ve~ a", { pt = 8.41 }, options) end, "real Z")
  local cuts = { { "pt", of = 5, min = 10 }, { "mass", of = { 3, 4, 5 }, max = 90 } }
  check("e+ e- > ve ve~ a h", cuts, { widths = "zero" })
end)

t.test("a study says what is wrong with its beams, cuts and scale", function()
  local folder <close> = toy.folder()
  local pdf = hep.pdf(toy.write(folder.path))
  for _, case in ipairs {
    { "p p > t t~", {}, "needs parton densities" },
    { "e+ e- > t t~", { pdf = pdf }, "no densities for the incoming particles" },
    { "e+ e- > t t~", { sqrts = 300 }, "sqrts = 300 must be above 346" },
    { "e+ e- > a a", { cuts = { { "pt", of = 3, min = 600 } } }, "must be above 1200" },
    { "e+ e- > a a", { cuts = { { "pt", of = 5, min = 6 } } }, "the event has 4" },
    { "e+ e- > a a", { phase_space = "rambo" }, "diverges" },
    { "p p > j j", { pdf = pdf, cuts = { { "pt", of = 3, min = 6 } } }, "need the same cuts" },
    { "p p > t t~", { pdf = pdf, scale = 1e5 }, "outside the parton densities' grid" },
    { "p p > t t~", { pdf = pdf, scale = "halfht" }, "half_ht" },
    { "p p > t t~", { pdf = pdf, phase_space = "rambo" }, '`pdf` needs phase_space = "channels"' },
  } do
    local options = case[2]
    options.process, options.sqrts = hep.generate(case[1]), options.sqrts or 1000
    t.fails(function() hep.study(options) end, case[3])
  end
  t.fails(function() t.example("process", { min_pt = -1 }) end, "`min_pt` cannot be negative")
  t.fails(function() t.example("process", { max_eta = 0 }) end, "`max_eta` must be above 0")
end)
