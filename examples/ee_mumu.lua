-- e+ e- -> mu+ mu- through a photon or a Z. The integral is the cross-section in pb.
--   ./dev run examples/ee_mumu.lua -D sqrts=91.188 -D events=1000 -o out
local gs = require "gpusim"
local hep = require "gpusim.hep"

local process = hep.generate "e+ e- > mu+ mu-"

return hep.study {
  process = process,
  sqrts = gs.const("sqrts", 1500.0),
  phase_space = "rambo",
  theory = process.theory,
  samples = 1e7,
}, process
