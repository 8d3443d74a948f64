-- The estimator whose rays start in the prisms. Unfolding the reflections stacks mirror images of
-- the crystal, the slices, into an endless column of prisms over each triangle. At a distance d
-- from the sample point, seen from above, dz / r² = d(cos θ) / (d sin θ), so
--
--   F = 1/4π Σ_triangles ∫ dA ∫ d(cos θ) β ρ mean_λ exp(∫g ds) / (d sin θ).
--
-- A ray draws its column by a pilot ray's importance, and then its slice and prism by their angle
-- and β. Every choice is weighed by its exact probability, and none that can give light has none.
local gs = require "gpusim"
local crystals = require "gpusim.ase.crystal"
local fields = require "gpusim.ase.fields"
local lines = require "gpusim.ase.lines"
local walk = require "gpusim.ase.walk"

local CANDIDATES = 4 -- prisms of its column that a ray chooses among
local LINES_A_RAY, LINES_A_PILOT = 4, 32
local PRISMS_A_STEP = 20 -- spreads the cost of starting rays, for which a whole warp waits
local TICKETS = 1 << 30 -- shared among a point's columns
local LEAST_AMPLIFICATION = 0.05 -- a column may be in plain view although its pilot is not

---@class gpusim.ase.Path
---@field ray gpusim.ase.Ray
---@field excited number ∫β ds outside the cladding
---@field clad number the length inside it
---@field ends_on_mirror boolean
---@field line_shift? number places its wavelengths

---@param origin {x: number, y: number}
---@param point {x: number, y: number}
---@return {x: number, y: number}
local function seen_from(origin, point)
  return { x = point.x - origin.x, y = point.y - origin.y }
end

---A triangle's corners, anticlockwise, each with the twin of the edge that starts there as `left`.
---@param medium gpusim.ase.Medium
---@param triangle integer
---@return table
---@return table
---@return table
local function corners_of(medium, triangle)
  local edges = medium.edges
  return edges:get(3 * triangle - 2), edges:get(3 * triangle - 1), edges:get(3 * triangle)
end

---The greatest |cos θ| at which light can come through a face that lies `height` away.
---@param medium gpusim.ase.Medium
---@param face integer
---@param height number
---@param distance number
---@return number
local function steepest(medium, face, height, distance)
  local mirror = medium.mirrors and medium.mirrors[face]
  if mirror and mirror.is_partial then return 1.0 end
  local direct = height / math.sqrt(height ^ 2 + distance ^ 2)
  return mirror and math.max(direct, mirror.critical_cosine) or direct
end

---@param cosine number
---@return number
local function cosecant(cosine)
  return 1 / math.sqrt(math.max((1 - cosine) * (1 + cosine), 1e-7))
end

---The prism of a column that is seen from a plane at this angle.
---@param medium gpusim.ase.Medium
---@param plane integer
---@param distance number
---@param cosine number
---@return integer layer
---@return boolean is_mirrored whether its slice is upside down
---@return integer planes_between
local function prism_at(medium, plane, distance, cosine)
  local height = math.abs(cosine) * cosecant(cosine) * distance
  local between = gs.i32(math.floor(height / medium.thickness))
  local period = 2 * medium.layers
  local place = gs.i32(cosine > 0 and plane - 1 + between or plane - 2 - between) % period
  return math.min(place + 1, period - place), place >= medium.layers, between
end

---The path to a sample point from a place in a column.
---@param medium gpusim.ase.Medium
---@param origin {x: number, y: number}
---@param plane integer
---@param triangle integer
---@param place {x: number, y: number} seen from the origin
---@param cosine number seen from the origin
---@return gpusim.ase.Path
local function new_path(medium, origin, plane, triangle, place, cosine)
  local distance = math.sqrt(place.x ^ 2 + place.y ^ 2)
  local scale = -cosecant(cosine) / distance
  local ray = walk.new_ray(medium, origin, { x = scale * place.x, y = scale * place.y }, cosine,
    -cosecant(cosine) * distance)

  local a, b, c = corners_of(medium, triangle)
  local at_a, at_b, at_c = walk.sight(ray, a), walk.sight(ray, b), walk.sight(ray, c)
  local right, left, beyond = at_c, at_a, c.left
  if at_a.side <= 0 and at_b.side > 0 then right, left, beyond = at_a, at_b, a.left end
  if at_b.side <= 0 and at_c.side > 0 then right, left, beyond = at_b, at_c, b.left end
  walk.place(ray, triangle, left, right, beyond)

  local layer, is_mirrored, between = prism_at(medium, plane, distance, cosine)
  ray.layer, ray.climb, ray.plane = layer, (cosine > 0) == is_mirrored and 1 or -1, -1.0 * between
  return {
    ray = ray, excited = 0.0, clad = 0.0,
    ends_on_mirror = plane == (cosine > 0 and medium.layers + 1 or 1),
  }
