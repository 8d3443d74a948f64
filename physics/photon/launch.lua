-- From a source to the first voxel that has a medium. A distant source gives its ray in f64, which
-- is kept until the ray is in the grid.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local sums = require "gpusim.photon.sums"

local GREATEST_WEIGHT = 1e100 -- the errors need the squares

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
---@field history? table what detectors record

---@class gpusim.photon.Entry
---@field time number
---@field axis integer of the wall that it came through; 0 if it started in a medium
---@field specular number the weight that the surface reflected

---@param setup gpusim.photon.Setup
---@param position gpusim.Vec
---@param direction gpusim.Vec
---@return gpusim.photon.Ray
---@return number distance infinite if it meets no medium
---@return integer axis
local function reach_medium(setup, position, direction)
  local domain, precision = setup.domain, setup.precision
  local distance, axis = grid.approach(domain.size, position, direction)
  if distance < math.huge then
    position = grid.entry_point(domain.size, position, direction, distance, axis)
  end
  local ray = grid.ray_at(domain.size, position, direction, precision)
  if domain.has_void and distance < math.huge then
    local through_void
    through_void, axis = grid.cross_void(domain, ray, axis)
    distance = distance + through_void
  end
  return ray, distance, axis
end

---@param clock gpusim.photon.Clock
---@param time number
---@return integer gate
---@return number time_left in it
local function gate_at(clock, time)
  if not clock.stop then return 1, 0.0 end
  if clock.start == 0 and clock.gates == 1 then return 1, math.max(clock.stop - time, 0) end
  local elapsed, width = gs.f64(time) - clock.start, gs.f64(clock.gate_width)
  local before = math.max(elapsed * (1 / width), clock.start > 0 and -1 or 0)
  local gate = math.floor(math.min(before, clock.gates - 1)) + 1
  return gate, math.max(gate * width - elapsed, 0)
end

---@param setup gpusim.photon.Setup
---@param rng gpusim.Rng
---@return gpusim.photon.Packet
---@return gpusim.photon.Entry
return function(setup, rng)
  local domain, precision = setup.domain, setup.precision
  local position, direction, weight = setup.source(rng)
  weight = gs.f64(weight or 1.0)
  assert(weight >= 0, "a source's weight must not be negative")
  assert(weight <= GREATEST_WEIGHT, "a source's weight must be at most 1e100")
  assert(gs.isfinite(position:norm2()), "a source's position must be finite")
  assert(math.abs(direction:norm2() - 1) < 1e-3, "a source's direction must have length 1")

  local ray, distance, axis = reach_medium(setup, position, direction)
  local packet = ray --[[@as gpusim.photon.Packet]]
  packet.label = domain.label_at(grid.voxel(packet))
  if domain.has_void and packet.label == 0 then
    packet.label, packet.medium = 1, { mua = 0.0, mus = 0.0, g = 0.0, n = 1.0 }
  else
    packet.medium = domain.medium_at(grid.voxel(packet), packet.label)
  end
  local specular = 0.0
  if setup.specular and axis > 0 and distance < math.huge then
    local reflectance, refracted = optics.fresnel(packet.direction,
      grid.normal(packet.direction, axis), domain.outside / packet.medium.n)
    specular, packet.direction = weight * reflectance, refracted
    weight = weight - specular
  end
  packet.has_entered, packet.launched = distance < math.huge and weight > 0, weight
  packet.weight, packet.absorbed, packet.exit = 1.0, 0.0, 0
  packet.thickness = sums.new(0.0, precision.totals)
  packet.leg = sums.new(0.0, precision.leg)
  packet.depth = sums.new(optics.free_depth(rng, precision.depth), precision.depth)
  local time = distance < math.huge and distance or 0.0
  local gate, time_left = gate_at(setup.clock, time)
  packet.gate, packet.time_left = gate, sums.new(precision.real(time_left), precision.leg)
  return packet, { time = time, axis = axis, specular = specular }
end
