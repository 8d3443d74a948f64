-- Walks in a plane, through voxels of two media and with the similarity relation, and their paths.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"
local variants = require "variants"
local vec = require "gpusim.vec"

local N, LIGHT_SPEED = variants.size(nil, 20000, 2000000), 299.792458e9

local function mean_of(list)
  local sum, squares = 0, 0
  for _, x in ipairs(list) do sum, squares = sum + x, squares + x * x end
  return { value = sum / #list, stderr = math.sqrt((squares - sum ^ 2 / #list)) / #list }
end

-- The points of each trajectory.
local function paths_of(results)
  local points, paths = t.as_lists(results.trajectories.value), {}
  for i, number in ipairs(points.photon) do
    paths[number] = paths[number] or {}
    table.insert(paths[number], { at = vec(points.x[i], points.y[i], points.z[i]),
      weight = points.weight[i], time = points.time[i] })
  end
  return paths
end

for _, estimator in ipairs { "marks", "track" } do
  -- A direction is remembered as exp(-mus (1 - g) s), in a plane and in space, and also by the
  -- similar medium. That gives the mean square distance.
  t.test("trajectories spread as a persistent random walk, with " .. estimator, function()
    local length, is_flat = 12, estimator == "track"
    local paths = paths_of(tools.short_run({ size = { 40, is_flat and 1 or 40, 40 },
      media = { { mua = 0.1, mus = 1, g = 0.6, n = 1.5 } }, estimator = estimator, output = "none",
      source = photon.pencil { position = { 20, is_flat and 0.5 or 20, 20 } },
      plane = is_flat and "xz" or nil, isotropic_after = not is_flat and 0 or nil,
      time = { stop = length * 1.5 / LIGHT_SPEED }, trajectories = { photons = N // 4 } }, N))
    local squares, scatterings = {}, {}
    t.equal(#paths, N // 4)
    for number, path in ipairs(paths) do
      local flown = 0
      for i = 2, number <= 100 and #path or 0 do
        flown = flown + (path[i].at - path[i - 1].at):norm()
        t.close(path[i].weight, math.exp(-0.1 * flown), 1e-4)
        t.near(path[i].time * LIGHT_SPEED / 1.5, flown, 1e-3)
        assert(not is_flat or path[i].at.y == 0.5)
      end
      t.close(path[#path].time * LIGHT_SPEED / 1.5, length, 1e-5)
      squares[number], scatterings[number] = (path[#path].at - path[1].at):norm2(), #path - 2
    end
    t.consistent(mean_of(squares), 2 * (0.4 * length - 1 + math.exp(-0.4 * length)) / 0.4 ^ 2)
    t.consistent(mean_of(scatterings), (is_flat and 1 or 0.4) * length)
  end)
end

for _, estimator in ipairs { "marks", "track" } do
  t.test("trajectories are straight between points, also at walls, with " .. estimator, function()
    local results = t.with({ backend = "lua" }, function()
      return tools.run({ size = { 3, 3, 4 }, estimator = estimator, output = "none",
        media = { { mua = 0.1, mus = 0.5, n = 1.5 }, { mua = 0.1, mus = 0.5, n = 2 } },
        shapes = { photon.layer { label = 2, from = 2, to = 4 } }, boundary = { ["-x"] = "mirror" },
        source = photon.isotropic { position = { 1.3, 1.6, 1.2 } }, trajectories = true }, 20)
    end)
    for _, path in ipairs(paths_of(results)) do
      local flown = 0
      for i = 2, #path do flown = flown + (path[i].at - path[i - 1].at):norm() end
      t.close(path[#path].weight, math.exp(-0.1 * flown), 1e-5)
    end
  end)
end

t.test("a split plane refracts about its own normal, on the way in and out", function()
  -- A slab of glass between two slanting planes, with nothing around it.
  local normal, n, mua = vec(0.6, 0, 0.8), 1.5, 0.1
  local function height(i, j, k) return normal:dot(vec(i, j, k) - 0.5) end
  local labels = gs.array { type = "u8", shape = { 12, 1, 16 }, fill = function(...)
    return height(...) > 6.7 and height(...) < 10.3 and 1 or 0
  end }
  local results = tools.short_run({ labels = labels, media = { { mua = mua, n = n } },
    specular = true,
    split = function(i, j, k)
      local is_top = height(i, j, k) < 8.5
      local gap = (is_top and 6 or 11) - height(i, j, k)
      return math.abs(gap) <= 0.7 and 1 or 0, 0.5 + gap * normal, (is_top and 2 or -2) * normal
    end,
    source = photon.pencil { position = { 4.1, 0.5, 0 } }, record = { scatters = false },
    detectors = { { position = { 6, 0, 10 }, radius = 3 } } }, N // 10)
  local cosine = math.sqrt(1 - (0.6 / n) ^ 2)
  local reflectance = (((0.8 - n * cosine) / (0.8 + n * cosine)) ^ 2
    + ((cosine - n * 0.8) / (cosine + n * 0.8)) ^ 2) / 2
  t.close(results.specular.value, reflectance / (1 - reflectance), 1e-5)
  t.consistent(results.detected, 1 - reflectance)
  local records = t.as_lists(results.records.value)
  t.near({ records.vx[1], records.vz[1] }, { 0, 1 }, 1e-5)
  t.close(records.path1[1], 5 / cosine, 1e-5)
  t.close(normal:dot(vec(records.x[1], 0, records.z[1])), 11, 1e-5)
end)

t.test("under even light, the fluence in split voxels follows the volume of each part", function()
  local faces, edge = {}, 3
  for axis = 1, 3 do
    local function along(shift)
      return vec((axis + shift) % 3 == 0 and 1 or 0, (axis + shift) % 3 == 1 and 1 or 0,
        (axis + shift) % 3 == 2 and 1 or 0)
    end
    for side = 0, 1 do
      table.insert(faces, photon.planar { position = side * edge * along(0), focus = "lambertian",
        direction = (1 - 2 * side) * along(0), edge1 = edge * along(1), edge2 = edge * along(2) })
    end
  end
  -- The plane cuts a corner with a sixth of the volume off the middle voxel.
  local results = tools.short_run({ size = { edge, edge, edge }, source = faces,
    media = { { mus = 0.5 }, { mus = 2, n = 1.6 } }, split = function(i, j, k)
      return i == 2 and j == 2 and k == 2 and 2 or 0, vec(1, 0, 0), vec(-1, -1, -1)
    end }, 5 * N)
  t.consistent(tools.cell(results.volume, 2, 2, 2, 1), 4 * (5 / 6 + 1.6 ^ 2 / 6) / (6 * edge ^ 2))
end)

t.test("a mixed voxel is one of its media, and a photon that misses is drawn again", function()
  local results = tools.short_run({ size = { 1, 1, 3 },
    media = { { mua = 0.1 }, { mua = 1 } },
    mix = function(_, _, k) return 2, 0.25 * (k - 1) end, relaunch = true, void_time = false,
    source = photon.slit { position = { 0, 0.5, -50 }, edge = { 4, 0, 0 } },
    time = { stop = 4 / LIGHT_SPEED } }, N)
  local function survival(share) return (1 - share) * math.exp(-0.1) + share * math.exp(-1) end
  t.consistent(results.transmittance, survival(0) * survival(0.25) * survival(0.5))
  t.equal(results.launched.value, 1)
end)

for estimator, edge in pairs { track = 1, marks = 7 } do
  t.test(("photons leave exactly on a face of %d^3 voxels"):format(edge), function()
    local records = t.as_lists(tools.short_run({ size = { edge, edge, edge }, estimator = estimator,
      media = { { mus = 3 } }, source = photon.isotropic { position = { 0.3, 0.6, 0.9 } },
      detectors = { { position = { 0, 0, 0 }, radius = 2 * edge } } }, 2000).records.value)
    t.equal(#records.x, 2000)
    for i = 1, 2000 do
      local x, y, z = records.x[i], records.y[i], records.z[i]
      local least, greatest = math.min(x, y, z), math.max(x, y, z)
      assert(least >= 0 and greatest <= edge and (least == 0 or greatest == edge))
    end
  end)
end
