-- Shapes, which give their label to the voxels whose centres they contain. All are convex, so each
-- column of voxels meets one in a single run.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local vec = require "gpusim.vec"

local shapes = {}

---@class gpusim.photon.Shape
---@field label integer
---@field low gpusim.Vec a corner of a box around it
---@field high gpusim.Vec
---@field contains? fun(x: number, y: number, z: number): boolean nil if it fills that box
---@field span? fun(x: number, y: number): number, number where a column is inside, to rounding
local Shape = {}

local EVERYWHERE = vec(math.huge, math.huge, math.huge)

---@param kind string
---@param options any
---@param keys string[]
---@return gpusim.photon.Shape
local function new_shape(kind, options, keys)
  check.keys(options, { "label", table.unpack(keys) }, "photon." .. kind)
  local label = check.integer(options.label, "the label of photon." .. kind, 0, 0xffff)
  return setmetatable({ label = label, low = -EVERYWHERE, high = EVERYWHERE }, Shape)
end

---Where a z^2 + 2 b z + c <= 0, for a >= 0; a near miss gives the nearest point.
---@param a number
---@param b number
---@param c number
---@return number, number
local function quadratic_span(a, b, c)
  if a == 0 then return c <= 0 and -math.huge or math.huge, math.huge end
  local half = math.sqrt(math.max(b * b - a * c, 0))
  return (-b - half) / a, (-b + half) / a
end

---Where low <= slope z <= high.
---@param slope number
---@param low number
---@param high number
---@return number, number
local function linear_span(slope, low, high)
  if slope == 0 then return low <= 0 and high >= 0 and -math.huge or math.huge, math.huge end
  return math.min(low / slope, high / slope), math.max(low / slope, high / slope)
end

---@param options {label: integer, corner: number[], size: number[]}
---@return gpusim.photon.Shape
function shapes.box(options)
  local shape = new_shape("box", options, { "corner", "size" })
  local size = arguments.vector(options.size, "the size of a box")
  arguments.within(math.min(size:unpack()), "the size of a box", 0)
  shape.low = arguments.vector(options.corner, "the corner of a box")
  shape.high = shape.low + size
  return shape
end

---@param options {label: integer, axis?: "x"|"y"|"z", from: number, to: number}
---@return gpusim.photon.Shape
function shapes.layer(options)
  local shape = new_shape("layer", options, { "axis", "from", "to" })
  local axis = check.choice(options.axis or "z", { "x", "y", "z" }, "the axis of a layer")
  shape.high = EVERYWHERE * 1
  shape.low[axis] = check.number(options.from, "`from` of a layer")
  shape.high[axis] = arguments.within(options.to, "`to` of a layer", options.from)
  return shape
end

---@param options {label: integer, centre: number[], radius: number}
---@return gpusim.photon.Shape
function shapes.sphere(options)
  local shape = new_shape("sphere", options, { "centre", "radius" })
  local centre = arguments.vector(options.centre, "the centre of a sphere")
  local radius = arguments.within(options.radius, "the radius of a sphere", 0)
  shape.low, shape.high = centre - radius, centre + radius
  function shape.contains(x, y, z)
    return (x - centre.x) ^ 2 + (y - centre.y) ^ 2 + (z - centre.z) ^ 2 <= radius ^ 2
  end
  function shape.span(x, y)
    local from, to = quadratic_span(1, 0, (x - centre.x) ^ 2 + (y - centre.y) ^ 2 - radius ^ 2)
    return centre.z + from, centre.z + to
  end
  return shape
end

---@param options {label: integer, from: number[], to: number[], radius: number}
---@return gpusim.photon.Shape
function shapes.cylinder(options)
  local shape = new_shape("cylinder", options, { "from", "to", "radius" })
  local base = arguments.vector(options.from, "the first end of a cylinder")
  local top = arguments.vector(options.to, "the second end of a cylinder")
  local radius = arguments.within(options.radius, "the radius of a cylinder", 0)
  local length = arguments.positive((top - base):norm(), "the length of a cylinder")
  local ax, ay, az = ((top - base) / length):unpack()
  local reach = vec(math.abs(ax), math.abs(ay), math.abs(az)) * (length / 2) + (radius + 1)
  shape.low, shape.high = (base + top) / 2 - reach, (base + top) / 2 + reach
  function shape.contains(x, y, z)
    x, y, z = x - base.x, y - base.y, z - base.z
    local along = ax * x + ay * y + az * z
    return along >= 0 and along <= length and x * x + y * y + z * z - along ^ 2 <= radius ^ 2
  end
  function shape.span(x, y)
    x, y = x - base.x, y - base.y
    local along = ax * x + ay * y
    local from, to = quadratic_span(ax * ax + ay * ay, -along * az,
      x * x + y * y - along ^ 2 - radius ^ 2)
    local bottom, lid = linear_span(az, -along, length - along)
    return base.z + math.max(from, bottom), base.z + math.min(to, lid)
  end
  return shape
end

---The points p with normal . p > offset.
---@param options {label: integer, normal: number[], offset: number}
---@return gpusim.photon.Shape
function shapes.half_space(options)
  local shape = new_shape("half_space", options, { "normal", "offset" })
  local normal = arguments.nonzero_vector(options.normal, "the normal of a half space")
  local offset = check.number(options.offset, "the offset of a half space")
  function shape.contains(x, y, z) return normal.x * x + normal.y * y + normal.z * z > offset end
  function shape.span(x, y)
    local excess = normal.x * x + normal.y * y - offset
    if normal.z == 0 then return excess > 0 and -math.huge or math.huge, math.huge end
    return linear_span(normal.z, -excess, math.huge)
  end
  return shape
end

---The first and last of `count` voxels whose centres lie between two coordinates.
---@param low number
---@param high number
---@param count integer
---@return integer, integer
local function voxels_between(low, high, count)
  return math.ceil(math.min(math.max(low + 0.5, 1), count + 1)),
    math.floor(math.max(math.min(high + 0.5, count), 0))
end

---@param shape any
---@return gpusim.photon.Shape
function shapes.check(shape)
  if getmetatable(shape) ~= Shape then
    check.fail("`shapes` must list shapes, such as photon.sphere{...}, not %s",
      check.describe(shape))
  end
  return shape
end

---@param shape gpusim.photon.Shape
---@param labels gpusim.Array
function shapes.paint(shape, labels)
  local first, last, contains = {}, {}, shape.contains
  for axis, name in ipairs { "x", "y", "z" } do
    first[axis], last[axis] = voxels_between(shape.low[name], shape.high[name], labels.shape[axis])
  end
  if not contains then return labels:fill(shape.label, first, last) end
  local depth = labels.shape[3]
  for i = first[1], last[1] do
    for j = first[2], last[2] do
      local x, y = i - 0.5, j - 0.5
      local low, high = shape.span(x, y)
      -- `contains` decides about centres on the surface.
      local from, to = voxels_between(low - 1, high + 1, depth)
      while from <= to and not contains(x, y, from - 0.5) do from = from + 1 end
      while from < to and not contains(x, y, to - 0.5) do to = to - 1 end
      if from <= to then labels:fill(shape.label, { i, j, from }, { i, j, to }) end
    end
  end
end

return shapes
