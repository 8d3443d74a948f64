-- The walk through boxes and its marks, against closed forms.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"
local vec = require "gpusim.vec"

local N = variants.size(nil, 100000, 20000000)
local LIGHT_SPEED = 299.792458e9
local BATCHES = 64

local function run(options, photons)
  options.estimator, options.batches = "marks", BATCHES
  return tools.run(options, photons or N)
end

-- No cell is 5.5 errors off, and the mean square of those pulls is near 1. Neighbours share
-- photons, so that mean scatters more than it would for independent cells.
local function assert_map(map, expected_at)
  local count, squares = 0, 0
  variants.tabulate(map.value.shape, function(...)
    local cell, expected = tools.cell(map, ...), expected_at(...)
    local place = table.concat({ ... }, " ")
    t.near(cell.value, expected, 5.5 * cell.stderr + 1e-6 * expected, place)
    if cell.stderr > 0 then
      count, squares = count + 1, squares + ((cell.value - expected) / cell.stderr) ^ 2
    end
  end)
  t.near(squares / count, 1, 8 * math.sqrt(2 / count), "the mean square of the pulls")
end

-- Even light from all sides of a cube.
local function all_faces(edge)
  local axes, faces = { vec(1, 0, 0), vec(0, 1, 0), vec(0, 0, 1) }, {}
  for i, axis in ipairs(axes) do
    for side = 0, 1 do
      table.insert(faces, photon.planar { position = side * edge * axis, focus = "lambertian",
        direction = (1 - 2 * side) * axis, edge1 = edge * axes[i % 3 + 1],
        edge2 = edge * axes[(i + 1) % 3 + 1] })
    end
  end
  return faces
end

for _, real in ipairs { "f32", "f64" } do
  -- Without absorption the radiance over n^2 is the same everywhere, whatever scatters.
  t.test("under even light the fluence is 4 n^2 / S, in " .. real, function()
    local edge = 9
    local media = { { mus = 0.4, g = 0.7 }, { mus = 3, g = -0.2, n = 1.3 }, {}, { n = 1.1 } }
    local labels = gs.array { type = "u8", shape = { edge, edge, edge }, fill = function(i, j, k)
      local radius = (vec(i, j, k) - vec(5, 4.5, 5)):norm()
      return radius < 1.2 and 4 or radius < 3 and 2 or k == 8 and 3 or 1
    end }
    local results = run { labels = labels, media = media, source = all_faces(edge), real = real }
    assert_map(results.volume, function(i, j, k)
      return 4 * (media[labels:get(i, j, k)].n or 1) ^ 2 / (6 * edge ^ 2)
    end)
  end)
end

t.test("Beer's law in each voxel and gate, along a slanting ray through empty voxels", function()
  local depth, slant, n, start, width, gates = 12, 0.8, 1.25, 3, 2.7, 5
  local function mua(k) return k <= 5 and 0.05 or 0.4 end
  local results = run {
    size = { 1, 1, depth }, mismatch = false,
    media = { { mua = mua(5), mus = 2, g = 1, n = n }, { mua = mua(6), n = n } },
    shapes = { photon.layer { label = 2, from = 5, to = depth },
      photon.layer { label = 0, from = 0, to = 1 } },
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic", ["-y"] = "mirror", ["+y"] = "mirror" },
    source = photon.pencil { position = { 0.1, 0.1, 0 }, direction = { 0.36, 0.48, slant } },
    time = { start = start / LIGHT_SPEED, stop = (start + gates * width) / LIGHT_SPEED,
      gates = gates }, real = "f64",
  }
  local function path_at(gate) return (start + gate * width - 1 / slant) / n end
  local function survival(path)
    local in_first = math.min(path, 4 / slant)
    return math.exp(-mua(5) * in_first - mua(6) * (path - in_first))
  end
  assert_map(results.volume, function(_, _, k, gate)
    local from = math.max((k - 2) / slant, path_at(gate - 1))
    local to = math.min((k - 1) / slant, path_at(gate))
    return to > from and (survival(from) - survival(to)) / mua(k) or 0
  end)
  t.close(results.timed_out.value, survival(path_at(gates)), 1e-9)
end)

