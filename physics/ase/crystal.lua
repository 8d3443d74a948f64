-- A pumped crystal: its mesh, excitation, spectra, cladding and mirrors, checked.
local check = require "gpusim.check"
local gs = require "gpusim"
local meshes = require "gpusim.ase.mesh"
local spectra = require "gpusim.ase.spectrum"

local crystals = {}

---A number, a function of the place, or a list with a number for each cell.
---@alias gpusim.ase.Field number|number[]|number[][]|gpusim.Array|fun(...: number): number

---@class gpusim.ase.FaceOptions
---@field inside? number the refractive index
---@field outside? number
---@field reflectivity? gpusim.ase.Field short of total internal reflection

---@class gpusim.ase.CrystalOptions
---@field mesh gpusim.ase.Mesh
---@field density number of active ions, in 1/cm³
---@field lifetime number in s
---@field beta gpusim.ase.Field the excited fraction in each prism
---@field sample_beta? gpusim.ase.Field the same at the sample points
---@field emission number|gpusim.ase.Curve
---@field absorption number|gpusim.ase.Curve
---@field weighting? "emission"|"uniform"
---@field depletion? "spectral"|"peak"
---@field lines? integer|number[] how many, or their wavelengths
---@field cladding? {absorption: number, triangles: boolean[]|fun(x: number, y: number): boolean}
---@field bottom? gpusim.ase.FaceOptions
---@field top? gpusim.ase.FaceOptions

---@class gpusim.ase.Face
---@field critical_cosine number rays with a smaller |cos θ| are totally reflected
---@field reflectivity gpusim.Array
---@field is_partial boolean whether it reflects any steeper ray

---@class gpusim.ase.Crystal
---@field mesh gpusim.ase.Mesh
---@field density number
---@field lifetime number
---@field beta gpusim.Array {layers, triangles}
---@field sample_beta gpusim.Array {planes, points}
---@field spectrum gpusim.ase.Spectrum
---@field depletion "spectral"|"peak" whether dβ/dt takes each line's gain, or the peak's for all
---@field is_cladding boolean[]
---@field cladding_absorption number
---@field faces gpusim.ase.Face[] bottom, top
local Crystal = {}

local KEYS = { "mesh", "density", "lifetime", "beta", "sample_beta", "emission", "absorption",
  "weighting", "depletion", "lines", "cladding", "bottom", "top" }

---@param value any
---@param what string
---@return number
local function positive(value, what)
  if check.number(value, what) <= 0 then check.fail("%s must be positive, not %s", what, value) end
  return value + 0.0
end

