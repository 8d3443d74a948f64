local hep = require "gpusim.hep"

local sm = hep.standard_model()
local process = hep.process {
  incoming = { sm.electron.anti, sm.electron },
  outgoing = { sm.muon.anti, sm.muon },
  diagrams = function(e_plus, e_minus, mu_plus, mu_minus)
    return { sm.ffa.muon(mu_minus, mu_plus, sm.ffa.electron(e_plus, e_minus, sm.photon)) }
  end,
}

return hep.study { process = process, sqrts = 100, theory = sm, samples = 3000 }
