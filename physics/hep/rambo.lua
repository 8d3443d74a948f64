-- RAMBO (Kleiss, Stirling and Ellis, 1986): points in the phase space of n particles, as a source.
local check = require "gpusim.check"
local gs = require "gpusim"
local momentum = require "gpusim.hep.momentum"

local MOST_PARTICLES = 64
local MOST_NEWTON_STEPS = 50

---A massless momentum of unit energy.
---@param rng gpusim.Rng
---@return gpusim.hep.Momentum
local function isotropic(rng)
  local cos = 2 * rng:uniform() - 1
  local sin, phi = math.sqrt((1 - cos) * (1 + cos)), 2 * math.pi * rng:uniform()
  return momentum(1.0, sin * math.cos(phi), sin * math.sin(phi), cos)
end

---Massless momenta that sum to (1, 0, 0, 0), spread evenly, from 4 n uniform numbers.
---@param n integer
---@param rng gpusim.Rng
---@return gpusim.hep.Momentum[]
---@return number weight relative to the phase space's volume
local function democratic(n, rng)
  local directions, energies = {}, {}
  local total, mass2 = momentum(0.0, 0.0, 0.0, 0.0), 0.0
  for i in gs.unroll(1, n) do
    directions[i] = isotropic(rng)
    energies[i] = -math.log(rng:uniform() * rng:uniform())
    total = total + directions[i] * energies[i]
    -- Unlike total:mass2(), this cannot cancel to a negative number.
    for j in gs.unroll(1, i - 1) do
      local gap = directions[i] - directions[j]
      mass2 = mass2 + energies[i] * energies[j] * gap:dot3(gap)
    end
  end
  local mass, p = math.sqrt(mass2), {}
  for i in gs.unroll(1, n) do
    p[i] = directions[i]:boost(total:reversed(), mass) * (energies[i] * (1 / mass))
  end
  if n > 2 then return p, 1.0 end
  -- Two momenta are often so nearly parallel that the boost loses digits. Only their axis is free.
  local axis = directions[1]:boost(total:reversed(), mass)
  axis = axis * (0.5 / axis:length())
  local first = momentum(0.5, axis.x, axis.y, axis.z)
  return { first, first:reversed() }, 1.0
end

---The same from 3 n - 4 numbers, as a chain of two-body decays.
---@param n integer
---@param rng gpusim.Rng
---@return gpusim.hep.Momentum[]
---@return number weight
local function sequential(n, rng)
  local p, weight = {}, 1.0
  local rest, mass = momentum(1.0, 0.0, 0.0, 0.0), 1.0
  for i in gs.unroll(1, n - 1) do
    -- The share of the squared mass that stays has the density k (k + 1) u^(k - 1) (1 - u).
    local k = n - 1 - i
    local share = k > 0 and rng:uniform() ^ (1 / k) or 0.0
    weight = weight * (k + 1) * (1 - share)
    p[i] = (isotropic(rng) * (mass * (1 - share) / 2)):boost(rest, mass)
    rest, mass = rest - p[i], mass * math.sqrt(share)
  end
  p[n] = rest
  return p, weight
end

---The factor on the three-momenta that leaves the total energy at 1 once the particles have mass.
---@param p gpusim.hep.Momentum[]
---@param masses number[] in units of the total energy
---@param total_mass number
---@return number
local function shrinkage(p, masses, total_mass)
  if #p == 2 then return math.sqrt((1 - total_mass ^ 2) * (1 - (masses[1] - masses[2]) ^ 2)) end
  -- The energy is convex in the factor, so Newton's steps descend to the root from this bound.
  local factor = math.sqrt(1 - total_mass ^ 2)
  for _ = 1, MOST_NEWTON_STEPS do
    local excess, slope = -1.0, 0.0
    for i in gs.unroll(1, #p) do
      local e = masses[i] == 0 and factor * p[i].e
        or math.sqrt(masses[i] ^ 2 + (factor * p[i].e) ^ 2)
      excess = excess + e
      slope = slope + (masses[i] == 0 and p[i].e or factor * p[i].e ^ 2 / e)
    end
    local step = excess / slope
    factor = factor - step
    if step < 1e-8 * factor then break end -- what remains is of the order of the step squared
  end
  return factor
end

---Puts massless momenta on their mass shells, in place.
---@param p gpusim.hep.Momentum[]
---@param masses number[]
---@param total_mass number
---@return number weight
local function give_masses(p, masses, total_mass)
  local factor = shrinkage(p, masses, total_mass)
  local speeds, sum = 1.0, 0.0
  for i in gs.unroll(1, #p) do
    local k = p[i] * factor
    local e = masses[i] == 0 and k.e or math.sqrt(masses[i] ^ 2 + k.e ^ 2)
    local speed = masses[i] == 0 and 1.0 or k.e / e
    speeds, sum = speeds * speed, sum + k.e * speed
    p[i] = momentum(e, k.x, k.y, k.z)
  end
  return factor ^ (2 * #p - 3) * speeds / sum
end

---Of n massless particles, with the measure (2 pi)^4 delta^4 prod d^3p / (2 E (2 pi)^3).
---@param n integer
---@param sqrts number
---@return number
local function volume(n, sqrts)
  local result = 1 / (8 * math.pi)
  for k = 3, n do result = result * (sqrts / (4 * math.pi)) ^ 2 / ((k - 1) * (k - 2)) end
  return result
end

local METHODS = { democratic = democratic, sequential = sequential }

---@class gpusim.hep.RamboOptions
---@field sqrts number
---@field masses number[] one for each particle
---@field method? "democratic"|"sequential"

---@param options gpusim.hep.RamboOptions
---@return fun(ctx: gpusim.Context): gpusim.hep.Momentum[], number
return function(options)
  check.keys(options, { "sqrts", "masses", "method" }, "hep.rambo")
  local sqrts = check.number(options.sqrts, "`sqrts`") + 0.0
  local generate = METHODS[check.choice(options.method or "democratic",
    { "democratic", "sequential" }, "the method of hep.rambo")]
  if not check.is_list(options.masses) then
    check.fail("`masses` of hep.rambo must be a list with one for each particle, such as {0, 0}")
  end
  local n = check.integer(#options.masses, "the number of outgoing particles", 2, MOST_PARTICLES)
  local masses, threshold = {}, 0.0
  for i, mass in ipairs(options.masses) do
    if check.number(mass, "a mass") < 0 then check.fail("a mass cannot be %s", mass) end
    masses[i], threshold = mass / sqrts, threshold + mass
  end
  if sqrts <= threshold then
    check.fail("sqrts = %g must be above the sum of the outgoing masses, %g", sqrts, threshold)
  end
  local massless_volume = volume(n, sqrts)
  return function(ctx)
    local p, weight = generate(n, ctx.rng)
    if threshold > 0 then weight = weight * give_masses(p, masses, threshold / sqrts) end
    for i in gs.unroll(1, n) do p[i] = p[i] * sqrts end
    return p, weight * massless_volume
  end
end
