-- Voxels that hold two media: split by a plane, or mixed. In a mixed voxel, a packet meets one of
-- the two at random, for as long as it stays.
local check = require "gpusim.check"
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local split = require "gpusim.photon.split"
local sums = require "gpusim.photon.sums"

---The label that a ray is in, as it comes into its voxel.
---@alias gpusim.photon.Classify
---| fun(ray: gpusim.photon.Ray, rng: gpusim.Rng): integer, gpusim.photon.Plane?

---@param describe function the option `mix`
---@param domain gpusim.photon.Domain
---@return gpusim.photon.Classify
local function mixture(describe, domain)
  return function(ray, rng)
    local other, share = describe(grid.voxel(ray):unpack())
    assert(share >= 0 and share <= 1, "`mix` gave a share that is not from 0 to 1")
    if share == 0 or rng:uniform() >= share then return domain.label_at(grid.voxel(ray)) end
    other = gs.i32(other)
    assert(other >= 0 and other <= domain.last_label, "`mix` gave a label that has no medium")
    return other
  end
end

---@param options gpusim.photon.Options
---@param domain gpusim.photon.Domain
---@return gpusim.photon.Interior?
return function(options, domain)
  if options.split and options.mix then check.fail("voxels can be `split` or `mix`ed, not both") end
  local describe = options.split or options.mix
  if not describe then return nil end
  check.callable(describe, options.mix and "`mix`" or "`split`")
  local classify = (options.mix and mixture or split.classifier)(describe, domain)

  ---@class gpusim.photon.Interior
  local interior = {}

  ---@param ray gpusim.photon.Ray at a wall
  ---@param voxel gpusim.Vec beyond it
  ---@param axis integer
  ---@param rng gpusim.Rng
  ---@return integer label
  ---@return gpusim.photon.Plane?
  function interior.beyond_wall(ray, voxel, axis, rng)
    local beyond = { direction = ray.direction, offset = ray.offset }
    grid.pass_wall(beyond, voxel, axis)
    return classify(beyond, rng)
  end

  ---As grid.cross_void, but it gives the packet its label and plane.
  ---@param packet gpusim.photon.Packet
  ---@param axis integer
  ---@param rng gpusim.Rng
  ---@return number distance infinite if it meets no medium
  ---@return integer axis
  ---@return gpusim.Vec normal
  function interior.cross_void(packet, axis, rng)
    local distance, normal = 0.0, grid.normal(packet.direction, axis) * 1.0
    packet.label, packet.plane = classify(packet, rng)
    while packet.label == 0 do
      local length
      length, axis = grid.wall_ahead(packet)
      if packet.plane then length, axis = split.nearer(packet, length, axis) end
      distance = distance + length
      packet.offset = sums.plus(packet.offset, length * packet.direction)
      local plane = packet.plane
      if plane and axis == split.PLANE then
        normal, axis = plane.normal, split.nearest_axis(plane)
        packet.label, packet.plane = plane.label, split.from_beyond(plane, 0)
      else
        local step = grid.normal(packet.direction, axis)
        local voxel = grid.voxel(packet) + step
        if not grid.contains(domain.size, voxel) then return math.huge, axis, normal end
        grid.pass_wall(packet, voxel, axis)
        normal, packet.label, packet.plane = step * 1.0, classify(packet, rng)
      end
    end
    return distance, axis, normal
  end

  return interior
end
