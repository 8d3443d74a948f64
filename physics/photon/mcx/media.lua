-- MCX's Domain.Media, and the spheres of Domain.MieScatter that replace them in polarised light.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local jdata = require "gpusim.photon.mcx.jdata"
local mie = require "gpusim.photon.mie"
local values = require "gpusim.photon.mcx.values"

local PROPERTIES = { "mua", "mus", "g", "n" }
local MIE_PROPERTIES = { "mua", "radius", "rho", "nsph", "nmed" }
local MICRONS_IN_A_MM = 1e3

---@param list any of objects, or of lists of numbers
---@param names string[]
---@param what string
---@return table<string, number>[]
local function read_rows(list, names, what)
  local rows = {}
  for number, entry in ipairs(values.items(jdata.expand(list, what), what)) do
    local own, is_list = ("%s[%d]"):format(what, number), check.is_list(entry)
    entry = is_list and arguments.numbers(entry, #names, own) or values.members(entry, names, own)
    rows[number] = {}
    for i, name in ipairs(names) do
      rows[number][name] = check.number(entry[is_list and i or name], own .. "." .. name)
    end
  end
  return rows
end

---A medium that has a mus sets the spheres' density: to match mus (1 - g), or mus if its g is 1.
---@param medium table<string, number> gets the spheres' properties
---@param spheres table<string, number>
---@param wavelength number
---@return table medium for photon.model
local function fill_with_spheres(medium, spheres, wavelength)
  local scattering = mie.sphere { radius = spheres.radius, n = spheres.nsph,
    medium_n = spheres.nmed, wavelength = wavelength }
  local mus_per_density, mus = scattering.cross_section * MICRONS_IN_A_MM, medium.mus
  if mus <= 0 then
    mus = spheres.rho * mus_per_density
  elseif medium.g < 1 then
    mus = mus * (1 - medium.g) / (1 - scattering.g)
  end
  medium.mua, medium.mus, medium.g, medium.n = spheres.mua, mus, scattering.g, spheres.nmed
  return { mua = medium.mua, n = medium.n,
    spheres = { radius = spheres.radius, n = spheres.nsph, density = mus / mus_per_density } }
end

---@param options gpusim.photon.Options
---@param domain table<string, any>
---@param source table<string, any>
---@return number[][] rows of mua, mus, g and n, from the outside
return function(options, domain, source)
  local media = read_rows(domain.Media, PROPERTIES, "Domain.Media")
  if #media < 2 then check.fail("Domain.Media needs an entry for the outside, then the media") end
  options.outside, options.media = media[1].n, table.move(media, 2, #media, 1, {})
  local spheres = read_rows(domain.MieScatter, MIE_PROPERTIES, "Domain.MieScatter")
  if #spheres > 0 then
    if #spheres ~= #options.media then
      check.fail("Domain.MieScatter has %d entries, but Domain.Media has %d after the outside",
        #spheres, #options.media)
    end
    local wavelength = arguments.positive(source.WaveLength, "Optode.Source.WaveLength")
    options.polarisation = { wavelength = wavelength, stokes = arguments.numbers(
      jdata.expand(source.IQUV or { 1, 0, 0, 0 }, "Optode.Source.IQUV"), 4, "Optode.Source.IQUV") }
    for label, own in ipairs(spheres) do
      options.media[label] = fill_with_spheres(media[label + 1], own, wavelength)
    end
  end
  local rows = {}
  for i, medium in ipairs(media) do rows[i] = { medium.mua, medium.mus, medium.g, medium.n } end
  return rows
end
