-- hep.cuts: limits on particles and pairs, as a function that accepts or rejects an event.
local check = require "gpusim.check"
local gs = require "gpusim"

---@class gpusim.hep.Quantity
---@field particles integer? how many it takes; without, it is taken of their sum
---@field of fun(p: gpusim.hep.Momentum, q: gpusim.hep.Momentum): number

---@type table<string, gpusim.hep.Quantity>
local QUANTITIES = {
  energy = { of = function(p) return p.e end },
  pt = { of = function(p) return p:pt() end },
  mass = { of = function(p) return p:mass() end },
  cos_theta = { of = function(p) return p:cos_theta() end },
  eta = { of = function(p) return p:eta() end },
  rapidity = { of = function(p) return p:rapidity() end },
  delta_r = { particles = 2, of = function(p, q) return p:delta_r(q) end },
}

---@type any[]
local KEYS = { 1, "of", "min", "max" }

local NAMES = {}
for name in pairs(QUANTITIES) do NAMES[#NAMES + 1] = name end

---@class gpusim.hep.Cut
---@field [1] string the quantity
---@field of integer|integer[] the particles' places in the event
---@field min? number
---@field max? number

---@param cut gpusim.hep.Cut
---@param what string
---@return fun(p: gpusim.hep.Momentum[]): boolean
local function new_cut(cut, what)
  check.keys(cut, KEYS, what)
  local quantity = QUANTITIES[check.choice(cut[1], NAMES, "the quantity of " .. what)]
  local places = check.is_list(cut.of) and cut.of or { cut.of }
  ---@cast places integer[]
  if #places == 0 or #places ~= (quantity.particles or #places) then
    check.fail("`of` in %s must name %s", what, quantity.particles and "two particles, as in {3, 4}"
      or "a particle by its place in the event, or a list of them")
  end
  for _, place in ipairs(places) do check.integer(place, "a particle in " .. what, 1) end
  local min = cut.min ~= nil and check.number(cut.min, "`min` of " .. what)
  local max = cut.max ~= nil and check.number(cut.max, "`max` of " .. what)
  if not (min or max) then check.fail("%s needs a `min` or a `max`", what) end
  if min and max and min >= max then
    check.fail("%s needs min < max, not %g and %g", what, min, max)
  end
  local last = math.max(table.unpack(places))
  return function(p)
    if last > #p then check.fail("%s is on particle %d, but the event has %d", what, last, #p) end
    local first = p[places[1]]
    if not quantity.particles then
      for i in gs.unroll(2, #places) do first = first + p[places[i]] end
    end
    local value = quantity.of(first, p[places[#places]])
    -- A NaN passes, so that it reaches a reducer and is reported.
    return not (min and value < min or max and value > max)
  end
end

---@param list gpusim.hep.Cut[]
---@return fun(p: gpusim.hep.Momentum[]): boolean
return function(list)
  if not check.is_list(list) then
    check.fail('hep.cuts takes a list of cuts, such as {{"pt", of = 5, min = 20}}')
  end
  local cuts = {}
  for i, cut in ipairs(list) do cuts[i] = new_cut(cut, "cut " .. i) end
  return function(p)
    for i in gs.unroll(1, #cuts) do
      if not cuts[i](p) then return false end
    end
    return true
  end
end
