-- A ray's way from prism to prism, along a line through a sample point.
--
-- Seen from above the ray is straight, whatever it does at the mirrors. It keeps one end of the
-- edge ahead on its left and one on its right, and each new corner replaces one of them. A corner's
-- side is decided once and layers are counted in integers, so no rounding can lose a ray between
-- triangles or put a bounce outside the medium.
local gs = require "gpusim"

local walk = {}

local TINY = 1e-30
local LOG_FAINT = math.log(1e-2) -- below this, a ray plays Russian roulette at partial mirrors

---A corner as the ray sees it.
---@class gpusim.ase.Corner
---@field side number positive on the left
---@field along number the path length at which the ray passes it

---Path lengths are 0 at the sample point.
---@class gpusim.ase.Ray
---@field origin {x: number, y: number} the sample point
---@field heading {x: number, y: number} path length for each cm in x and y
---@field cosine number the size of cos θ, against the normal of the mirrors
---@field start number the path length at which it set out
---@field at number the path length now
---@field log_kept number of the reflection factors' product, which may underflow as gain overflows
---@field triangle integer
---@field left gpusim.ase.Corner
---@field right gpusim.ase.Corner
---@field beyond integer the twin of the edge ahead
---@field to_edge number the path length there
---@field layer integer
---@field climb integer 1 or -1
---@field plane number the plane ahead lies at this multiple of `spacing`
---@field spacing number the path length across a layer

---@param ray gpusim.ase.Ray
---@param point {x: number, y: number}
---@return gpusim.ase.Corner
function walk.sight(ray, point)
  local x, y, heading = point.x - ray.origin.x, point.y - ray.origin.y, ray.heading
  return { side = heading.x * y - heading.y * x, along = heading.x * x + heading.y * y }
end

---Exactly 0 if one of the corners is the sample point.
---@param ray gpusim.ase.Ray
local function find_edge(ray)
  local left, right = ray.left, ray.right
  ray.to_edge = (right.along * left.side - left.along * right.side) / (left.side - right.side)
end

---A ray that has yet to be placed in a triangle and a layer.
---@param medium gpusim.ase.Medium
---@param origin {x: number, y: number}
---@param heading {x: number, y: number}
---@param cosine number
---@param start number
---@return table
function walk.new_ray(medium, origin, heading, cosine, start)
  return {
    origin = origin, heading = heading, cosine = math.abs(cosine), start = start, at = start,
    log_kept = 0.0, spacing = medium.thickness / math.max(math.abs(cosine), 1e-12),
  }
end

---Places a ray in a triangle, which it will leave between two corners.
---@param ray gpusim.ase.Ray
---@param triangle integer
---@param left gpusim.ase.Corner
---@param right gpusim.ase.Corner
---@param beyond integer
function walk.place(ray, triangle, left, right, beyond)
  ray.triangle, ray.beyond = triangle, beyond
  ray.left = { side = math.max(left.side, TINY), along = left.along }
  ray.right = { side = math.min(right.side, 0), along = right.along }
  find_edge(ray)
end

---Moves a ray to the far side of its prism.
---@param ray gpusim.ase.Ray
---@return number length
function walk.traverse(ray)
  local from = ray.at
  ray.at = math.min(ray.to_edge, ray.plane * ray.spacing)
  return ray.at - from
end

---The share of a ray that the face it is heading for reflects.
---@param medium gpusim.ase.Medium
---@param ray gpusim.ase.Ray
---@return number
function walk.reflection(medium, ray)
  local mirrors, is_top = medium.mirrors, ray.climb > 0
  if not mirrors then return 0.0 end
  if ray.cosine < (is_top and mirrors[2].critical_cosine or mirrors[1].critical_cosine) then
    return 1.0
  end
  return medium.reflectivity and medium.reflectivity:get(is_top and 2 or 1, ray.triangle) or 0.0
end

---@param medium gpusim.ase.Medium
---@param ray gpusim.ase.Ray
---@param rng gpusim.Rng
---@return boolean goes_on
---@return number factor
local function bounce(medium, ray, rng)
  local factor = walk.reflection(medium, ray)
  if factor == 0 then return false, 1.0 end
  ray.climb = -ray.climb
  if not medium.reflectivity then return true, 1.0 end
  ray.log_kept = ray.log_kept + math.log(factor)
  if ray.log_kept + medium.greatest_gain:get(1) * (ray.at - ray.start) < LOG_FAINT then
    if rng:uniform() < 0.5 then return false, 1.0 end
    ray.log_kept, factor = ray.log_kept + math.log(2), 2 * factor
  end
  return true, factor
end

---Takes a ray that has traversed its prism into the next one.
---@param medium gpusim.ase.Medium
---@param ray gpusim.ase.Ray
---@param rng gpusim.Rng
---@return boolean goes_on false once it has left the crystal
---@return number factor by which a mirror has changed its light
function walk.cross(medium, ray, rng)
  if ray.at < ray.to_edge then
    ray.plane = ray.plane + 1
    local layer = ray.layer + ray.climb
    if layer < 1 or layer > medium.layers then return bounce(medium, ray, rng) end
    ray.layer = layer
    return true, 1.0
  end
  if ray.beyond < 1 then return false, 1.0 end
  local edge = medium.edges:get(ray.beyond)
  local corner = walk.sight(ray, edge)
  ray.triangle = gs.i32((ray.beyond + 2) // 3)
  if corner.side > 0 then
    ray.left.side, ray.left.along, ray.beyond = corner.side, corner.along, edge.right
  else
    ray.right.side, ray.right.along, ray.beyond = corner.side, corner.along, edge.left
  end
  find_edge(ray)
  return true, 1.0
end

---@param medium gpusim.ase.Medium
---@param ray gpusim.ase.Ray
---@return boolean
function walk.is_in_cladding(medium, ray)
  return medium.cladding ~= nil and medium.cladding:get(ray.triangle) ~= 0
end

return walk
