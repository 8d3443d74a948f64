-- One split of a channel: two masses and a direction, drawn or weighed. The polar angle is taken
-- in the rest frame of the whole, between the second part and the second beam, so that the t of an
-- exchanged line is linear in its cosine.
local laws = require "gpusim.hep.laws"
local momentum = require "gpusim.hep.momentum"

local splits = {}

---What all splits of an event need.
---@class gpusim.hep.SplitContext
---@field beam gpusim.hep.Momentum the second
---@field beam_mass number
---@field are_massless boolean both beams
---@field resolution number

---@class gpusim.hep.TwoBody
---@field energy number of the second part
---@field length number of its momentum
---@field beam_length number
---@field least_product number of the second part's momentum and the beam's
---@field law {pole: number, spread: number} of the turn, (1 - cos) / 2, for an exchange
---@field least_turn number

---@param split gpusim.hep.Split
---@param context gpusim.hep.SplitContext
---@param mass number of the whole
---@param product number of the whole's momentum and the beam's
---@param first number the parts' masses
---@param second number
---@return gpusim.hep.TwoBody
local function two_body(split, context, mass, product, first, second)
  local per_mass, beam_mass = 1 / mass, context.beam_mass
  local sum, gap = first + second, first - second
  local length = per_mass / 2
    * math.sqrt(math.max((mass - sum) * (mass + sum) * (mass - gap) * (mass + gap), 0.0))
  local energy, beam_energy = (mass - sum * gap * per_mass) / 2, product * per_mass
  local beam_length = beam_mass == 0 and beam_energy
    or math.sqrt(math.max(beam_energy ^ 2 - beam_mass ^ 2, 0.0))
  local least_product = energy * beam_energy - length * beam_length
  -- -t is `transfer` plus the turn over `per_span`. With massless beams, it is at least pt^2.
  local transfer = 2 * least_product - second ^ 2 - beam_mass ^ 2
  local per_span = 1 / math.max(4 * length * beam_length, 1e-30)
  local is_bounded = context.are_massless and split.pt > 0
  local least_turn = is_bounded
    and math.max(math.min((split.pt ^ 2 - transfer) * per_span, 0.5), 0.0) or 0.0
  local pole = (is_bounded and 0.0 or -context.resolution)
    - math.max(split.exchanged + transfer, 0.0)
  return { energy = energy, length = length, beam_length = beam_length, least_turn = least_turn,
    least_product = least_product, law = { pole = pole * per_span, spread = 0.0 } }
end

---@param law gpusim.hep.MassLaw
---@param most number
---@param share number
---@return number
local function draw_mass(law, most, share)
  if law.is_fixed then return law.least end
  return math.sqrt(laws.value(law, law.least ^ 2, math.max(most, law.least) ^ 2, share))
end

---A unit vector at these angles from the unit vector `axis` (Duff and others, 2017).
---@param axis gpusim.hep.Momentum
---@param turn number (1 - cos theta) / 2
---@param phi number
---@return gpusim.hep.Momentum
local function around(axis, turn, phi)
  local sin, sign = 2 * math.sqrt(turn * (1 - turn)), axis.z < 0 and -1.0 or 1.0
  local u, v = sin * math.cos(phi), sin * math.sin(phi)
  local along = u * axis.x + v * axis.y
  local tilt = along / (1 + math.abs(axis.z))
  return momentum(0.0, u - tilt * axis.x, v - tilt * axis.y, -sign * along) + axis * (1 - 2 * turn)
end

---@param split gpusim.hep.Split
---@param context gpusim.hep.SplitContext
---@param whole gpusim.hep.Momentum
---@param mass number
---@param shares number[] for the two masses, the polar angle and the azimuth
---@return gpusim.hep.Momentum second the first is the rest
---@return number first_mass
---@return number second_mass
function splits.draw(split, context, whole, mass, shares)
  local first = draw_mass(split.first_law, mass - split.second_law.least, shares[1])
  local second = draw_mass(split.second_law, mass - first, shares[2])
  local body = two_body(split, context, mass, whole:dot(context.beam), first, second)
  local turn = split.exchanged < 0 and shares[3]
    or laws.value(body.law, body.least_turn, 1.0, shares[3])
  local beam = context.beam:boost(whole:reversed(), mass)
  local p = around(beam * (1 / beam:length()), turn, 2 * math.pi * shares[4]) * body.length
  return momentum(body.energy, p.x, p.y, p.z):boost(whole, mass), first, second
end

---@param law gpusim.hep.MassLaw
---@param most number
---@param mass number
---@return number share
---@return number density
local function weigh_mass(law, most, mass)
  if law.is_fixed then return 0.0, 1.0 end
  local share, density = laws.share(law, law.least ^ 2, most ^ 2, mass ^ 2)
  return share, 2 * math.pi * density
end

---The inverse of `draw`, with the density in the measure of phase space.
---@param split gpusim.hep.Split
---@param context gpusim.hep.SplitContext
---@param masses number[] of each set
---@param products number[] of each set's momentum and the beam's
---@return number[] shares the first three
---@return number density
function splits.weigh(split, context, masses, products)
  local mass, first, second = masses[split.whole], masses[split.first], masses[split.second]
  local first_share, first_density = weigh_mass(split.first_law, mass - split.second_law.least,
    first)
  local second_share, second_density = weigh_mass(split.second_law, mass - first, second)
  local body = two_body(split, context, mass, products[split.whole], first, second)
  local turn = (products[split.second] - body.least_product) / (2 * body.length * body.beam_length)
  local turn_density = 1.0
  if split.exchanged >= 0 then
    turn, turn_density = laws.share(body.law, body.least_turn, 1.0, math.max(turn, body.least_turn))
  end
  return { first_share, second_share, turn },
    first_density * second_density * turn_density * 4 * math.pi * mass / body.length
end

return splits
