-- Split voxels (MCX's svmc). A plane divides a voxel between two media, so that a curved surface is
-- no longer a staircase, and light is refracted about its true normal.
local grid = require "gpusim.photon.grid"
local gs = require "gpusim"
local optics = require "gpusim.photon.optics"
local vec = require "gpusim.vec"

local split = {}

split.PLANE = 4 -- in place of a wall's axis
local GRAZING = 1e-6 -- a ray at a smaller cosine could not be turned back by a reflection

---As seen from one side: the points p of the voxel with normal . p > offset lie beyond it.
---@class gpusim.photon.Plane
---@field normal gpusim.Vec all 0 in a voxel that is whole
---@field offset number
---@field label integer beyond it

---@param plane gpusim.photon.Plane
---@param label integer on this side
---@return gpusim.photon.Plane
function split.from_beyond(plane, label)
  return { normal = -plane.normal, offset = -plane.offset, label = label }
end

---@param plane gpusim.photon.Plane
---@return integer the axis that its normal lies closest to
function split.nearest_axis(plane)
  local x, y, z = math.abs(plane.normal.x), math.abs(plane.normal.y), math.abs(plane.normal.z)
  return z >= x and z >= y and 3 or y >= x and 2 or 1
end

---The plane or the wall, whichever a ray meets first.
---@param ray gpusim.photon.Packet
---@param wall number the distance to it
---@param axis integer
---@return number distance
---@return integer axis
function split.nearer(ray, wall, axis)
  local plane = ray.plane --[[@as gpusim.photon.Plane]]
  local cosine = optics.dot(plane.normal, ray.direction)
  local gap = math.max(plane.offset - optics.dot(plane.normal, ray.offset.value), 0.0)
  if cosine > GRAZING and gap < wall * cosine then return gap / cosine, split.PLANE end
  return wall, axis
end

---@param describe function the option `split`
---@param domain gpusim.photon.Domain
---@return gpusim.photon.Classify
function split.classifier(describe, domain)
  return function(ray)
    local lower = domain.label_at(grid.voxel(ray))
    local upper, point, normal = describe(grid.voxel(ray):unpack())
    upper = gs.i32(upper)
    assert(upper >= 0 and upper <= domain.last_label, "`split` gave a label that has no medium")
    if upper == 0 or upper == lower then
      return lower, { normal = vec(0.0, 0.0, 0.0), offset = 0.0, label = lower }
    end
    assert(normal:norm2() > 0, "`split` gave a normal of length 0")
    normal = normal * (1 / math.sqrt(normal:norm2()))
    local plane = { normal = normal, offset = optics.dot(normal, point), label = upper }
    local height = optics.dot(normal, ray.offset.value) - plane.offset
    -- A ray that starts in the plane is on the side that it comes from.
    if height > 0 or height == 0 and optics.dot(normal, ray.direction) < 0 then
      return upper, split.from_beyond(plane, lower)
    end
    return lower, plane
  end
end

return split
