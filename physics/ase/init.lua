-- The module "gpusim.ase": amplified spontaneous emission in a pumped laser crystal.
--
--   F(x) = 1/4π mean_λ Σ_paths ∫ β(y) ρ exp(∫g ds) / r² dV(y)
--
-- β is the excited fraction, g the gain, r the length of a path from y to x, and ρ the product of
-- its reflection factors. The mean over λ is weighted by the emission. Lengths are in cm.
local check = require "gpusim.check"

---@class gpusim.ase
local ase = {
  mesh = require("gpusim.ase.mesh").new,
  disc = require "gpusim.ase.disc",
  crystal = require("gpusim.ase.crystal").new,
  read_hase = require "gpusim.ase.hase",
  model = require "gpusim.ase.model",
  pump = require("gpusim.ase.pump").new,
  evolve = require "gpusim.ase.evolve",
  interpolate = require("gpusim.ase.spectrum").interpolate,
  write_vtk = require("gpusim.ase.vtk").write,
}

return check.members(ase, "gpusim.ase")
