-- Cross sections against wavelength, and the equally likely lines that rays draw from.
local check = require "gpusim.check"

local spectra = { MOST_LINES = 1 << 20 }

---@class gpusim.ase.Curve
---@field wavelengths number[] in nm
---@field values number[] in cm²

---@class gpusim.ase.Line
---@field emission number
---@field absorption number

---@class gpusim.ase.Spectrum
---@field lines gpusim.ase.Line[]
---@field peak gpusim.ase.Line where the emission is greatest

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
  if areas[#grid] == 0 then check.fail("the emission is 0 everywhere, so it cannot be a weight") end
  return function(share)
    local i = interval_of(areas, share * areas[#grid])
    local area = share * areas[#grid] - areas[i]
    local slope = (values[i + 1] - values[i]) / (grid[i + 1] - grid[i])
    local reached = math.sqrt(math.max(values[i] ^ 2 + 2 * slope * area, 0))
    return area > 0 and grid[i] + 2 * area / (values[i] + reached) or grid[i]
  end
end

---@param options gpusim.ase.CrystalOptions
---@param emission gpusim.ase.Curve
---@return number[]
local function wavelengths_of_lines(options, emission)
  local weighting = check.choice(options.weighting or "uniform", { "uniform", "emission" },
    "`weighting`")
  local grid, given = emission.wavelengths, options.lines or 1000
  local first, last = grid[1], grid[#grid]
  if type(given) == "table" then
    if not check.is_list(given) or #given == 0 or weighting ~= "uniform" then
      check.fail("`lines` must be a count, or a list of wavelengths with uniform `weighting`")
    end
    for i, wavelength in ipairs(given) do
      if check.number(wavelength, "line " .. i) < first or wavelength > last then
        check.fail("line %d, at %g nm, is outside the emission spectrum, %g to %g nm", i,
          wavelength, first, last)
      end
    end
    return given
  end
  local count, wavelengths = check.integer(given, "`lines`", 2, spectra.MOST_LINES), {}
  if #grid == 1 then return grid end
  local quantile = weighting == "emission" and quantiles(emission)
  for i = 1, count do
    wavelengths[i] = quantile and quantile((i - 0.5) / count)
      or first + (last - first) * (i - 1) / (count - 1)
  end
  return wavelengths
end

---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Spectrum
function spectra.new(options)
  local emission = check_curve(options.emission, "the emission spectrum")
  local absorption = check_curve(options.absorption, "the absorption spectrum")
  local grid, covered = emission.wavelengths, absorption.wavelengths
  local first, last = grid[1], grid[#grid]
  if #covered > 1 and (first < covered[1] or last > covered[#covered]) then
    check.fail("the absorption spectrum, %g to %g nm, must cover the emission's, %g to %g nm",
      covered[1], covered[#covered], first, last)
  end
  local function line_at(wavelength)
    return {
      emission = spectra.interpolate(emission, wavelength),
      absorption = spectra.interpolate(absorption, wavelength),
    }
  end

  local peak = 1
  for i, value in ipairs(emission.values) do
    if value > emission.values[peak] then peak = i end
  end
  local spectrum = { peak = line_at(grid[peak]), lines = {} }
  for i, wavelength in ipairs(wavelengths_of_lines(options, emission)) do
    spectrum.lines[i] = line_at(wavelength)
  end
  return spectrum
end

return spectra
