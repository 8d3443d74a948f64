-- From a source to the first voxel that has a medium. A distant source gives its ray in f64, which
-- is kept until the ray is in the grid.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local sums = require "gpusim.photon.sums"

local GREATEST_WEIGHT = 1e100 -- the errors need the squares
local MOST_TRIES = 100000

---Lengths are in voxel edges, and times are the distance that light covers in vacuum. A leg is the
---part of a walk that lies in one medium and one time gate.
---@class gpusim.photon.Packet: gpusim.photon.Ray
---@field label integer
---@field medium gpusim.photon.Medium
---@field has_entered boolean
---@field launched number the weight that entered, in f64; other weights are shares of it
---@field weight number at the launch or the last roulette
---@field absorbed number before that
---@field thickness gpusim.photon.Sum the optical thickness from there to the start of this leg
---@field leg gpusim.photon.Sum flown in this leg
---@field depth gpusim.photon.Sum the optical depth left before it scatters
---@field gate integer 0 before the first
---@field time_left gpusim.photon.Sum in this gate, at the start of this leg
---@field exit integer the face that it left by; 0 if it has not
---@field time gpusim.photon.Sum at the start of this leg
---@field source integer its number in the list
---@field pixel? integer[] of shared patterns
---@field plane? gpusim.photon.Plane that splits its voxel
---@field left_by_plane? boolean
---@field [string] any what features keep

---@class gpusim.photon.Entry
---@field axis integer of the wall that it came through; 0 if it started in a medium
---@field specular number the weight that the surface reflected

---@param setup gpusim.photon.Setup
---@param position gpusim.Vec
---@param direction gpusim.Vec
---@param rng gpusim.Rng
---@return gpusim.photon.Packet with only a ray and a label
---@return number distance infinite if it meets no medium
---@return integer axis
---@return gpusim.Vec normal of the surface that it came through, if `axis` is not 0
local function reach_medium(setup, position, direction, rng)
  local domain, precision = setup.domain, setup.precision
  local distance, axis = grid.approach(domain.size, position, direction)
  if distance < math.huge then
    position = grid.entry_point(domain.size, position, direction, distance, axis)
  end
  local packet = grid.ray_at(domain.size, position, direction, precision) --[[@as any]]
  if setup.interior then
    local through_void, last_axis, normal = setup.interior.cross_void(packet, axis, rng)
    return packet, distance + through_void, last_axis, normal
  elseif domain.has_void and distance < math.huge then
    local through_void
    through_void, axis = grid.cross_void(domain, packet, axis)
    distance = distance + through_void
  end
  packet.label = domain.label_at(grid.voxel(packet))
  return packet, distance, axis, grid.normal(packet.direction, axis)
end

---@param clock gpusim.photon.Clock
---@param time number
---@return integer gate
---@return number time_left in it
local function gate_at(clock, time)
  if not clock.stop then return 1, 0.0 end
  if not clock.starts_late and clock.gates == 1 then return 1, math.max(clock.stop - time, 0) end
  local elapsed, width = gs.f64(time) - clock.exact.start, gs.f64(clock.exact.gate_width)
  local before = math.max(elapsed * clock.exact.gate_rate, clock.starts_late and -1 or 0)
  local gate = math.floor(math.min(before, clock.gates - 1)) + 1
  return gate, math.max(gate * width - elapsed, 0)
end

---Refracts a packet into its medium.
---@param setup gpusim.photon.Setup
---@param packet gpusim.photon.Packet
---@param normal gpusim.Vec
---@return number reflectance
local function refract(setup, packet, normal)
  local ratio = setup.domain.outside.n / packet.medium.n
  if setup.polarisation then return setup.polarisation.enter(packet, normal, ratio) end
  local reflectance, refracted = optics.fresnel(packet.direction, normal, ratio)
  packet.direction = refracted
  return reflectance
end

---@param setup gpusim.photon.Setup
---@param source integer
---@param rng gpusim.Rng
---@return gpusim.photon.Packet
---@return gpusim.photon.Entry
local function try_to_enter(setup, source, rng)
  local domain, precision = setup.domain, setup.precision
  local position, direction, weight, pixel = setup.emitter.emit(source, rng)
  weight = gs.f64(weight)
  assert(weight >= 0, "a source's weight must not be negative")
  assert(weight <= GREATEST_WEIGHT, "a source's weight must be at most 1e100")
  assert(gs.isfinite(position:norm2()), "a source's position must be finite")
  assert(math.abs(direction:norm2() - 1) < 1e-3, "a source's direction must have length 1")
  if setup.sheet then direction = setup.sheet.project(direction) end

  local packet, distance, axis, normal = reach_medium(setup, position, direction, rng)
  if domain.has_void and packet.label == 0 and domain.varies_by_voxel then
    packet.label, packet.medium = 1, { mua = 0.0, mus = 0.0, g = 0.0, n = 1.0 }
  else
    if domain.has_void and packet.label == 0 then packet.label = domain.some_label end
    packet.medium = domain.medium_at(grid.voxel(packet), packet.label)
  end
  if setup.polarisation then setup.polarisation.start(packet) end
  local specular = 0.0
  if setup.specular and axis > 0 and distance < math.huge then
    specular = weight * refract(setup, packet, normal)
    weight = weight - specular
  end
  local time = setup.counts_void_time and distance < math.huge and distance or 0.0
  local gate, time_left = gate_at(setup.clock, time)
  packet.gate, packet.time_left = gate, sums.new(precision.real(time_left), precision.leg)
  packet.time = sums.new(precision.real(time), precision.totals)
  packet.has_entered, packet.launched = distance < math.huge and weight > 0, weight
  packet.source, packet.pixel = source, pixel
  return packet, { axis = axis, specular = specular }
end

---@param setup gpusim.photon.Setup
---@param rng gpusim.Rng
---@return gpusim.photon.Packet
---@return gpusim.photon.Entry
return function(setup, rng)
  local precision, source, tries = setup.precision, setup.emitter.choose(rng), 0
  local packet, entry
  repeat
    assert(tries < MOST_TRIES,
      "no photon entered the volume in 100,000 tries; check the source's position and direction")
    packet, entry = try_to_enter(setup, source, rng)
    tries = tries + 1
  until not setup.relaunches or packet.has_entered
  packet.weight, packet.absorbed, packet.exit = 1.0, 0.0, 0
  packet.thickness = sums.new(0.0, precision.totals)
  packet.leg = sums.new(0.0, precision.leg)
  packet.depth = sums.new(optics.free_depth(rng, precision.depth), precision.depth)
  if packet.plane then packet.left_by_plane = false end
  if setup.similarity then setup.similarity.start(packet) end
  return packet, entry
end
