-- Multichannel phase space. An event comes from one channel, and its weight is 1 over the sum of
-- all channels' densities. Every variable of a split has its own VEGAS grid, so that a grid always
-- means the same thing, whichever channel is drawn (as in Ohl, 1999).
local beams = require "gpusim.hep.beams"
local gs = require "gpusim"
local laws = require "gpusim.hep.laws"
local members = require("gpusim.hep.limits").members
local momentum = require "gpusim.hep.momentum"
local new_channels = require "gpusim.hep.channels"
local new_mixtures = require "gpusim.hep.mixtures"
local splits = require "gpusim.hep.splits"

local BINS = 32
local AXES = 3 -- a split's two masses and polar angle, or a root's mass and rapidity
local NEGLIGIBLE = 1e-3 -- a split with less of an event's density learns nothing from it

---@class gpusim.hep.Point
---@field momenta gpusim.hep.Momentum[] in the centre-of-mass frame of the incoming particles
---@field rapidity number of that frame
---@field mass number of the incoming particles together

---What an event's density is made of. The splits come first, and then the roots.
---@class gpusim.hep.Densities
---@field total number
---@field parts number[]
---@field bins integer[] for each of their axes

---@class gpusim.hep.Multichannel
---@field channels gpusim.hep.Channels
---@field weights gpusim.hep.Mixtures
---@field grids gpusim.hep.Mixtures
---@field limits gpusim.hep.Limits
---@field incoming number[] their masses
---@field sqrts number
---@field has_partons boolean
local Multichannel = {}
Multichannel.__index = Multichannel

---@param self gpusim.hep.Multichannel
---@param part integer
---@param axis integer
---@param u number
---@return number
local function draw_share(self, part, axis, u)
  local bin, rest = self.grids:draw(AXES * (part - 1) + axis, u)
  return (bin - 1 + rest) / BINS
end

---@param self gpusim.hep.Multichannel
---@param beam gpusim.hep.Momentum
---@return gpusim.hep.SplitContext
local function context_of(self, beam)
  return { beam = beam, beam_mass = self.incoming[2], resolution = self.channels.resolution,
    are_massless = self.incoming[1] + self.incoming[2] == 0 }
end

---@param rng gpusim.Rng
---@return gpusim.hep.Point
function Multichannel:draw(rng)
  local channels, count = self.channels, self.limits.count
  local channel = channels.list[self.weights:draw(1, rng:uniform())]
  local mass, rapidity = self.sqrts, 0.0
  if self.has_partons then
    local root, part = channels.roots[channel.root], #channels.splits + channel.root
    mass = math.sqrt(laws.value(root, root.least ^ 2, self.sqrts ^ 2,
      draw_share(self, part, 1, rng:uniform())))
    rapidity = (2 * draw_share(self, part, 2, rng:uniform()) - 1) * math.log(self.sqrts / mass)
  end
  local p = beams.at_rest(self.incoming[1], self.incoming[2], mass)
  -- A set of particles waits for its split in the slot of its lowest one.
  local context, slots = context_of(self, p[2]), {}
  for i in gs.unroll(1, count) do
    slots[i] = { e = mass, x = 0.0, y = 0.0, z = 0.0, mass = mass }
  end
  local function store(slot, own, own_mass)
    local kept = slots[slot]
    kept.e, kept.x, kept.y, kept.z, kept.mass = own.e, own.x, own.y, own.z, own_mass
  end
  for step in gs.unroll(1, count - 1) do
    local part = channel.splits[step]
    local split, shares = channels.splits[part], {}
    for axis in gs.unroll(1, AXES) do
      local is_used = axis == AXES or step < count - 1 -- the last split has two particles
      shares[axis] = is_used and draw_share(self, part, axis, rng:uniform()) or 0.0
    end
    shares[AXES + 1] = rng:uniform()
    local kept = slots[split.slot]
    local whole = momentum(kept.e, kept.x, kept.y, kept.z)
    local second, first_mass, second_mass = splits.draw(split, context, whole, kept.mass, shares)
    store(split.first_slot, whole - second, first_mass)
    store(split.second_slot, second, second_mass)
  end
  for i in gs.unroll(1, count) do
    p[i + 2] = momentum(slots[i].e, slots[i].x, slots[i].y, slots[i].z)
  end
  return { momenta = p, rapidity = rapidity, mass = mass }
end

