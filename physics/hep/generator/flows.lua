-- Splits currents by colour, and sorts the diagrams into colour flows.
--
-- A gluon is a pair of a colour and an anticolour. Between two quark lines it also has a singlet
-- part, with the factor -1/3, which is a current of its own. The colour sum projects that part out
-- of the external gluons.
local check = require "gpusim.check"
local diagrams = require "gpusim.hep.generator.diagrams"
local permutations = require "gpusim.hep.generator.permutations"

local flows = {}

local BITS, MOST_LEGS = 4, 8
local MOST_TERMS, MOST_FLOWS = 200000, 720

---Four bits for each leg at which a colour line starts: the leg at which it ends.
---@alias gpusim.hep.Links integer

---@class gpusim.hep.ColouredCurrent
---@field current gpusim.hep.Current
---@field links gpusim.hep.Links of its finished colour lines
---@field from integer the leg whose colour line leaves by the open end, or 0
---@field to integer the leg whose colour line enters there, or 0
---@field is_leading boolean whether it has a term without a singlet gluon
---@field scale number by which its terms are still to be multiplied
---@field terms gpusim.hep.ColouredTerm[]

---@class gpusim.hep.ColouredTerm
---@field join gpusim.hep.Join
---@field inputs gpusim.hep.ColouredCurrent[] by slot
---@field factor number of colour, coupling and the exchange of fermions, over the current's scale
---@field pairing? integer[]

---@class gpusim.hep.Product
---@field root gpusim.hep.ColouredCurrent
---@field rest gpusim.hep.ColouredCurrent
---@field factor number of their scales and the exchange of fermions
---@field orders gpusim.hep.Orders

---@class gpusim.hep.GeneratedFlow
---@field key gpusim.hep.Links
---@field links table<integer, integer> as in gpusim.hep.Flow
---@field is_leading boolean
---@field products gpusim.hep.Product[] their sum

---@param from integer
---@param to integer
---@return gpusim.hep.Links
local function link(from, to) return from > 0 and to << BITS * (from - 1) or 0 end

---@param links gpusim.hep.Links
---@param leg integer
---@return integer next on the colour line that starts at this leg, or 0
function flows.after(links, leg) return links >> BITS * (leg - 1) & (1 << BITS) - 1 end

---@param links gpusim.hep.Links
---@param image integer[] the leg that each leg becomes, if another
---@param reverses? boolean the colour lines
---@return gpusim.hep.Links
function flows.relabel(links, image, reverses)
  local mapped = 0
  for leg = 1, MOST_LEGS do
    local after = flows.after(links, leg)
    local from, to = image[leg] or leg, image[after] or after
    if after > 0 then mapped = mapped | (reverses and link(to, from) or link(from, to)) end
  end
  return mapped
end

---@param term table of a current
---@param fermions gpusim.hep.Legs
---@return integer
local function exchange_sign(term, fermions)
  local sign, before = 1, 0
  for slot = 1, #term.join.vertex.particles do
    local legs = term.inputs[slot] and term.inputs[slot].legs & fermions or 0
    sign, before = sign * permutations.merging_sign(before, legs), before | legs
  end
  return sign
end

---Calls `visit` with each choice of a coloured current for every input that suits a colour term.
---@param term table of a current
---@param colour gpusim.hep.ColourTerm
---@param coloured fun(current: gpusim.hep.Current): gpusim.hep.ColouredCurrent[]
---@param visit fun(inputs: gpusim.hep.ColouredCurrent[])
local function each_colouring(term, colour, coloured, visit)
  local slots, inputs = term.join.slots, {}
  local function choose(i)
    local slot = slots[i]
    if not slot then return visit { inputs[1], inputs[2], inputs[3], inputs[4] } end
    for _, input in ipairs(coloured(term.inputs[slot])) do
      if input.current.particle.colours ~= 8 or (input.from == 0) == (colour.singlet == slot) then
        inputs[slot] = input
        choose(i + 1)
      end
    end
  end
  choose(1)
end

---@param current gpusim.hep.Current
---@param colour gpusim.hep.ColourTerm
---@param join gpusim.hep.Join
---@param inputs gpusim.hep.ColouredCurrent[]
---@return gpusim.hep.ColouredCurrent
local function connect(current, colour, join, inputs)
  local joined = { current = current, links = 0, from = 0, to = 0, terms = {}, scale = 1.0,
    is_leading = colour.singlet == nil }
  for _, slot in ipairs(join.slots) do
    joined.links = joined.links | inputs[slot].links
    joined.scale = joined.scale * inputs[slot].scale
    joined.is_leading = joined.is_leading and inputs[slot].is_leading
  end
  for _, ends in ipairs(colour.links) do
    local first, second = inputs[ends[1]], inputs[ends[2]]
    if first and second then
      joined.links = joined.links | link(first.from, second.to)
    elseif first then
      joined.from = first.from
    else
      joined.to = second.to
    end
  end
  return joined
