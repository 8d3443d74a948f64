-- g g -> t tbar g, with cuts that keep the gluon from being soft or along a beam. The integral is
-- the cross-section in pb.
--   ./dev run examples/gg_ttg.lua -D min_pt=50 -D sampler=vegas
local gs = require "gpusim"
local hep = require "gpusim.hep"

local sm = hep.standard_model { top_width = gs.const("top_width", 1.4915) }
local process = hep.generate("g g > t t~ g", { theory = sm })

local max_eta = gs.const("max_eta", 5.0)
return hep.study {
  process = process,
  sqrts = gs.const("sqrts", 1500.0),
  phase_space = "rambo",
  cuts = {
    { "pt", of = 5, min = gs.const("min_pt", 20.0) },
    { "eta", of = 5, min = -max_eta, max = max_eta },
  },
  theory = sm,
  samples = 1e6,
}, process
