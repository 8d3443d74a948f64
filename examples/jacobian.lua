-- Where a detector's light has been: the derivative of its reading by the absorption in each voxel.
local photon = require "gpusim.photon"

return photon.model {
  photons = 1e6,
  size = { 40, 40, 20 },
  media = { { mua = 0.01, mus = 1, g = 0, n = 1.37 } },
  source = photon.pencil { position = { 15, 20, 0 } },
  detectors = { { position = { 25, 20, 0 }, radius = 2 } },
  time = { stop = 5e-9 },
  replay = true,
  output = "jacobian_mua",
}
