-- F and dβ/dt of a crystal with a spectrum, against a quadrature over wavelength and direction.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local t = require "harness"

local AXIS, DENSITY, BETA, LIFETIME = cases.AXIS, 1e20, 0.24, 1e-3

local function gaussian(nm) return 2.4e-20 * math.exp(-((nm - 1030) / 5) ^ 2 / 2) end

local function tabulated(f, half, step)
  local curve = { wavelengths = {}, values = {} }
  for wavelength = 1030 - half, 1030 + half, step do
    table.insert(curve.wavelengths, wavelength)
    table.insert(curve.values, f(wavelength))
  end
  return curve
end

-- F at the centre of the box without mirrors: β (exp(g r) - 1) / g, over the solid angle of each
-- part of its faces.
local function monochromatic_flux(gain)
  local sum, count = 0, 60
  for i = 1, count do
    for j = 1, count do
      local u, v = (i - 0.5) / count, (j - 0.5) / count
      local top, side = math.sqrt(u * u + v * v + 0.25), math.sqrt(u * u + v * v / 4 + 1)
      sum = sum + 4 * gs.expm1(gain * top) / top ^ 3 + 8 * gs.expm1(gain * side) / side ^ 3
    end
  end
  return BETA / gain * sum / count ^ 2 / (4 * math.pi)
end

local function means(emission, absorption, sample_beta)
  local total, flux, dndt = 0, 0, 0
  for wavelength = 1005, 1055 do
    local e, a = emission(wavelength), absorption(wavelength)
    local own = e * monochromatic_flux(DENSITY * (BETA * (e + a) - a))
    total, flux = total + e, flux + own
    dndt = dndt + DENSITY * (sample_beta * (e + a) - a) * own / LIFETIME
  end
  return flux / total, dndt / total
end

local function centre(changes, options)
  changes.bottom, changes.top = {}, {}
  options.crystal = cases.box(changes)
  options.only = options.only or function(plane, point) return plane == 3 and point == AXIS end
  local results = gs.run(ase.model(options))
  return cases.flux(results, 3, AXIS), cases.flux({ phi_ase = results.dndt }, 3, AXIS), results
end

t.test("a Gaussian line gives the same, however far its table reaches", function()
  for _, half in ipairs { 20, 100 } do
    local flux, dndt = centre({ emission = tabulated(gaussian, half, 0.125) }, { rays = 1e5 })
    t.near(flux.value, 0.2622, 2e-4)
    t.near(dndt.value, 90.3, 0.1)
  end
end)

local function slope(wavelength) return 1e-21 + 2e-22 * (1055 - wavelength) end

for _, method in ipairs { "outward", "prisms" } do
  t.test(method .. ": each wavelength depletes with its own gain, at the sample's β", function()
    local flux, dndt = centre({
      emission = tabulated(gaussian, 25, 0.125), absorption = tabulated(slope, 25, 25),
      sample_beta = function(x, _, z) return math.abs(x) / 4 + z / 2 + 0.05 end,
    }, { method = method, rays = 20000, rtol = 0.0003, points_a_launch = 2,
      only = function(plane, point) return plane == 3 and point >= AXIS - 3 and point <= AXIS end })
    local right_flux, right_dndt = means(gaussian, slope, 0.3)
    t.consistent(flux, right_flux, "F")
    t.consistent(dndt, right_dndt, "dndt")
    assert(dndt.stderr < 0.005 * right_dndt)
  end)

  -- 400 pulls have a root mean square within 0.15 of 1.03, at four deviations.
  t.test(method .. ": the error of dβ/dt is honest where gain and loss cancel", function()
    local points, triangles = cases.square()
    for i = 26, 425 do points[i] = points[AXIS] end
    local _, _, results = centre({ mesh = cases.mesh(5, points, triangles),
      emission = tabulated(gaussian, 25, 0.125), absorption = tabulated(slope, 25, 25),
    }, { method = method, rays = 512,
      only = function(plane, point) return plane == 3 and point > 25 end })
    local right, squares = select(2, means(gaussian, slope, BETA)), 0
    for i = 26, 425 do
      local pull = (results.dndt.value:get(3, i) - right) / results.dndt.stderr:get(3, i)
      squares = squares + pull ^ 2
    end
    t.near(math.sqrt(squares / 400), 1.03, 0.15)
  end)
end