t.test("van de Hulst's slab, with roulette, and what it absorbs by its fluence", function()
  local results = run {
    size = { 1, 1, 1 }, unit = 0.2, media = { { mua = 1, mus = 9, g = 0.75 } }, roulette = 0.7,
    boundary = { ["-x"] = "cyclic", ["+x"] = "cyclic", ["-y"] = "mirror", ["+y"] = "mirror" },
    source = photon.pencil { position = { 0.5, 0.5, -1 } },
  }
  tools.agrees(results.reflectance, 0.09739, 2e-5)
  tools.agrees(results.transmittance, 0.66096, 2e-5)
  tools.agrees(tools.cell(results.volume, 1, 1, 1, 1), (1 - 0.09739 - 0.66096) / 0.2 ^ 3, 4e-3)
end)

t.test("rays along walls and through corners finish, and their records add up", function()
  local rays = { { 1, 1, 1 }, { -1, -1, -1 }, { 1, 1, 0 }, { 0, -1, 1 }, { -1, 0, 0 } }
  local results = run({
    labels = gs.array { type = "u8", shape = { 4, 4, 4 },
      fill = function(i, j, k) return (i + j + k // 2) % 2 + 1 end },
    media = { { mus = 3, g = 1 }, { mus = 3, g = 1 } }, surface = true,
    detectors = { { position = { 2, 2, 2 }, radius = 9 } },
    source = function(rng)
      local direction = vec(table.unpack(rays[rng:integer(#rays)]))
      return vec(2, 2, 2) - 3 * direction, direction:normalized()
    end,
  }, 2000)
  local records, path = t.as_lists(results.records.value), 0
  t.equal(results.records.count, 2000)
  for i = 1, 2000 do
    local x, y, z = records.vx[i], records.vy[i], records.vz[i]
    local speed = math.max(math.abs(x), math.abs(y), math.abs(z))
    t.close(records.path1[i] + records.path2[i], 4 / speed, 1e-5)
    path = path + 4 / speed
  end
  local scatters = results.records.value.scatters1:sum() + results.records.value.scatters2:sum()
  t.near(scatters, 3 * path, 4 * math.sqrt(3 * path))
  t.near(results.volume.value:sum(), path / 2000, 4 * 0.5 / math.sqrt(2000))
  t.close(results.surface.value:sum(), 1, 1e-6)
end)

local function cube(changes)
  local options = { size = { 20, 20, 20 }, media = { { mua = 0.01, mus = 1 } },
    source = photon.pencil { position = { 10, 10, 0 } } }
  for key, value in pairs(changes) do options[key] = value end
  return options
end

t.test("marks are chosen where they pay", function()
  local function has_marks(changes)
    return t.compile(photon.model(cube(changes))).source:find("box_walk.lua", 1, true) ~= nil
  end
  local two = { { mus = 1 }, { mus = 2 } }
  t.equal(has_marks {}, true)
  t.equal(has_marks { media = two, size = { 20, 20, 60 },
    shapes = { photon.layer { label = 2, from = 0, to = 30 } } }, true)
  for what, changes in pairs {
    asked = { estimator = "track" },
    clear = { media = { { mua = 0.01 } } },
    thin = { media = { { mus = 0.1 } } },
    absorbing = { media = { { mua = 1, mus = 1 } } },
    energy = { output = "energy" },
    grainy = { media = two, labels = gs.array { type = "u8", shape = { 20, 20, 20 },
      fill = function(i, j, k) return (i + j + k) % 2 + 1 end } },
    ["too many gates for f32"] = { time = { stop = 1e-9, gates = 2000 }, size = { 13, 13, 13 } },
  } do
    t.equal(has_marks(changes), false, what)
  end
end)

t.test("marks are refused where they cannot be right", function()
  local function refusal(changes, ...)
    changes.estimator = changes.estimator or "marks"
    t.fails(function() photon.model(cube(changes)) end, ...)
  end
  refusal({ optics = { mua = function() return 0.1 end } }, "`optics` gives each voxel")
  refusal({ labels = function() return 1 end }, "`labels` is a function")
  refusal({ size = { 2, 2, 2000 } }, "over 1024 voxels long", 'real = "f64"')
  refusal({ estimator = "collisions" }, "`estimator`")
end)
