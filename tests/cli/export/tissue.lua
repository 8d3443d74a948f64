local photon = require "gpusim.photon"

return photon.model {
  photons = 3000, size = { 2, 2, 3 }, batches = 8, real = "f64",
  media = { { mua = 0.1, mus = 1, g = 0.5, n = 1.4 } },
  source = photon.pencil { position = { 0.5, 0.5, -1 }, direction = { 0, 0, 1 } },
  time = { stop = 2e-11, gates = 2 },
  detectors = { { face = "-z" } },
}
