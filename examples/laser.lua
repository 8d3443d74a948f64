-- A laser amplifier from pump to gain: the Yb:YAG disc of Eckert et al., Comput. Phys. Commun. 207
-- (2016) 362, which is pumped for 1 ms. Its measured gain is drawn beside the computed one.
--   ./dev run examples/laser.lua -o out --plot       (out/gain.png; out/evolution.pvd for ParaView)
--   ./dev run examples/laser.lua -D ase=false
--   ./dev run examples/laser.lua -D input=DIR        (mesh and spectra from a folder of HASEonGPU)
--   ./dev run examples/laser.lua -D mesh=disc.msh    (tetrahedra, with the disc's axis along z)
local ase = require "gpusim.ase"
local gs = require "gpusim"
local tetrahedra = require "gpusim.mesh"

local input, mesh_file = gs.const("input", ""), gs.const("mesh", "")

-- The paper compares its measurement with this factor times the square of one pass's gain.
local FACTOR = 1.0263
local MEASURED = { { 2e-4, 1.13 }, { 5e-4, 2.46 }, { 8e-4, 3.66 }, { 1e-3, 4.16 },
  { 1.5e-3, 1.67 } }

---Yb:YAG at room temperature: a rough fit of Lorentzian lines, each with its wavelength, half width
---and height. The absorption follows from the emission by McCumber's relation.
---@return {emission: gpusim.ase.Curve, absorption: gpusim.ase.Curve}
local function fitted_spectra()
  local LINES = { { 1030, 3.5, 2.3 }, { 1049, 2.5, 0.22 }, { 1006, 21, 0.35 }, { 969, 1.8, 0.67 },
    { 941, 8.3, 0.15 } }
  local function shape(wavelength)
    local sum = 0
    for _, line in ipairs(LINES) do
      sum = sum + line[3] / (1 + ((wavelength - line[1]) / line[2]) ^ 2)
    end
    return sum
  end
  local wavelengths, emission, absorption = {}, {}, {}
  for i = 1, 191 do
    wavelengths[i] = 904 + i
    local share = shape(wavelengths[i]) / shape(1030)
    emission[i] = 2.478e-20 * share
    absorption[i] = 1.16e-21 * share * math.exp(4.85e4 * (1 / wavelengths[i] - 1 / 1030))
  end
  return { emission = { wavelengths = wavelengths, values = emission },
    absorption = { wavelengths = wavelengths, values = absorption } }
end

---@param results table
local function compare_with_measurement(results)
  local gain, one_pass = results.gain, {}
  local function by_row(fill) return gs.array { shape = gain.value.shape, fill = fill } end
  for i, point in ipairs(MEASURED) do one_pass[i] = { point[1], math.sqrt(point[2] / FACTOR) } end
  gain.plot.reference, gain.plot.reference_label = one_pass, "measured"
  results.two_passes = {
    value = by_row(function(row) return FACTOR * gain.value:get(row) ^ 2 end),
    stderr = by_row(function(row)
      return 2 * FACTOR * gain.value:get(row) * gain.stderr:get(row)
    end),
    plot = { label = "1.0263 G²", axes = gain.plot.axes, reference = MEASURED,
      reference_label = "measured" },
  }
  local row = math.floor(1e-3 / results.time.value:get(2) + 1.5)
  if math.abs(results.time.value:get(row) - 1e-3) > 1e-12 then return end
  results.at_1_ms = { value = results.two_passes.value:get(row),
    stderr = results.two_passes.stderr:get(row) }
  results.at_1_ms_measured = { value = 4.16 }
end

local given = input ~= "" and ase.read_hase(input) or fitted_spectra()
local face = { inside = 1.83, outside = 1 }

return ase.evolve {
  name = "laser",
  crystal = ase.crystal {
    mesh = mesh_file ~= "" and tetrahedra.read(mesh_file, { relative_to = "current" })
      or given.mesh or ase.disc { radius = 3, height = 0.7, rings = gs.const("rings", 12),
        planes = gs.const("planes", 10) },
    density = 2.76e20, lifetime = 0.95e-3, beta = 0,
    emission = given.emission, absorption = given.absorption,
    weighting = "emission", depletion = "spectral",
    bottom = face, top = face,
  },
  pump = ase.pump {
    wavelength = 940, absorption = 7.78e-21, emission = 1.95e-21,
    intensity = function(x, y) return 16e3 * math.exp(-(math.sqrt(x ^ 2 + y ^ 2) / 1.5) ^ 40) end,
    duration = 1e-3, back_reflectivity = 1,
  },
  duration = 3e-3,
  steps = gs.const("steps", 150),
  probe = { 0, 0 },
  ase = gs.const("ase", true),
  rays = gs.const("rays", mesh_file ~= "" and 4 or 32),
  rtol = gs.const("rtol", 0.0),
  finish = compare_with_measurement,
}
