-- A small evolution, for the tests of the commands and of Python.
local cases = require "ase_cases"
local gs = require "gpusim"

return cases.amplifier(cases.coarse_meshes()[gs.const("cells", "prisms")], { rays = 32 })
