-- The Standard Model's particles and couplings at tree level, in GeV. Of the fermions, only t, b
-- and tau have masses. The W's mass follows from alpha, the Fermi constant and the Z's mass.
local check = require "gpusim.check"
local particles = require "gpusim.hep.particles"
local standard_vertices = require "gpusim.hep.standard_vertices"
local vertices = require "gpusim.hep.vertices"

local DEFAULTS = {
  alpha = 1 / 132.507, alpha_s = 0.118, fermi_constant = 1.16639e-5,
  z_mass = 91.188, z_width = 2.441404, w_width = 2.0476, top_mass = 173.0, top_width = 1.4915,
  higgs_mass = 125.0, higgs_width = 0.006382339, bottom_mass = 4.7, tau_mass = 1.777,
}

-- Key, name, the antiparticle's name, PDG number, charge, weak isospin and colours, in doublets.
---@type any[][]
local FERMIONS = {
  { "electron", "e-", "e+", 11, -1, -1 / 2, 1 },
  { "neutrino", "ve", "ve~", 12, 0, 1 / 2, 1 },
  { "muon", "mu-", "mu+", 13, -1, -1 / 2, 1 },
  { "muon_neutrino", "vm", "vm~", 14, 0, 1 / 2, 1 },
  { "tau", "ta-", "ta+", 15, -1, -1 / 2, 1 },
  { "tau_neutrino", "vt", "vt~", 16, 0, 1 / 2, 1 },
  { "down", "d", "d~", 1, -1 / 3, -1 / 2, 3 },
  { "up", "u", "u~", 2, 2 / 3, 1 / 2, 3 },
  { "strange", "s", "s~", 3, -1 / 3, -1 / 2, 3 },
  { "charm", "c", "c~", 4, 2 / 3, 1 / 2, 3 },
  { "bottom", "b", "b~", 5, -1 / 3, -1 / 2, 3 },
  { "top", "t", "t~", 6, 2 / 3, 1 / 2, 3 },
}

---@param given table<string, any>
---@return table<string, number>
local function parameters(given)
  local names, values = { "widths" }, {}
  for name in pairs(DEFAULTS) do names[#names + 1] = name end
  check.keys(given, names, "hep.standard_model")
  local widths = check.choice(given.widths or "default", { "default", "zero" }, "`widths`")
  for name, usual in pairs(DEFAULTS) do
    local default = widths == "zero" and name:find "_width$" and 0.0 or usual
    values[name] = check.number(given[name] or default, ("`%s`"):format(name))
    if values[name] < 0 then check.fail("`%s` cannot be %s", name, values[name]) end
  end
  return values
end

---@param given? table<string, any> parameters that differ from the defaults
---@return table
return function(given)
  local sm = parameters(given or {}) --[[@as table]]
  local root = 1 / 4 - math.pi * sm.alpha / (math.sqrt(2) * sm.fermi_constant * sm.z_mass ^ 2)
  sm.sin2_weinberg = 1 / 2 - math.sqrt(root)
  if not (sm.sin2_weinberg > 0) then -- luacheck: ignore 581
    check.fail("no weak mixing angle fits these values of alpha, fermi_constant and z_mass")
  end
  local sin, cos = math.sqrt(sm.sin2_weinberg), math.sqrt(1 - sm.sin2_weinberg)
  local e, strong = math.sqrt(4 * math.pi * sm.alpha), math.sqrt(4 * math.pi * sm.alpha_s)

  local boson = particles.vector_boson
  sm.photon = boson { name = "a", pdg = 22 }
  sm.gluon = boson { name = "g", pdg = 21, colours = 8 }
  sm.z = boson { name = "Z", pdg = 23, mass = sm.z_mass, width = sm.z_width }
  sm.w = boson { name = "W+", antiparticle = "W-", pdg = 24, mass = sm.z_mass * cos,
    width = sm.w_width }
  sm.higgs = particles.scalar { name = "h", pdg = 25, mass = sm.higgs_mass, width = sm.higgs_width }
  sm.particles = { sm.gluon, sm.photon, sm.z, sm.w, sm.higgs }

  local fermions = {}
  sm.ffa, sm.ffz = {}, {}
  for _, row in ipairs(FERMIONS) do
    local key, name, antiparticle, pdg, charge, isospin, colours = table.unpack(row)
    sm[key] = particles.fermion { name = name, antiparticle = antiparticle, pdg = pdg,
      colours = colours, mass = sm[key .. "_mass"], width = sm[key .. "_width"] }
    table.insert(sm.particles, sm[key])
    table.insert(fermions, { particle = sm[key], charge = charge, isospin = isospin })
    local right = -charge * sin * sin
    sm.ffa[key] = vertices.fermion(e * charge)
    sm.ffz[key] = vertices.fermion(e / (sin * cos) * (isospin + right), e / (sin * cos) * right)
  end
  sm.ffw = vertices.fermion(e / (math.sqrt(2) * sin), 0)
  sm.wwa, sm.wwz = vertices.triple(e), vertices.triple(e * cos / sin)
  sm.qqg, sm.ggg = vertices.fermion(strong), vertices.triple(strong)
  sm.gggg = vertices.quartic(strong)
  sm.vertices = standard_vertices(sm, fermions)
  return setmetatable(sm, {
    __index = function(_, name)
      local names = {}
      for key in pairs(sm) do names[#names + 1] = key end
      check.fail("the Standard Model has no '%s'%s", name, check.suggestion(name, names))
    end,
  })
end
