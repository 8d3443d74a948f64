local ase = require "gpusim.ase"
local gs = require "gpusim"

local mesh = ase.mesh { points = { { 0, 0 }, { 1, 0 }, { 0, 1 } }, triangles = { { 1, 2, 3 } },
  planes = 2, thickness = 0.5 }
local line = { wavelengths = { 1, 2, 3 }, values = { 0.5, 1, 0.5 } }

return ase.model {
  crystal = ase.crystal { mesh = mesh, density = 1, lifetime = 1, beta = 0.5, absorption = 0.1,
    emission = gs.const("spectrum", false) and line or 1, weighting = "emission" },
  method = gs.const("method", "prisms"), real = "f64", reflections = false, rays = 256, rtol = 0.02,
}
