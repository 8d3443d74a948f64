-- The momenta and states of the external particles, as symbolic values.
--
-- A sum over spins may use any orthonormal states. Linear polarisations are real, which makes a
-- vertex of gluons four times cheaper, and light-front spinors have zeros and need no angles.
local amplitude = require "gpusim.hep.amplitude"
local complex = require("gpusim.complex").limited_range
local lorentz = require "gpusim.hep.lorentz"
local rules = require "gpusim.hep.generator.rules"
local tapes = require "gpusim.hep.generator.tape"

local call, member, settle = tapes.call, tapes.member, tapes.settle

local externals = {}

---What is known of the beams: nothing, or that they go along +z and -z, or also their momenta.
---@class gpusim.hep.Frame
---@field is_along_z boolean
---@field beams? gpusim.hep.Momentum[]

---@class gpusim.hep.SymbolicMomentum
---@field e gpusim.hep.Real
---@field x gpusim.hep.Real
---@field y gpusim.hep.Real
---@field z gpusim.hep.Real
---@field direction? integer 1 or -1 along z, for a beam

---@param x number
---@return number
local function inverse_root(x) return 1 / math.sqrt(x) end

---@param test number
---@param yes number
---@param no number
---@return number
local function choose(test, yes, no) return test > 0 and yes or no end

---@param test gpusim.hep.Real
---@param yes gpusim.hep.Real
---@param no gpusim.hep.Real
---@return gpusim.hep.Real
local function if_positive(test, yes, no)
  test = settle(test)
  if type(test) == "number" or yes == no then return yes == no and yes or choose(test, yes, no) end
  return call(choose, test, yes, no)
end

---@param p gpusim.hep.SymbolicMomentum
---@return gpusim.hep.Real
local function pt2_of(p) return settle(p.x * p.x + p.y * p.y) end

---@param p gpusim.hep.SymbolicMomentum
---@return gpusim.hep.Real pt which has the sign of x in the x-z plane
---@return gpusim.Complex phase exp(i phi), which is 1 in that plane
local function azimuth(p)
  if p.y == 0 then return p.x, complex(1.0) end
  local pt2 = pt2_of(p)
  local per_pt = call(inverse_root, if_positive(pt2, pt2, 1.0))
  return pt2 * per_pt, complex(if_positive(pt2, p.x * per_pt, 1.0), p.y * per_pt)
end

---Turns an event about the beams, which changes no |M|^2, until particle 3 is in the x-z plane.
---@param p gpusim.hep.SymbolicMomentum[]
local function turn_into_plane(p)
  local pt, phase = azimuth(p[3])
  for leg = 4, #p do
    local turned = #p == 4 and complex(-pt) or complex(p[leg].x, p[leg].y) * phase:conj()
    p[leg].x, p[leg].y = settle(turned.re), settle(turned.im)
  end
  p[3].x, p[3].y = settle(pt), 0.0
end

---@param event gpusim.hep.Symbol
---@param particles gpusim.hep.Particle[]
---@param frame gpusim.hep.Frame
---@return gpusim.hep.SymbolicMomentum[]
local function momenta_of(event, particles, frame)
  local p = {}
  for leg, particle in ipairs(particles) do
    local own = leg <= 2 and frame.beams and frame.beams[leg] or member(event, leg)
    p[leg] = { e = member(own, "e"), x = member(own, "x"), y = member(own, "y"),
      z = member(own, "z") }
    if leg <= 2 and frame.is_along_z then
      p[leg].x, p[leg].y, p[leg].direction = 0.0, 0.0, leg == 1 and 1 or -1
      if particle.mass == 0 then p[leg].z = p[leg].e * p[leg].direction end
    end
  end
  return p
end

---As lorentz.on_shell.
---@param p gpusim.hep.SymbolicMomentum
---@param mass number
---@return gpusim.hep.Vector
local function light_cone(p, mass)
  local large = settle(p.e + (p.direction and p.z * p.direction or call(math.abs, p.z)))
  local small = settle((pt2_of(p) + mass * mass) * tapes.inverse(large))
  local direction = p.direction or p.z
  return lorentz.vector(complex(if_positive(direction, large, small)),
    complex(if_positive(direction, small, large)), complex(p.x, p.y), complex(p.x, -p.y))
end

