-- Exact geometry for a line among a mesh's points.
--
-- The points are rounded to a lattice, and projected along the line to whole numbers (u, v), where
-- the line is (0, 0). A point gets the same u and v whenever it is projected, and the side on which
-- the line passes an edge is decided without rounding. So the walk is exact in a mesh whose points
-- have moved by about one lattice spacing. Every cell is at least 32 spacings high, which keeps
-- that mesh valid: the line crosses each cell once at most, and leaves only through the boundary.
local gs = require "gpusim"
local lists = require "gpusim.mesh.lists"

local lattices = {}

-- The least heights of cells, as shares of the mesh's size, and of the cell's own.
lattices.FINE_HEIGHT, lattices.COARSE_HEIGHT, lattices.COARSE_ASPECT = 0x1p-44, 0x1p-23, 0x1p-12

---@class gpusim.mesh.Arithmetic
---@field type string of the stored coordinates
---@field spacings number across the mesh
---@field unit_slope number
---@field float fun(x: number): number
---@field whole fun(x: number): number rounds down to a coordinate
---@field narrow fun(x: number): number declares that a whole number is a coordinate
---@field shear fun(slope: number, w: number): number
---@field cross fun(a: gpusim.mesh.Corner, b: gpusim.mesh.Corner): number exact before rounding

---Coordinates never wrap, but the compiler cannot prove that, and would keep them in 64 bits.
---@param x integer
---@return integer
local function wrap(x) return (x + 0x80000000 & 0xffffffff) - 0x80000000 end

---32-bit integers, whose products fit 64 bits.
---@type gpusim.mesh.Arithmetic
lattices.COARSE = {
  type = "i32", spacings = 0x1p29, unit_slope = 0x1p30, float = gs.f32, narrow = wrap,
  whole = function(x) return wrap(math.floor(x)) end,
  shear = function(slope, w) return slope * w // (1 << 30) end,
  cross = function(a, b) return gs.f32(a.u * b.v - a.v * b.u) end,
}

---@param x number
---@return number high, number low of at most 26 bits each
local function halves(x)
  local high = x * 0x1p-26 // 1 * 0x1p26
  return high, x - high
end

---Whole numbers in f64. The products of halves and their sums in each bracket are exact, so it does
---not matter which of them a compiler fuses.
---@type gpusim.mesh.Arithmetic
lattices.FINE = {
  type = "f64", spacings = 0x1p49, unit_slope = 1.0, float = gs.f64, narrow = gs.f64,
  whole = function(x) return gs.f64(x) // 1 end,
  shear = function(slope, w) return slope * w // 1 end,
  cross = function(a, b)
    local au, au_low = halves(a.u)
    local av, av_low = halves(a.v)
    local bu, bu_low = halves(b.u)
    local bv, bv_low = halves(b.v)
    return (au * bv - av * bu) + (au * bv_low + au_low * bv - av * bu_low - av_low * bu)
      + (au_low * bv_low - av_low * bu_low)
  end,
}

---@class gpusim.mesh.Lattice: gpusim.mesh.Arithmetic
---@field points gpusim.Array x, y, z and a pad, for one wide load
---@field centre number[]
---@field spacing number

