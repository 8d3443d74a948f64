-- Media of small spheres. The host tabulates what Mie's series gives for each, at evenly spaced
-- angles, and kernels draw an angle and its Mueller matrix from that table.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local live = require "gpusim.photon.live"
local mie = require "gpusim.photon.mie"
local stokes = require "gpusim.photon.stokes"

local HALVINGS = 12
local BINS = 1 << HALVINGS -- ten of them span the forward peak of the largest sphere
local VERSINE, M12, M33, M34 = 1, 2, 3, 4
local MICROMETRES_A_MM = 1000

---@param edge integer from 0
---@return number 1 - cos
local function versine_at(edge) return 2 * math.sin(math.pi / 2 * edge / BINS) ^ 2 end

---@param wavelength gpusim.photon.Number
---@param count integer of the media
---@return gpusim.photon.Suspension
return function(wavelength, count)
  local below = gs.array { shape = { count, BINS } } -- the chance of an angle before each bin
  local edges = gs.array { type = "f32", shape = { count, BINS + 1, 4 } }
  local tabulated = {}

  ---@param label integer
  ---@param sphere gpusim.photon.Mie
  local function tabulate(label, sphere)
    local chances, intensity_before = { [0] = 0 }, 0
    for edge = 0, BINS do
      local across, parallel = sphere.amplitudes(1 - versine_at(edge))
      local matrix, intensity = stokes.mueller(parallel, across)
      for column, value in ipairs { versine_at(edge), matrix.m12, matrix.m33, matrix.m34 } do
        edges:set(label, edge + 1, column, value)
      end
      if edge > 0 then
        chances[edge] = chances[edge - 1]
          + (intensity + intensity_before) * (versine_at(edge) - versine_at(edge - 1))
      end
      intensity_before = intensity
    end
    for bin = 1, BINS do below:set(label, bin, chances[bin - 1] / chances[BINS]) end
  end

  ---@class gpusim.photon.Suspension
  local suspension = {}

  ---Replaces a medium's `spheres` by the mus and g that they give it.
  ---@param medium any
  ---@param label integer
  function suspension.complete(medium, label)
    local what = "medium " .. label
    check.keys(medium, { "mua", "mus", "n", "spheres" }, what .. ", with `polarisation`,")
    if medium.spheres == nil and (medium.mus or 0) == 0 or label > count then return end
    local spheres = check.keys(live.entries(medium.spheres), { "radius", "n", "density" },
      "`spheres` of " .. what)
    if (spheres.density == nil) == (medium.mus == nil) then
      check.fail("%s needs either `mus` or the `density` of its spheres", what)
    end
    local given = { radius = spheres.radius, n = spheres.n, medium_n = medium.n or 1,
      wavelength = live.value(wavelength) }
    local sphere = mie.sphere(given)
    local key = ("%a %a %a %a"):format(given.radius, given.n, given.medium_n, given.wavelength)
    if tabulated[label] ~= key then tabulate(label, sphere) end
    tabulated[label], medium.spheres, medium.g = key, nil, sphere.g
    medium.mus = medium.mus or sphere.cross_section * MICROMETRES_A_MM
      * arguments.within(spheres.density, "the spheres' density", 0)
  end

  ---Summed over azimuths, the chance of an angle does not depend on the polarisation.
  ---@param label integer
  ---@param rng gpusim.Rng
  ---@return number versine
  ---@return gpusim.photon.Mueller
  function suspension.draw(label, rng)
    local chance, bin = rng:uniform(), 1
    for halving in gs.unroll(1, HALVINGS) do
      local later = bin + (BINS >> halving)
      bin = below:get(label, later) <= chance and later or bin
    end
    local share = rng:uniform()
    local function between(column)
      local first = edges:get(label, bin, column)
      return first + share * (edges:get(label, bin + 1, column) - first)
    end
    return between(VERSINE), { m12 = between(M12), m33 = between(M33), m34 = between(M34) }
  end

  return suspension
end
