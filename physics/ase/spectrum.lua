-- Cross sections against wavelength, and the equally likely lines that rays draw from.
local check = require "gpusim.check"

local spectra = { MOST_LINES = 1 << 20 }

local DEFAULT_LINES, MOST_CHOSEN_LINES = 1000, 1 << 18
local LINE_ERROR, WORST_LINE_ERROR = 1e-4, 1e-2 -- relative, in the moments of the cross sections
local GAUSS_LEGENDRE = {
  { place = -0.906179845938664, weight = 0.236926885056189 },
  { place = -0.538469310105683, weight = 0.478628670499366 },
  { place = 0, weight = 128 / 225 },
  { place = 0.538469310105683, weight = 0.478628670499366 },
  { place = 0.906179845938664, weight = 0.236926885056189 },
}

---@class gpusim.ase.Curve
---@field wavelengths number[] in nm
---@field values number[] in cm²

---@class gpusim.ase.Line
---@field emission number
---@field absorption number

---@class gpusim.ase.Spectrum
---@field lines gpusim.ase.Line[]
---@field peak gpusim.ase.Line where the emission is greatest
---@field curves gpusim.ase.Curves as they were given

---A checked copy in ascending order. A number is a curve that is the same everywhere.
---@param given any
---@param what string
---@return gpusim.ase.Curve
local function check_curve(given, what)
  if type(given) == "number" then given = { wavelengths = { 0 }, values = { given } } end
  if type(given) ~= "table" then
    check.fail("%s must be a cross section or {wavelengths = {...}, values = {...}}, not %s", what,
      check.describe(given))
  end
  check.keys(given, { "wavelengths", "values" }, what)
  local wavelengths, values = given.wavelengths, given.values
  if not (check.is_list(wavelengths) and check.is_list(values) and #values > 0
        and #values == #wavelengths) then
    check.fail("%s needs lists of wavelengths and values, of the same length", what)
  end
  local order, curve = {}, { wavelengths = {}, values = {} }
  for i = 1, #values do
    check.number(wavelengths[i], ("wavelength %d of %s"):format(i, what))
    if check.number(values[i], ("value %d of %s"):format(i, what)) < 0 then
      check.fail("value %d of %s is negative: %s", i, what, values[i])
    end
    order[i] = i
  end
  table.sort(order, function(i, j) return wavelengths[i] < wavelengths[j] end)
  for place, i in ipairs(order) do
    if wavelengths[i] == curve.wavelengths[place - 1] then
      check.fail("%s has the wavelength %s twice", what, wavelengths[i])
    end
    curve.wavelengths[place], curve.values[place] = wavelengths[i], values[i]
  end
  return curve
end

---The last place in an ascending list, short of its end, whose entry is at most x.
---@param list number[]
---@param x number
---@return integer
local function interval_of(list, x)
  local low, high = 1, #list - 1
  while low < high do
    local middle = (low + high + 1) // 2
    if list[middle] <= x then low = middle else high = middle - 1 end
  end
  return low
end

---Interpolates linearly, on any ascending grid.
---@param curve gpusim.ase.Curve
---@param wavelength number
---@return number
function spectra.interpolate(curve, wavelength)
  local grid, values = curve.wavelengths, curve.values
  if #grid == 1 then return values[1] end
  local i = interval_of(grid, wavelength)
  return values[i] + (values[i + 1] - values[i]) * (wavelength - grid[i]) / (grid[i + 1] - grid[i])
end

---The wavelength below which a given share of the area under the curve lies.
---@param curve gpusim.ase.Curve
---@return fun(share: number): number
local function quantiles(curve)
  local grid, values, areas = curve.wavelengths, curve.values, { 0.0 }
  for i = 2, #grid do
    areas[i] = areas[i - 1] + (values[i - 1] + values[i]) / 2 * (grid[i] - grid[i - 1])
  end
  return function(share)
    local i = interval_of(areas, share * areas[#grid])
    local area = share * areas[#grid] - areas[i]
    local slope = (values[i + 1] - values[i]) / (grid[i + 1] - grid[i])
    local reached = math.sqrt(math.max(values[i] ^ 2 + 2 * slope * area, 0))
    return area > 0 and grid[i] + 2 * area / (values[i] + reached) or grid[i]
  end
end

---A curve without the zeros that pad its ends, but for the one from which each end rises.
---@param curve gpusim.ase.Curve
---@return gpusim.ase.Curve
local function without_padding(curve)
  local values, first, last = curve.values, 1, #curve.values
  while first < last and values[first] == 0 and values[first + 1] == 0 do first = first + 1 end
  while first < last and values[last] == 0 and values[last - 1] == 0 do last = last - 1 end
  if first == last then return curve end
  return { wavelengths = table.move(curve.wavelengths, first, last, 1, {}),
    values = table.move(values, first, last, 1, {}) }
end

---@alias gpusim.ase.Curves {emission: gpusim.ase.Curve, absorption: gpusim.ase.Curve}

---@param curves gpusim.ase.Curves
---@param wavelength number
---@return gpusim.ase.Line
local function line_at(curves, wavelength)
  return {
    emission = spectra.interpolate(curves.emission, wavelength),
    absorption = spectra.interpolate(curves.absorption, wavelength),
  }
end

---@param curves gpusim.ase.Curves
---@param wavelengths any
---@return gpusim.ase.Line[]
local function listed_lines(curves, wavelengths)
  local grid, lines = curves.emission.wavelengths, {}
  for i, wavelength in ipairs(wavelengths) do
    if check.number(wavelength, "line " .. i) < grid[1] or wavelength > grid[#grid] then
      check.fail("line %d, at %g nm, is outside the emission spectrum, %g to %g nm", i, wavelength,
        grid[1], grid[#grid])
    end
    lines[i] = line_at(curves, wavelength)
  end
  return lines
end

---@param curves gpusim.ase.Curves
---@param count integer
---@return gpusim.ase.Line[]
local function even_lines(curves, count)
  local grid, lines = curves.emission.wavelengths, {}
  for i = 1, count do
    lines[i] = line_at(curves, grid[1] + (grid[#grid] - grid[1]) * (i - 1) / (count - 1))
  end
  return lines
end

---Each line stands for an equal share of the emission.
---@param curves gpusim.ase.Curves
---@param count integer
---@return gpusim.ase.Line[]
local function weighted_lines(curves, count)
  local quantile, lines = quantiles(curves.emission), {}
  for i = 1, count do lines[i] = line_at(curves, quantile((i - 0.5) / count)) end
  return lines
end

---Lines and weights that give the exact mean, weighted by emission, of a polynomial in the cross
---sections up to the eighth degree.
---@param curves gpusim.ase.Curves
---@return gpusim.ase.Line[]
---@return number[] weights
local function quadrature(curves)
  local grid = curves.emission.wavelengths
  local knots, lines, weights = table.move(grid, 1, #grid, 1, {}), {}, {}
  for _, knot in ipairs(curves.absorption.wavelengths) do
    if knot > grid[1] and knot < grid[#grid] then knots[#knots + 1] = knot end
  end
  table.sort(knots)
  for i = 2, #knots do
    local middle, half = (knots[i] + knots[i - 1]) / 2, (knots[i] - knots[i - 1]) / 2
    for _, node in ipairs(GAUSS_LEGENDRE) do
      local line = line_at(curves, middle + half * node.place)
      lines[#lines + 1], weights[#lines + 1] = line, half * node.weight * line.emission
    end
  end
  return lines, weights
end

---The means of σe, of σe + σa, and of a power of σe that stands for a high gain.
---@param lines gpusim.ase.Line[]
---@param weights? number[]
---@param unit number
---@return number[]
local function moments(lines, weights, unit)
  local total, emission, both, amplified = 0, 0, 0, 0
  for i, line in ipairs(lines) do
    local weight = weights and weights[i] or 1
    total, emission = total + weight, emission + weight * line.emission
    both = both + weight * (line.emission + line.absorption)
    amplified = amplified + weight * (line.emission / unit) ^ 8
  end
  return { emission / total, both / total, amplified / total }
end

---A narrow peak may hold little of the emission and yet give most of the amplified light, so lines
---are added until they resolve it. Their number does not depend on β, and so neither do kernels.
---@param curves gpusim.ase.Curves
---@param peak gpusim.ase.Line
---@return gpusim.ase.Line[]
local function enough_weighted_lines(curves, peak)
  local nodes, weights = quadrature(curves)
  local exact, count = moments(nodes, weights, peak.emission), DEFAULT_LINES
  while true do
    local lines, error = weighted_lines(curves, count), 0
    for i, moment in ipairs(moments(lines, nil, peak.emission)) do
      error = math.max(error, math.abs(moment / exact[i] - 1))
    end
    local is_last = 4 * count > MOST_CHOSEN_LINES
    if error <= (is_last and WORST_LINE_ERROR or LINE_ERROR) then return lines end
    if is_last then
      check.fail("the spectra have a peak too narrow for %d lines to resolve; compute the peak and "
        .. "the rest apart, and weight each by its share of the emission", count)
    end
    count = 4 * count
  end
end

---@param options gpusim.ase.CrystalOptions
---@param curves gpusim.ase.Curves
---@param is_weighted boolean
---@param peak gpusim.ase.Line
---@return gpusim.ase.Line[]
local function lines_of(options, curves, is_weighted, peak)
  local given = options.lines
  if type(given) == "table" then
    if not check.is_list(given) or #given == 0 or is_weighted then
      check.fail("`lines` must be a count, or a list of wavelengths with uniform `weighting`")
    end
    return listed_lines(curves, given)
  end
  local count = check.integer(given or DEFAULT_LINES, "`lines`", 2, spectra.MOST_LINES)
  if #curves.emission.values == 1 then return { peak } end
  if not is_weighted then return even_lines(curves, count) end
  if peak.emission == 0 then
    check.fail("the emission is 0 everywhere, so it cannot be a weight")
  end
  return given and weighted_lines(curves, count) or enough_weighted_lines(curves, peak)
end

---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Spectrum
function spectra.new(options)
  -- Wavelengths that are listed are equally likely.
  local default = type(options.lines) == "table" and "uniform" or "emission"
  local is_weighted = check.choice(options.weighting or default, { "emission", "uniform" },
    "`weighting`") == "emission"
  local whole_emission = check_curve(options.emission, "the emission spectrum")
  local emission = is_weighted and without_padding(whole_emission) or whole_emission
  local curves = { emission = emission,
    absorption = check_curve(options.absorption, "the absorption spectrum") }
  local grid, covered = emission.wavelengths, curves.absorption.wavelengths
  local first, last = grid[1], grid[#grid]
  if #covered > 1 and type(options.emission) == "number" then
    check.fail("the absorption is a spectrum, so the emission needs wavelengths too, as in "
      .. "{wavelengths = {1030}, values = {%g}}", options.emission)
  elseif #covered > 1 and (first < covered[1] or last > covered[#covered]) then
    check.fail("the absorption spectrum, %g to %g nm, must cover the emission's, %g to %g nm",
      covered[1], covered[#covered], first, last)
  end

  local highest = 1
  for i, value in ipairs(emission.values) do
    if value > emission.values[highest] then highest = i end
  end
  local peak = line_at(curves, grid[highest])
  return { peak = peak, lines = lines_of(options, curves, is_weighted, peak),
    curves = { emission = whole_emission, absorption = curves.absorption } }
end

return spectra