---@param self gpusim.hep.Multichannel
---@param point gpusim.hep.Point
---@return number[] masses of each set
---@return number[] products of its momentum and the second beam's
local function invariants(self, point)
  local p, masses, products = point.momenta, {}, {}
  for place in gs.unroll(1, #self.channels.sets) do
    local set = self.channels.sets[place]
    local own = members(set)
    local sum = p[own[1] + 2]
    for k in gs.unroll(2, #own) do sum = sum + p[own[k] + 2] end
    masses[place] = set == self.limits.all and point.mass
      or #own == 1 and self.limits.masses[own[1]] or math.max(sum:mass(), self.limits.least[set])
    products[place] = sum:dot(p[2])
  end
  return masses, products
end

---@param self gpusim.hep.Multichannel
---@param place integer
---@param parts number[]
---@return number
local function channel_density(self, place, parts)
  local channel = self.channels.list[place]
  local density = self.weights:probability(1, place) * parts[#self.channels.splits + channel.root]
  for step in gs.unroll(1, self.limits.count - 1) do
    density = density * parts[channel.splits[step]]
  end
  return density
end

---The density of a point in phase space, and with partons also in x1 and x2.
---@param point gpusim.hep.Point
---@return gpusim.hep.Densities
function Multichannel:weigh(point)
  local channels, parts, bins = self.channels, {}, {}
  local count = #channels.splits + #channels.roots
  for i = 1, count do parts[i] = 1.0 end
  for i = 1, AXES * count do bins[i] = 0 end
  local function on_grid(part, axis, share)
    local row = AXES * (part - 1) + axis
    local bin = share > 0 and math.floor(math.min(share * BINS, BINS - 1)) + 1 or 1
    bins[row] = bin
    return BINS * self.grids:probability(row, bin)
  end
  local context = context_of(self, point.momenta[2])
  local masses, products = invariants(self, point)
  for part = 1, #channels.splits do
    local split = channels.splits[part]
    local shares, density = splits.weigh(split, context, masses, products)
    if not split.first_law.is_fixed then density = density * on_grid(part, 1, shares[1]) end
    if not split.second_law.is_fixed then density = density * on_grid(part, 2, shares[2]) end
    parts[part] = density * on_grid(part, 3, shares[3])
  end
  for place in gs.unroll(1, self.has_partons and #channels.roots or 0) do
    local root, part = channels.roots[place], #channels.splits + place
    local share, density = laws.share(root, root.least ^ 2, self.sqrts ^ 2, point.mass ^ 2)
    local span = 2 * math.log(self.sqrts / point.mass)
    parts[part] = density * self.sqrts ^ 2 / span * on_grid(part, 1, share)
      * on_grid(part, 2, 0.5 + point.rapidity / span)
  end
  local total = 0.0
  for place = 1, #channels.list do total = total + channel_density(self, place, parts) end
  return { total = total, parts = parts, bins = bins }
end

---The reducers that `learn` adds to.
---@return table<string, gpusim.Reducer>
function Multichannel:reducers()
  return { by_channel = self.weights:tally(), by_bin = self.grids:tally() }
end

---Shares an event's squared weight among the channels and bins that could have drawn it.
---@param densities gpusim.hep.Densities
---@param squared_weight number
---@param ctx gpusim.Context whose weight is 1
function Multichannel:learn(densities, squared_weight, ctx)
  local channels, shares = self.channels, {}
  for part = 1, #densities.parts do shares[part] = 0.0 end
  for place = 1, #channels.list do
    local channel = channels.list[place]
    local share = channel_density(self, place, densities.parts) / densities.total
    ctx.out.by_channel:add(1, place, share * squared_weight)
    for step in gs.unroll(1, self.limits.count) do
      local part = step < self.limits.count and channel.splits[step]
        or #channels.splits + channel.root
      shares[part] = shares[part] + share
    end
  end
  for row = 1, #densities.bins do
    local share, bin = shares[(row - 1) // AXES + 1], densities.bins[row]
    if bin > 0 and share > NEGLIGIBLE then ctx.out.by_bin:add(row, bin, share * squared_weight) end
  end
end

---@param results table of a run that has learnt
function Multichannel:adapt(results)
  self.weights:adapt(results.by_channel)
  self.grids:adapt(results.by_bin)
end

function Multichannel:reset()
  self.weights:reset()
  self.grids:reset()
end

---@class gpusim.hep.MultichannelOptions
---@field topologies gpusim.hep.Propagator[][]
---@field limits gpusim.hep.Limits
---@field incoming number[] their masses
---@field sqrts number
---@field has_partons boolean

---@param options gpusim.hep.MultichannelOptions
---@return gpusim.hep.Multichannel
return function(options)
  local channels = new_channels(options.topologies, options.limits, options.sqrts,
    options.has_partons)
  return setmetatable({ channels = channels, limits = options.limits, incoming = options.incoming,
    sqrts = options.sqrts + 0.0, has_partons = options.has_partons,
    weights = new_mixtures(1, #channels.list, false),
    grids = new_mixtures(AXES * (#channels.splits + #channels.roots), BINS, true) }, Multichannel)
end
