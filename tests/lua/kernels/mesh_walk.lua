-- Rays through shapes whose chords are known, from the places and along the lines that round worst.
-- Kernels with a walk are slow to compile, so `lua` and `cpu` share the cases, and `cuda` has all.
local cases = require "mesh_cases"
local gs = require "gpusim"
local mesh = require "gpusim.mesh"
local t = require "harness"
local variants = require "variants"
local vec = require "gpusim.vec"

local LO, HI, CUBES, NAMES = { -0.3, 0.1, 0.2 }, { 0.9, 0.7, 1.1 }, { 4, 2, 3 }, { "x", "y", "z" }
local REALS = ({ lua = { "f64" }, cpu = { "f32" }, cuda = { "f32", "f64" } })[t.backend]
local ROUNDING, TUNING = { f32 = 2e-6, f64 = 2e-12 }, { simd = false }

local function same(v) return v end
local function dot(v, w) return v.x * w.x + v.y * w.y + v.z * w.z end

-- A reflection in a slanted plane, which is its own inverse.
local function slanted(v)
  local normal = vec(2 / 7, 3 / 7, 6 / 7)
  return v - normal * (2 * dot(v, normal))
end

-- The least and greatest distance to the surface of a box whose walls are known to `margin`.
local function chords(point, direction, margin, is_exact)
  local least, greatest = math.huge, math.huge
  for axis, name in ipairs(NAMES) do
    local speed, below, above = math.abs(direction[name]), point[name] - LO[axis],
      HI[axis] - point[name]
    local ahead = direction[name] > 0 and above or below
    if speed > 0 then
      least = math.min(least, (ahead - margin) / speed)
      greatest = math.min(greatest, (ahead + margin) / speed)
    end
    local grazes = speed < 100 * margin and math.min(below, above) < margin
    if grazes and not (is_exact and speed == 0) then least = 0.0 end
  end
  return least, greatest
end

