-- A cube of tissue with -D edge voxels along each side, and the same optical depth at any size.
local gs = require "gpusim"
local photon = require "gpusim.photon"

local edge = gs.const("edge", 60)

return photon.model {
  size = { edge, edge, edge },
  unit = 60 / edge,
  media = { { mua = 0.005, mus = 1, g = 0.01, n = 1.37 } },
  source = photon.pencil { position = { edge / 2 + 0.5, edge / 2 + 0.5, 0 },
    direction = { 0, 0, 1 } },
  time = { stop = 5e-9 },
}
