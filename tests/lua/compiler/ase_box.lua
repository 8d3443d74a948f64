-- Both estimators of gpusim.ase on a uniform box, whose flux is known.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local AXIS, CORNER, flux = cases.AXIS, cases.CORNER, cases.flux
local RAYS = variants.size(0, 30000, 300000)

local function box_model(options)
  options.crystal = options.crystal or cases.box()
  options.only = function(_, point) return point == AXIS or point == CORNER end
  return ase.model(options)
end

-- F / β by the midpoint rule, over the sixteenth of all directions that the box's symmetry leaves.
local function centre_between_mirrors(gain, reflectivity)
  local COSINES, AZIMUTHS, sum = 400, 250, 0 -- good to 1e-5
  for i = 0, COSINES * AZIMUTHS - 1 do
    local cosine = (i // AZIMUTHS + 0.5) / COSINES
    local azimuth = (i % AZIMUTHS + 0.5) / AZIMUTHS * math.pi / 4
    local left = 1 / math.sqrt(1 - cosine ^ 2) / math.cos(azimuth)
    local light, piece = 1, 0.5 / cosine
    while left > 0 do
      local growth = math.exp(gain * math.min(piece, left))
      sum, light = sum + light * (growth - 1) / gain, light * growth * reflectivity
      left, piece = left - piece, 1 / cosine
    end
  end
  return sum / (COSINES * AZIMUTHS)
end

-- Calls `visit` with each estimate whose value is known. The top must agree with the bottom.
local function each_known(results, reflections, visit)
  local known, planes = cases.BOX[reflections], #results.rays.value
  visit(flux(results, (planes + 1) // 2, AXIS), 0.24 * known.centre, "centre")
  for _, plane in ipairs { 1, planes } do
    visit(flux(results, plane, AXIS), 0.24 * known.face, "face in plane " .. plane)
    visit(flux(results, plane, CORNER), 0.24 * known.corner, "corner in plane " .. plane)
  end
end

-- Copies of a point are independent runs. Gives their relative error as an estimate, and the root
-- mean square of their errors over their claimed standard errors.
local function repeated(options)
  local points, triangles = cases.square()
  for i = 26, 1025 do points[i] = points[i % 2 == 0 and AXIS or CORNER] end
  options.crystal = cases.box { mesh = cases.mesh(5, points, triangles) }
  function options.only(plane, point) return plane == 5 and point > 25 end
  local results, sum, squares, scores = gs.run(ase.model(options)), 0, 0, 0
  for i = 26, 1025 do
    local estimate = flux(results, 5, i)
    local expected = 0.24 * cases.BOX[true][i % 2 == 0 and "face" or "corner"]
    local error = estimate.value / expected - 1
    sum, squares = sum + error, squares + error ^ 2
    scores = scores + ((estimate.value - expected) / estimate.stderr) ^ 2
  end
  return { value = sum / 1000, stderr = math.sqrt(squares) / 1000 }, math.sqrt(scores / 1000)
end

for _, method in ipairs { "outward", "prisms" } do
  local function test(name, body) t.test(method .. ": " .. name, body) end

  for _, reflections in ipairs { false, true } do
    test(("the box's values, reflections %s"):format(reflections), function()
      local results = gs.run(box_model { method = method, reflections = reflections, rays = RAYS })
      each_known(results, reflections, function(estimate, expected, what)
        t.consistent(estimate, expected, what)
        assert(estimate.stderr < 0.003 * expected, what)
      end)
    end)
  end

  test("fewer rays than prisms lose no light", function()
    local bias = repeated { method = method, rays = 32 }
    t.consistent(bias, 0)
    assert(4 * bias.stderr < 0.015, "the test must see a loss of 1.5%")
  end)

  -- 1,000 scores have a root mean square within 0.09 of its expectation, at four deviations. That
  -- is 1, or 1.03 for errors from 32 batches.
  test("errors are honest, in one round and when rounds are added", function()
    for _, rtol in ipairs { 0, 0.01 } do
      local bias, score = repeated { method = method, rays = 250, rtol = rtol }
      t.consistent(bias, 0)
      t.near(score, method == "outward" and 1.03 or 1, 0.09, "rtol " .. rtol)
    end
  end)

  test("exactly the rays asked for are traced", function()
    local results, facts = gs.run(box_model { method = method, rays = 1001 })
    local overhead = method == "outward" and 1 or 2 * 32 + 2 -- a key, or pilots and their tickets
    t.equal(facts.samples - overhead, 10 * 1001)
    t.equal(results.rays.value, variants.tabulate({ 5, 25 }, function(_, point)
      return (point == AXIS or point == CORNER) and 1001 or 0
    end))
    t.equal(flux(results, 1, 2), { value = 0 / 0, stderr = 0 / 0 })
  end)

  test("each point gets the rays that rtol needs, and all rounds count", function()
    local results, facts = gs.run(box_model { method = method, rays = 100, rtol = 0.002 })
    each_known(results, true, function(estimate, expected, what)
      t.consistent(estimate, expected, what)
      assert(estimate.stderr <= 0.002 * estimate.value, what)
    end)
    local rays = results.rays.value
    assert(rays:get(3, AXIS) ~= rays:get(1, CORNER))
    t.near(rays:sum(), facts.samples, 2 * 32 + 2)
    t.equal(results.unconverged.value, 0)

    results = gs.run(box_model { method = method, rays = 100, rtol = 1e-6, max_rays = 1000 })
    t.equal({ results.unconverged.value, results.rays.value:max() }, { 10, 1000 })
  end)

  test("32,000 prisms in thin layers give the same", function()
    local crystal = cases.box { mesh = cases.mesh(1001) }
    local function only(plane, point)
      return plane % 500 == 1 and (point == AXIS or point == CORNER)
    end
    local results = gs.run(ase.model { crystal = crystal, method = method, rays = 3000,
      only = only })
    each_known(results, true, t.consistent)
  end)

  test("half the box on a perfect mirror is the whole box", function()
    local points, triangles = cases.square()
    local mesh = ase.mesh { points = points, triangles = triangles, planes = 2, thickness = 0.5 }
    local results = gs.run(box_model { method = method, rays = RAYS,
      crystal = cases.box { mesh = mesh, bottom = { reflectivity = 1 } } })
    t.consistent(flux(results, 1, AXIS), 0.24 * cases.BOX[true].centre)
    t.consistent(flux(results, 2, CORNER), 0.24 * cases.BOX[true].corner)
  end)

  test("light that bounces near the threshold stays within the range of f32", function()
    -- After 24 passes, which 1 in 1,000 rays make, the gain alone is over 1e38.
    local gain, mirror = 3.8, { reflectivity = 0.02 }
    local results = gs.run(box_model { method = method, rays = RAYS,
      crystal = cases.box { density = 2e20 * gain, bottom = mirror, top = mirror } })
    t.consistent(flux(results, 3, AXIS), 0.24 * centre_between_mirrors(gain, mirror.reflectivity))
  end)

  test("a crystal that is not pumped gives no light", function()
    local results = gs.run(box_model { crystal = cases.box { beta = 0 }, method = method,
      rays = 100, rtol = 0.01 })
    t.equal(flux(results, 3, AXIS), { value = 0, stderr = 0 })
    t.equal(results.rays.value:max(), 100)
  end)

  test("a mesh far from the origin, taken a few points at a time", function()
    local points, triangles = cases.square()
    for _, point in ipairs(points) do point[1] = point[1] + 1e6 end
    points[26] = points[AXIS] -- repeated, and in no triangle
    local results = gs.run(ase.model {
      crystal = cases.box { mesh = cases.mesh(5, points, triangles) }, method = method, rays = 4000,
      points_a_launch = 7,
    })
    each_known(results, true, t.consistent)
    t.consistent(flux(results, 5, 25), 0.24 * cases.BOX[true].corner)
    t.consistent(flux(results, 3, 26), 0.24 * cases.BOX[true].centre)
    t.equal({ results.rays.value:min(), results.rays.value:max() }, { 4000, 4000 })
  end)
end

t.test("dβ/dt may take the emission's peak, and takes β at the sample point", function()
  local results = gs.run(box_model { rays = 100, crystal = cases.box {
    depletion = "peak", sample_beta = function(_, _, z) return z / 2 end,
    emission = { wavelengths = { 1000, 1030, 1040 }, values = { 0, 2e-20, 1e-20 } },
    absorption = { wavelengths = { 1000, 1060 }, values = { 4e-21, 0 } },
  } })
  for plane, gain in pairs { [1] = -0.2, [5] = 0.9 } do
    local phi = flux(results, plane, AXIS)
    t.close(results.dndt.value:get(plane, AXIS), gain * phi.value / 1e-3)
    t.close(results.dndt.stderr:get(plane, AXIS), math.abs(gain) * phi.stderr / 1e-3)
  end
end)
