-- The amplifier of examples/laser.lua on any mesh, and with the choices of HASEonGPU 2.2's example.
local ase = require "gpusim.ase"
local gs = require "gpusim"
local tetrahedra = require "gpusim.mesh"

local given = ase.read_hase(gs.const("input", ""))
local mesh_file, rings = gs.const("mesh", ""), gs.const("rings", 0)
local as_peer, face = gs.const("as_peer", false), { inside = 1.83 }

return ase.evolve {
  crystal = ase.crystal {
    mesh = mesh_file ~= "" and tetrahedra.read(mesh_file) or rings == 0 and given.mesh
      or ase.disc { radius = 3, height = 0.7, rings = rings, planes = rings + 1 },
    density = as_peer and 2.776e20 or 2.76e20, lifetime = as_peer and 0.941e-3 or 0.95e-3,
    beta = 0, emission = given.emission, absorption = given.absorption,
    weighting = as_peer and "uniform" or "emission", depletion = as_peer and "peak" or "spectral",
    bottom = face, top = face,
  },
  pump = ase.pump {
    wavelength = 940, duration = 1e-3, back_reflectivity = 1,
    intensity = function(x, y) return 16e3 * math.exp(-(gs.hypot(x, y) / 1.5) ^ 40) end,
  },
  duration = 3e-3, steps = 150, probe = { 0, 0 }, rays = gs.const("rays", 32),
}
