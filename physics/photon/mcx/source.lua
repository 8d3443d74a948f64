-- MCX's Optode.Source.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local optics = require "gpusim.photon.optics"
local pattern_weights = require "gpusim.photon.mcx.pattern"
local sources = require "gpusim.photon.sources"
local values = require "gpusim.photon.mcx.values"

local mcx_sources = {}

---A source as plain data.
---@class gpusim.photon.McxBeam
---@field constructor string of gpusim.photon
---@field options table
---@field least_weight number that a photon may start with
---@field angles? number[] to turn its rays by, in radians
---@field picks_angle? boolean whether it takes one of those, or interpolates between them

---@param list number[]
---@return number[]
local function xyz(list) return { list[1], list[2], list[3] } end

---@param p number[]
---@param direction gpusim.Vec
---@return gpusim.Vec
local function second_edge(p, direction)
  local first = arguments.nonzero_vector(xyz(p), "Optode.Source.Param1")
  return direction:cross(first:normalized()) * p[4]
end

---@class gpusim.photon.McxSource
---@field direction gpusim.Vec
---@field focus number
---@field pattern fun(...: number): gpusim.Array of these extents

---For each type: the constructor and its own options, from Param1 and Param2.
---@type table<string, fun(p: number[], q: number[], given: gpusim.photon.McxSource): string, table>
local TYPES = {
  pencil = function() return "pencil", {} end,
  isotropic = function() return "isotropic", {} end,
  arcsine = function() return "arcsine", {} end,
  cone = function(p) return "cone", { half_angle = p[1], even_angles = p[2] > 0 } end,
  zgaussian = function(p) return "zgaussian", { width = p[1] } end,
  gaussian = function(p, _, given)
    -- With a wavelength, the radius is the one at the focus.
    local has_wavelength = p[2] ~= 0 and gs.isfinite(given.focus)
    local widening = has_wavelength and given.focus * p[2] / (math.pi * p[1]) or 0
    return "gaussian", { waist = math.sqrt(p[1] ^ 2 + widening ^ 2) }
  end,
  hyperboloid = function(p)
    return "hyperboloid", { waist = p[1], distance = p[2], rayleigh_range = p[3] }
  end,
  disk = function(p) return "disk", { radius = p[1], inner_radius = p[2] } end,
  ring = function(p)
    local sector = (p[3] > 0 or p[4] > 0) and { p[3], p[4] } or nil
    return "ring", { radius = p[1], inner_radius = p[2], sector = sector }
  end,
  planar = function(p, q) return "planar", { edge1 = xyz(p), edge2 = xyz(q) } end,
  pattern = function(p, q, given)
    return "pattern", { edge1 = xyz(p), edge2 = xyz(q), weights = given.pattern(p[4], q[4]) }
  end,
  pattern3d = function(p, _, given)
    return "pattern3d", { weights = given.pattern(p[1], p[2], p[3]) }
  end,
  pencilarray = function(p, q)
    return "pencil_array", { edge1 = xyz(p), edge2 = xyz(q), counts = { p[4], q[4] } }
  end,
  fourier = function(p, q)
    return "fourier", { edge1 = xyz(p), edge2 = xyz(q), frequencies = { p[4] // 1, q[4] // 1 },
      phase = p[4] % 1, depth = 1 - q[4] % 1 }
  end,
  fourierx = function(p, q, given)
    return "fourier", { edge1 = xyz(p), edge2 = second_edge(p, given.direction),
      frequencies = { q[1], q[2] }, phase = q[3], depth = 1 - q[4] }
  end,
  fourierx2d = function(p, q, given)
    return "fourier2d", { edge1 = xyz(p), edge2 = second_edge(p, given.direction),
      frequencies = { q[1], q[2] }, phases = { q[3], q[4] } }
  end,
  line = function(p, q) return "line", { edge = xyz(p), half_angle = q[1] > 0 and q[1] or nil } end,
  slit = function(p, q)
    return "slit", { edge = xyz(p), width_across = q[1], width_along = q[2] }
  end,
}
local TYPE_NAMES = {}
for name in pairs(TYPES) do table.insert(TYPE_NAMES, name) end

---MCX applies no focal length to these.
local SETS_OWN_ANGLES = { isotropic = true, arcsine = true, cone = true, zgaussian = true,
  hyperboloid = true, line = true }

---A key's four numbers for each source.
---@param given any
---@param what string
---@param least integer how many must be given
---@param fourth number by default
---@return number[][]
local function read_rows(given, what, least, fourth)
  local rows = {}
  given = jdata.expand(given, what)
  if type(given) == "number" then given = { given } end
  for i, row in ipairs(values.items(given, what)) do
    if not check.is_list(row) or #row < least or #row > 4 then
      check.fail("%s must be a list of %d to 4 numbers, or one such list for each source", what,
        least)
    end
    rows[i] = { 0, 0, 0, fourth }
    for j, number in ipairs(row) do
      local is_focus = j == 4 and what:find("Dir$") -- which may be infinite or NaN
      rows[i][j] = is_focus and values.flatten({ number }, what)[1]
        or check.number(number, "each entry of " .. what)
    end
  end
  return rows
end

---@param focus number
---@return number|string
local function named_focus(focus)
  return focus ~= focus and "isotropic" or focus == -math.huge and "lambertian"
    or focus == math.huge and 0 or focus
end

---@param given any
---@param what string
---@return gpusim.Vec direction
---@return number|string focus
function mcx_sources.read_direction(given, what)
  local row = read_rows(given, what, 3, 0)[1] or check.fail("%s is empty", what)
  return arguments.nonzero_vector(xyz(row), what):normalized(), named_focus(row[4])
end

---@param beam gpusim.photon.McxBeam
---@param angles any in half turns
---@param focus number 0 interpolates between them, and 1 picks one
local function set_angles(beam, angles, focus)
  local what = "Optode.Source.AngleInverseCDF"
  beam.angles = {}
  for i, angle in ipairs(values.flatten(jdata.expand(angles, what), what)) do
    beam.angles[i] = math.pi * arguments.within(angle, "each entry of " .. what, 0, 1)
  end
  if focus ~= 0 and focus ~= 1 then
    check.fail("%s needs 0 or 1 as the fourth entry of Optode.Source.Dir", what)
  end
  beam.picks_angle = focus == 1 or #beam.angles == 1
end

---@param beam gpusim.photon.McxBeam
---@param options? table in place of its own
---@return gpusim.photon.Source
function mcx_sources.build(beam, options)
  local emit, angles = sources[beam.constructor](options or beam.options), beam.angles
  if not angles then return emit end
  return sources.spread(emit, not beam.picks_angle and optics.tabulated(angles)
    or function(rng) return angles[rng:integer(#angles)] end)
end

---@param constructor string
---@param options table
---@return number the least factor on a source's weight
local function least_modulation(constructor, options)
  if options.weights then return options.weights:min() end
  if constructor == "fourier" then return (1 - math.abs(options.depth)) / 2 end
  return constructor == "fourier2d" and 0 or 1
end

---@param source table<string, any>
---@return table<string, number[][]> rows by key, with at least one each
---@return integer sources
local function read_all_rows(source)
  local rows, count = {}, 1
  for key, least in pairs { Pos = 3, Dir = 3, Param1 = 1, Param2 = 1 } do
    rows[key] = read_rows(source[key], "Optode.Source." .. key, least, key == "Pos" and 1 or 0)
    count = math.max(count, #rows[key])
  end
  if #rows.Pos == 0 then check.fail("Optode.Source.Pos is missing") end
  for key, list in pairs(rows) do
    if #list > 1 and #list < count then
      check.fail("Optode.Source.%s has %d rows, but there are %d sources", key, #list, count)
    elseif #list == 1 and count > 1 then
      values.warn("Optode.Source." .. key, "its one row is used for all sources, but MCX uses it "
        .. "only for the first")
    end
    list[1] = list[1] or { 0, 0, key == "Dir" and 1 or 0, 0 }
  end
  return rows, count
end

---@param source table<string, any>
---@param origin number
---@param locate fun(name: string): string
---@return gpusim.photon.McxBeam[]
---@return integer patterns that share each photon
function mcx_sources.read(source, origin, locate)
  local type_name = check.choice(type(source.Type) == "string" and source.Type:lower()
    or source.Type or "pencil", TYPE_NAMES, "Optode.Source.Type")
  local rows, count = read_all_rows(source)
  local beams, patterns = {}, pattern_weights.count(source, type_name)
  local weights
  local function pattern(...)
    weights = weights or pattern_weights.read(source.Pattern, locate)
    return pattern_weights.arrange(weights, { ... }, patterns)
  end
  for i = 1, count do
    local function row(key) return rows[key][i] or rows[key][1] end
    local direction = arguments.nonzero_vector(xyz(row "Dir"), "Optode.Source.Dir"):normalized()
    local focus = row("Dir")[4]
    local constructor, options = TYPES[type_name](row "Param1", row "Param2",
      { direction = direction, focus = focus, pattern = pattern })
    options.position = arguments.vector(xyz(row "Pos"), "Optode.Source.Pos") - origin
    local weight = check.number(i == 1 and source.Weight or row("Pos")[4], "Optode.Source.Weight")
    options.direction, options.weight = direction, weight == 0 and 1 or weight
    local least = patterns > 1 and 1 or least_modulation(constructor, options)
    beams[i] = { constructor = constructor, options = options,
      least_weight = options.weight * least }
    if source.AngleInverseCDF then
      set_angles(beams[i], source.AngleInverseCDF, focus)
    elseif not SETS_OWN_ANGLES[type_name] then
      options.focus = named_focus(focus)
    end
  end
  return beams, patterns
end

return mcx_sources
