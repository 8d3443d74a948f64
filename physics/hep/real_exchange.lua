-- An unstable beam can decay, and the other beam can absorb one of the products. The exchanged line
-- is then real, and its pole lies inside phase space. Whether the cuts remove it depends on all the
-- momenta, so this builds events on the pole and tries the cuts on them.
local beams = require "gpusim.hep.beams"
local momentum = require "gpusim.hep.momentum"
local trial_context = require "gpusim.hep.trial_context"

local TRIALS = 10000

---The first of two momenta that share a mass at rest.
---@param first number their masses
---@param second number
---@param mass number
---@param cos number of its polar angle
---@param rng gpusim.Rng
---@return gpusim.hep.Momentum
local function two_body(first, second, mass, cos, rng)
  local along_z, phi = beams.at_rest(first, second, mass)[1], 2 * math.pi * rng:uniform()
  local pt = along_z.z * math.sqrt(1 - cos ^ 2)
  return momentum(along_z.e, pt * math.cos(phi), pt * math.sin(phi), along_z.z * cos)
end

---@param limits gpusim.hep.Limits
---@param set integer
---@param most number
---@param rng gpusim.Rng
---@return number
local function draw_mass(limits, set, most, rng)
  local least = limits.least[set]
  if set & set - 1 == 0 then return least end
  return least + (math.min(most, limits:most(set, math.huge)) - least) * rng:uniform()
end

---Shares a momentum among the particles of a set.
---@param limits gpusim.hep.Limits
---@param set integer
---@param whole gpusim.hep.Momentum
---@param mass number
---@param rng gpusim.Rng
---@param p gpusim.hep.Momentum[] gets them
local function decay(limits, set, whole, mass, rng, p)
  for i = 1, limits.count do
    local rest = set & set - 1
    if set ~ rest == 1 << i - 1 then
      p[i + 2] = whole
      if rest == 0 then return end
      local rest_mass = draw_mass(limits, rest, mass - limits.masses[i], rng)
      p[i + 2] = two_body(limits.masses[i], rest_mass, mass, 2 * rng:uniform() - 1, rng)
        :boost(whole, mass)
      set, whole, mass = rest, whole - p[i + 2], rest_mass
    end
  end
end

---Whether the cuts allow a beam to decay into a set of outgoing particles and a real line.
---@param setting gpusim.hep.Setting
---@param beam integer
---@param set integer
---@param line gpusim.hep.Particle
---@return boolean
return function(setting, beam, set, line)
  local limits, particles, rng = setting.limits, setting.process.particles, trial_context().rng
  local others, most = limits.all ~ set, particles[beam].mass - line.mass
  if limits.least[set] >= most then return false end
  for _ = 1, TRIALS do
    local sqrts = setting.has_partons and draw_mass(limits, limits.all, setting.sqrts, rng)
      or setting.sqrts
    local own = draw_mass(limits, set, math.min(most, sqrts - limits.least[others]), rng)
    local other = draw_mass(limits, others, sqrts - own, rng)
    local p = beams.at_rest(particles[1].mass, particles[2].mass, sqrts)
    local along_z = beams.at_rest(own, other, sqrts)[1]
    local product = (particles[beam].mass ^ 2 + own ^ 2 - line.mass ^ 2) / 2
    local cos = (p[beam].e * along_z.e - product) / (p[beam].z * along_z.z)
    if math.abs(cos) < 1 then
      local emitted = two_body(own, other, sqrts, cos, rng)
      decay(limits, set, emitted, own, rng, p)
      decay(limits, others, p[1] + p[2] - emitted, other, rng, p)
      if limits.passes(p) then return true end
    end
  end
  return false
end
