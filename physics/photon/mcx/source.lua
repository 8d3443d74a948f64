-- MCX's Optode.Source.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local gs = require "gpusim"
local jdata = require "gpusim.photon.mcx.jdata"
local optics = require "gpusim.photon.optics"
local sources = require "gpusim.photon.sources"
local values = require "gpusim.photon.mcx.values"

local KEYS = { "Type", "Pos", "Dir", "Param1", "Param2", "Pattern", "SrcNum", "Weight", "ID",
  "Frequency", "IQUV", "WaveLength", "AngleInverseCDF" }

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

---The weights, in which MCX takes the first index to vary fastest however they are stored.
---@param pattern any
---@param extents number[]
---@param locate fun(name: string): string
---@return gpusim.Array
local function read_pattern(pattern, extents, locate)
  local what, reversed = "Optode.Source.Pattern", {}
  local shape, cells = check.shape(extents, "the pattern's size in Param1 and Param2")
  for axis, extent in ipairs(shape) do reversed[#shape + 1 - axis] = extent end
  if pattern == nil then check.fail("this type of source needs %s", what) end
  if not jdata.is_jdata(pattern) and not check.is_list(pattern) then
    pattern = values.members(pattern, { "Nx", "Ny", "Nz", "Data" }, what).Data
  end
  local weights
  if jdata.is_jdata(pattern) then
    weights = jdata.flat_values(jdata.read(pattern, what))
  elseif type(pattern) == "string" then
    local data = values.read_file(locate(pattern))
    weights = gs.array { type = "f32", shape = { #data // 4 }, bytes = data }
  else
    local flat = values.flatten(pattern, what .. ".Data")
    weights = gs.array { shape = { #flat }, fill = flat }
  end
  if #weights ~= cells then
    check.fail("%s has %d weights, but Param1 and Param2 ask for %s", what, #weights,
      table.concat(shape, " x "))
  end
  return weights:reshape(reversed):transpose()
end

---A key's four numbers for each source.
---@param source table<string, any>
---@param key string
---@param least integer how many must be given
---@param fourth number by default
---@return number[][]
local function read_rows(source, key, least, fourth)
  local what, rows = "Optode.Source." .. key, {}
  local given = jdata.expand(source[key], what)
  if type(given) == "number" then given = { given } end
  for i, row in ipairs(values.items(given, what)) do
    if not check.is_list(row) or #row < least or #row > 4 then
      check.fail("%s must be a list of %d to 4 numbers, or one such list for each source", what,
        least)
    end
    rows[i] = { 0, 0, 0, fourth }
    for j, number in ipairs(row) do
      local is_focus = key == "Dir" and j == 4 -- which may be infinite or NaN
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

---@param angles any in half turns
---@param focus number 0 interpolates between them, and 1 picks one
---@return fun(rng: gpusim.Rng): number
local function angle_table(angles, focus)
  local what, radians = "Optode.Source.AngleInverseCDF", {}
  for i, angle in ipairs(arguments.list(angles, what)) do
    radians[i] = math.pi * arguments.within(angle, "each entry of " .. what, 0, 1)
  end
  if focus ~= 0 and focus ~= 1 then
    check.fail("%s needs 0 or 1 as the fourth entry of Dir", what)
  end
  if focus == 0 and #radians ~= 1 then return optics.tabulated(radians) end
  return function(rng) return radians[rng:integer(#radians)] end
end

---@param source table<string, any>
local function refuse_unsupported(source)
  if source.IQUV ~= nil then values.refuse("Optode.Source.IQUV", "polarisation") end
  if (source.Frequency or 0) ~= 0 then
    values.refuse("Optode.Source.Frequency", "the frequency domain")
  end
  if check.integer(source.SrcNum or 1, "Optode.Source.SrcNum", 0) > 1 then
    values.refuse("Optode.Source.SrcNum", "patterns that share photons")
  end
  if check.integer(source.ID or 0, "Optode.Source.ID") < 0 then
    values.refuse("Optode.Source.ID", "a volume for each source")
  end
end

---@param constructor string
---@param options table
---@return number the least factor on a source's weight
local function least_modulation(constructor, options)
  if options.weights then return options.weights:min() end
  if constructor == "fourier" then return (1 - math.abs(options.depth)) / 2 end
  return constructor == "fourier2d" and 0 or 1
end

---@param object any
---@param origin number
---@param locate fun(name: string): string
---@return gpusim.photon.Source[]
---@return number the least weight that a photon may start with
return function(object, origin, locate)
  local source = values.members(object, KEYS, "Optode.Source")
  refuse_unsupported(source)
  local type_name = check.choice(type(source.Type) == "string" and source.Type:lower()
    or source.Type or "pencil", TYPE_NAMES, "Optode.Source.Type")
  local rows = { Pos = read_rows(source, "Pos", 3, 1), Dir = read_rows(source, "Dir", 3, 0),
    Param1 = read_rows(source, "Param1", 1, 0), Param2 = read_rows(source, "Param2", 1, 0) }
  if #rows.Pos == 0 then check.fail("Optode.Source.Pos is missing") end
  local count = math.max(#rows.Pos, #rows.Dir, #rows.Param1, #rows.Param2)
  for key, list in pairs(rows) do
    if #list > 1 and #list < count then
      check.fail("Optode.Source.%s has %d rows, but there are %d sources", key, #list, count)
    elseif #list == 1 and count > 1 then
      values.warn("Optode.Source." .. key, "its one row is used for all sources, but MCX uses it "
        .. "only for the first")
    end
    list[1] = list[1] or { 0, 0, key == "Dir" and 1 or 0, 0 }
  end
  local chosen = check.integer(source.ID or 0, "Optode.Source.ID", 0, count)
  local list, least = {}, math.huge
  for i = math.max(chosen, 1), chosen > 0 and chosen or count do
    local function row(key) return rows[key][i] or rows[key][1] end
    local direction = arguments.nonzero_vector(xyz(row "Dir"), "Optode.Source.Dir"):normalized()
    local focus = row("Dir")[4]
    local constructor, options = TYPES[type_name](row "Param1", row "Param2", {
      direction = direction, focus = focus,
      pattern = function(...) return read_pattern(source.Pattern, { ... }, locate) end,
    })
    options.position = arguments.vector(xyz(row "Pos"), "Optode.Source.Pos") - origin
    local weight = i == 1 and source.Weight or row("Pos")[4]
    options.direction, options.weight = direction, weight == 0 and 1 or weight
    if not (SETS_OWN_ANGLES[type_name] or source.AngleInverseCDF) then
      options.focus = named_focus(focus)
    end
    local emit = sources[constructor](options)
    table.insert(list, source.AngleInverseCDF
      and sources.spread(emit, angle_table(source.AngleInverseCDF, focus)) or emit)
    least = math.min(least, options.weight * least_modulation(constructor, options))
  end
  return list, least
end
