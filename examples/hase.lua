-- Amplified spontaneous emission for an input folder of HASEonGPU.
--   ./dev run examples/hase.lua -D input=DIR -D rtol=0.002 -o out
--   ./dev run examples/hase.lua -D input=DIR -D method=prisms -D rays=1e5 -D reflections=false
--   ./dev run examples/hase.lua -D input=DIR -D weighting=uniform -D depletion=peak  (as HASEonGPU)
local ase = require "gpusim.ase"
local gs = require "gpusim"

local input = gs.const("input", "")
assert(input ~= "", "name the input folder with -D input=DIR; examples/ase_disc.lua needs none")
local rays = gs.const("rays", 1e4) -- for each sample point
local lines = gs.const("lines", 0) -- how many wavelengths; 0 for the default

return ase.model {
  name = "hase",
  crystal = ase.read_hase(input, {
    weighting = gs.const("weighting", "emission"),
    depletion = gs.const("depletion", "spectral"),
    lines = lines ~= 0 and lines or nil,
  }),
  method = gs.const("method", "outward"),
  reflections = gs.const("reflections", true),
  rays = rays,
  rtol = gs.const("rtol", 0.0),
  max_rays = gs.const("max_rays", math.max(rays, 1e8)),
  real = gs.const("real", "f32"),
}
