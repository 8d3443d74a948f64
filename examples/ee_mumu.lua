-- e+ e- -> mu+ mu- through a photon or a Z. The integral is the cross-section in pb.
--   ./dev run examples/ee_mumu.lua -D sqrts=91.188 -D events=1000 -o out
local gs = require "gpusim"
local hep = require "gpusim.hep"

local sm = hep.standard_model()
local ffa, ffz = sm.ffa, sm.ffz

local process = hep.process {
  incoming = { sm.electron.anti, sm.electron },
  outgoing = { sm.muon.anti, sm.muon },
  diagrams = function(e_plus, e_minus, mu_plus, mu_minus)
    return {
      ffa.muon(mu_minus, mu_plus, ffa.electron(e_plus, e_minus, sm.photon)),
      ffz.muon(mu_minus, mu_plus, ffz.electron(e_plus, e_minus, sm.z)),
    }
  end,
}

local sqrts = gs.const("sqrts", 1500.0)
return hep.study { process = process, sqrts = sqrts, theory = sm, samples = 1e7 }, process
