-- What gpusim.ase makes of meshes, spectra and input folders, and what it refuses.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local gs = require "gpusim"
local meshes = require "gpusim.mesh"
local t = require "harness"

local function read(changes, options)
  local files = cases.box_files()
  for name, text in pairs(changes) do files[name] = text or nil end
  local folder <close> = cases.folder(files)
  return ase.read_hase(folder.path, options)
end

t.test("areas, centroids and neighbours follow from the corners", function()
  local mesh = cases.mesh(2, { { 0, 0 }, { 3, 0 }, { 3, 3 }, { 0, 6 } },
    { { 1, 2, 3 }, { 1, 4, 3 } })
  t.equal(mesh.triangles, { { 1, 2, 3 }, { 1, 3, 4 } })
  t.equal(mesh.areas, { 4.5, 9 })
  t.equal(mesh.centroids, { { 2, 1 }, { 1, 3 } })
  t.equal(mesh.twins, { 0, 0, 4, 3, 0, 0 })
end)

t.test("a broken mesh is named", function()
  local points = { { 0, 0 }, { 2, 0 }, { 0, 2 }, { 2, 2 }, { 1, 1 }, { 0, 2 }, { 0.5, 0.5 } }
  local function refused(count, triangles, message)
    t.fails(function() cases.mesh(2, table.move(points, 1, count, 1, {}), triangles) end, message)
  end
  refused(3, { { 1, 2, 4 } }, "triangle 1 has the corner 4, but the points are 1 to 3")
  refused(5, { { 1, 2, 3 }, { 2, 5, 3 } }, "triangle 2 has no area")
  refused(3, { { 1, 1, 1 } }, "triangle 1 has no area")
  refused(4, { { 1, 2, 3 }, { 1, 2, 4 } }, "triangles 1 and 2 overlap")
  refused(4, { { 1, 2, 3 } }, "point 4 belongs to no triangle")
  refused(5, { { 1, 2, 3 }, { 2, 4, 5 }, { 5, 4, 3 } }, "point 5 lies inside the edge from point 2")
  refused(6, { { 1, 2, 3 }, { 2, 4, 6 } }, "the corners 3 and 6 coincide")
  points[5], points[6] = { 3, 1 }, { 0.5, 0.5 }
  refused(6, { { 1, 2, 3 }, { 4, 5, 6 } }, "crosses")
  refused(3, { { 1, 2 } }, "triangle 1 of ase.mesh must be a list such as {1, 2, 3}")
end)

t.test("spectra are interpolated on any grid", function()
  local curve = { wavelengths = { 1000, 1010, 1020 }, values = { 0, 1, 2 } }
  t.equal(ase.interpolate(curve, 1005), 0.5)
  local spectrum = cases.box { lines = 5, weighting = "uniform", emission = curve,
    absorption = { wavelengths = { 1025, 1001, 1000 }, values = { 0, 24, 7 } } }.spectrum
  t.close(spectrum.lines, {
    { emission = 0, absorption = 7 }, { emission = 0.5, absorption = 20 },
    { emission = 1, absorption = 15 }, { emission = 1.5, absorption = 10 },
    { emission = 2, absorption = 5 },
  })
  t.close(spectrum.peak, { emission = 2, absorption = 5 })
end)

t.test("lines may be a list of wavelengths", function()
  local function emission(lines, weighting)
    return cases.box { lines = lines, weighting = weighting, absorption = 0,
      emission = { wavelengths = { 1000, 1020 }, values = { 0, 2 } } }.spectrum.lines
  end
  t.close(emission { 1005 }, { { emission = 0.5, absorption = 0 } })
  t.fails(function() emission { 1005, 1030 } end, "line 2, at 1030 nm, is outside")
  t.fails(function() emission({ 1005 }, "emission") end, "with uniform `weighting`")
end)

