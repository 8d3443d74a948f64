-- The module "gpusim.photon": Monte Carlo transport of light through voxels.
local check = require "gpusim.check"
local live = require "gpusim.photon.live"
local mie = require "gpusim.photon.mie"
local optics = require "gpusim.photon.optics"
local shapes = require "gpusim.photon.shapes"
local sources = require "gpusim.photon.sources"

---@class gpusim.photon
local photon = {
  model = require "gpusim.photon.model",
  read_mcx = require "gpusim.photon.mcx",

  box = shapes.box, layer = shapes.layer, sphere = shapes.sphere, cylinder = shapes.cylinder,
  half_space = shapes.half_space,

  pencil = sources.pencil, isotropic = sources.isotropic, arcsine = sources.arcsine,
  cone = sources.cone, zgaussian = sources.zgaussian, disk = sources.disk, ring = sources.ring,
  gaussian = sources.gaussian, hyperboloid = sources.hyperboloid, planar = sources.planar,
  pattern = sources.pattern, pattern3d = sources.pattern3d, pencil_array = sources.pencil_array,
  fourier = sources.fourier, fourier2d = sources.fourier2d, line = sources.line,
  slit = sources.slit, spread = sources.spread,

  henyey_greenstein = optics.henyey_greenstein, tabulated = optics.tabulated, turn = optics.turn,
  mie = mie.sphere, watched = live.watched,
}

return check.members(photon, "gpusim.photon")
