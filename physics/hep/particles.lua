-- Kinds of particle.
local check = require "gpusim.check"

local particles = {}

---@class gpusim.hep.ParticleOptions
---@field name string
---@field pdg? integer its number in event files
---@field mass? number
---@field width? number
---@field colours? integer 1, or 3 for a quark and 8 for a gluon
---@field antiparticle? string the name of a boson's, if it is not its own

---@class gpusim.hep.Particle
---@field name string
---@field pdg integer
---@field mass number
---@field width number
---@field colours integer
---@field is_fermion boolean
---@field is_scalar boolean
---@field is_anti boolean
---@field helicities integer[]
---@field anti gpusim.hep.Particle
local Particle = {}

---@param value any
---@return boolean
function particles.is_particle(value) return getmetatable(value) == Particle end

---@param options gpusim.hep.ParticleOptions
---@param kind "fermion"|"vector_boson"|"scalar"
---@return gpusim.hep.Particle
local function new(options, kind)
  local what, is_fermion, is_scalar = "hep." .. kind, kind == "fermion", kind == "scalar"
  check.keys(options, { "name", "pdg", "mass", "width", "colours", "antiparticle" }, what)
  if type(options.name) ~= "string" then check.fail("%s needs a `name`", what) end
  local function size(key)
    local value = check.number(options[key] or 0, ("the %s of %s"):format(key, options.name))
    if value < 0 then check.fail("the %s of %s cannot be %s", key, options.name, value) end
    return value + 0.0
  end
  local particle = setmetatable({
    name = options.name, mass = size("mass"), width = size("width"),
    pdg = check.integer(options.pdg or 0, "the pdg of " .. options.name),
    colours = check.integer(options.colours or 1, "the colours of " .. options.name),
    is_fermion = is_fermion, is_scalar = is_scalar, is_anti = false,
  }, Particle)
  if is_scalar and particle.colours ~= 1 then
    check.fail("the colours of %s must be 1, as it is a scalar", options.name)
  elseif particle.colours ~= 1 and particle.colours ~= (is_fermion and 3 or 8) then
    check.fail("the colours of %s must be 1 or %d", options.name, is_fermion and 3 or 8)
  end
  particle.helicities = is_scalar and { 0 }
    or not is_fermion and particle.mass > 0 and { -1, 0, 1 } or { -1, 1 }
  particle.anti = particle
  if is_fermion or options.antiparticle then
    local anti = setmetatable({}, Particle) ---@type table
    for key, value in pairs(particle) do anti[key] = value end
    anti.name = options.antiparticle or ("anti-" .. particle.name)
    anti.pdg, anti.is_anti = -particle.pdg, true
    particle.anti = anti
  end
  return particle
end

---A Dirac fermion.
---@param options gpusim.hep.ParticleOptions
---@return gpusim.hep.Particle
function particles.fermion(options) return new(options, "fermion") end

---@param options gpusim.hep.ParticleOptions
---@return gpusim.hep.Particle
function particles.vector_boson(options) return new(options, "vector_boson") end

---Only hep.generate has vertices for it.
---@param options gpusim.hep.ParticleOptions
---@return gpusim.hep.Particle
function particles.scalar(options) return new(options, "scalar") end

return particles
