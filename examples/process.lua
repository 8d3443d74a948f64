-- Any tree-level process of the Standard Model. The integral is its cross-section in pb.
--   ./dev run examples/process.lua -D process="e+ e- > w+ w- z" -D sqrts=1000
--   ./dev run examples/process.lua -D process="p p > t t~ j" -D sqrts=13000 -D min_pt=20 \
--     -D pdf=NNPDF23_lo_as_0130_qed_0000.dat -D events=1000 -o out
-- hep.study adds -D events, and -D momenta=FILE.npy, which gives |M|^2 for stored events.
local gs = require "gpusim"
local hep = require "gpusim.hep"

local grid = gs.const("pdf", "")
local pdf = grid ~= "" and hep.pdf(grid) or nil

-- The scale is a number, or else "half_ht" or "mass", which change from event to event.
local scale = gs.const("scale", "91.188") --[[@as gpusim.hep.Scale]]
local fixed_scale = tonumber(scale)
local running = pdf and pdf.alpha_s or hep.running_alpha_s { alpha_s = 0.118 }
local alpha_s = running(fixed_scale or 91.188)

local process = hep.generate(gs.const("process", "e+ e- > mu+ mu-"), {
  theory = hep.standard_model { alpha_s = alpha_s, widths = gs.const("widths", "default") },
  orders = gs.const("orders", ""),
})

return hep.study {
  process = process,
  sqrts = gs.const("sqrts", 1500.0),
  pdf = pdf,
  scale = fixed_scale or scale,
  alpha_s = running,
  cuts = hep.detector_cuts {
    process = process,
    min_pt = gs.const("min_pt", 0.0),
    max_eta = gs.const("max_eta", math.huge),
    min_delta_r = gs.const("min_delta_r", 0.0),
  },
}