t.test("a folder has HASEonGPU's wavelengths and depletion only when asked", function()
  local ramp = { lambdaE = "1000 1010 1020", sigmaE = "0 1 2", sigmaA = "0" }
  t.close(read(ramp, { weighting = "uniform", lines = 4 }).spectrum.lines, {
    { emission = 0, absorption = 0 }, { emission = 0.5, absorption = 0 },
    { emission = 1, absorption = 0 },
  })
  t.equal(#read(ramp, { weighting = "uniform" }).spectrum.lines, 190)
  t.close(read(ramp, { lines = 2 }).spectrum.lines,
    { { emission = 1, absorption = 0 }, { emission = math.sqrt(3), absorption = 0 } })
  t.equal({ read(ramp).depletion, read(ramp, { depletion = "peak" }).depletion },
    { "spectral", "peak" })
  t.equal(#read({}).spectrum.lines, 1)
end)

t.test("weighted lines are the quantiles of the emission", function()
  local ramp = { wavelengths = { 990, 1000, 1005, 1020 }, values = { 0, 0, 0.25, 1 } }
  local lines = cases.box { lines = 8, emission = ramp }.spectrum.lines
  -- Under a ramp, the area grows as the square of the height.
  for i = 1, 8 do t.close(lines[i].emission, math.sqrt((i - 0.5) / 8)) end
end)

t.test("zeros around the emission change no line, and need no absorption", function()
  local function lines(wavelengths, values)
    return cases.box { emission = { wavelengths = wavelengths, values = values },
      absorption = { wavelengths = { 1000, 1020 }, values = { 3, 1 } } }.spectrum.lines
  end
  t.equal(lines({ 400, 900, 1000, 1005, 1020, 2000 }, { 0, 0, 0, 2, 0, 0 }),
    lines({ 1000, 1005, 1020 }, { 0, 2, 0 }))
  t.fails(function() lines({ 1000, 1005, 1020 }, { 0, 0, 0 }) end, "0 everywhere")
end)

t.test("a peak with little of the emission is resolved, or refused", function()
  local function lines(width, height)
    return cases.box { absorption = 0, emission = {
      wavelengths = { 900, 1000 - width, 1000, 1000 + width, 1100 },
      values = { 1, 1, height, 1, 1 },
    } }.spectrum.lines
  end
  -- The mean of σ^8, weighted by σ, over the flat part and the two ramps.
  local found, sum = lines(0.2, 2), 0
  for _, line in ipairs(found) do sum = sum + line.emission ^ 8 end
  t.close(sum / #found, (199.6 + 0.4 * 1023 / 10) / (199.6 + 0.4 * 1.5), 1e-4)
  t.fails(function() lines(1e-7, 10) end, "too narrow")
end)

t.test("a crystal's bad values are named", function()
  local function refused(changes, message) t.fails(function() cases.box(changes) end, message) end
  refused({ beta = 1.5 }, "`beta` must be from 0 to 1, but is 1.5 at (1, 1)")
  refused({ beta = { { 0.1 } } }, "`beta` must have the shape {4, 32}")
  refused({ beta = cases.box().beta }, "needs `sample_beta`")
  refused({ depletion = "spectrum" }, "did you mean 'spectral'")
  refused({ density = 0 }, "`density` must be positive")
  refused({ top = { reflectivty = 1 } }, "did you mean 'reflectivity'")
  refused({ cladding = { triangles = { 1, 2 }, absorption = 1 } }, "a list of 32 booleans")
  refused({ emission = { wavelengths = { 1, 1 }, values = { 0, 0 } } }, "the wavelength 1 twice")
  refused({ emission = { wavelengths = { 1, 3 }, values = { 0, 0 } },
    absorption = { wavelengths = { 2, 3 }, values = { 0, 0 } } }, "must cover the emission's")
  refused({ absorption = { wavelengths = { 2, 3 }, values = { 0, 0 } } }, "needs wavelengths too")
end)

t.test("a misspelt function, and missing results, are named", function()
  t.fails(function() return ase.modle end, "gpusim.ase has no 'modle'; did you mean 'model'?")
  t.fails(function() ase.write_vtk("unwritten.vtu", cases.box()) end, "the results of ase.model")
end)

t.test("a model's bad options are named", function()
  local function refused(options, message)
    options.crystal = options.crystal or cases.box()
    t.fails(function() ase.model(options) end, message)
  end
  refused({ method = "prism" }, "did you mean 'prisms'")
  refused({ rays = 10 }, "`rays` must be an integer from 32")
  refused({ rtol = -1 }, "`rtol` must be positive")
  refused({ only = function() return false end }, "leaves no sample point")
  local mirror = { reflectivity = 0.7 } -- 0.49 e = 1.33
  refused({ crystal = cases.box { bottom = mirror, top = mirror } }, "gains a factor of 1.33")
end)

t.test("the bad options of a pump and of an evolution are named", function()
  local function pump(changes)
    local options = { wavelength = 940, intensity = 1e4 }
    for key, value in pairs(changes) do options[key] = value end
    return ase.pump(options)
  end
  t.fails(function() pump { intensity = -1 } end, "`intensity` cannot be negative")
  t.fails(function() pump { back_reflectivity = 95 } end, "from 0 to 1, not 95")
  t.fails(function() pump { face = "side" } end, "`face` cannot be 'side'")
  t.fails(function() ase.pump { intensity = 1 } end, "`wavelength` must be")
  local function refused(options, message)
    options.crystal = options.crystal or cases.box()
    options.duration, options.steps = options.duration or 1e-3, options.steps or 1
    t.fails(function() gs.run(ase.evolve(options), { samples = options.finish and 7 }) end, message)
  end
  refused({ duration = 0 }, "`duration` must be positive")
  refused({ steps = 2.5 }, "`steps` must be an integer")
  refused({ ase = "no" }, "`ase` must be true or false")
  refused({ pump = { wavelength = 940, intensity = 1 } }, "must be from ase.pump")
  refused({ pump = pump { intensity = function(x) return x end } }, "is -1.0 at (-1, -1)")
  refused({ probe = { 1.1, 0 } }, "(1.1, 0), along which the gain is taken, misses the mesh")
  refused({ probe = { 1.1, 0 }, crystal = cases.box { mesh = cases.tetrahedra(1, 1) } }, "misses")
  refused({ ase = false, finish = print }, "set its `rays`")
  refused({ pump = pump { absorption = 1e-21 },
    crystal = cases.box { emission = { wavelengths = { 1000, 1050 }, values = { 1e-20, 0 } } } },
    "outside the crystal's emission spectrum, 1000 to 1050 nm")
end)

t.test("tetrahedra refuse what only prisms have, and faces that the mesh lacks", function()
  local pointed = meshes.tetrahedra { cells = { { 1, 2, 3, 4 } },
    points = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } }
  local function crystal(changes)
    changes.mesh, changes.top = pointed, changes.top or {}
    return cases.box(changes)
  end
  t.fails(function() crystal { top = { inside = 1.5 } } end, "no flat face at its greatest z")
  t.fails(function() crystal { sample_beta = 0 } end, "leave out `sample_beta`")
  t.fails(function() crystal { beta = { 0, 0 } } end, "must have the shape {1}")
  t.fails(function() crystal { cladding = { triangles = {}, absorption = 1 } } end, "triangles")
  t.fails(function() ase.model { crystal = crystal {}, method = "outward" } end, "is for prisms")
  t.fails(function()
    ase.evolve { crystal = crystal {}, duration = 1, steps = 1, probe = { 0.1, 0.1 },
      pump = ase.pump { wavelength = 940, intensity = 1, back_reflectivity = 1 } }
  end, "where a pump is returned")
  t.equal(crystal { cladding = { absorption = 1, cells = gs.array { shape = { 1 }, fill = 1 } } }
    .is_cladding, { true })
end)

t.test("a folder's numbers land in their places", function()
  local crystal = read {
    betaVolume = ("0 "):rep(33) .. "0.5 " .. ("0 "):rep(94),
    betaCells = ("0 "):rep(27) .. "0.25 " .. ("0 "):rep(97),
    claddingCellTypes = "1 7 " .. ("0 "):rep(30), claddingNumber = "7", claddingAbsorption = "5.5",
    refractiveIndices = "5 3 5 4", reflectivities = ("0.1 "):rep(32) .. ("0.2 "):rep(32),
  }
  t.equal(crystal.mesh.points, cases.mesh(5).points)
  t.equal(crystal.mesh.triangles, cases.mesh(5).triangles)
  t.equal({ crystal.beta:get(2, 2), crystal.sample_beta:get(2, 3) }, { 0.5, 0.25 })
  t.equal({ crystal.is_cladding[1], crystal.is_cladding[2], crystal.cladding_absorption },
    { false, true, 5.5 })
  local bottom, top = table.unpack(crystal.faces)
  t.close({ bottom.critical_cosine, top.critical_cosine }, { 0.8, 0.6 })
  t.equal({ bottom.reflectivity:get(32), top.reflectivity:get(1) }, { 0.1, 0.2 })
end)

t.test("files may have a BOM, CRLF, floats for counts and no final newline", function()
  local crystal = read {
    betaVolume = "\u{feff}" .. ("0.24\r\n"):rep(127) .. "0.125", numberOfLevels = "5.000000e+00",
  }
  t.equal({ crystal.beta:get(1, 1), crystal.beta:get(4, 32) }, { 0.24, 0.125 })
end)

t.test("a missing file, a wrong count and a bad number are named", function()
  local function refused(changes, ...) t.fails(function() read(changes) end, ...) end
  refused({ sigmaE = false }, "no such file", "input/sigmaE.txt")
  refused({ betaVolume = ("0.24\n"):rep(127) }, "betaVolume.txt holds 127 numbers", "hold 128")
  refused({ sigmaA = "1e-21 1e-21" }, "sigmaA.txt holds 2 numbers", "lambdaA.txt")
  refused({ thickness = "" }, "thickness.txt holds no numbers")
  refused({ refractiveIndices = "1.83\n1\n1,83\n1" }, "refractiveIndices.txt:3: ", "not '1,83'")
  refused({ betaCells = "0.1\nnan" }, "betaCells.txt:2: expected a number from 0 to 1")
  refused({ numberOfLevels = "1" }, "numberOfLevels.txt:1: expected an integer of at least 2")
  refused({ nTot = "\xff\xfe1\0" }, "nTot.txt: it has zero bytes, so it is UTF-16")
  refused({ trianglePointIndices = cases.box_files().trianglePointIndices:gsub("^0", "25") },
    "trianglePointIndices.txt", "triangle 0 has the corner 25, but the points are 0 to 24")
end)

t.test("a point without an error bar has not converged, unless the crystal is dark", function()
  local falls_short = require("gpusim.ase.rounds").falls_short
  for _, stderr in ipairs { math.huge, 0 / 0 } do
    assert(falls_short({ rtol = 0.1, is_pumped = true }, 1, stderr))
    assert(not falls_short({ rtol = 0.1, is_pumped = false }, 0, stderr))
  end
end)
