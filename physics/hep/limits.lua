-- What a list of cuts guarantees about the events that pass it. A set of outgoing particles is a
-- mask, with bit 0 for the first of them.
local check = require "gpusim.check"
local new_cuts = require "gpusim.hep.cuts"

---@class gpusim.hep.Limits
---@field count integer of outgoing particles
---@field all integer their mask
---@field masses number[]
---@field pt number[] the least transverse momentum of each
---@field least table<integer, number> by set: no event that passes has a lower invariant mass
---@field cuts {quantity: string, set: integer, min: number, max: number}[]
---@field passes fun(p: gpusim.hep.Momentum[]): boolean
local Limits = {}
Limits.__index = Limits

local limits = {}

---@param set integer
---@return integer[] the places of its particles among the outgoing ones
function limits.members(set)
  local members = {}
  for i = 1, 62 do
    if set >> i - 1 == 0 then break end
    if set >> i - 1 & 1 == 1 then members[#members + 1] = i end
  end
  return members
end

---The tightest bounds that the cuts put on a quantity of exactly this set.
---@param quantity string
---@param set integer
---@return number min
---@return number max
function Limits:range(quantity, set)
  local min, max = -math.huge, math.huge
  for _, cut in ipairs(self.cuts) do
    if cut.quantity == quantity and cut.set == set then
      min, max = math.max(min, cut.min), math.min(max, cut.max)
    end
  end
  return min, max
end

---No event that passes has a higher invariant mass of this set.
---@param set integer
---@param sqrts number
---@return number
function Limits:most(set, sqrts)
  local mass, energy = self.least[self.all ~ set], 0.0 -- of the other particles, at least
  local others = limits.members(self.all ~ set)
  for _, i in ipairs(others) do energy = energy + math.sqrt(self.masses[i] ^ 2 + self.pt[i] ^ 2) end
  local most = sqrts - math.max(mass, energy)
  if #others == 1 then most = math.sqrt(math.max(most ^ 2 - self.pt[others[1]] ^ 2, 0.0)) end
  for _, cut in ipairs(self.cuts) do
    if cut.quantity == "mass" and set & ~cut.set == 0 then
      most = math.min(most, cut.max - self.least[cut.set ~ set])
    end
  end
  return most
end

---A pair's s is at least (m + m')^2 + 2 pt pt' (1 - cos delta_r), and a set's s adds up from pairs.
---@param self gpusim.hep.Limits
---@param set integer
---@return number
local function least_mass(self, set)
  local members, mass, excess = limits.members(set), 0.0, 0.0
  if #members == 1 then return self.masses[members[1]] end
  for k, i in ipairs(members) do
    mass = mass + self.masses[i]
    for _, j in ipairs(table.move(members, 1, k - 1, 1, {})) do
      local distance = math.max(self:range("delta_r", 1 << i - 1 | 1 << j - 1), 0)
      excess = excess + 2 * self.pt[i] * self.pt[j] * (1 - math.cos(math.min(distance, math.pi)))
    end
  end
  local least = math.max(math.sqrt(mass ^ 2 + excess), (self:range("mass", set)))
  for part = 1, set - 1 do
    if part & set == part then
      least = math.max(least, self.least[part] + self.least[set ~ part])
    end
  end
  return least
end

---@param particles gpusim.hep.Particle[] the two incoming ones first
---@param cuts gpusim.hep.Cut[]
---@return gpusim.hep.Limits
function limits.new(particles, cuts)
  local count = #particles - 2
  local self = setmetatable({ count = count, all = (1 << count) - 1, masses = {}, pt = {},
    least = { [0] = 0.0 }, cuts = {}, passes = new_cuts(cuts) }, Limits)
  for i, cut in ipairs(cuts) do
    local set, is_plain = 0, true
    for _, place in ipairs(check.is_list(cut.of) and cut.of or { cut.of } --[[@as any]]) do
      if place > #particles then
        check.fail("cut %d is on particle %d, but the event has %d", i, place, #particles)
      end
      is_plain = is_plain and place > 2 and set >> place - 3 & 1 == 0
      set = set | 1 << place - 3
    end
    if is_plain then
      table.insert(self.cuts, { quantity = cut[1], set = set, min = cut.min or -math.huge,
        max = cut.max or math.huge })
    end
  end
  local transverse = 0.0
  for i = 1, count do
    local own = 1 << i - 1
    self.masses[i] = particles[i + 2].mass
    self.pt[i] = math.max(self:range("pt", own), self:range("pt", self.all ~ own), 0.0)
    transverse = transverse + math.sqrt(self.masses[i] ^ 2 + self.pt[i] ^ 2)
  end
  for set = 1, self.all do self.least[set] = least_mass(self, set) end
  self.least[self.all] = math.max(self.least[self.all], transverse,
    particles[1].mass + particles[2].mass)
  return self
end

return limits