---@param p gpusim.hep.Vector
---@param mass number negative for an antifermion
---@return gpusim.hep.Spinor[]
local function spinors(p, mass)
  local plus, minus = p.plus.re, p.minus.re
  local test = mass == 0 and plus or 1.0 -- is 0 for a massless particle along -z
  local norm = call(inverse_root, if_positive(test, plus, minus))
  local small, large = complex(mass * norm), complex(plus * norm)
  local turning = complex(if_positive(test, p.right.re, minus) * norm, p.right.im * norm)
  return { { -turning:conj(), large, complex(0.0), small },
    { small, complex(0.0), large, turning } }
end

---@param p gpusim.hep.SymbolicMomentum
---@param mass number
---@return gpusim.hep.Vector[]
local function polarisations(p, mass)
  local pt, phase = azimuth(p)
  local length, cos, sin = p.direction and p.z * p.direction, p.direction, 0.0
  if not p.direction then
    local square = mass > 0 and settle(pt2_of(p) + p.z * p.z)
    local per_length = square and call(inverse_root, if_positive(square, square, 1.0))
      or tapes.inverse(p.e)
    length, sin = square and square * per_length, pt * per_length
    cos = if_positive(square or 1.0, p.z * per_length, 1.0)
  end
  local function vector(time, z, right)
    return lorentz.vector(complex(time + z), complex(time - z), right, right:conj())
  end
  return { vector(0.0, -sin, phase * complex(cos)), vector(0.0, 0.0, phase * complex(0, 1)),
    mass > 0 and vector(length, p.e * cos, phase * complex(p.e * sin)) * (1 / mass) or nil }
end

---@param p gpusim.hep.Momentum
---@param particle gpusim.hep.Particle
---@param kind gpusim.hep.Kind
---@param leg integer
---@param helicity integer
---@return number[]
local function helicity_parts(p, particle, kind, leg, helicity)
  local line = { particle = particle, kind = kind, index = leg }
  local state = amplitude.wavefunction(line, p, helicity)
  return rules.parts(kind, kind == "vector" and state * math.sqrt(2) or state)
end

---@param event gpusim.hep.Symbol
---@param particle gpusim.hep.Particle
---@param kind gpusim.hep.Kind
---@param leg integer
---@return any[]
local function helicity_states(event, particle, kind, leg)
  local states = {}
  for i, helicity in ipairs(particle.helicities) do
    local list = call(helicity_parts, member(event, leg), particle, kind, leg, helicity)
    local parts = {}
    for k = 1, 8 do parts[k] = member(list, k) end
    states[i] = rules.from_parts(kind, parts)
  end
  return states
end

---@class gpusim.hep.Basis
---@field frame gpusim.hep.Frame
---@field has_helicities? boolean whether the states must be those of definite helicity
---@field is_running? boolean whether the event has a factor on the strong coupling, `strong`
---@field gauge? integer a boson whose polarisation is replaced by its momentum over its energy

---@param process gpusim.hep.GeneratedProcess
---@param event gpusim.hep.Symbol
---@param basis gpusim.hep.Basis
---@return gpusim.hep.Vector[] inward momenta
---@return any[][] states for each leg, in the order of its helicities if it is a massless fermion
function externals.of(process, event, basis)
  local p, inward, states = momenta_of(event, process.particles, basis.frame), {}, {}
  if basis.frame.is_along_z and not basis.has_helicities then turn_into_plane(p) end
  for leg, particle in ipairs(process.particles) do
    local kind, vector = rules.kind(process.inward[leg]), light_cone(p[leg], particle.mass)
    local own = { complex(1.0) } ---@type any[]
    if leg == basis.gauge then
      local scaled = vector * complex(tapes.inverse(p[leg].e))
      for i = 1, #particle.helicities do own[i] = scaled end
    elseif kind ~= "scalar" and basis.has_helicities then
      own = helicity_states(event, particle, kind, leg)
    elseif kind == "vector" then
      own = polarisations(p[leg], particle.mass)
    elseif particle.is_fermion then
      own = spinors(vector, particle.is_anti and -particle.mass or particle.mass)
      if particle.is_anti then own = { own[2], own[1] } end
      if kind == "barred" then own = { lorentz.bar(own[1]), lorentz.bar(own[2]) } end
    end
    for i, state in ipairs(own) do own[i] = rules.settled(kind, state) end
    inward[leg], states[leg] = leg <= 2 and vector or -vector, own
  end
  return inward, states
end

return externals
