-- Finds a number among sorted knots by a guide table (Chen and Asau). The range is cut into equal
-- buckets, each of which lists the knots that may lie in it, so most searches end at once.
local data = require "gpusim.tables.data"
local primitives = require "gpusim.kernel.primitives"

local guide = { PART = { type = "u32", columns = 2 } }

local AMPLE_BUCKETS = 1 << 16
-- More than a kernel's rounding can change a bucket's coordinate by, relative to its size.
local ROUNDING = { f32 = 0x1p-20, f64 = 0x1p-48 }

---@param knots integer
---@return integer
function guide.buckets(knots) return math.max(knots, math.min(4 * knots, AMPLE_BUCKETS)) end

---For each bucket, the least and the greatest count of knots that are at most one of its numbers.
---@param places number[] of the knots, in buckets from 0
---@param buckets integer
---@param margin number by which a kernel may misplace a number
---@param least integer the counts are held from this
---@param greatest integer to this
---@return integer[]
function guide.build(places, buckets, margin, least, greatest)
  local rows, first, last = {}, least, least
  for bucket = 1, buckets do
    while first < greatest and places[first + 1] < bucket - 1 - margin do first = first + 1 end
    while last < greatest and places[last + 1] <= bucket + margin do last = last + 1 end
    rows[2 * bucket - 1], rows[2 * bucket] = first, last
  end
  rows[1], rows[2 * buckets] = least, greatest
  return rows
end

---The same for knots on an axis.
---@param coordinates number[] rising
---@param size number of what is rounded on the way to a coordinate
---@param real string
---@param least integer
---@param greatest integer
---@return integer[] rows
---@return number scale from a distance to buckets
function guide.build_on_axis(coordinates, size, real, least, greatest)
  local buckets, origin, places = guide.buckets(#coordinates), coordinates[1], {}
  local scale = buckets / (coordinates[#coordinates] - origin)
  if not (scale > 0x1p-120 and scale < 0x1p120) then scale = 0 end -- one bucket, in any precision
  for i, coordinate in ipairs(coordinates) do places[i] = (coordinate - origin) * scale end
  local margin = ROUNDING[real] * (size * scale + buckets)
  return guide.build(places, buckets, margin, least, greatest), scale
end

---@param part gpusim.Array
---@param place number in buckets, from 0
---@return integer bucket from 1
function guide.bucket(part, place)
  place = place > 0 and place or 0.0
  return math.min(math.floor(place < 0x1p30 and place or 0x1p30) + 1, #part)
end

---How many knots are at most x.
---@param part gpusim.Array
---@param bucket integer that x lies in
---@param x number
---@param knot fun(index: integer): number
---@return integer
function guide.search(part, bucket, x, knot)
  local count, most = data.get(part, bucket, 1), data.get(part, bucket, 2)
  while count < most do
    primitives.assume(count >= 0 and most <= 1 << 27)
    local middle = (count + most + 1) // 2
    if knot(middle) <= x then count = middle else most = middle - 1 end
  end
  primitives.assume(count >= 0 and count <= 1 << 27)
  return count
end

return guide
