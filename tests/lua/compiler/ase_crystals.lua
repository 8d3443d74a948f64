-- Both estimators of gpusim.ase on crystals that are not uniform, and the examples.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local t = require "harness"

local flux = cases.flux

-- A box in which everything varies with x and z alone, in the steps of its mesh.
local function beta_at(x, _, z)
  return (x > 0 and 0.3 or 0.05) * (z > 0.75 and 1 or z > 0.25 and 0.4 or 0)
end
local function is_cladding(x) return x < -0.5 end
local FACES = {
  { inside = 1.83, outside = 1.33, reflectivity = function(x) return x > 0.5 and 0.1 or 0.7 end },
  { inside = 1.83, outside = 1, reflectivity = function() return 0.5 end },
}
local EMISSION, ABSORPTION, CLADDING = { 1e-20, 4e-20 }, { 6e-21, 1e-21 }, 3

-- The integral along one direction, from face to face of the cells.
local function along(x, y, z, dx, dy, dz, line)
  local sum, kept, left = 0, 1, math.min((math.abs(dx) / dx - x) / dx, (math.abs(dy) / dy - y) / dy)
  while left > 1e-9 and kept > 1e-7 do
    if z + 1e-9 * dz < 0 or z + 1e-9 * dz > 1 then
      local face = FACES[dz > 0 and 2 or 1]
      local is_total = math.sqrt(1 - dz ^ 2) * face.inside > face.outside
      kept, dz = kept * (is_total and 1 or face.reflectivity(x + 1e-9 * dx)), -dz
    end
    local function to_next(u, du, pitch)
      return (((u + 1e-9 * du) // pitch + (du > 0 and 1 or 0)) * pitch - u) / du
    end
    local length = math.min(left, to_next(x, dx, 0.5), to_next(z, dz, 0.25))
    local beta = beta_at(x + dx * length / 2, y, z + dz * length / 2)
    local gain = is_cladding(x + dx * length / 2) and -CLADDING
      or 1e20 * (beta * (EMISSION[line] + ABSORPTION[line]) - ABSORPTION[line])
    sum = sum + kept * beta * (math.exp(gain * length) - 1) / gain
    kept = kept * math.exp(gain * length)
    x, z, left = x + dx * length, z + dz * length, left - length
  end
  return sum
end

-- The mean over a Fibonacci lattice of directions, good to a few parts in 1e4.
local function quadrature(x, y, z)
  local count, sum = 6765, 0
  for i = 0, count - 1 do
    local cosine, azimuth = (2 * i + 0.9) / count - 1, 2 * math.pi * (i * 4181 + 0.3) / count
    local sine = math.sqrt(1 - cosine ^ 2)
    for line = 1, 2 do
      sum = sum + along(x, y, z, sine * math.cos(azimuth), sine * math.sin(azimuth), cosine, line)
    end
  end
  return sum / (2 * count)
end

local PLACES = { { 1, 14 }, { 3, 12 }, { 5, 8 } } -- plane and point
local expected = {}

local function varied_model(method, real, rays, seed)
  return ase.model {
    crystal = cases.box {
      beta = beta_at, bottom = FACES[1], top = FACES[2], lines = { 1000, 1030 },
      emission = { wavelengths = { 1000, 1030 }, values = EMISSION },
      absorption = { wavelengths = { 1000, 1030 }, values = ABSORPTION },
      cladding = { triangles = is_cladding, absorption = CLADDING },
    },
    method = method, real = real, rays = rays, seed = seed,
    only = function(plane, point)
      return plane % 2 == 1 and point == PLACES[(plane + 1) // 2][2]
    end,
  }
end

for method, rays in pairs { outward = 8192, prisms = 100000 } do
  local function test(name, body) t.test(method .. ": " .. name, body) end

  test("uneven pumping, cladding, two lines and two different partial mirrors", function()
    local results = gs.run(varied_model(method, "f64", rays))
    for i, place in ipairs(PLACES) do
      local plane, point = table.unpack(place)
      local x, y = table.unpack(cases.square()[point])
      expected[i] = expected[i] or quadrature(x, y, (plane - 1) / 4)
      t.consistent(flux(results, plane, point), expected[i], "place " .. i)
      assert(flux(results, plane, point).stderr < 0.01 * expected[i])
    end
  end)

  test("light that leaves an outline that is not convex is lost", function()
    -- An arm on the side y = -1, which the corner at (-1, -1) cannot see from within.
    local points, triangles = cases.square()
    table.move({ { 0.5, -3 }, { 1, -3 } }, 1, 2, 26, points)
    table.move({ { 26, 27, 5 }, { 26, 5, 4 } }, 1, 2, 33, triangles)
    local results = gs.run(ase.model {
      crystal = cases.box { mesh = cases.mesh(5, points, triangles) }, method = method,
      rays = 20000, only = function(plane) return plane == 1 end,
    })
    t.consistent(flux(results, 1, cases.CORNER), 0.24 * cases.BOX[true].corner)
  end)

  test("the cylindrical example of HASEonGPU", function()
    local folder = t.reference "ase/"
    if not folder then return end
    local crystal = ase.read_hase(folder .. "cylindrical", { weighting = "uniform" })
    for _, reflections in ipairs { false, true } do
      local listed, count = {}, 0
      for line in io.lines(folder .. "cylindrical_reference.csv") do
        local sample, value, stderr = line:match(("^(%%d+),%d,([^,]+),(%%S+)")
          :format(reflections and 1 or 0))
        if sample then
          listed[tonumber(sample)], count = { tonumber(value), tonumber(stderr) }, count + 1
        end
      end
      local results = gs.run(ase.model { crystal = crystal, method = method, rays = 8192,
        reflections = reflections,
        only = function(plane, point) return listed[(plane - 1) * 421 + point - 1] end })
      -- One point cannot show a bias of 0.2%, but the mean of all can.
      local sum, variance = 0, 0
      for sample, known in pairs(listed) do
        local found = flux(results, sample // 421 + 1, sample % 421 + 1)
        found.stderr = math.sqrt(found.stderr ^ 2 + known[2] ^ 2)
        t.consistent(found, known[1], "sample " .. sample)
        sum, variance = sum + found.value / known[1], variance + (found.stderr / known[1]) ^ 2
      end
      local ratio = { value = sum / count, stderr = math.sqrt(variance) / count }
      assert(ratio.stderr < (reflections and 5e-4 or 1e-3))
      t.consistent(ratio, 1, "the mean ratio to the listed values")
    end
  end)
end

t.test("rays that all miss a small pumped region do not count as converged", function()
  local crystal = cases.box { beta = function(x, y, z)
    return x > 0.75 and y > 0.5 and z > 0.75 and 0.24 or 0
  end }
  local function run(method, rtol)
    return gs.run(ase.model { crystal = crystal, method = method, rays = 32, rtol = rtol,
      only = function(plane) return plane == 1 end })
  end
  local short, long, other = run("outward", 0), run("outward", 0.05), run("prisms", 0.01)
  local missed = 0
  for point = 1, 25 do
    local found, known = flux(long, 1, point), flux(other, 1, point)
    found.stderr = math.sqrt(found.stderr ^ 2 + known.stderr ^ 2)
    t.consistent(found, known.value, "point " .. point)
    if flux(short, 1, point).value == 0 then
      t.equal(flux(short, 1, point).stderr, math.huge)
      missed = missed + 1
    end
  end
  assert(missed > 5, "32 rays should often miss")
end)

t.test("the seed alone decides the result, on the interpreter too", function()
  -- As in a new process, every run starts from the same stream.
  local _ <close> = setmetatable({}, { __close = function() t.session.take_stream = nil end })
  function t.session.take_stream() return 0 end
  for _, method in ipairs { "outward", "prisms" } do
    local function run(backend, seed)
      return t.with({ backend = backend }, function()
        return gs.run(varied_model(method, "f64", 64, seed)).phi_ase.value:tolist()
      end)
    end
    t.close(run(t.backend, 1), run("lua", 1), 1e-6, method)
    assert(math.abs(run(t.backend, 1)[1][14] - run(t.backend, 2)[1][14]) > 1e-4, method)
  end
end)

t.test("examples/hase.lua reads a folder", function()
  local folder <close> = cases.folder(cases.box_files())
  local results = gs.run(t.example("hase", { input = folder.path, rays = 1024 }))
  t.consistent(flux(results, 3, cases.AXIS), 0.24 * cases.BOX[true].centre)
end)

t.test("the estimators agree on examples/ase_disc.lua", function()
  local function run(method)
    return gs.run(t.example("ase_disc", { method = method, rings = 5, planes = 3, rays = 1024 }))
  end
  local outward, prisms, sum, count = run("outward"), run("prisms"), 0, 3 * 91
  for i = 0, count - 1 do
    local a, b = flux(outward, i // 91 + 1, i % 91 + 1), flux(prisms, i // 91 + 1, i % 91 + 1)
    sum = sum + (a.value - b.value) / math.sqrt(a.stderr ^ 2 + b.stderr ^ 2)
  end
  t.consistent({ value = sum / count, stderr = 1 / math.sqrt(count) }, 0)
end)