---A field of numbers from 0 to 1, as an array whose last index runs over `places`.
---@param given any
---@param what string
---@param places number[][]
---@param heights? number[] for the first index
---@return gpusim.Array
local function fractions(given, what, places, heights)
  local shape = heights and { #heights, #places } or { #places }
  if type(given) == "userdata" then given = given:tolist() end
  if type(given) == "table" then
    local fits = #given == shape[1]
    for _, row in ipairs(heights and given or {}) do
      fits = fits and type(row) == "table" and #row == #places
    end
    if not fits then check.fail("%s must have the shape {%s}", what, table.concat(shape, ", ")) end
  end
  return gs.array { shape = shape, fill = function(i, j)
    local value, place = given, places[j or i]
    if type(given) == "function" then value = given(place[1], place[2], heights and heights[i]) end
    if type(given) == "table" then value = j and given[i][j] or not j and given[i] end
    if type(value) ~= "number" or not (value >= 0 and value <= 1) then
      check.fail("%s must be from 0 to 1, but is %s at (%s)", what, check.describe(value),
        table.concat({ i, j }, ", "))
    end
    return value
  end }
end

---@param given? gpusim.ase.FaceOptions
---@param name string
---@param mesh gpusim.ase.Mesh
---@return gpusim.ase.Face
local function new_face(given, name, mesh)
  given = check.keys(given or {}, { "inside", "outside", "reflectivity" }, "`" .. name .. "`")
  local ratio = positive(given.outside or 1, "the index outside the " .. name)
    / positive(given.inside or 1, "the index inside the " .. name)
  local reflectivity = fractions(given.reflectivity or 0, "the reflectivity of the " .. name,
    mesh.centroids)
  return {
    critical_cosine = math.sqrt(math.max(1 - ratio ^ 2, 0)),
    reflectivity = reflectivity, is_partial = reflectivity:max() > 0,
  }
end

---@param given any
---@param mesh gpusim.ase.Mesh
---@return boolean[] is_cladding
---@return number absorption
local function read_cladding(given, mesh)
  if given == nil then return {}, 0.0 end
  local triangles = check.keys(given, { "triangles", "absorption" }, "`cladding`").triangles
  local absorption = check.number(given.absorption, "the absorption of the cladding")
  if absorption < 0 then check.fail("the absorption of the cladding cannot be negative") end
  local is_cladding = {}
  for t, centroid in ipairs(mesh.centroids) do
    if type(triangles) == "function" then
      is_cladding[t] = triangles(centroid[1], centroid[2]) or false
    elseif type(triangles) == "table" and #triangles == #mesh.centroids then
      is_cladding[t] = triangles[t]
    end
    if type(is_cladding[t]) ~= "boolean" then
      check.fail("the triangles of the cladding must be a function of x and y that gives true or "
        .. "false, or a list of %d booleans", #mesh.centroids)
    end
  end
  return is_cladding, absorption + 0.0
end

---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Crystal
function crystals.new(options)
  local mesh = check.keys(options, KEYS, "ase.crystal").mesh
  if not meshes.is_mesh(mesh) then check.fail("ase.crystal needs a `mesh` from ase.mesh") end
  local planes, middles = { 0.0 }, {}
  for layer = 1, mesh.layers do
    planes[layer + 1], middles[layer] = layer * mesh.thickness, (layer - 0.5) * mesh.thickness
  end
  local beta = fractions(options.beta, "`beta`", mesh.centroids, middles)
  if not options.sample_beta and type(options.beta) ~= "number"
    and type(options.beta) ~= "function" then
    check.fail("a list for `beta` needs `sample_beta` beside it, for dβ/dt at the sample points")
  end
  local is_cladding, cladding_absorption = read_cladding(options.cladding, mesh)
  return setmetatable({
    mesh = mesh, beta = beta,
    sample_beta = fractions(options.sample_beta or options.beta, "`sample_beta`", mesh.points,
      planes),
    density = positive(options.density, "`density`"),
    lifetime = positive(options.lifetime, "`lifetime`"),
    spectrum = spectra.new(options),
    depletion = check.choice(options.depletion or "spectral", { "spectral", "peak" },
      "`depletion`"),
    is_cladding = is_cladding, cladding_absorption = cladding_absorption,
    faces = { new_face(options.bottom, "bottom", mesh), new_face(options.top, "top", mesh) },
  }, Crystal)
end

---@param value any
---@return boolean
function crystals.is_crystal(value) return getmetatable(value) == Crystal end

---In 1/cm, outside the cladding.
---@param crystal gpusim.ase.Crystal
---@param line gpusim.ase.Line
---@param beta number
---@return number
function crystals.gain(crystal, line, beta)
  return crystal.density * (beta * (line.emission + line.absorption) - line.absorption)
end

---@param crystal gpusim.ase.Crystal
---@param triangle integer
---@return number
function crystals.mean_beta(crystal, triangle)
  local sum = 0
  for layer = 1, crystal.mesh.layers do sum = sum + crystal.beta:get(layer, triangle) end
  return sum / crystal.mesh.layers
end

---Light that gains on a round trip between the mirrors grows without bound, and so does F.
---@param crystal gpusim.ase.Crystal
function crystals.check_below_threshold(crystal)
  local mesh, bottom, top = crystal.mesh, crystal.faces[1], crystal.faces[2]
  for t, centroid in ipairs(mesh.centroids) do
    local kept = bottom.reflectivity:get(t) * top.reflectivity:get(t)
    if kept > 0 and not crystal.is_cladding[t] then
      local beta, gain = crystals.mean_beta(crystal, t), -math.huge
      for _, line in ipairs(crystal.spectrum.lines) do
        gain = math.max(gain, crystals.gain(crystal, line, beta))
      end
      local round_trip = kept * math.exp(2 * gain * mesh.layers * mesh.thickness)
      if round_trip > 1 then
        check.fail("the crystal lases at (%g, %g), where a round trip between top and bottom gains "
          .. "a factor of %.3g, so its ASE has no finite value; lower beta or the reflectivity",
          centroid[1], centroid[2], round_trip)
      end
    end
  end
end

return crystals
