-- The state of polarisation. It is the Stokes vector (1, q, u, v), with a unit vector `parallel`
-- across the ray: q is 1 for a field along that, and u is 1 for a field halfway from there to
-- direction x parallel. v is 1 for right-handed light, which turns clockwise as it approaches.
local optics = require "gpusim.photon.optics"
local vec = require "gpusim.vec"

local stokes = {}

local ON_AXIS = 1e-12 -- the square of a sine below which a ray has no plane in common with a vector

---@class gpusim.photon.Stokes
---@field q number
---@field u number
---@field v number
---@field parallel gpusim.Vec

---The Mueller matrix of an element that multiplies the parallel field by p and the other by s,
---divided by its first entry (|p|^2 + |s|^2) / 2.
---@class gpusim.photon.Mueller
---@field m12 number from (|p|^2 - |s|^2) / 2
---@field m33 number from the real part of s conj(p)
---@field m34 number from its imaginary part

---@param p gpusim.Complex|{re: number, im: number}
---@param s gpusim.Complex|{re: number, im: number}
---@return gpusim.photon.Mueller
---@return number m11
function stokes.mueller(p, s)
  local p2, s2 = p.re * p.re + p.im * p.im, s.re * s.re + s.im * s.im
  local m11 = (p2 + s2) / 2
  return { m12 = (p2 - s2) / 2 / m11, m33 = (s.re * p.re + s.im * p.im) / m11,
    m34 = (s.im * p.re - s.re * p.im) / m11 }, m11
end

---@param state gpusim.photon.Stokes
---@param m gpusim.photon.Mueller
---@param parallel gpusim.Vec across the ray that comes out
---@return gpusim.photon.Stokes
function stokes.through(state, m, parallel)
  local scale = 1 / math.max(1 + m.m12 * state.q, 1e-12)
  local q = (m.m12 + state.q) * scale
  local u = (m.m33 * state.u + m.m34 * state.v) * scale
  local v = (m.m33 * state.v - m.m34 * state.u) * scale
  local excess = 1 / math.sqrt(math.max(q * q + u * u + v * v, 1.0)) -- which only rounding leaves
  return { q = q * excess, u = u * excess, v = v * excess, parallel = parallel }
end

---The same light, described with `parallel` turned about the ray.
---@param state gpusim.photon.Stokes
---@param direction gpusim.Vec
---@param cosine number
---@param sine number
---@return gpusim.photon.Stokes
function stokes.rotated(state, direction, cosine, sine)
  local cos2, sin2 = cosine * cosine - sine * sine, 2 * cosine * sine
  return { q = state.q * cos2 + state.u * sin2, u = state.u * cos2 - state.q * sin2, v = state.v,
    parallel = cosine * state.parallel + sine * direction:cross(state.parallel) }
end

---The same, with `parallel` in the plane of the ray and a vector, if they have one.
---@param state gpusim.photon.Stokes
---@param direction gpusim.Vec
---@param towards gpusim.Vec
---@return gpusim.photon.Stokes
function stokes.aligned(state, direction, towards)
  local cosine = optics.dot(towards, state.parallel)
  local sine = optics.dot(towards, direction:cross(state.parallel))
  local square = cosine * cosine + sine * sine
  if square < ON_AXIS then cosine, sine, square = 1.0, 0.0, 1.0 end
  return stokes.rotated(state, direction, cosine / math.sqrt(square), sine / math.sqrt(square))
end

---Sources and records refer to the meridian plane, which holds the ray and the z axis. For a ray
---along that axis, it is the plane of x and z.
---@param direction gpusim.Vec
---@return gpusim.Vec
function stokes.meridian(direction)
  local x, y, z = direction:unpack()
  local square = x * x + y * y
  if square < ON_AXIS then return vec(1.0, 0.0, 0.0) end
  return vec(x * z, y * z, -square) * (1 / math.sqrt(square))
end

return stokes
