-- What hep.generate makes of a line and a theory, and what it refuses.
local hep = require "gpusim.hep"
local t = require "harness"

local function diagrams(text, orders)
  return hep.generate(text, { orders = orders }).diagram_count
end

t.test("coupling orders, in the line or beside it", function()
  t.equal(diagrams "u u > u u", 2)
  for _, orders in ipairs { "QED=2", "qed <= 2", "QED=2, QCD=2", { QED = 2 } } do
    t.equal(diagrams("u u > u u", orders), 6)
  end
  t.equal({ diagrams "u u > u u QCD=0", diagrams "u u > u u QED==2", diagrams("u u > u u", "") },
    { 4, 4, 2 })
  t.equal({ diagrams "u u > u u / z QED=2", diagrams " U\tU>U U /a/z  QED=2\r\n" }, { 4, 2 })
  t.equal(diagrams "e+ e- > ve ve~ / w+", 1)
  t.equal(hep.generate("g g > t t~ h").alpha_s_power, 2)
  t.equal(hep.generate("u u > u u QED=2").alpha_s_power, nil)
end)

t.test("labels give each subprocess once, under one rule for the orders", function()
  local sum, names, signatures = hep.generate "p p > t t~ j", {}, {}
  for _, process in ipairs(sum.subprocesses) do
    names[process.name], signatures[process.signature] = process, true
  end
  local distinct = 0
  for _ in pairs(signatures) do distinct = distinct + 1 end
  t.equal({ #sum.subprocesses, distinct, sum.labels }, { 25, 7, { "p", "p", "t", "t~", "j" } })
  t.equal(names["u g > t t~ u"].signature, names["s g > t t~ s"].signature)
  t.equal(names["u u~ > t t~ g"].diagram_count, 5)
  t.equal(#hep.generate("u u~ > j j").subprocesses, 5)
  t.equal(#hep.generate("e+ e- > l+ l-").subprocesses, 2)
  assert(hep.generate("u u~ > e+ e-").signature ~= hep.generate("d d~ > e+ e-").signature)
  t.fails(function() hep.squared { process = sum } end, "is a sum", "'g g > t t~ g'")
end)

t.test("each diagram has its propagators", function()
  local found = {}
  for i, propagators in ipairs(hep.generate("e+ e- > w+ w-").topologies()) do
    t.equal(#propagators, 1)
    found[i] = propagators[1].legs .. " " .. propagators[1].particle.name
  end
  table.sort(found)
  t.equal(found, { "10 ve~", "12 Z", "12 a" })
  t.equal(#hep.generate("g g > t t~ g g").topologies(), 123)
end)

t.test("a flow that only a gluon's singlet part makes is not leading", function()
  local flows = hep.generate("u u~ > d d~").flows
  t.equal(#flows, 2)
  for _, flow in ipairs(flows) do t.equal(flow.is_leading, flow.links[3] == 1) end
end)

t.test("a line that cannot be generated is refused with the cause", function()
  for text, cause in pairs {
    ["g g > t tbar"] = "unknown particle 'tbar'",
    ["g g > t t"] = "does not conserve",
    ["e+ e- > mu+ e-"] = "does not conserve",
    ["g g > h h"] = "no diagrams at tree level",
    ["e+ e- > mu+ mu- / a z"] = "no diagrams",
    ["g g > t t~ QCD=1"] = "within these coupling orders",
    ["g g > t t~ NP=1"] = "unknown coupling order 'NP'",
    ["g g > t t~ QED=x"] = "cannot read the coupling order",
    ["g g > t t~ QED^2==2"] = "squared amplitude",
    ["g g > t t~, t > b w+"] = "decay chains",
    ["e+ e- > z > mu+ mu-"] = "`> z >`",
    ["e+ e- > mu+ mu- $ z"] = "`$`",
    ["g g > t t~ [QCD]"] = "loop corrections",
    ["e+ e- > w+{0} w-"] = "polarised",
    ["g g -> t t~"] = "the arrow",
    ["g g t t~"] = "write it as in",
    ["t > b w+"] = "2 incoming particles",
    ["e+ e- > z"] = "2 to 6 outgoing",
    ["g g > g g g g g g g"] = "2 to 6 outgoing",
  } do
    t.fails(function() hep.generate(text) end, cause)
  end
  t.fails(function() hep.generate {} end, "needs a process such as")
  t.fails(function() hep.generate("g g > g g", { order = "" }) end, "did you mean 'orders'")
  t.fails(function() hep.generate("g g > g g", { orders = 2 }) end, "`orders` must be")
  t.fails(function() hep.generate("g g > g g", { theory = {} }) end, "`particles` and `vertices`")
  t.fails(function() hep.standard_model { widths = "none" } end, "`widths` cannot be")
end)

t.test("a mistake in a vertex is named", function()
  for cause, vertex in pairs {
    ["unknown particle 'zq'"] = { "e+", "e-", "zq", coupling = 1 },
    ["3 or 4 particles"] = { "z", "a", coupling = 1 },
    ["no Feynman rule"] = { "e-", "e-", "z", coupling = 1 },
    ["no colour factor"] = { "u~", "e-", "z", coupling = 1 },
    ["`right` of vertex"] = { "e+", "e-", "z", left = 1 },
    ["unknown key 'left'"] = { "h", "h", "h", left = 1 },
    ["lacks its conjugate, for e- mu+ z"] = { "e+", "mu-", "z", coupling = 1 },
    ["not symmetric"] = { "w+", "w-", "w+", "w-", coupling = 1 },
    ["`orders` of vertex"] = { "h", "h", "h", coupling = 1, orders = "QED=1" },
  } do
    local theory = hep.standard_model()
    table.insert(theory.vertices, vertex)
    t.fails(function() hep.generate("g g > g g", { theory = theory }) end, cause)
  end
  local theory = hep.standard_model()
  table.insert(theory.particles, hep.scalar { name = "H" })
  t.fails(function() hep.generate("g g > g g", { theory = theory }) end, "two particles named 'h'")
end)
