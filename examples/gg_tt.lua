-- g g -> t tbar, as a lesson in writing diagrams by hand; hep.generate "g g > t t~" finds the same
-- three. The integral is the cross-section in pb.
--   ./dev run examples/gg_tt.lua -D sqrts=500 -D top_width=0
local gs = require "gpusim"
local hep = require "gpusim.hep"

local sm = hep.standard_model { top_width = gs.const("top_width", 1.4915) }
local qqg, ggg, top, gluon = sm.qqg, sm.ggg, sm.top, sm.gluon

local process = hep.process {
  incoming = { gluon, gluon },
  outgoing = { top, top.anti },
  diagrams = function(g1, g2, t, tbar)
    return {
      qqg(t, tbar, ggg(g1, g2, gluon)),
      qqg(qqg(t, top, g1), tbar, g2),
      qqg(qqg(t, top, g2), tbar, g1),
    }
  end,
}

local sqrts = gs.const("sqrts", 1500.0)
return hep.study { process = process, sqrts = sqrts, theory = sm, samples = 1e7 }, process
