-- A pencil beam on three layers of tissue, by the method of Wang, Jacques and Zheng, and with the
-- grids that their program MCML fills. Lengths are in cm.
local gs = require "gpusim"

local LAYERS = {
  { top = 0.0, bottom = 0.1, mua = 1, mus = 100, g = 0.9 },
  { top = 0.1, bottom = 0.2, mua = 1, mus = 10, g = 0.0 },
  { top = 0.2, bottom = 0.4, mua = 2, mus = 10, g = 0.7 },
}
local INDEX = 1.37 -- of all layers, in air
local CELL, DEPTHS, RINGS, ANGLES = 0.01, 40, 50, 30
local FAINT, SURVIVAL = 1e-4, 0.1

---@param photon table
---@return integer
local function ring_of(photon)
  return math.floor(math.min(math.sqrt(photon.x ^ 2 + photon.y ^ 2) / CELL, RINGS - 1.0)) + 1
end

---@param inside number the cosine of incidence
---@return number reflectance
---@return number outside the cosine of refraction
local function fresnel(inside)
  local square = 1 - INDEX ^ 2 * (1 - inside ^ 2)
  if square <= 0 then return 1.0, 0.0 end
  local outside = math.sqrt(square)
  local s = (INDEX * inside - outside) / (INDEX * inside + outside)
  local p = (INDEX * outside - inside) / (INDEX * outside + inside)
  return (s * s + p * p) / 2, outside
end

---@param photon table
---@param g number
---@param rng gpusim.Rng
local function scatter(photon, g, rng)
  local even = 2 * rng:uniform() - 1
  local boosted = (even + g) / (1 + g * even)
  local cosine = boosted + g / 2 * (1 - boosted ^ 2) -- of Henyey and Greenstein
  local sine, azimuth = math.sqrt(math.abs(1 - cosine ^ 2)), 2 * math.pi * rng:uniform()
  local a, b = sine * math.cos(azimuth), sine * math.sin(azimuth)
  local along = cosine + (photon.u * a + photon.v * b) / (1 + math.abs(photon.w))
  photon.u, photon.v, photon.w = along * photon.u - a, along * photon.v - b,
    along * photon.w + gs.copysign(1, photon.w) * (along - cosine)
end

---@param photon table
---@param rng gpusim.Rng
---@return boolean stays_inside
local function cross(photon, rng)
  local beyond = photon.layer + (photon.w > 0 and 1 or -1)
  if beyond >= 1 and beyond <= #LAYERS then
    photon.layer = beyond
    return true
  end
  local reflectance, outside = fresnel(math.abs(photon.w))
  if rng:uniform() < reflectance then
    photon.w = -photon.w
    return true
  end
  photon.exit_cosine = outside
  return false
end

---@param photon table
---@param ctx gpusim.Context
---@return boolean is_alive
local function step(photon, ctx)
  local layer = LAYERS[photon.layer]
  local total = layer.mua + layer.mus
  local flight = ctx.rng:exponential() / total
  local to_wall = math.abs(((photon.w > 0 and layer.bottom or layer.top) - photon.z) / photon.w)
  local distance = math.min(flight, to_wall)
  photon.x, photon.y = photon.x + distance * photon.u, photon.y + distance * photon.v
  photon.z = photon.z + distance * photon.w
  if to_wall < flight then return cross(photon, ctx.rng) end

  local absorbed = photon.weight * layer.mua / total
  local depth = math.floor(math.min(math.abs(photon.z) / CELL, DEPTHS - 1.0)) + 1
  ctx.out.absorbed:add(ring_of(photon), depth, absorbed)
  photon.weight = photon.weight - absorbed
  scatter(photon, layer.g, ctx.rng)
  if photon.weight >= FAINT then return true end
  photon.weight = photon.weight / SURVIVAL
  return ctx.rng:uniform() < SURVIVAL
end

return gs.model {
  name = "layers",
  samples = 1e6,
  real = gs.const("real", "f64"),
  rng = "xoshiro",
  rng_bits = 32,
  source = function()
    return { x = 0.0, y = 0.0, z = 0.0, u = 0.0, v = 0.0, w = 1.0, layer = 1, exit_cosine = 0.0,
      weight = 1 - fresnel(1.0) }
  end,
  step = step,
  integrand = function(photon, ctx)
    if photon.exit_cosine == 0 then return end
    local angle = math.acos(math.min(photon.exit_cosine, 1.0)) / (math.pi / 2) * ANGLES
    ctx.out.escaped:add(photon.w > 0 and 2 or 1, ring_of(photon),
      math.floor(math.min(angle, ANGLES - 1.0)) + 1, photon.weight)
    if photon.w > 0 then
      ctx.out.transmitted:add(photon.weight)
    else
      ctx.out.reflected:add(photon.weight)
    end
  end,
  reduce = {
    reflected = gs.tally(),
    transmitted = gs.tally(),
    absorbed = gs.sum { shape = { RINGS, DEPTHS } },
    escaped = gs.sum { shape = { 2, RINGS, ANGLES } },
  },
}
