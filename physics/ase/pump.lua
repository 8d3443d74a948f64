-- ase.pump: a beam along z, and its photon flux inside a crystal.
local check = require "gpusim.check"
local crystals = require "gpusim.ase.crystal"
local fields = require "gpusim.ase.fields"
local lines = require "gpusim.ase.lines"
local spectra = require "gpusim.ase.spectrum"

local pumps = {}

local PLANCK_TIMES_LIGHT = 6.62607015e-34 * 299792458e9 -- J nm

---@class gpusim.ase.Pump
---@field wavelength number in nm
---@field intensity number|fun(x: number, y: number): number in W/cm², just inside the face
---@field absorption? number in cm²; by default the crystal's at this wavelength
---@field emission? number
---@field duration? number in s, from t = 0
---@field face? "bottom"|"top"
---@field back_reflectivity? number the share that the far face returns, once
local Pump = {}

local KEYS = { "wavelength", "intensity", "absorption", "emission", "duration", "face",
  "back_reflectivity" }

---@param options gpusim.ase.Pump
---@return gpusim.ase.Pump
function pumps.new(options)
  check.keys(options, KEYS, "ase.pump")
  local pump = {
    wavelength = fields.positive(options.wavelength, "the pump's `wavelength`"),
    intensity = type(options.intensity) == "function" and options.intensity
      or fields.not_negative(options.intensity, "the pump's `intensity`"),
    face = check.choice(options.face or "bottom", { "bottom", "top" }, "the pump's `face`"),
  }
  for _, key in ipairs { "absorption", "emission", "duration", "back_reflectivity" } do
    if options[key] ~= nil and not (key == "duration" and options[key] == math.huge) then
      pump[key] = fields.not_negative(options[key], ("the pump's `%s`"):format(key))
    end
  end
  if (pump.back_reflectivity or 0) > 1 then
    check.fail("the pump's `back_reflectivity` must be from 0 to 1, not %s", pump.back_reflectivity)
  end
  return setmetatable(pump, Pump)
end

---@param given any nil, a pump or a list of them
---@return gpusim.ase.Pump[]
function pumps.list(given)
  local list = getmetatable(given) == Pump and { given } or given == nil and {} or given
  local is_valid = check.is_list(list)
  for _, pump in ipairs(is_valid and list or {}) do
    is_valid = is_valid and getmetatable(pump) == Pump
  end
  if not is_valid then check.fail("`pump` must be from ase.pump, or a list of such pumps") end
  return list
end

---@param pump gpusim.ase.Pump
---@param crystal gpusim.ase.Crystal
---@param name "absorption"|"emission"
---@return number
local function cross_section(pump, crystal, name)
  if pump[name] then return pump[name] end
  local curve = crystal[name]
  local grid = curve.wavelengths
  if #grid > 1 and (pump.wavelength < grid[1] or pump.wavelength > grid[#grid]) then
    check.fail("the pump, at %g nm, is outside the crystal's %s spectrum, %g to %g nm; give the "
      .. "pump its own `%s`", pump.wavelength, name, grid[1], grid[#grid], name)
  end
  return spectra.interpolate(curve, pump.wavelength)
end

---@param pump gpusim.ase.Pump
---@return fun(x: number, y: number): number # photons in a cm² and second
local function entering_flux(pump)
  local intensity, photons_a_joule = pump.intensity, pump.wavelength / PLANCK_TIMES_LIGHT
  return function(x, y)
    local value = intensity
    if type(intensity) == "function" then value = intensity(x, y) end
    if type(value) ~= "number" or not (value >= 0 and value < math.huge) then
      check.fail("the pump's `intensity` must be finite and not negative, but is %s at (%g, %g)",
        check.describe(value), x, y)
    end
    return value * photons_a_joule
  end
end

---A pump in a crystal.
---@class gpusim.ase.Beam
---@field absorption number
---@field emission number
---@field duration number
---@field entering gpusim.Array the flux into each site's column
---The flux at a site over the entering one, summed over both passes.
---@field transmission fun(below: gpusim.ase.Stretch, above: gpusim.ase.Stretch): number

---@param pump gpusim.ase.Pump
---@param crystal gpusim.ase.Crystal
---@param sites gpusim.ase.Sites
---@return gpusim.ase.Beam
function pumps.beam(pump, crystal, sites)
  local returned, is_upward = pump.back_reflectivity or 0, pump.face == "bottom"
  crystals.need_face(crystal, is_upward and 1 or 2, "a pump enters")
  if returned > 0 then crystals.need_face(crystal, is_upward and 2 or 1, "a pump is returned") end
  local beam = {
    absorption = cross_section(pump, crystal, "absorption"),
    emission = cross_section(pump, crystal, "emission"),
    duration = pump.duration or math.huge, entering = sites.seen_from_above(entering_flux(pump)),
  }
  local line = lines.of(crystal, beam)
  function beam.transmission(below, above)
    local behind, ahead = below, above
    if not is_upward then behind, ahead = above, below end
    if not behind.is_open then return 0.0 end
    local back = returned > 0 and ahead.is_open
      and returned * math.exp(2 * lines.log_gain(crystal, line, ahead)) or 0
    return math.exp(lines.log_gain(crystal, line, behind)) * (1 + back)
  end
  return beam
end

return pumps
