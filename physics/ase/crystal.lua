-- A pumped crystal: its mesh, excitation, spectra, cladding and mirrors, checked.
local check = require "gpusim.check"
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local prism_meshes = require "gpusim.ase.mesh"
local spectra = require "gpusim.ase.spectrum"
local tetrahedra = require "gpusim.mesh"

local crystals = { FACE_NAMES = { "bottom", "top" } }

---@class gpusim.ase.FaceOptions
---@field inside? number the refractive index
---@field outside? number
---@field reflectivity? gpusim.ase.Field short of total internal reflection

---@class gpusim.ase.CladdingOptions
---@field absorption number in 1/cm
---@field triangles? boolean[]|fun(x: number, y: number): boolean
---@field cells? boolean[]|gpusim.Array|fun(...: number): boolean of x, y, z and the label

---@class gpusim.ase.CrystalOptions
---@field mesh any from ase.mesh or gpusim.mesh
---@field density number of active ions, in 1/cm³
---@field lifetime number in s
---@field beta gpusim.ase.Field the excited fraction in each cell
---@field sample_beta? gpusim.ase.Field the same at the sample points of prisms
---@field emission number|gpusim.ase.Curve
---@field absorption number|gpusim.ase.Curve
---@field weighting? "emission"|"uniform"
---@field depletion? "spectral"|"peak"
---@field lines? integer|number[] how many, or their wavelengths
---@field cladding? gpusim.ase.CladdingOptions
---@field bottom? gpusim.ase.FaceOptions
---@field top? gpusim.ase.FaceOptions

---@class gpusim.ase.Face
---@field critical_cosine number rays with a smaller |cos θ| are totally reflected
---@field reflectivity gpusim.Array for each triangle, or each boundary face of tetrahedra
---@field is_partial boolean whether it reflects any steeper ray

---@class gpusim.ase.Crystal
---@field cells "prisms"|"tetrahedra"
---@field mesh any
---@field density number
---@field lifetime number
---@field beta gpusim.Array {layers, triangles}, or {cells}
---@field sample_beta gpusim.Array of prisms: {planes, points}
---@field sides gpusim.Array of tetrahedra: 1 for a boundary face at the bottom, 2 at the top, or 0
---@field has_side boolean[] of tetrahedra: whether any face is
---@field emission gpusim.ase.Curve
---@field absorption gpusim.ase.Curve
---@field spectrum gpusim.ase.Spectrum
---@field depletion "spectral"|"peak" whether dβ/dt takes each line's gain, or the peak's for all
---@field is_cladding boolean[] for each triangle or tetrahedron; empty without cladding
---@field cladding_absorption number
---@field faces gpusim.ase.Face[] bottom, top
local Crystal = {}

local KEYS = { "mesh", "density", "lifetime", "beta", "sample_beta", "emission", "absorption",
  "weighting", "depletion", "lines", "cladding", "bottom", "top" }
local FLAT = 1e-6 -- of the mesh's size, which allows for files in single precision

---How a kind of mesh reads the fields that depend on it.
---@class gpusim.ase.Reader
---@field cladding_key string
---@field cladding fun(given: any, what: string): boolean[]
---@field reflectivity fun(given: any, what: string, side: integer): gpusim.Array

