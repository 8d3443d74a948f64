-- In a large grid, the voxels where a narrow beam enters are a hot spot.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"

local SIZE = { 160, 20, 200 }

local function tissue(source, changes)
  local options = {
    size = SIZE, source = source, media = { { mua = 0.02, mus = 0.5, g = 0.8 } }, batches = 2,
    shapes = { photon.layer { label = 0, from = 0, to = 50 } },
  }
  for key, value in pairs(changes or {}) do options[key] = value or nil end
  return options
end

local function spot_of(options) return photon.model(options).reduce.volume.spot end
local function has_spot(options) return spot_of(options) ~= nil end

t.test("Beer's law holds before, in and after the spot", function()
  local options = tissue(photon.pencil { position = { 70.5, 9.5, -3 } },
    { media = { { mua = 0.02 } }, output = "energy" })
  t.equal(has_spot(options), true)
  local volume = tools.run(options, 64).volume.value
  for k = 1, SIZE[3] do
    local absorbed = k > 50 and math.exp(-0.02 * (k - 51)) * (1 - math.exp(-0.02)) or 0
    t.near(volume:get(71, 10, k, 1), absorbed, 1e-6, "depth " .. k)
  end
  t.close(volume:sum(), 1 - math.exp(-0.02 * 150), 1e-5)
end)

t.test("the maps are those of a source that is not known to be narrow", function()
  local cone = photon.cone { position = { 157, 2, 205 }, direction = { -1, 0, -3 }, half_angle = 1 }
  local changes = { time = { stop = 2e-10, gates = 2 }, surface = true, real = "f64" }
  local with, without = tissue(cone, changes), tissue(function(rng) return cone(rng) end, changes)
  t.equal({ has_spot(with), has_spot(without) }, { true, false })
  with, without = tools.run(with, 3000), tools.run(without, 3000)
  for _, name in ipairs { "volume", "surface" } do
    t.close(with[name].value:sum(), without[name].value:sum(), 1e-12)
  end
  local errors, expected_errors = 0, 0
  for i = 120, SIZE[1] do
    for k = 160, SIZE[3] do
      local cell, expected = tools.cell(with.volume, i, 3, k, 1),
        tools.cell(without.volume, i, 3, k, 1)
      t.close(cell.value, expected.value, 1e-12)
      errors, expected_errors = errors + cell.stderr, expected_errors + expected.stderr
    end
  end
  t.near(errors / expected_errors, 1, 0.3, "the errors, which come from other batches")
end)

t.test("the spot lies where the beam meets a medium", function()
  local spot = spot_of(tissue(photon.pencil { position = { 70.5, 9.5, -3 } }))
  for axis, entry in ipairs { 71, 10, 51 } do
    assert(spot.first[axis] <= entry and entry <= spot.last[axis])
  end
end)

t.test("wide beams, small grids and beams that miss have none", function()
  local position = { 70, 10, 0 }
  t.equal(has_spot(tissue(photon.disk { position = position, radius = 2 })), true)
  t.equal(has_spot(tissue(photon.spread(photon.pencil { position = position }, math.cos))), true)
  t.equal(has_spot(tissue(photon.disk { position = position, radius = 9 })), false)
  t.equal(has_spot(tissue(photon.slit { position = position, edge = { 50, 0, 0 } })), false)
  t.equal(has_spot(tissue(photon.pencil { position = { -1, 10, 0 } })), false)
  t.equal(has_spot(tools.benchmark("cube60")), false)
end)

t.test("a kernel can make narrow sources of its own", function()
  local options = tissue(function(rng)
    local angle = math.pi * (rng:integer(1) - 1)
    local pencil = photon.pencil { position = { 70.5, 9.5, 0 } }
    return photon.spread(pencil, function() return angle end)(rng)
  end, { media = { { mua = 0.02 } }, output = "none" })
  t.close(tools.run(options, 64).absorbed.value, 1 - math.exp(-0.02 * 150), 1e-5)
end)

t.test("labels may depend on a param", function()
  local depth = gs.param("depth", 7)
  local options = tissue(photon.pencil { position = { 70.5, 9.5, 0 } }, { shapes = false,
    labels = function(_, _, k) return k > depth() and 1 or 0 end, media = { { mua = 0.02 } } })
  t.close(tools.run(options, 64).absorbed.value, 1 - math.exp(-0.02 * 193), 1e-5)
end)
