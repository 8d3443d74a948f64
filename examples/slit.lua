-- A light sheet enters a 60 mm cube of tissue through a slit, spreading across and along it.
-- Try -D across=0 -D along=0: the broadening then leaves no trace in the kernel.
local gs = require "gpusim"
local photon = require "gpusim.photon"

return photon.model {
  photons = 1e7,
  size = { 60, 60, 60 },
  media = { { mua = 0.005, mus = 1, g = 0.01, n = 1.37 } },
  source = photon.slit {
    position = { 10, 30, 0 },
    edge = { 40, 0, 0 },
    direction = { 0, 0, 1 },
    width_across = gs.const("across", 0.3),
    width_along = gs.const("along", 0.1),
  },
  detectors = {
    { position = { 29, 19, 0 }, radius = 1 },
    { position = { 29, 39, 0 }, radius = 1 },
    { position = { 19, 29, 0 }, radius = 1 },
    { position = { 39, 29, 0 }, radius = 1 },
  },
  time = { stop = 5e-9 },
}
