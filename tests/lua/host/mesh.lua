-- Meshes from lists: what they hold, which are refused, and rays on the host.
local cases = require "mesh_cases"
local gs = require "gpusim"
local mesh = require "gpusim.mesh"
local t = require "harness"
local vec = require "gpusim.vec"

local CORNER = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }

local function corner_and(more_points, cells)
  local points = { table.unpack(CORNER) }
  table.move(more_points, 1, #more_points, 5, points)
  return { points = points, cells = cells }
end

local function refuses(lists, ...) t.fails(function() mesh.tetrahedra(lists) end, ...) end

local function two_boxes(lo, hi, cubes)
  local points, cells = cases.lists({ 0, 0, 0 }, { 3, 3, 3 }, { 3, 3, 3 })
  return cases.together(points, cells, cases.lists(lo, hi, cubes))
end

local function list(v) return { v:unpack() } end

t.test("rows of simplices find their neighbours", function()
  local function neighbours(rows)
    return { gs.array { type = "i32", shape = { #rows, #rows[1] }, fill = rows }:neighbours() }
  end
  t.equal(neighbours { { 3, 1 }, { 1, 2 } }, { { { 2, -1 }, { -2, 1 } }, { 2, 3 } })
  t.equal(neighbours { { 1, 2, 3 }, { 4, 3, 2 } }, { { { 2, -1, -2 }, { 1, -3, -4 } }, { 2, 3, 5,
    6 } })
  t.equal(neighbours { { 1, 2, 3 }, { 4, 2, 3 } }, { nil, 4 })
  t.equal(neighbours { { 1, 2, 3 }, { 4, 3, 2 }, { 3, 2, 5 } }, { nil, 9 })
  t.fails(function() neighbours { { 1, 0 } } end, "row 1 has 0")
  t.fails(function() neighbours { { 1, 2, 3, 4, 5 } } end, "2 to 4 columns")
end)

t.test("tetrahedra are oriented and measured", function()
  local points = gs.array { shape = { 4, 3 }, fill = CORNER }:scale(2)
  local rows = gs.array { type = "i32", shape = { 3, 4 },
    fill = { { 1, 2, 3, 4 }, { 2, 1, 3, 4 }, { 1, 2, 3, 3 } } }
  t.close({ rows:orient(points) }, { { 4 / 3, 4 / 3, 0 }, { 2 / 3 ^ 0.5, 2 / 3 ^ 0.5, 0 } })
  t.equal(rows, { { 1, 2, 3, 4 }, { 2, 1, 4, 3 }, { 1, 2, 3, 3 } })
  t.fails(function() rows:orient(points:take { 1, 2, 3 }) end, "index 4 is out of range 1..3")
  t.fails(function() rows:orient(rows) end, "f64 points")
end)

t.test("a box has six cells around each cube's diagonal, with x running fastest", function()
  local m = mesh.box { lo = { -1, 0, 2 }, hi = { 1, 6, 3 }, cells = { 2, 3, 4 } }
  t.equal({ #m.cells, #m.points, m.lo, m.hi }, { 144, 60, { -1, 0, 2 }, { 1, 6, 3 } })
  for cell = 1, #m.cells do
    local cube = (cell - 1) // 6
    local first = vec(cube % 2 - 1, cube // 2 % 3 * 2, 2 + cube // 6 / 4)
    local a, b, c, d = m:corners(cell)
    assert(a == first and (c == first + vec(1, 2, 0.25) or d == first + vec(1, 2, 0.25)))
    t.close({ m.volumes:get(cell), (b - a):cross(c - a):dot(d - a) }, { 0.5 / 6, 0.5 })
    t.equal(m:locate(m:centroid(cell)), cell)
  end
  for label, name in ipairs { "xmin", "xmax", "ymin", "ymax", "zmin", "zmax" } do
    local mask, area, outward = m:faces_named(name), 0, { 0, 0, 0 }
    outward[(label + 1) // 2] = label % 2 == 0 and 1 or -1
    for face = 1, #mask do
      t.equal(mask:get(face) == 1, m.faces.labels:get(face) == label)
      if mask:get(face) == 1 then t.equal(list(m:normal(face)), outward) end
      area = area + mask:get(face) * m.faces.areas:get(face)
    end
    t.close(area, ({ 6, 2, 12 })[(label + 1) // 2])
  end
  t.fails(function() m:faces_named "xmim" end, "did you mean 'xmin'")
end)

t.test("inverted cells are mended, and arrays do as well as lists", function()
  local lists = corner_and({ { 1, 1, 1 }, { 9, 9, 9 } }, { { 2, 1, 3, 4 }, { 2, 3, 4, 5 } })
  local m = mesh.tetrahedra { labels = { 7, -2.0 },
    points = gs.array { type = "f32", shape = { 6, 3 }, fill = lists.points, layout = "soa" },
    cells = gs.array { type = "i64", shape = { 2, 4 }, fill = lists.cells } }
  t.equal(m.cells, { { 2, 1, 4, 3 }, { 2, 3, 4, 5 } })
  t.equal(m.neighbours, { { -1, 2, -2, -3 }, { -4, -5, -6, 1 } })
  t.close({ m.volumes, m.labels, m.hi }, { { 1 / 6, 1 / 3 }, { 7, -2 }, { 1, 1, 1 } })
  t.equal(mesh.tetrahedra(lists).cells, m.cells:tolist())
  assert(mesh.is_mesh(m) and not mesh.is_mesh(lists))
end)

t.test("points in a cell and on a face have the moments of a uniform distribution", function()
  local m = mesh.tetrahedra(corner_and({}, { { 1, 2, 3, 4 } }))
  local results = t.with({ backend = "lua" }, function()
    return t.run { samples = 5000, reduce = { moments = gs.tally { shape = { 6 } } },
      integrand = function(_, ctx)
        local p, q = m:point_in(1, ctx.rng), m:point_on(1, ctx.rng)
        t.close(q.x + q.y + q.z, 1)
        for i, value in ipairs { p.x, p.z, p.y ^ 2, p.x * p.z, q.y, q.x * q.z } do
          ctx.out.moments:add(i, value)
        end
      end }
  end).moments
  for i, expected in ipairs { 1 / 4, 1 / 4, 1 / 10, 1 / 20, 1 / 3, 1 / 12 } do
    t.consistent({ value = results.value:get(i), stderr = results.stderr:get(i) }, expected)
  end
end)

t.test("a ray knows the face ahead, and turns or reflects there", function()
  local m = mesh.tetrahedra(corner_and({ { 1, 1, 1 } }, { { 1, 2, 3, 4 }, { 2, 3, 4, 5 } }))
  local ray, third = m:enter(vec(0.25, 0.25, -2), vec(0, 0, 5)), 3 ^ -0.5
  t.close({ ray.cell, ray.from, ray.to, ray.beyond, ray:face() }, { 1, 2, 2.5, 2 })
  t.close(list(ray:normal()), { third, third, third })
  t.fails(function() ray:reenter() end, "only a ray at the boundary")
  t.fails(function() ray:turn(vec(1, 0, 0), 1) end, "between ray.from and ray.to")
  ray:reflect()
  t.close({ ray.cell, list(ray.direction), ray.to }, { 1, { -2 / 3, -2 / 3, 1 / 3 }, 0.375 })
  ray:turn(vec(0, 0, -1), 0.15)
  t.close({ list(ray:point()), list(ray:normal()) }, { { 0.15, 0.15, 0 }, { 0, 0, -1 } })
  t.equal({ ray:cross(), ray:reenter(), m.faces.cells:get(ray:face()) }, { false, false, 1 })
  t.equal({ m:enter(vec(1e30, 0, 0), vec(0, 1, 1)), m:enter(vec(0.2, 0.2, -1), vec(0, 0, -1)) }, {})
  t.fails(function() m:ray(1, vec(2, 0, 0), vec(0, 0, 1)) end, "not in cell 1")
  t.fails(function() m:ray(1, vec(0.5, 0.4, 0.4), vec(1, 1, 1)) end, "not in cell 1")
  t.fails(function() m:ray(2, vec(0.1, 0.1, 0.1), vec(1, 1, 1)) end, "not in cell 2")
  t.fails(function() m:ray(1, vec(0, 0, 0), vec(0, 0, 0)) end, "direction that is not zero")
  t.fails(function() m:ray(1, { 0, 0, 0 }, vec(0, 0, 1)) end, "must be a vector")
  t.fails(function() m:ray(m:locate(vec(2, 0, 0)), vec(2, 0, 0), vec(0, 0, 1)) end,
    "outside the mesh")
end)

t.test("bad lists are refused", function()
  refuses(corner_and({}, { { 0, 1, 2, 3 } }), "cell 1 has the corner 0", "from 1 to 4")
  refuses(corner_and({}, { { 1, 2, 3, 3.5 } }), "cell 1 has the corner 3.5")
  refuses(corner_and({}, { { 1, 2, 3 } }), "cell 1 of mesh.tetrahedra must be a list")
  refuses(corner_and({}, {}), "has no tetrahedra")
  refuses(corner_and({ { 0, 0 / 0, 0 } }, { { 1, 2, 3, 5 } }), "point 5 has the coordinate")
  refuses({ points = gs.array { shape = { 3, 4 } }, cells = {} }, "need the shape {n, 3}")
  refuses({ points = CORNER, cells = { { 1, 2, 3, 4 } }, labels = { 1, 2 } }, "one for each cell")
  refuses({ points = CORNER, cells = { { 1, 2, 3, 4 } }, labels = { 0.5 } }, "the label of cell 1")
  t.fails(function() cases.lists({ 0, 0, 0 }, { 1, 0, 1 }, { 1, 1, 1 }) end, "above `lo` in y")
  t.fails(function() cases.lists({ 0, 0, 0 }, { 1, 1, 1 }, { 1e4, 1e4, 1e4 }) end, "the limit")
end)

t.test("degenerate cells are refused", function()
  local degenerate = "cell 2 is degenerate"
  refuses(corner_and({ { 0.1, 0.7, 0.2 } }, { { 1, 2, 3, 4 }, { 2, 3, 4, 5 } }), degenerate)
  refuses(corner_and({}, { { 1, 2, 3, 4 }, { 2, 3, 4, 4 } }), degenerate)
  refuses(corner_and({}, { { 1, 2, 3, 4 }, { 2, 2, 2, 2 } }), degenerate)
  refuses(corner_and({}, { { 1, 1, 1, 1 } }), "cell 1 is degenerate")
end)

t.test("cells that do not conform are refused", function()
  local first = { 1, 2, 3, 4 }
  refuses(corner_and({ { 1, 1, 1 }, { 2, 2, 2 } }, { first, { 2, 3, 4, 5 }, { 2, 3, 4, 6 } }),
    "cell 1, cell 2 and cell 3 share the face")
  for _, off in ipairs { 0, 1e-7, -1e-7 } do
    refuses(corner_and({ { 1, 1, 1 }, { 0.5, 0.5 + off, 0 } }, { first, { 2, 6, 4, 5 }, { 6, 3, 4,
      5 } }),
      "cell 1 and cell", "point 6 is a hanging node, on a face of cell 1")
    refuses(corner_and({ { 1, 1, 1 }, { 1 + off, 0, 0 } }, { first, { 6, 3, 4, 5 } }),
      "cell 1 and cell 2 do not conform", "are duplicates")
  end
  refuses(two_boxes({ 3, 0, 0 }, { 4, 3, 3 }, { 1, 3, 3 }), "are duplicates")
  refuses(two_boxes({ 3, 1.5, 1.1 }, { 4, 1.8, 1.2 }, { 1, 1, 1 }), "hanging node")
  -- Two pyramids cut their common base along different diagonals.
  refuses(corner_and({ { 1, 1, 0 }, { 0, 0, -1 } },
    { first, { 2, 3, 5, 4 }, { 1, 2, 5, 6 }, { 1, 3, 5, 6 } }), "do not share a whole face")
end)

t.test("cells that overlap are refused", function()
  local first = { 1, 2, 3, 4 }
  refuses(corner_and({}, { first, { 4, 2, 3, 1 } }), "cell 1 and cell 2 overlap")
  refuses(corner_and({ { 0.1, 0.1, 0.1 } }, { first, { 2, 3, 4, 5 } }), "on the same side")
  refuses(corner_and({ { 0.2, 0.2, 0.1 }, { 0.5, -1, 0.1 } }, { first, { 1, 4, 5, 6 } }), "overlap")
  refuses(corner_and({ { 0.2, 0.1, 0.1 }, { 0.1, 0.2, 0.1 }, { 0.1, 0.1, 0.2 } },
    { first, { 1, 5, 6, 7 } }), "overlap")
  refuses(two_boxes({ 1.1, 1.2, 1.3 }, { 1.6, 1.7, 1.8 }, { 1, 1, 1 }), "overlap")
  refuses(two_boxes({ 2.99, 2.98, 2.97 }, { 5, 5, 5 }, { 1, 1, 1 }), "overlap")
  refuses(two_boxes({ 2, 2, 2 }, { 5, 5, 5 }, { 3, 3, 3 }), "is broken")
  local points, cells = cases.lists({ 0, 0, 0 }, { 3, 3, 3 }, { 3, 3, 3 })
  points[22][1] = 2.5 -- an inner point that has moved past its neighbours
  refuses({ points = points, cells = cells }, "overlap")
end)

t.test("cavities, islands, thin plates and cubes that meet at an edge are accepted", function()
  local function volume(lists) return mesh.tetrahedra(lists).volumes:sum() end
  local function ring(i, j, k)
    return math.max(math.abs(i - 2), math.abs(j - 2), math.abs(k - 2))
  end
  t.close(volume(cases.cubes({ 5, 5, 5 }, function(...) return ring(...) ~= 1 end)), 99)
  t.close(volume(cases.cubes({ 3, 3, 3 }, function(i, j, k) return (i + j + k) % 2 == 0 end)), 14)
  t.close(volume(two_boxes({ 3.001, 0, 0 }, { 4.001, 3, 3 }, { 1, 2, 2 })), 36)
  local points, cells = cases.lists({ 1e3, 0, 0 }, { 1001, 1, 1e-8 }, { 3, 3, 2 })
  t.close(volume { points = points, cells = cells } * 1e8, 1)
end)
