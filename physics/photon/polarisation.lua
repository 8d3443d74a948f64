-- Polarised light. A packet carries its Stokes vector, which decides the azimuth at which it
-- scatters and its chance of reflection, and which each of those events changes.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local live = require "gpusim.photon.live"
local new_suspension = require "gpusim.photon.suspension"
local optics = require "gpusim.photon.optics"
local stokes = require "gpusim.photon.stokes"

local PERFECT_MIRROR = { m12 = 0.0, m33 = -1.0, m34 = 0.0 }
local EXCLUDED = { "phase", "plane", "isotropic_after", "optics" }

---@param v gpusim.Vec
---@return gpusim.Vec
local function unit(v) return v * (1 / math.sqrt(optics.dot(v, v))) end

---Gives a packet a new direction in the plane of its `parallel`.
---@param packet gpusim.photon.Packet
---@param matrix gpusim.photon.Mueller
---@param direction gpusim.Vec
---@return gpusim.photon.Stokes
local function turned(packet, matrix, direction)
  local across = packet.direction:cross(packet.stokes.parallel)
  return stokes.through(packet.stokes, matrix, unit(across:cross(direction)))
end

---Fresnel's amplitudes, in frames that share the vector across the plane of incidence.
---@param packet gpusim.photon.Packet whose `parallel` is then in that plane
---@param normal gpusim.Vec
---@param ratio number of the near side's index to the far side's
---@return number reflectance
---@return gpusim.photon.Mueller reflected
---@return gpusim.photon.Mueller transmitted
local function fresnel(packet, normal, ratio)
  packet.stokes = stokes.aligned(packet.stokes, packet.direction, normal)
  local near = optics.dot(packet.direction, normal)
  local far_squared = 1 - ratio * ratio * (1 - near * near)
  local far = math.sqrt(math.abs(far_squared))
  ---(a - b) / (a + b), where b is imaginary under total reflection.
  local function amplitude(a, b)
    if far_squared > 0 then return { re = (a - b) / (a + b), im = 0.0 } end
    return { re = (a * a - b * b) / (a * a + b * b), im = -2 * a * b / (a * a + b * b) }
  end
  local p, s = amplitude(near, ratio * far), amplitude(ratio * near, far)
  local reflected, mean = stokes.mueller(p, s)
  local transmitted = stokes.mueller({ re = math.sqrt(math.abs(1 - p.re * p.re)), im = 0.0 },
    { re = math.sqrt(math.abs(1 - s.re * s.re)), im = 0.0 })
  local reflectance = mean > 0 and mean * (1 + reflected.m12 * packet.stokes.q) or 0.0
  return far_squared > 0 and reflectance or 1.0, reflected, transmitted
end

---@param packet gpusim.photon.Packet
---@param normal gpusim.Vec
---@param ratio number
---@param matrix gpusim.photon.Mueller
local function refract(packet, normal, ratio, matrix)
  local _, direction = optics.fresnel(packet.direction, normal, ratio)
  packet.stokes, packet.direction = turned(packet, matrix, direction), direction
end

---@param option any
---@return table<string, number>
local function launch_state(option)
  local given = arguments.numbers(live.entries(option or { 1, 0, 0, 0 }), 4, "polarisation.stokes")
  local i, q, u, v = table.unpack(given)
  if i <= 0 or q * q + u * u + v * v > i * i * (1 + 1e-3) then
    check.fail("a Stokes vector needs I above 0, and Q^2 + U^2 + V^2 of at most I^2")
  end
  return { q = q / i, u = u / i, v = v / i }
end

---@param options gpusim.photon.Options
---@return gpusim.photon.Polarisation?
return function(options)
  local given = options.polarisation
  if given == nil then return nil end
  check.keys(given, { "wavelength", "stokes" }, "`polarisation`")
  for _, key in ipairs(EXCLUDED) do
    if options[key] ~= nil then check.fail("`polarisation` cannot be used with `%s`", key) end
  end
  local suspension = new_suspension(given.wavelength,
    #arguments.list(live.value(options.media), "`media`, with `polarisation`,"))
  local launched, set_launched = live.numbers("stokes", false)

  ---@class gpusim.photon.Polarisation
  local polarisation = { complete_medium = suspension.complete }

  function polarisation.update() set_launched(launch_state(given.stokes)) end

  ---@param packet gpusim.photon.Packet
  function polarisation.start(packet)
    packet.stokes = { q = launched.q, u = launched.u, v = launched.v,
      parallel = stokes.meridian(packet.direction) }
  end

  ---The azimuth has the density 1 + m12 q, with q in the plane of scattering.
  ---@type gpusim.photon.Deflect
  function polarisation.deflect(packet, rng)
    local versine, matrix = suspension.draw(packet.label, rng)
    local state
    repeat
      local azimuth = 2 * math.pi * rng:uniform()
      state = stokes.rotated(packet.stokes, packet.direction, math.cos(azimuth), math.sin(azimuth))
    until rng:uniform() * (1 + math.abs(matrix.m12)) <= 1 + matrix.m12 * state.q
    local sine = math.sqrt(math.abs(versine * (2 - versine)))
    local direction = unit((1 - versine) * packet.direction + sine * state.parallel)
    packet.stokes = state
    packet.stokes = turned(packet, matrix, direction)
    return direction, versine
  end

  ---Reflects or refracts the whole packet at a step to the index n.
  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param n number
  ---@param rng gpusim.Rng
  ---@return boolean
  function polarisation.is_transmitted(packet, normal, n, rng)
    local reflectance, reflected, transmitted = fresnel(packet, normal, packet.medium.n / n)
    if rng:uniform() >= reflectance then
      refract(packet, normal, packet.medium.n / n, transmitted)
      return true
    end
    local direction = optics.reflect(packet.direction, normal)
    packet.stokes, packet.direction = turned(packet, reflected, direction), direction
    return false
  end

  ---Refracts a packet that comes from outside.
  ---@param packet gpusim.photon.Packet
  ---@param normal gpusim.Vec
  ---@param ratio number
  ---@return number reflectance
  function polarisation.enter(packet, normal, ratio)
    local reflectance, _, transmitted = fresnel(packet, normal, ratio)
    if reflectance < 1 then refract(packet, normal, ratio, transmitted) end
    return reflectance
  end

  ---@param packet gpusim.photon.Packet that a mirror is about to reflect
  ---@param normal gpusim.Vec
  function polarisation.mirror(packet, normal)
    packet.stokes = stokes.aligned(packet.stokes, packet.direction, normal)
    packet.stokes = turned(packet, PERFECT_MIRROR, optics.reflect(packet.direction, normal))
  end

  ---@param fields string[][] of a record, which get the Stokes vector's
  ---@param real string
  function polarisation.add_fields(fields, real)
    for name in ("iquv"):gmatch(".") do table.insert(fields, { "stokes_" .. name, real }) end
  end

  ---@param record table
  ---@param packet gpusim.photon.Packet
  function polarisation.describe(record, packet)
    local state = stokes.aligned(packet.stokes, packet.direction, stokes.meridian(packet.direction))
    record.stokes_i, record.stokes_q, record.stokes_u, record.stokes_v = 1.0, state.q, state.u,
      state.v
  end

  polarisation.update()
  return polarisation
end