---@param crystal gpusim.ase.Crystal gets its β
---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Reader
local function on_prisms(crystal, options)
  local mesh = crystal.mesh
  local function centroid(t) return table.unpack(mesh.centroids[t]) end
  crystal.beta = fields.fractions(options.beta, "`beta`", { mesh.layers, #mesh.triangles },
    function(layer, t)
      return mesh.centroids[t][1], mesh.centroids[t][2], (layer - 0.5) * mesh.thickness
    end)
  if not options.sample_beta and type(options.beta) ~= "number"
    and type(options.beta) ~= "function" then
    check.fail("a list for `beta` needs `sample_beta` beside it, for dβ/dt at the sample points")
  end
  crystal.sample_beta = fields.fractions(options.sample_beta or options.beta, "`sample_beta`",
    { mesh.planes, #mesh.points }, function(plane, point)
      return mesh.points[point][1], mesh.points[point][2], (plane - 1) * mesh.thickness
    end)
  return {
    cladding_key = "triangles",
    cladding = function(given, what)
      return fields.flags(given, what, "x and y", #mesh.triangles, centroid)
    end,
    reflectivity = function(given, what)
      return fields.fractions(given, what, { #mesh.triangles }, centroid)
    end,
  }
end

---@param mesh gpusim.mesh.Mesh
---@return gpusim.Array sides
---@return boolean[] has_side
local function find_sides(mesh)
  local faces, size, has_side = mesh.faces, 0, { false, false }
  for axis = 1, 3 do size = math.max(size, mesh.hi[axis] - mesh.lo[axis]) end
  return gs.array { type = "u8", shape = { #faces.cells }, fill = function(face)
    local upward = faces.normals:get(face, 3)
    if math.abs(upward) < 0.5 then return 0 end
    local side, level = upward < 0 and 1 or 2, upward < 0 and mesh.lo[3] or mesh.hi[3]
    for k = 1, 3 do
      if math.abs(mesh.points:get(faces.corners:get(face, k), 3) - level) > FLAT * size then
        return 0
      end
    end
    has_side[side] = true
    return side
  end }, has_side
end

---@param crystal gpusim.ase.Crystal
---@param side integer
---@param purpose string
function crystals.need_face(crystal, side, purpose)
  if crystal.cells == "prisms" or crystal.has_side[side] then return end
  check.fail("the mesh has no flat face at its %s z, where %s; the %s must be normal to z",
    side == 1 and "least" or "greatest", purpose, crystals.FACE_NAMES[side])
end

---@param crystal gpusim.ase.Crystal gets its β and its sides
---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Reader
local function on_tetrahedra(crystal, options)
  local mesh = crystal.mesh
  if options.sample_beta ~= nil then
    check.fail("tetrahedra have no sample points, so leave out `sample_beta`")
  end
  crystal.beta = fields.fractions(options.beta, "`beta`", { #mesh.cells },
    function(cell) return mesh:centroid(cell):unpack() end)
  crystal.sides, crystal.has_side = find_sides(mesh)
  local function middle(face, axis)
    local sum = 0
    for k = 1, 3 do sum = sum + mesh.points:get(mesh.faces.corners:get(face, k), axis) end
    return sum / 3
  end
  return {
    cladding_key = "cells",
    cladding = function(given, what)
      return fields.flags(given, what, "x, y, z and the label", #mesh.cells, function(cell)
        local centroid = mesh:centroid(cell)
        return centroid.x, centroid.y, centroid.z, mesh.labels:get(cell)
      end)
    end,
    reflectivity = function(given, what, side)
      if type(given) ~= "number" and type(given) ~= "function" then
        check.fail("on tetrahedra, %s must be a number or a function of x and y", what)
      end
      return fields.fractions(function(face)
        if crystal.sides:get(face) ~= side then return 0 end
        if type(given) == "number" then return given end
        return given(middle(face, 1), middle(face, 2))
      end, what, { #crystal.sides }, function(face) return face end)
    end,
  }
end

---@param crystal gpusim.ase.Crystal
---@param reader gpusim.ase.Reader
---@param side integer
---@param given? gpusim.ase.FaceOptions
---@return gpusim.ase.Face
local function new_face(crystal, reader, side, given)
  local name = crystals.FACE_NAMES[side]
  given = check.keys(given or {}, { "inside", "outside", "reflectivity" }, "`" .. name .. "`")
  if next(given) then crystals.need_face(crystal, side, ("`%s` applies"):format(name)) end
  local ratio = fields.positive(given.outside or 1, "the index outside the " .. name)
    / fields.positive(given.inside or 1, "the index inside the " .. name)
  local reflectivity = reader.reflectivity(given.reflectivity or 0,
    "the reflectivity of the " .. name, side)
  return {
    critical_cosine = math.sqrt(math.max(1 - ratio ^ 2, 0)),
    reflectivity = reflectivity, is_partial = reflectivity:max() > 0,
  }
end

---@param given any
---@param reader gpusim.ase.Reader
---@return boolean[] is_cladding
---@return number absorption
local function read_cladding(given, reader)
  if given == nil then return {}, 0.0 end
  local key = reader.cladding_key
  check.keys(given, { key, "absorption" }, "`cladding`")
  local absorption = fields.not_negative(given.absorption, "the absorption of the cladding")
  return reader.cladding(given[key], ("the %s of the cladding"):format(key)), absorption
end

---@param options gpusim.ase.CrystalOptions
---@return gpusim.ase.Crystal
function crystals.new(options)
  local mesh = check.keys(options, KEYS, "ase.crystal").mesh
  local cells = prism_meshes.is_mesh(mesh) and "prisms" or tetrahedra.is_mesh(mesh) and "tetrahedra"
    or check.fail("ase.crystal needs a `mesh` from ase.mesh or gpusim.mesh")
  local crystal = setmetatable({
    cells = cells, mesh = mesh,
    density = fields.positive(options.density, "`density`"),
    lifetime = fields.positive(options.lifetime, "`lifetime`"),
    spectrum = spectra.new(options),
    depletion = check.choice(options.depletion or "spectral", { "spectral", "peak" },
      "`depletion`"),
  }, Crystal)
  crystal.emission, crystal.absorption = crystal.spectrum.curves.emission,
    crystal.spectrum.curves.absorption
  local reader = (cells == "prisms" and on_prisms or on_tetrahedra)(crystal, options)
  crystal.is_cladding, crystal.cladding_absorption = read_cladding(options.cladding, reader)
  crystal.faces = { new_face(crystal, reader, 1, options.bottom),
    new_face(crystal, reader, 2, options.top) }
  return crystal
end

---@param value any
---@param user string
---@return gpusim.ase.Crystal
function crystals.check(value, user)
  if getmetatable(value) == Crystal then return value end
  return check.fail("%s needs a `crystal` from ase.crystal or ase.read_hase", user)
end

---@param crystal gpusim.ase.Crystal of prisms
---@param triangle integer
---@return number
function crystals.mean_beta(crystal, triangle)
  local sum = 0
  for layer = 1, crystal.mesh.layers do sum = sum + crystal.beta:get(layer, triangle) end
  return sum / crystal.mesh.layers
end

---Light that gains on a round trip between the mirrors grows without bound, and so does F.
---@param round_trip number
---@param place string
function crystals.check_round_trip(round_trip, place)
  if round_trip <= 1 then return end
  check.fail("the crystal lases%s a round trip between top and bottom gains a factor of %.3g, so "
    .. "its ASE has no finite value; lower beta or the reflectivity", place, round_trip)
end

---@param crystal gpusim.ase.Crystal of prisms
function crystals.check_below_threshold(crystal)
  local mesh, bottom, top = crystal.mesh, crystal.faces[1], crystal.faces[2]
  local envelope = bottom.is_partial and top.is_partial and lines.envelope(crystal)
  for t, centroid in ipairs(mesh.centroids) do
    local kept = bottom.reflectivity:get(t) * top.reflectivity:get(t)
    if envelope and kept > 0 and not crystal.is_cladding[t] then
      local log_gain = envelope(crystals.mean_beta(crystal, t)) * mesh.layers * mesh.thickness
      crystals.check_round_trip(kept * math.exp(2 * log_gain),
        (" at (%g, %g), where"):format(centroid[1], centroid[2]))
    end
  end
end

return crystals
