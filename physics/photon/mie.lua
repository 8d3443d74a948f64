-- Mie's series for a homogeneous sphere that does not absorb, on the host. Fields vary as
-- exp(-i omega t), as in Bohren and Huffman's "Absorption and Scattering of Light by Small
-- Particles".
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local complex = require "gpusim.complex"

local mie = {}

local LEAST_SIZE, MOST_SIZE = 1e-3, 500 -- of 2 pi radius / wavelength in the medium
local EXTRA_TERMS = 60 -- from which the downward recurrence forgets its start

---@class gpusim.photon.Mie
---@field efficiency number the cross section over pi radius^2
---@field cross_section number for scattering, in square micrometres
---@field g number the mean cosine
---@field amplitudes fun(cosine: number): gpusim.Complex, gpusim.Complex S1 and S2, for fields
---perpendicular and parallel to the plane of scattering

---The logarithmic derivatives of the Riccati-Bessel functions psi_n, which are stable downwards.
---@param z number
---@param terms integer
---@return number[]
local function log_derivatives(z, terms)
  local derivatives, d = {}, 0.0
  for n = math.floor(1.1 * math.max(terms, z)) + EXTRA_TERMS, 2, -1 do
    d = n / z - 1 / (d + n / z)
    derivatives[n - 1] = d
  end
  return derivatives
end

---@param x number the size parameter
---@param m number the sphere's index over the medium's
---@return gpusim.Complex[] a
---@return gpusim.Complex[] b
local function coefficients(x, m)
  local terms = math.floor(x + 4 * x ^ (1 / 3) + 2)
  local inside, outside, a, b = log_derivatives(m * x, terms), log_derivatives(x, terms), {}, {}
  local psi_before, chi_before, chi_earlier = math.sin(x), math.cos(x), -math.sin(x)
  local psi_earlier = math.cos(x)
  for n = 1, terms do
    -- Beyond x the upward recurrence cancels, and psi has no zeros to spoil the ratio.
    local psi = n > x and psi_before / (outside[n] + n / x)
      or (2 * n - 1) / x * psi_before - psi_earlier
    local chi = (2 * n - 1) / x * chi_before - chi_earlier
    local function coefficient(factor)
      local regular = factor * psi - psi_before
      return regular / complex(regular, -(factor * chi - chi_before))
    end
    a[n], b[n] = coefficient(inside[n] / m + n / x), coefficient(inside[n] * m + n / x)
    psi_earlier, psi_before, chi_earlier, chi_before = psi_before, psi, chi_before, chi
  end
  return a, b
end

---@param a gpusim.Complex[]
---@param b gpusim.Complex[]
---@param cosine number
---@return gpusim.Complex, gpusim.Complex
local function amplitudes(a, b, cosine)
  local re1, im1, re2, im2, pi_before, pi = 0.0, 0.0, 0.0, 0.0, 0.0, 1.0
  for n = 1, #a do
    local tau, factor = n * cosine * pi - (n + 1) * pi_before, (2 * n + 1) / (n * (n + 1))
    local an, bn, p, t = a[n], b[n], factor * pi, factor * tau
    re1, im1 = re1 + an.re * p + bn.re * t, im1 + an.im * p + bn.im * t
    re2, im2 = re2 + an.re * t + bn.re * p, im2 + an.im * t + bn.im * p
    pi_before, pi = pi, ((2 * n + 1) * cosine * pi - (n + 1) * pi_before) / n
  end
  return complex(re1, im1), complex(re2, im2)
end

---@param z gpusim.Complex
---@param w gpusim.Complex
---@return number
local function overlap(z, w) return z.re * w.re + z.im * w.im end

---@param options {radius: number, n: number, medium_n?: number, wavelength: number} the radius in
---micrometres, and the wavelength in vacuum in nanometres
---@return gpusim.photon.Mie
function mie.sphere(options)
  check.keys(options, { "radius", "n", "medium_n", "wavelength" }, "photon.mie")
  local radius = arguments.positive(options.radius, "the spheres' radius")
  local medium_n = arguments.positive(options.medium_n or 1, "`medium_n`")
  local m = arguments.within(options.n, "the spheres' index", 1e-3, 1e3) / medium_n
  local wavelength = arguments.positive(options.wavelength, "`wavelength`") / 1000 / medium_n
  local x = arguments.within(2 * math.pi * radius / wavelength,
    "2 pi times the spheres' radius over the wavelength in the medium", LEAST_SIZE, MOST_SIZE)
  if m == 1 then check.fail("spheres with the index of their medium do not scatter") end
  local a, b = coefficients(x, m)
  local total, forward = 0, 0
  for n = 1, #a do
    total = total + (2 * n + 1) * (a[n]:abs2() + b[n]:abs2())
    forward = forward + (2 * n + 1) / (n * (n + 1)) * overlap(a[n], b[n])
    if n < #a then
      local with_next = overlap(a[n], a[n + 1]) + overlap(b[n], b[n + 1])
      forward = forward + n * (n + 2) / (n + 1) * with_next
    end
  end
  local efficiency = 2 * total / x ^ 2
  return { efficiency = efficiency, cross_section = efficiency * math.pi * radius ^ 2,
    g = 2 * forward / total, amplitudes = function(cosine) return amplitudes(a, b, cosine) end }
end

return mie