---@param draft gpusim.mesh.Draft
---@param arithmetic gpusim.mesh.Arithmetic
---@return gpusim.mesh.Lattice
function lattices.new(draft, arithmetic)
  local centre, spacing, points = {}, draft.size / arithmetic.spacings, lists.zeros(4 * #draft.x)
  for axis, values in ipairs { draft.x, draft.y, draft.z } do
    local lo, hi = draft.lo[axis], draft.hi[axis]
    local middle = (lo + hi) / 2
    for point = 1, #values do
      local value = values[point]
      if value >= lo and value <= hi then -- or else it is unused
        points[4 * point - 4 + axis] = ((value - middle) / spacing + 0.5) // 1
      end
    end
    centre[axis] = middle
  end
  local lattice = { points = lists.to_array(points, arithmetic.type, 4), centre = centre,
    spacing = spacing }
  for name, member in pairs(arithmetic) do lattice[name] = member end
  return lattice --[[@as gpusim.mesh.Lattice]]
end

---@class gpusim.mesh.Line
---@field axis integer the one that it follows most closely, called w
---@field sense number 1 or -1, as w rises or falls along it
---@field slope_u number
---@field slope_v number
---@field u number where it passes w = 0
---@field v number
---@field distance number along it, there
---@field stride number the distance for each spacing in w

---A point as a line sees it.
---@class gpusim.mesh.Corner
---@field id integer
---@field u number
---@field v number
---@field distance number

---Turns the axes cyclically, so that `axis` comes last.
---@param axis integer
---@param x number
---@param y number
---@param z number
---@return number, number, number
function lattices.turned(axis, x, y, z)
  return axis == 1 and y or axis == 2 and z or x, axis == 1 and z or axis == 2 and x or y,
    axis == 1 and x or axis == 2 and y or z
end
local turned = lattices.turned

---A line that passes far from the mesh is moved closer, so that it fits the lattice and still
---misses.
---@param lattice gpusim.mesh.Lattice
---@param origin gpusim.Vec
---@param direction gpusim.Vec of length 1
---@return gpusim.mesh.Line
function lattices.line(lattice, origin, direction)
  local float, centre, scale = lattice.float, lattice.centre, 1 / lattice.spacing
  local x, y, z = math.abs(direction.x), math.abs(direction.y), math.abs(direction.z)
  local axis = x > y and x > z and 1 or y > z and 2 or 3
  local du, dv, dw = turned(axis, float(direction.x), float(direction.y), float(direction.z))
  local u, v, w = turned(axis, float(origin.x) - centre[1], float(origin.y) - centre[2],
    float(origin.z) - centre[3])
  local slope_u, slope_v, far = du / dw, dv / dw, 1.25 * lattice.spacings
  if not gs.isfinite(u + v + w + slope_u + slope_v) then
    error("a ray needs a finite point, and a finite direction that is not zero", 0)
  end
  local function place(offset)
    return lattice.whole(math.max(-far, math.min(offset * scale + 0.5, far)))
  end
  local function slope(value)
    return lattice.type == "f64" and value or lattice.whole(value * lattice.unit_slope)
  end
  return {
    axis = axis, sense = dw > 0 and 1 or -1, slope_u = slope(slope_u), slope_v = slope(slope_v),
    u = place(u - slope_u * w), v = place(v - slope_v * w),
    distance = -w / dw, stride = lattice.spacing / dw,
  }
end

---@param lattice gpusim.mesh.Lattice
---@param id integer
---@return number, number, number
function lattices.point(lattice, id)
  local points, narrow = lattice.points, lattice.narrow
  return narrow(points:get(id, 1)), narrow(points:get(id, 2)), narrow(points:get(id, 3))
end

---u, v and the distance are right-handed.
---@param lattice gpusim.mesh.Lattice
---@param line gpusim.mesh.Line
---@param id integer
---@return gpusim.mesh.Corner
function lattices.project(lattice, line, id)
  local u, v, w = turned(line.axis, lattices.point(lattice, id))
  return {
    id = id,
    u = lattice.narrow((u - lattice.shear(line.slope_u, w) - line.u) * line.sense),
    v = lattice.narrow(v - lattice.shear(line.slope_v, w) - line.v),
    distance = line.distance + lattice.float(w) * line.stride,
  }
end

---Whether the line passes to the left of the edge from a to b. A line that meets the edge counts as
---lying at (ε, ε²), so that it meets no edge and no point.
---@param a gpusim.mesh.Corner
---@param b gpusim.mesh.Corner
---@param cross number of a and b
---@return boolean
function lattices.is_left(a, b, cross)
  return cross > 0 or cross == 0 and (a.v > b.v or a.v == b.v and b.u > a.u)
end

---A face that the line passes through, with its corners anticlockwise around the line.
---@class gpusim.mesh.Gate
---@field a gpusim.mesh.Corner
---@field b gpusim.mesh.Corner
---@field c gpusim.mesh.Corner
---@field ab number the cross product of a and b
---@field bc number
---@field ca number

---@param lattice gpusim.mesh.Lattice
---@param a gpusim.mesh.Corner
---@param b gpusim.mesh.Corner
---@param c gpusim.mesh.Corner
---@return gpusim.mesh.Gate
---@return boolean is_passed whether it is one
function lattices.gate(lattice, a, b, c)
  local ab, bc, ca = lattice.cross(a, b), lattice.cross(b, c), lattice.cross(c, a)
  local is_left = lattices.is_left
  return { a = a, b = b, c = c, ab = ab, bc = bc, ca = ca },
    is_left(a, b, ab) and is_left(b, c, bc) and is_left(c, a, ca)
end

---In the model's precision. The weights have no cancellation, so this is accurate even for a line
---that grazes the face.
---@param gate gpusim.mesh.Gate
---@return number
function lattices.distance_to(gate)
  local first = gate.a.distance
  return lattices.real(first + (gate.ca * (gate.b.distance - first)
    + gate.ab * (gate.c.distance - first)) / (gate.ab + gate.bc + gate.ca))
end

---@param x number
---@return number
function lattices.real(x) return gs.real() == "f32" and gs.f32(x) or x end

return lattices
