-- Rays through boxes, whose chords are known, from the places and along the lines that round worst.
local cases = require "mesh_cases"
local gs = require "gpusim"
local mesh = require "gpusim.mesh"
local t = require "harness"
local vec = require "gpusim.vec"

local LO, HI, CUBES = { -0.3, 0.1, 0.2 }, { 0.9, 0.7, 1.1 }, { 4, 2, 3 }

-- The distance to the box's surface. Where the ray runs along it, rounding may decide.
local function chord(point, direction, margin)
  local distance = math.huge
  for axis, name in ipairs { "x", "y", "z" } do
    local wall = direction[name] > 0 and HI[axis] + margin or LO[axis] - margin
    if direction[name] ~= 0 then
      distance = math.min(distance, (wall - point[name]) / direction[name])
    end
  end
  return math.max(distance, 0.0)
end

-- How far a point is outside a cell's bounding box and the planes of its larger faces.
local function outside(m, cell, point)
  local corners, worst = { m:corners(cell) }, 0.0
  for _, face in ipairs { { 2, 3, 4 }, { 1, 4, 3 }, { 1, 2, 4 }, { 1, 3, 2 } } do
    local first = corners[face[1]]
    local normal = (corners[face[2]] - first):cross(corners[face[3]] - first)
    if normal:norm() > 1e-2 then
      worst = math.max(worst, normal:normalized():dot(point - first))
    end
  end
  for _, name in ipairs { "x", "y", "z" } do
    local a, b, c, d = corners[1][name], corners[2][name], corners[3][name], corners[4][name]
    worst = math.max(worst, point[name] - math.max(a, b, c, d), math.min(a, b, c, d) - point[name])
  end
  return worst
end

-- A corner, or the middle of an edge, a face or the cell; and a direction of the grid, or any.
local function awkward_start(m, rng)
  local cell, subset = rng:integer(#m.cells), rng:integer(15)
  local sum, count = vec(0.0, 0.0, 0.0), 0
  for k, corner in ipairs { m:corners(cell) } do
    if subset >> k - 1 & 1 == 1 then sum, count = sum + corner, count + 1 end
  end
  local direction = vec(rng:integer(5) - 3.0, rng:integer(5) - 3.0, rng:integer(5) - 3.0)
  if direction:norm2() == 0 or rng:uniform() < 0.2 then direction = vec.isotropic(rng) end
  return cell, sum / count, direction
end

local function walk_awkwardly(m, real, tolerance)
  local results = t.run {
    samples = 40000, real = real, max_steps = 4 * #m.cells,
    reduce = { miss = gs.max(), stray = gs.max(), unlinked = gs.count() },
    source = function(ctx) return { ray = m:ray(awkward_start(m, ctx.rng)), bounces = 0 } end,
    step = function(state, ctx)
      local ray = state.ray
      if ray:length() > 0 then
        ctx.out.stray:add(math.max(outside(m, ray.cell, ray:point()),
          outside(m, ray.cell, ray:point(ray.from))))
      end
      local is_linked = false
      for k = 1, 4 do is_linked = is_linked or m.neighbours:get(ray.cell, k) == ray.beyond end
      if not is_linked or ray:length() < 0 then ctx.out.unlinked:add() end
      if ray:cross() then return true end
      ctx.out.miss:add(math.max(ray.to - chord(ray.origin, ray.direction, tolerance),
        chord(ray.origin, ray.direction, -tolerance) - ray.to))
      ray:reflect()
      state.bounces = state.bounces + 1
      return state.bounces < 3
    end,
  }
  t.equal(results.unlinked.value, 0)
  t.near(results.miss.value, 0, tolerance, "the chord")
  t.near(results.stray.value, 0, tolerance, "the distance from the cell")
end

local box = mesh.box { lo = LO, hi = HI, cells = CUBES }
local function slivers(share)
  local points, cells = cases.lists(LO, HI, CUBES)
  return mesh.tetrahedra(cases.with_slivers(points, cells, share))
end

t.test("rays along faces and edges keep to their cells and reach the wall", function()
  walk_awkwardly(box, "f32", 2e-6)
  walk_awkwardly(box, "f64", 1e-13)
end)

t.test("so do rays among slivers", function()
  walk_awkwardly(slivers(1e-10), "f32", 2e-6)
  walk_awkwardly(slivers(1e-10), "f64", 2e-12)
end)
