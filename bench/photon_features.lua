-- One of examples/mcx's inputs with a feature of gpusim.photon turned on, or a head as large as
-- MCX's USC atlas. See bench_photon_features.py.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local vec = require "gpusim.vec"

local options = photon.read_mcx(gs.const("input", ""))
local FEATURES = {}

function FEATURES.default() end

function FEATURES.folded() options.fold = true end

function FEATURES.params()
  local medium = options.media[1]
  medium.mua, medium.mus = gs.param("mua", medium.mua), gs.param("mus", medium.mus)
end

function FEATURES.seeds() options.record = { photon = true } end

function FEATURES.replay()
  options.replay, options.output = { detector = "each" }, "jacobian_mua"
end

function FEATURES.adjoint()
  for _, detector in ipairs(options.detectors) do detector.direction = { 0, 0, 1 } end
  options.adjoint, options.output = { "mua", "reduced_mus" }, "fluence"
end

function FEATURES.omega() options.omega = 2 * math.pi * 1e8 end

function FEATURES.patterns()
  local weights = gs.array { shape = { 8, 8, 4 },
    fill = function(i, j, p) return (i + j + p) % 3 end }
  options.source = photon.pattern { position = { 10, 10, 0 }, edge1 = { 40, 0, 0 },
    edge2 = { 0, 40, 0 }, weights = weights }
end

function FEATURES.polarisation()
  options.polarisation = { wavelength = 632.8, stokes = { 1, 1, 0, 0 } }
  for label, medium in ipairs(options.media) do
    options.media[label] = { mua = medium.mua, mus = medium.mus, n = medium.n,
      spheres = { radius = 0.05, n = 1.59 } }
  end
end

function FEATURES.split()
  local centre, radius = vec(30, 30, 30), 15
  options.media[2] = { mua = 0.002, mus = 5, g = 0.9, n = 1 }
  options.shapes = { photon.sphere { label = 2, centre = centre, radius = radius - 1 } }
  function options.split(i, j, k)
    local outward = vec(i, j, k) - 0.5 - centre
    local distance = math.sqrt(outward:norm2())
    return math.abs(distance - radius) < 1 and 2 or 0, 0.5 + outward * (radius / distance - 1),
      -outward
  end
end

function FEATURES.atlas()
  options.size, options.labels, options.shapes = { 166, 209, 223 }, 0, {}
  for label, radius in ipairs { 80, 75, 68, 66, 62 } do
    options.shapes[label] = photon.sphere { label = label, centre = { 83, 104, 111 },
      radius = radius }
  end
  options.source = photon.pencil { position = { 83, 104, 20 } }
  options.time, options.detectors = { stop = 5e-9, gates = 10 }, nil
end

FEATURES[gs.const("feature", "default")]()
return photon.model(options)
