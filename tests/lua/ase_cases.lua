-- Crystals and files that the tests of gpusim.ase share.
local ase = require "gpusim.ase"
local meshes = require "gpusim.mesh"

local cases = {}

-- F / beta in the box at its centre, the middle of a face and a corner, from two independent
-- methods that agree to 1e-5. The key says whether there are reflections.
cases.BOX = {
  [false] = { centre = 1.190750, face = 0.847177, corner = 0.396781 },
  [true] = { centre = 1.716373, face = 1.732429, corner = 1.261368 },
}
cases.CORNER, cases.AXIS = 1, 13

-- The square from -1 to 1 in n by n cells, 4 by default, with triangles of both senses.
function cases.square(n)
  n = n or 4
  local points, triangles, row = {}, {}, n + 1
  for i = 0, row * row - 1 do points[i + 1] = { i % row * 2 / n - 1, i // row * 2 / n - 1 } end
  for cell = 0, n * n - 1 do
    local first = cell // n * row + cell % n + 1
    table.insert(triangles, { first, first + 1, first + row + 1 })
    table.insert(triangles, { first, first + row, first + row + 1 })
  end
  return points, triangles
end

function cases.mesh(planes, points, triangles)
  if not points then points, triangles = cases.square() end
  return ase.mesh { points = points, triangles = triangles, planes = planes,
    thickness = 1 / (planes - 1) }
end

-- The same box in cubes of six tetrahedra.
function cases.tetrahedra(across, layers)
  return meshes.box { lo = { -1, -1, 0 }, hi = { 1, 1, 1 }, cells = { across, across, layers } }
end

-- The box of height 1 over that square, with a gain of 0.5.
function cases.box(changes)
  local options = {
    mesh = cases.mesh(5), density = 1e20, lifetime = 1e-3, beta = 0.24, emission = 2.4e-20,
    absorption = 1e-21, bottom = { inside = 1.83 }, top = { inside = 1.83 },
  }
  for key, value in pairs(changes or {}) do options[key] = value end
  return ase.crystal(options)
end

function cases.coarse_meshes()
  return { prisms = cases.mesh(3, cases.square(2)), tetrahedra = cases.tetrahedra(2, 2) }
end

-- The box as an amplifier with strong ASE.
function cases.amplifier(mesh, options)
  local mirror = { inside = 1.83, reflectivity = 0.1 }
  options.crystal = cases.box { mesh = mesh, density = 2e20, beta = 0,
    bottom = mirror, top = mirror,
    emission = { wavelengths = { 1000, 1030, 1040 }, values = { 0, 2.4e-20, 1e-20 } } }
  options.pump = ase.pump { wavelength = 940, absorption = 5e-21, emission = 1e-21, intensity = 4e4,
    back_reflectivity = 1, duration = 0.95e-3 }
  options.duration, options.steps = options.duration or 1e-3, options.steps or 10
  return ase.evolve(options)
end

function cases.flux(results, plane, point)
  local phi = results.phi_ase
  return { value = phi.value:get(plane, point), stderr = phi.stderr:get(plane, point) }
end

-- The box in HASEonGPU's format: the text of each file.
function cases.box_files()
  local points, triangles = cases.square()
  local function columns(rows, shift)
    local words = {}
    for column = 1, #rows[1] do
      for _, row in ipairs(rows) do words[#words + 1] = row[column] + shift end
    end
    return table.concat(words, "\n") .. "\n"
  end
  return {
    numberOfPoints = "25\n", numberOfTriangles = "32\n", numberOfLevels = "5\n",
    thickness = "0.25\n", nTot = "1e+20\n", crystalTFluo = "0.001\n",
    points = columns(points, 0), trianglePointIndices = columns(triangles, -1),
    betaVolume = ("0.24\n"):rep(128), betaCells = ("0.24\n"):rep(125),
    claddingCellTypes = ("0\n"):rep(32), claddingNumber = "1\n", claddingAbsorption = "0.0\n",
    refractiveIndices = "1.83\n1\n1.83\n1\n", reflectivities = ("0\n"):rep(64),
    lambdaA = "1030\n", lambdaE = "1030\n", sigmaA = "1e-21\n", sigmaE = "2.4e-20\n",
  }
end

-- A folder of these files, with a space in its name, that is removed when it is closed.
function cases.folder(files)
  local stem = os.tmpname()
  local path = stem .. " input"
  assert(os.execute(("mkdir '%s'"):format(path)))
  for name, text in pairs(files) do
    local file <close> = assert(io.open(("%s/%s.txt"):format(path, name), "wb"))
    file:write(text)
  end
  return setmetatable({ path = path }, {
    __close = function() os.execute(("rm -r '%s' '%s'"):format(stem, path)) end,
  })
end

return cases
