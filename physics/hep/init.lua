-- The module "gpusim.hep": tree-level scattering, from phase space to event files.
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local particles = require "gpusim.hep.particles"
local stored = require "gpusim.hep.stored"
local vertices = require "gpusim.hep.vertices"

---@class gpusim.hep
local hep = {
  PICOBARNS = beams.PICOBARNS,
  momentum = require "gpusim.hep.momentum",
  rambo = require "gpusim.hep.rambo",
  collisions = beams.collisions,
  cuts = require "gpusim.hep.cuts",
  detector_cuts = require "gpusim.hep.detector",
  pdf = require("gpusim.hep.pdf").read,
  running_alpha_s = require("gpusim.hep.strong").running,

  lorentz = require "gpusim.hep.lorentz",
  wavefunctions = require "gpusim.hep.wavefunctions",
  fermion = particles.fermion,
  vector_boson = particles.vector_boson,
  scalar = particles.scalar,
  fermion_vertex = vertices.fermion,
  triple_vertex = vertices.triple,
  quartic_vertex = vertices.quartic,
  standard_model = require "gpusim.hep.standard_model",
  process = require("gpusim.hep.process").new,
  generate = require "gpusim.hep.generator",
  polarised = require "gpusim.hep.polarised",
  squared = require "gpusim.hep.squared",
  filter = require "gpusim.hep.filter",

  stored = stored.source,
  store = stored.store,
  matrix_elements = stored.matrix_elements,
  unweight = require "gpusim.hep.unweight",
  draw_helicities = require("gpusim.hep.helicities").draw,
  write_lhe = require("gpusim.hep.lhe").write,
  study = require "gpusim.hep.study",
}

return check.members(hep, "gpusim.hep")
