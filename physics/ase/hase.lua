-- Reads an input folder of HASEonGPU: one text file of numbers for each quantity.
local bytes = require "gpusim.bytes"
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local meshes = require "gpusim.ase.mesh"
local spectra = require "gpusim.ase.spectrum"

-- The length of the spectra that come with HASEonGPU. A shorter table would leave out much of a
-- spectrum's end.
local LEAST_RESOLUTION = 191

---What a file's numbers may be.
---@alias gpusim.ase.Rule {[1]: string, [2]: fun(x: number): any}

---@type table<string, gpusim.ase.Rule>
local RULES = {
  number = { "a finite number", function() return true end },
  integer = { "an integer", math.tointeger },
  count = { "a positive integer", function(x) return x > 0 and math.tointeger(x) end },
  planes = { "an integer of at least 2", function(x) return x > 1 and math.tointeger(x) end },
  positive = { "a positive number", function(x) return x > 0 end },
  size = { "a number of at least 0", function(x) return x >= 0 end },
  fraction = { "a number from 0 to 1", function(x) return x >= 0 and x <= 1 end },
}

---@param path string
---@param rule gpusim.ase.Rule
---@return number[]
local function read_numbers(path, rule)
  local text = bytes.read_text(path)
  local numbers = {}
  for place, word in text:gmatch("()(%S+)") do
    local number = tonumber(word)
    if not (number and number - number == 0 and rule[2](number)) then
      local _, newlines = text:sub(1, place --[[@as integer]]):gsub("\n", "")
      check.fail("%s:%d: expected %s, not '%s'", path, newlines + 1, rule[1], word:sub(1, 60))
    end
    numbers[#numbers + 1] = number
  end
  if #numbers == 0 then check.fail("%s holds no numbers", path) end
  return numbers
end

---@param list number[]
---@param width integer
---@return number[][]
local function rows_of(list, width)
  local rows = {}
  for i = 1, #list // width do rows[i] = table.move(list, (i - 1) * width + 1, i * width, 1, {}) end
  return rows
end

---HASEonGPU cuts the range into equal steps, and draws the start of each step but the last.
---@param emission gpusim.ase.Curve
---@param absorption gpusim.ase.Curve
---@param resolution? integer its `--spectral-resolution`
---@return number[]
local function drawn_wavelengths(emission, absorption, resolution)
  local steps = check.integer(
    resolution or math.max(#emission.values, #absorption.values, LEAST_RESOLUTION), "`lines`", 2,
    spectra.MOST_LINES)
  local first, last, wavelengths = math.huge, -math.huge, {}
  for _, wavelength in ipairs(emission.wavelengths) do
    first, last = math.min(first, wavelength), math.max(last, wavelength)
  end
  for i = 1, first < last and steps - 1 or 1 do
    wavelengths[i] = first + (last - first) * (i - 1) / steps
  end
  return wavelengths
end

---@param folder string a relative path starts at the current folder
---@param options? {weighting?: string, depletion?: string, lines?: integer} as for ase.crystal
---@return gpusim.ase.Crystal
return function(folder, options)
  if type(folder) ~= "string" or folder == "" then
    check.fail("ase.read_hase takes the path of a folder, not %s", check.describe(folder))
  end
  options = check.keys(options or {}, { "weighting", "depletion", "lines" }, "ase.read_hase")
  local function path_of(name) return ("%s/%s.txt"):format(folder:gsub("/$", ""), name) end
  local function read(name, rule, count, reason)
    local numbers = read_numbers(path_of(name), RULES[rule])
    if count and #numbers ~= count then
      check.fail("%s holds %d numbers, but should hold %d%s", path_of(name), #numbers, count,
        reason and ": " .. reason or "")
    end
    return numbers
  end
  local function one(name, rule) return read(name, rule, 1)[1] end
  local function curve(suffix)
    local wavelengths = read("lambda" .. suffix, "size")
    return { wavelengths = wavelengths, values = read("sigma" .. suffix, "size", #wavelengths,
      ("one for each wavelength in lambda%s.txt"):format(suffix)) }
  end

  local P = math.floor(one("numberOfPoints", "count"))
  local T = math.floor(one("numberOfTriangles", "count"))
  local L = math.floor(one("numberOfLevels", "planes"))
  local coordinates = read("points", "number", 2 * P, "2 × numberOfPoints")
  local corners = read("trianglePointIndices", "integer", 3 * T, "3 × numberOfTriangles")
  local types = read("claddingCellTypes", "integer", T, "numberOfTriangles")
  local cladding_type = one("claddingNumber", "integer")
  local points, triangles, is_cladding = {}, {}, {}
  for i = 1, P do points[i] = { coordinates[i], coordinates[P + i] } end
  for t = 1, T do
    triangles[t] = { corners[t] + 1, corners[T + t] + 1, corners[2 * T + t] + 1 }
    is_cladding[t] = types[t] == cladding_type
  end
  local indices = read("refractiveIndices", "positive", 4, "bottom in, out, top in, out")
  local mirrors = rows_of(read("reflectivities", "fraction", 2 * T, "2 × numberOfTriangles"), T)
  local thickness = one("thickness", "positive")
  local emission, absorption = curve("E"), curve("A")
  local name = ("the mesh of %s and points.txt"):format(path_of("trianglePointIndices"))

  return crystals.new {
    mesh = meshes.new({ points = points, triangles = triangles, planes = L, thickness = thickness },
      { name = name, first = 0 }),
    density = one("nTot", "positive"),
    lifetime = one("crystalTFluo", "positive"),
    beta = rows_of(read("betaVolume", "fraction", (L - 1) * T,
      "(numberOfLevels - 1) × numberOfTriangles"), T),
    sample_beta = rows_of(read("betaCells", "fraction", L * P, "numberOfLevels × numberOfPoints"),
      P),
    emission = emission, absorption = absorption, weighting = options.weighting,
    depletion = options.depletion,
    lines = options.weighting == "uniform"
      and drawn_wavelengths(emission, absorption, options.lines) or options.lines,
    cladding = { triangles = is_cladding, absorption = one("claddingAbsorption", "size") },
    bottom = { inside = indices[1], outside = indices[2], reflectivity = mirrors[1] },
    top = { inside = indices[3], outside = indices[4], reflectivity = mirrors[2] },
  }
end
