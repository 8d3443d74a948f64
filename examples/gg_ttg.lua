-- g g -> t tbar g, with cuts that keep the gluon from being soft or along a beam. The integral is
-- the cross-section in pb.
--   ./dev run examples/gg_ttg.lua -D min_pt=50 -D sampler=vegas
local gs = require "gpusim"
local hep = require "gpusim.hep"

local sm = hep.standard_model { top_width = gs.const("top_width", 1.4915) }
local qqg, ggg, gggg, top, gluon = sm.qqg, sm.ggg, sm.gggg, sm.top, sm.gluon

local process = hep.process {
  incoming = { gluon, gluon },
  outgoing = { top, top.anti, gluon },
  diagrams = function(g1, g2, t, tbar, g3)
    local annihilation = qqg(t, tbar, gluon)
    local diagrams = { gggg(g1, g2, g3, annihilation) }
    for _, order in ipairs { { g1, g2, g3 }, { g2, g3, g1 }, { g3, g1, g2 } } do
      local a, b, c = table.unpack(order)
      local pair = ggg(b, c, gluon)
      for _, diagram in ipairs {
        ggg(a, pair, annihilation),
        qqg(qqg(t, top, a), tbar, pair),
        qqg(t, qqg(top, tbar, a), pair),
        qqg(qqg(t, top, b), qqg(top, tbar, c), a),
        qqg(qqg(t, top, c), qqg(top, tbar, b), a),
      } do
        table.insert(diagrams, diagram)
      end
    end
    return diagrams
  end,
}

local max_eta = gs.const("max_eta", 5.0)
return hep.study {
  process = process,
  sqrts = gs.const("sqrts", 1500.0),
  cuts = {
    { "pt", of = 5, min = gs.const("min_pt", 20.0) },
    { "eta", of = 5, min = -max_eta, max = max_eta },
  },
  theory = sm,
  samples = 1e6,
}, process
