-- Phase-space channels, one for each set of propagators.
--
-- A channel splits the outgoing particles in two, again and again. Along the chain of exchanged
-- lines, each split takes off the branch that is nearest to the first beam; within a branch, it is
-- a decay. Channels share most of their splits, whose densities are then computed only once.
local members = require("gpusim.hep.limits").members

-- Each channel covers all of phase space, so any choice of them is right.
local MOST_CHANNELS, MOST_SPLITS = 4000, 2000
local RESOLUTION = 1e-4 -- of the energy: where a power law flattens if no cut gives a scale
local FAR = 6 -- times its mass: a resonance that reaches further needs a channel for its tail

---How the squared mass s of some particles is drawn.
---@class gpusim.hep.MassLaw
---@field is_fixed boolean it is one particle
---@field least number the least mass
---@field pole number the density is 1 / (s - pole), or 1 / ((s - pole)^2 + spread^2)
---@field spread number 0 for a power law

---@class gpusim.hep.Split
---@field whole integer its place in `sets`, like the next two
---@field first integer
---@field second integer
---@field first_law gpusim.hep.MassLaw
---@field second_law gpusim.hep.MassLaw
---@field exchanged number the squared mass of the line between the two parts, or -1 in a decay
---@field pt number the least transverse momentum of the second part, which bounds that line's -t
---@field slot integer the lowest particle of the whole, and so on
---@field first_slot integer
---@field second_slot integer

---@class gpusim.hep.Channels
---@field sets integer[] the masks of all sets of particles that occur
---@field splits gpusim.hep.Split[]
---@field roots gpusim.hep.MassLaw[] for the partons' whole energy
---@field list {root: integer, splits: integer[]}[] with the splits in the order of drawing
---@field resolution number the -t below which an exchanged line's law flattens, if no cut bounds it

---@class gpusim.hep.ChannelBuilder: gpusim.hep.Channels
---@field limits gpusim.hep.Limits
---@field sqrts number
---@field places table<string, integer>
local Builder = {}
Builder.__index = Builder

---The place of an entry, which is added if its key is new.
---@param name string of the list
---@param key string|integer
---@param entry any
---@return integer
function Builder:place(name, key, entry)
  key = name .. " " .. key
  if not self.places[key] then
    table.insert(self[name], entry)
    self.places[key] = #self[name]
  end
  return self.places[key]
end

---@param set integer
---@param line gpusim.hep.Particle?
---@return boolean
function Builder:is_resonant(set, line)
  local least = self.limits.least
  return line ~= nil and line.width > 0 and least[set] < line.mass * (1 - 1e-9)
    and line.mass < self.sqrts - least[self.limits.all ~ set]
end

---@param set integer
---@param decays table<integer, gpusim.hep.Particle> the diagram's s-channel lines, by set
---@return gpusim.hep.MassLaw
---@return string key
function Builder:mass_law(set, decays)
  local line, least = decays[set], self.limits.least[set]
  local law = { is_fixed = set & set - 1 == 0, least = least, pole = 0.0, spread = 0.0 }
  if self:is_resonant(set, line) then
    law.pole, law.spread = line.mass ^ 2, line.mass * line.width
  elseif line and line.mass <= least * (1 + 1e-9) then
    local pt = 0.0
    for _, i in ipairs(members(set)) do pt = math.max(pt, self.limits.pt[i]) end
    law.pole = line.mass ^ 2 - line.mass * math.max(pt, line.width)
  elseif line then
    law.pole = -line.mass ^ 2
  elseif set ~= self.limits.all then
    for part, inner in pairs(decays) do
      if part & ~set == 0 and self:is_resonant(part, inner) then
        law.pole = math.min(law.pole, -inner.mass ^ 2)
      end
    end
  end
  if law.spread == 0 and least ^ 2 - law.pole <= 1e-9 * least ^ 2 then
    law.pole = least ^ 2 - (RESOLUTION * self.sqrts) ^ 2
  end
  return law, ("%a %a"):format(law.pole, law.spread)
end

---@param first integer
---@param second integer
---@param decays table<integer, gpusim.hep.Particle>
---@param exchanged number
---@return integer
function Builder:split(first, second, decays, exchanged)
  local first_law, first_key = self:mass_law(first, decays)
  local second_law, second_key = self:mass_law(second, decays)
  local whole, limits = first | second, self.limits
  local pt = math.max(limits:range("pt", second), limits:range("pt", limits.all ~ second), 0.0)
  local key = table.concat({ first, second, first_key, second_key, exchanged }, " ")
  return self:place("splits", key,
    { whole = self:place("sets", whole, whole), first = self:place("sets", first, first),
      second = self:place("sets", second, second), first_law = first_law, second_law = second_law,
      exchanged = exchanged, pt = pt, slot = members(whole)[1], first_slot = members(first)[1],
      second_slot = members(second)[1] })