end

---Follows a path through one prism.
---@param medium gpusim.ase.Medium
---@param path gpusim.ase.Path
---@param rng gpusim.Rng
---@return boolean goes_on
local function advance(medium, path, rng)
  local ray = path.ray
  local length = walk.traverse(ray)
  if walk.is_in_cladding(medium, ray) then
    path.clad = path.clad + length
  else
    path.excited = path.excited + length * medium.beta:get(ray.layer, ray.triangle)
  end
  return ray.at < 0 and walk.cross(medium, ray, rng)
end

---ρ exp(∫g ds) of a path that has ended, as a mean over evenly spaced lines.
---@param medium gpusim.ase.Medium
---@param path gpusim.ase.Path
---@param count integer
---@param u number places them
---@param beta number at the sample point
---@return number
---@return number # the same with each line times its gain at that β
local function amplification(medium, path, count, u, beta)
  local ray, sum, with_gain = path.ray, 0.0, 0.0
  if ray.at < 0 then return 0.0, 0.0 end
  count = math.min(count, #medium.lines)
  for i = 1, count do
    local line = lines.at(medium.lines, (i - u) / count)
    local growth = math.exp(line.slope * path.excited - line.loss * (-ray.start - path.clad)
      - medium.cladding_absorption * path.clad + (medium.reflectivity and ray.log_kept or 0))
    sum, with_gain = sum + growth, with_gain + lines.gain(line, beta) * growth
  end
  local share = (path.ends_on_mirror and walk.reflection(medium, ray) or 1) / count
  return share * sum, share * with_gain
end

---The kernels that deal each point's tickets to the columns. All of a point's planes share them.
---@param medium gpusim.ase.Medium
---@param schedule gpusim.ase.Schedule
---@param tickets gpusim.Array a column's are those above [slot, triangle] up to the next entry
---@return fun(): boolean deal
local function ticket_office(medium, schedule, tickets)
  local mesh, slots = medium.crystal.mesh, #schedule.points
  local triangles, height = #mesh.triangles, medium.layers * medium.thickness
  local importance = gs.array { type = "f32", shape = { slots, triangles } }
  local emission = gs.array { type = medium.real, shape = { triangles },
    fill = function(t) return mesh.areas[t] * crystals.mean_beta(medium.crystal, t) end }

  -- A pilot runs through all layers, from the top of the column's axis to the bottom plane.
  local pilots = gs.model {
    name = "ase_pilots", samples = slots * triangles, real = medium.real, math = "fast",
    rng = "philox",
    integrand = function(i, ctx)
      local slot, triangle = gs.i32((i - 1) // triangles + 1), (i - 1) % triangles + 1
      local origin = medium.points:get(schedule.points:get(slot))
      local a, b, c = corners_of(medium, triangle)
      local centroid = seen_from(origin, { x = (a.x + b.x + c.x) / 3, y = (a.y + b.y + c.y) / 3 })
      local distance = math.sqrt(centroid.x ^ 2 + centroid.y ^ 2)
      local rise = height - medium.thickness / 2
      local path = new_path(medium, origin, 1, triangle, centroid,
        rise / math.sqrt(rise ^ 2 + distance ^ 2))
      repeat until not advance(medium, path, ctx.rng)
      local opening = steepest(medium, 1, height / 2, distance)
        + steepest(medium, 2, height / 2, distance)
      importance:set(slot, triangle, emission:get(triangle) * opening / distance
        * (LEAST_AMPLIFICATION + amplification(medium, path, LINES_A_PILOT, 0.5, 0)))
    end,
    reduce = { importance = importance },
  }
  local shares = gs.model {
    name = "ase_tickets", samples = slots,
    integrand = function(slot)
      local total, dealt = 0.0, 0
      for t = 1, triangles do total = total + importance:get(slot, t) end
      local scale = total > 0 and TICKETS / total or 0
      for t = 1, triangles do
        local share = scale > 0 and scale * importance:get(slot, t) or 0
        dealt = dealt + 1 + math.floor(share)
        tickets:set(slot, t + 1, dealt)
      end
    end,
    reduce = { tickets = tickets },
  }
  local is_used = false
  return function()
    if is_used then fields.clear(importance, tickets) end
    is_used = true
    return not (select(2, gs.run(pilots)).partial or select(2, gs.run(shares)).partial)
  end
end

---@param tickets gpusim.Array
---@param slot integer
---@param rng gpusim.Rng
---@return integer triangle
---@return number weight 1 over its probability
local function draw_column(tickets, slot, rng)
  local triangles = tickets.shape[2] - 1
  local total = tickets:get(slot, triangles + 1)
  local ticket, triangle = rng:integer(total), 1
  for halving in gs.unroll(1, math.ceil(math.log(triangles, 2))) do
    local later = math.min(triangle + (1 << math.ceil(math.log(triangles, 2)) - halving), triangles)
    if tickets:get(slot, later) < ticket then triangle = later end
  end
  return triangle, total / (tickets:get(slot, triangle + 1) - tickets:get(slot, triangle))
end

---A place in a triangle. Where the sample point is a corner, its density falls as 1 / d, which
---keeps the variance finite.
---@param medium gpusim.ase.Medium
---@param origin {x: number, y: number}
---@param triangle integer
---@param rng gpusim.Rng
---@return {x: number, y: number} place seen from the origin
---@return number weight 1 over its density
local function draw_place(medium, origin, triangle, rng)
  local a, b, c = corners_of(medium, triangle)
  a, b, c = seen_from(origin, a), seen_from(origin, b), seen_from(origin, c)
  local function is_origin(corner) return corner.x == 0 and corner.y == 0 end
  if is_origin(b) then a, b = b, a elseif is_origin(c) then a, c = c, a end
  local area = math.abs((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)) / 2
  local reach, across = rng:uniform(), rng:uniform()
  if is_origin(a) then area = 2 * reach * area else reach = math.sqrt(reach) end
  return {
    x = a.x + reach * (b.x - a.x + across * (c.x - b.x)),
    y = a.y + reach * (b.y - a.y + across * (c.y - b.y)),
  }, area
end

---Chooses among evenly spaced angles, and so among slices and prisms, in proportion to β / sin θ.
---@param medium gpusim.ase.Medium
---@param plane integer
---@param triangle integer
---@param distance number
---@param rng gpusim.Rng
---@return number cosine
---@return number weight an estimate of ∫ d(cos θ) β / sin θ
local function draw_angle(medium, plane, triangle, distance, rng)
  local lowest = -steepest(medium, 1, (plane - 1) * medium.thickness, distance)
  local highest = steepest(medium, 2, (medium.layers + 1 - plane) * medium.thickness, distance)
  local spacing, shift, sums, sum = (highest - lowest) / CANDIDATES, rng:uniform(), {}, 0.0
  for i in gs.unroll(1, CANDIDATES) do
    local cosine = lowest + (i - shift) * spacing
    local layer = prism_at(medium, plane, distance, cosine)
    sum = sum + medium.beta:get(layer, triangle) * cosecant(cosine)
    sums[i] = sum
  end
  local mark, chosen = sum * rng:uniform(), 1.0
  for i in gs.unroll(1, CANDIDATES - 1) do
    if sums[i] < mark then chosen = i + 1.0 end
  end
  return lowest + (chosen - shift) * spacing, sum * spacing
end

---@param medium gpusim.ase.Medium
---@param schedule gpusim.ase.Schedule
---@return gpusim.ase.Estimator
return function(medium, schedule)
  local tickets = gs.array { type = "i32",
    shape = { #schedule.points, #medium.crystal.mesh.triangles + 1 } }
  return {
    source = function(ctx)
      local point, plane, slot = schedule:sample(ctx.segment)
      local origin = medium.points:get(point)
      local triangle, columns = draw_column(tickets, slot, ctx.rng)
      local place, area = draw_place(medium, origin, triangle, ctx.rng)
      local distance = math.sqrt(place.x ^ 2 + place.y ^ 2)
      local cosine, emission = draw_angle(medium, plane, triangle, distance, ctx.rng)
      local path = new_path(medium, origin, plane, triangle, place, cosine)
      path.line_shift = ctx.rng:uniform()
      return path, columns * area * emission / (4 * math.pi * distance)
    end,
    step = function(path, ctx)
      for _ = 1, PRISMS_A_STEP do
        if not advance(medium, path, ctx.rng) then return false end
      end
      return true
    end,
    score = function(path, beta)
      return amplification(medium, path, LINES_A_RAY, path.line_shift, beta)
    end,
    prepare = ticket_office(medium, schedule, tickets),
    convergence = 0.5,
  }
end