end

---@param name string
---@param fermions gpusim.hep.Legs
---@return fun(current: gpusim.hep.Current): gpusim.hep.ColouredCurrent[]
local function colourer(name, fermions)
  local term_count = 0
  return diagrams.recursively(function(current, coloured)
    local particle, leg, list, by_key = current.particle, current.leg, {}, {}
    if leg then
      local colours = particle.colours
      return { { current = current, links = 0, terms = {}, is_leading = true, scale = 1.0,
        from = (colours == 8 or colours == 3 and particle.is_anti) and leg or 0,
        to = (colours == 8 or colours == 3 and not particle.is_anti) and leg or 0 } }
    end
    for _, term in ipairs(current.terms) do
      local join, sign = term.join, exchange_sign(term, fermions)
      for _, colour in ipairs(join.vertex.colour) do
        local factor = sign * join.vertex.coupling * colour.factor
          * (colour.singlet == join.open and not current.is_open and -1 / 3 or 1)
        each_colouring(term, colour, coloured, function(inputs)
          local joined = connect(current, colour, join, inputs)
          local key = (joined.links << BITS | joined.from) << BITS | joined.to
          joined.scale = joined.scale * factor
          if not by_key[key] then list[#list + 1], by_key[key] = joined, joined end
          by_key[key].is_leading = by_key[key].is_leading or joined.is_leading
          table.insert(by_key[key].terms,
            { join = join, inputs = inputs, pairing = colour.pairing,
              factor = joined.scale / by_key[key].scale })
          term_count = term_count + 1
          if term_count > MOST_TERMS then
            check.fail("%s is too large: its recursion has over %d vertices", name, MOST_TERMS)
          end
        end)
      end
    end
    return list
  end)
end

---@param key gpusim.hep.Links
---@param inward gpusim.hep.Particle[]
---@return gpusim.hep.GeneratedFlow
local function new_flow(key, inward)
  local links = {}
  for leg = 1, #inward do
    local after = flows.after(key, leg)
    if after > 0 then links[leg] = inward[after].colours == 8 and -after or after end
  end
  return { key = key, links = links, is_leading = false, products = {} }
end

---@param list gpusim.hep.GeneratedFlow[]
---@return number largest factor of a product
local function divide_by_largest(list)
  local largest = 0.0
  for _, flow in ipairs(list) do
    for _, product in ipairs(flow.products) do
      largest = math.max(largest, math.abs(product.factor))
    end
  end
  for _, flow in ipairs(list) do
    for _, product in ipairs(flow.products) do product.factor = product.factor / largest end
  end
  return largest
end

---Couplings are taken out of the currents and the flows, so that most factors within are 1 or -1.
---@param name string
---@param inward gpusim.hep.Particle[]
---@param closures gpusim.hep.Closure[]
---@return gpusim.hep.GeneratedFlow[]
---@return number scale of all their amplitudes
function flows.of(name, inward, closures)
  local fermions, list, by_key = 0, {}, {}
  for leg, particle in ipairs(inward) do
    if particle.is_fermion then fermions = fermions | 1 << leg - 1 end
  end
  local coloured = colourer(name, fermions)
  for _, closure in ipairs(closures) do
    local first, second = closure.root, closure.rest
    if not first.particle.is_anti then first, second = second, first end
    local sign = permutations.merging_sign(first.legs & fermions, second.legs & fermions)
    for _, root in ipairs(coloured(closure.root)) do
      for _, rest in ipairs(coloured(closure.rest)) do
        if (root.from == 0) == (rest.to == 0) then
          local key = root.links | rest.links | link(root.from, rest.to) | link(rest.from, root.to)
          if not by_key[key] then
            by_key[key] = new_flow(key, inward)
            list[#list + 1] = by_key[key]
          end
          by_key[key].is_leading = by_key[key].is_leading or root.is_leading and rest.is_leading
          table.insert(by_key[key].products, { root = root, rest = rest, orders = closure.orders,
            factor = sign * root.scale * rest.scale })
        end
      end
    end
    if #list > MOST_FLOWS then
      check.fail("%s is too large: it has over %d colour flows", name, MOST_FLOWS)
    end
  end
  table.sort(list, function(a, b) return a.key < b.key end)
  return list, divide_by_largest(list)
end

return flows