end

---The largest branch within a set that has its lowest particle, other than the set itself.
---@param set integer
---@param decays table<integer, gpusim.hep.Particle>
---@return integer
local function first_branch(set, decays)
  local branch = set & -set
  for part in pairs(decays) do
    if part ~= set and part & ~set == 0 and part & branch == branch then branch = part end
  end
  return branch
end

---@param set integer
---@param decays table<integer, gpusim.hep.Particle>
---@param splits integer[] gets them
function Builder:decay(set, decays, splits)
  if set & set - 1 == 0 then return end
  local first = first_branch(set, decays)
  local second = set ~ first
  -- The first mass is drawn first, and a resonance should not find its peak out of reach.
  if self:is_resonant(second, decays[second]) and not self:is_resonant(first, decays[first]) then
    first, second = second, first
  end
  table.insert(splits, self:split(first, second, decays, -1.0))
  self:decay(first, decays, splits)
  self:decay(second, decays, splits)
end

---@param propagators gpusim.hep.Propagator[]
---@param has_partons boolean
function Builder:add(propagators, has_partons)
  local all, decays, exchanges, splits = self.limits.all, {}, {}, {}
  for _, propagator in ipairs(propagators) do
    local lines = propagator.legs & 2 == 0 and decays or exchanges
    lines[propagator.legs >> 2] = propagator.particle
  end
  local chain, rest = {}, all
  for set in pairs(exchanges) do table.insert(chain, 1, set) end -- each holds the next
  for _, set in ipairs(chain) do
    table.insert(splits, self:split(rest ~ set, set, decays, exchanges[set].mass ^ 2))
    self:decay(rest ~ set, decays, splits)
    rest = set
  end
  self:decay(rest, decays, splits)
  local law, key = self:mass_law(all, has_partons and decays or {})
  local root = self:place("roots", key, law)
  self:place("list", root .. ": " .. table.concat(splits, " "), { root = root, splits = splits })
end

---@return boolean
function Builder:is_full() return #self.list >= MOST_CHANNELS or #self.splits >= MOST_SPLITS end

---Far above its pole, a resonance falls more slowly than a Breit-Wigner peak. So a diagram gets one
---more channel for each such line, in which that line has a power law and the others keep theirs.
---@param propagators gpusim.hep.Propagator[]
function Builder:add_tails(propagators)
  for i, propagator in ipairs(propagators) do
    local set, line = propagator.legs >> 2, propagator.particle
    if propagator.legs & 2 == 0 and self:is_resonant(set, line) and not self:is_full()
      and self.limits:most(set, self.sqrts) > FAR * line.mass then
      local twin = { table.unpack(propagators) }
      local stable = setmetatable({ width = 0.0 }, { __index = line })
      twin[i] = { legs = propagator.legs, particle = stable }
      self:add(twin, false)
    end
  end
end

---@param topologies gpusim.hep.Propagator[][] with `legs` on the side without the first beam
---@param limits gpusim.hep.Limits
---@param sqrts number
---@param has_partons boolean
---@return gpusim.hep.Channels
return function(topologies, limits, sqrts, has_partons)
  local self = setmetatable({ limits = limits, sqrts = sqrts, places = {}, sets = {}, splits = {},
    roots = {}, list = {} }, Builder)
  -- A channel without peaks covers the far tails of narrow resonances, and contact vertices.
  self:add({}, has_partons)
  local stride = #topologies // MOST_SPLITS + 1 -- so that those left out are of every kind
  for first = 1, stride do
    for i = first, #topologies, stride do
      if self:is_full() then break end
      self:add(topologies[i], has_partons)
    end
  end
  -- Parton densities suppress the tails.
  for _, propagators in ipairs(has_partons and {} or topologies) do self:add_tails(propagators) end
  local least_pt = math.huge
  for _, pt in ipairs(limits.pt) do least_pt = pt > 0 and math.min(least_pt, pt) or least_pt end
  return { sets = self.sets, splits = self.splits, roots = self.roots, list = self.list,
    resolution = (least_pt < math.huge and least_pt or RESOLUTION * sqrts) ^ 2 }
end