-- For each cell, planes that have it on their inner side: its bounding box and its larger faces.
local function bounds_of(m)
  local bounds = gs.array { shape = { #m.cells, 10, 4 } }
  for cell = 1, #m.cells do
    local c = { m:corners(cell) }
    for plane = 1, 10 do
      local normal = vec(0, 0, 0)
      if plane <= 6 then
        normal[NAMES[plane % 3 + 1]] = plane <= 3 and 1 or -1
      else
        local first = c[plane % 4 + 1]
        normal = (c[(plane + 1) % 4 + 1] - first):cross(c[(plane + 2) % 4 + 1] - first)
        normal = normal:normalized() * (plane % 2 == 0 and -1 or 1)
      end
      local height = math.max(dot(normal, c[1]), dot(normal, c[2]), dot(normal, c[3]),
        dot(normal, c[4]))
      for k, value in ipairs { normal.x, normal.y, normal.z, height } do
        bounds:set(cell, plane, k, value)
      end
    end
  end
  return bounds
end

-- A corner, or the middle of an edge, a face or the cell; and a direction of the grid, or any.
local function awkward_start(m, rng, turned)
  local cell, subset = rng:integer(#m.cells), rng:integer(15)
  local sum, count = vec(0.0, 0.0, 0.0), 0
  for k, corner in ipairs { m:corners(cell) } do
    if subset >> k - 1 & 1 == 1 then sum, count = sum + corner, count + 1 end
  end
  local direction = vec(rng:integer(5) - 3.0, rng:integer(5) - 3.0, rng:integer(5) - 3.0)
  if dot(direction, direction) == 0 or rng:uniform() < 0.2 then direction = vec.isotropic(rng) end
  return cell, sum / count, turned(direction)
end

local function walk_awkwardly(lists, real, turned)
  for i, point in ipairs(lists.points) do
    lists.points[i] = { turned(vec(table.unpack(point))):unpack() }
  end
  local m, margin = mesh.tetrahedra(lists), ROUNDING[real]
  local bounds = bounds_of(m)
  local results = t.run {
    samples = variants.size(150, 40000, 10000000), real = real, max_steps = #m.cells,
      tuning = TUNING,
    reduce = { miss = gs.max(), stray = gs.max(), unlinked = gs.count() },
    source = function(ctx) return { ray = m:ray(awkward_start(m, ctx.rng, turned)),
      bounces = 0 } end,
    step = function(state, ctx)
      local ray, is_linked = state.ray, false
      local cell, first, last = ray.cell, ray:point(ray.from), ray:point()
      for plane = 1, ray:length() > 0 and 10 or 0 do
        local normal = vec(bounds:get(cell, plane, 1), bounds:get(cell, plane, 2),
          bounds:get(cell, plane, 3))
        ctx.out.stray:add(math.max(dot(normal, first), dot(normal, last)) - bounds:get(cell, plane,
          4))
      end
      for k = 1, 4 do is_linked = is_linked or m.neighbours:get(cell, k) == ray.beyond end
      if not is_linked or ray:length() < 0 then ctx.out.unlinked:add() end
      if ray:cross() then return true end
      local least, greatest = chords(turned(ray.origin), turned(ray.direction), margin,
        turned == same)
      ctx.out.miss:add(math.max(ray.to - greatest, least - ray.to, 0.0))
      ray:reflect()
      state.bounces = state.bounces + 1
      return state.bounces < 3
    end,
  }
  t.equal(results.unlinked.value, 0)
  t.near(results.miss.value, 0, margin, "the chord in " .. real)
  t.near(results.stray.value, 0, margin, "the distance from the cell in " .. real)
end

local function box()
  local points, cells = cases.lists(LO, HI, CUBES)
  return { points = points, cells = cells }
end

local function slivers()
  local lists = box()
  return cases.with_slivers(lists.points, lists.cells, 1e-10)
end

t.test("rays along faces and edges keep to their cells and reach the wall", function()
  for _, real in ipairs(REALS) do walk_awkwardly(box(), real, same) end
end)

t.test("so do rays among slivers", function()
  for _, real in ipairs(REALS) do walk_awkwardly(slivers(), real, same) end
end)

t.test("and rays in a mesh that lies askew", function()
  for _, real in ipairs(t.backend == "cpu" and {} or REALS) do
    walk_awkwardly(box(), real, slanted)
    walk_awkwardly(slivers(), real, slanted)
  end
end)

-- A box of 3 by 2 by 3 with a tunnel along y. Lines along x at z = 1.5 cross it twice.
local function is_solid(i, _, k) return i ~= 1 or k ~= 1 end
local tube = mesh.tetrahedra(cases.cubes({ 3, 2, 3 }, is_solid))

t.test("rays enter from anywhere, also along the surface, and points find their cells", function()
  for _, real in ipairs(REALS) do
    local results = t.run {
      samples = 9 * 7 * 9, real = real, tuning = TUNING,
      reduce = { miss = gs.max(), wrong = gs.count(), found = gs.count() },
      integrand = function(n, ctx)
        local point = vec((n - 1) % 9, (n - 1) // 9 % 7, (n - 1) // 63) / 2 - 0.5
        local ray, length = tube:enter(point, vec(2, 0, 0)), 0.0
        local goes_on = ray ~= nil
        while ray and goes_on do
          length, goes_on = length + ray:length(), ray:cross() or ray:reenter()
        end
        local is_level = math.abs(point.y - 1) <= 1 and math.abs(point.z - 1.5) <= 1.5
        local full = is_level and math.max(3 - math.max(point.x, 0.0), 0.0) or 0.0
        local hollow = is_level and full - math.max(2 - math.max(point.x, 1.0), 0.0) or 0.0
        local height = math.abs(point.z - 1.5) -- either is right along the tunnel's walls
        ctx.out.miss:add(math.min(height >= 0.5 and math.abs(length - full) or math.huge,
          height <= 0.5 and math.abs(length - hollow) or math.huge))

        local cell = tube:locate(point)
        if cell then
          local offset = tube:centroid(cell) - point
          ctx.out.found:add()
          if math.max(math.abs(offset.x), math.abs(offset.y), math.abs(offset.z)) > 0.75 then
            ctx.out.wrong:add()
          end
        end
      end,
    }
    t.near(results.miss.value, 0, 3 * ROUNDING[real])
    t.equal({ results.found.value, results.wrong.value }, { 7 * 5 * 7 - 5, 0 })
  end
end)

t.test("lesson 15: the mean path is 4V/S, and the fluence is even", function()
  local file = t.source_folder .. "/tests/cli/meshes/gmsh_41_text.msh"
  local results = gs.run(t.example("15_mean_path", { mesh = file }),
    { samples = variants.size(500, 100000, 20000000), stream = 0 })
  t.close(results.cauchy, 4 * 1.5 / 9)
  t.consistent(results.mean_path, 4 * 1.5 / 9)
  local squares, fluence = 0, results.fluence
  for cell = 1, #fluence.value do
    squares = squares + (fluence.value:get(cell) - 1) ^ 2 / #fluence.value
  end
  t.near(math.sqrt(squares), 0, variants.size(0.4, 0.03, 0.002))
end)
