-- ASE on tetrahedra, against the same crystal as prisms.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local meshes = require "gpusim.mesh"
local t = require "harness"
local variants = require "variants"

local RAYS = variants.size(0, 2000, 100000)

-- β, the cladding and the reflectivity change only where both meshes have faces.
local function crystal(mesh, cladding_key)
  return cases.box {
    mesh = mesh, beta = function(x, _, z) return x < -0.5 and 0.4 or z > 0.75 and 0.1 or 0.25 end,
    emission = { wavelengths = { 1000, 1030, 1040 }, values = { 0, 2.4e-20, 1e-20 } },
    cladding = { [cladding_key] = function(_, y) return y < -0.5 end, absorption = 3 },
    bottom = { inside = 1.83, reflectivity = 0.2 },
    top = { inside = 1.3, reflectivity = function(x) return x > 0 and 0.8 or 0 end },
  }
end

local tetrahedra = crystal(cases.tetrahedra(4, 4), "cells")

-- Simpson's rule over the cube from (0, 0, 0.25) to (0.5, 0.5, 0.5).
local function simpson(plane, point)
  local weight = 1
  for _, index in ipairs { plane - 4, (point - 1) % 9 - 5, (point - 1) // 9 - 5 } do
    weight = weight * (index == 0 and 4 / 6 or math.abs(index) == 1 and 1 / 6 or 0)
  end
  return weight
end

t.test("mirrors, cladding and a spectrum give the same as on prisms", function()
  local prisms = crystal(cases.mesh(9, cases.square(8)), "triangles")
  prisms.sample_beta:fill(0.25, { 1, 1 }, { 9, 81 })
  local on_prisms = gs.run(ase.model { crystal = prisms, rays = 4 * RAYS,
    only = function(plane, point) return simpson(plane, point) > 0 end })
  local results = gs.run(ase.model { crystal = tetrahedra, rays = RAYS })
  for _, name in ipairs { "phi_ase", "dndt" } do
    local expected, found = 0, { value = 0, stderr = 0 }
    for plane = 3, 5 do
      for point = 1, 81 do
        local weight = simpson(plane, point)
        expected = expected + (weight > 0 and weight * on_prisms[name].value:get(plane, point) or 0)
      end
    end
    for cell = 6 * 26 + 1, 6 * 27 do -- one ray may cross all six, so their errors may add
      found.value = found.value + results[name].value:get(cell) / 6
      found.stderr = found.stderr + results[name].stderr:get(cell) / 6
    end
    t.consistent({ value = found.value, stderr = math.max(found.stderr / 1.5, 5e-4 * expected) },
      expected, name)
    assert(found.stderr < 0.02 * expected)
  end
  t.equal({ results.rays.value:get(384), results.dndt.value:get(1) }, { RAYS, 0 })
end)

t.test("each cell reaches rtol, with an honest error", function()
  local function flux(options)
    options.crystal = tetrahedra
    local results = gs.run(ase.model(options))
    return results.phi_ase, results
  end
  local rough, results = flux { rays = 1, rtol = 0.1 }
  local fine, squares = flux { rays = RAYS }, 0
  for cell = 1, 384 do
    local value, stderr = rough.value:get(cell), rough.stderr:get(cell)
    assert(stderr <= 0.1 * value)
    squares = squares
      + ((value - fine.value:get(cell)) / gs.hypot(stderr, fine.stderr:get(cell))) ^ 2
  end
  t.near(math.sqrt(squares / 384), 1.03, 0.2)
  t.equal(results.unconverged.value, 0)
end)

t.test("depletion by the peak, and no error bar for a cell that no ray reaches", function()
  local apart = meshes.tetrahedra { cells = { { 1, 2, 3, 4 }, { 5, 6, 7, 8 } }, points = {
    { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 },
    { 5, 0, 0 }, { 6, 0, 0 }, { 5, 1, 0 }, { 5, 0, 1 },
  } }
  local results = t.with({ backend = "lua" }, function()
    return gs.run(ase.model { rays = 16, max_rays = 64, rtol = 0.5,
      crystal = cases.box { mesh = apart, beta = { 0.2, 0 }, top = {}, depletion = "peak",
        emission = { wavelengths = { 1000, 1030 }, values = { 0, 2.4e-20 } } } })
  end)
  t.close(results.dndt.value:get(1), 0.4 * results.phi_ase.value:get(1) / 1e-3, 1e-6)
  t.equal({ results.phi_ase.value:get(2), results.phi_ase.stderr:get(2), results.rays.value:get(2),
    results.unconverged.value }, { 0, math.huge, 64, 1 })
  t.equal(t.notes[#t.notes], "warning: 1 cells did not reach rtol = 0.5 within max_rays = 64")
end)

t.test("a crystal that lases is refused, and a dark one has no light", function()
  tetrahedra.beta:fill(0.6, { 1 }, { 384 }) -- 0.16 exp(2 · 1.4) = 2.63
  t.fails(function() gs.run(ase.model { crystal = tetrahedra }) end, "lases", "factor of 2.63")
  tetrahedra.beta:fill(0, { 1 }, { 384 })
  local flux = gs.run(ase.model { crystal = tetrahedra }).phi_ase
  t.equal({ flux.value:max(), flux.stderr:max() }, { 0, 0 })
end)
