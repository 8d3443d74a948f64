-- From a source to the first voxel that has a medium.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"

---@class gpusim.photon.Packet: gpusim.photon.Ray
---@field label integer
---@field medium gpusim.photon.Medium
---@field launched number the weight that entered
---@field gained number the weight that roulette has added, less what it has taken
---@field weight number as it was on entering this voxel
---@field path number flown in this voxel, in voxel edges
---@field depth number the optical depth left before it scatters
---@field time number as the distance that light would cover in vacuum, in voxel edges
---@field exit integer the face that it left by; 0 if it has not
---@field history? table what detectors record

---@param setup gpusim.photon.Setup
---@param rng gpusim.Rng
---@return gpusim.photon.Packet with no weight if it does not enter
---@return number specular the weight that the surface reflected
return function(setup, rng)
  local domain = setup.domain
  local position, direction, weight = setup.source(rng)
  weight = weight or 1.0
  assert(weight >= 0, "a source's weight must not be negative")
  assert(gs.isfinite(position:norm2()), "a source's position must be finite")
  assert(math.abs(direction:norm2() - 1) < 1e-3, "a source's direction must have length 1")

  local distance, axis = grid.approach(domain.size, position, direction)
  if distance < math.huge then position = position + distance * direction end
  local packet = grid.ray_at(domain.size, position, direction) --[[@as gpusim.photon.Packet]]
  if domain.has_void and distance < math.huge then
    distance, axis = grid.cross_void(domain, packet, distance, axis)
  end
  if distance == math.huge then weight = 0.0 end

  packet.label = domain.label_at(packet.voxel)
  if domain.has_void and packet.label == 0 then
    packet.label, packet.medium = 1, { mua = 0.0, mus = 0.0, g = 0.0, n = 1.0 }
  else
    packet.medium = domain.medium_at(packet.voxel, packet.label)
  end
  local specular = 0.0
  if setup.specular and axis > 0 and weight > 0 then
    local reflectance, refracted = optics.fresnel(direction, grid.normal(direction, axis),
      domain.outside / packet.medium.n)
    specular, packet.direction = weight * reflectance, refracted
    weight = weight - specular
  end
  packet.launched, packet.weight, packet.gained = weight, weight, 0.0
  packet.path, packet.time, packet.exit = 0.0, distance, 0
  packet.depth = math.abs(rng:exponential())
  return packet, specular
end
