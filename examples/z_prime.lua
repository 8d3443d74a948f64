-- A new particle: e+ e- -> mu+ mu- with a heavy Z' beside the photon and the Z. The integral is the
-- cross-section in pb.
--   ./dev run examples/z_prime.lua -D sqrts=1000
--   ./dev run examples/z_prime.lua -D sqrts=1000 -D coupling=0
local gs = require "gpusim"
local hep = require "gpusim.hep"

local mass, coupling = gs.const("mass", 1000.0), gs.const("coupling", 0.1)

-- A theory is a list of particles and a list of vertices. This Z' decays only to the two kinds of
-- lepton below, which gives its width.
local theory = hep.standard_model()
local width = 2 * coupling ^ 2 * mass / (12 * math.pi)
table.insert(theory.particles, hep.vector_boson { name = "zp", mass = mass, width = width })

-- A vertex names its particles, all taken as incoming. Their spins pick the Feynman rule, which
-- here is i gamma^mu (left P_L + right P_R).
table.insert(theory.vertices, { "e+", "e-", "zp", left = coupling, right = coupling })
table.insert(theory.vertices, { "mu+", "mu-", "zp", left = coupling, right = coupling })

local process = hep.generate("e+ e- > mu+ mu-", { theory = theory })
return hep.study { process = process, sqrts = gs.const("sqrts", 1500.0), theory = theory }
