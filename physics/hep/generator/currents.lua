-- Evaluates the coloured currents of a process symbolically. A current depends only on the states
-- of its own legs, so it is computed once for all helicities and colour flows that contain it.
local complex = require("gpusim.complex").limited_range
local lines = require "gpusim.hep.lines"
local orders = require "gpusim.hep.generator.orders"
local rules = require "gpusim.hep.generator.rules"
local tapes = require "gpusim.hep.generator.tape"

local currents = {}

---@param inward gpusim.hep.Vector[]
---@return fun(legs: gpusim.hep.Legs): gpusim.hep.Vector the momentum that flows in through them
function currents.momenta(inward)
  local all, known = (1 << #inward) - 1, {}
  for leg, vector in ipairs(inward) do known[1 << leg - 1] = rules.settled("vector", vector) end
  -- The shorter of the two sums cancels less, and that of the beams may be a constant.
  local function momentum(legs)
    if known[legs] then return known[legs] end
    local rest, last = all - legs, 1 << #inward
    while legs & last == 0 do last = last >> 1 end
    local sum = (lines.count(rest) < lines.count(legs) or rest == 3) and -momentum(rest)
      or momentum(legs - last) + known[last]
    known[legs] = rules.settled("vector", sum)
    return known[legs]
  end
  return momentum
end

---1 / (p^2 - m^2 + i m width), as its real and imaginary parts.
---@param p gpusim.hep.Vector
---@param particle gpusim.hep.Particle
---@return gpusim.hep.Real[]
function currents.pole(p, particle)
  local mass, damping = particle.mass, particle.mass * particle.width
  local distance = tapes.settle(p.plus.re * p.minus.re - p.right:abs2() - mass * mass)
  if damping == 0 then return { tapes.inverse(distance), 0.0 } end
  local per_norm = tapes.inverse(distance * distance + damping * damping)
  return { tapes.settle(distance * per_norm), tapes.settle(-damping * per_norm) }
end

---@class gpusim.hep.SymbolicEvent
---@field momentum fun(legs: gpusim.hep.Legs): gpusim.hep.Vector
---@field pole fun(legs: gpusim.hep.Legs, particle: gpusim.hep.Particle): gpusim.hep.Real[]
---@field states any[][] for each leg
---@field source gpusim.hep.Symbol the event that the kernel is given
---@field gauge? integer
---@field is_running? boolean whether that has a factor on the strong coupling, `strong`

---@param variable {read: fun(): number}
---@return number
local function read_variable(variable) return variable.read() * 1.0 end

---@param event gpusim.hep.SymbolicEvent
---@param term gpusim.hep.ColouredTerm
---@param values any[]
---@return any
local function vertex_value(event, term, values)
  local vertex, is_transverse = term.join.vertex, {}
  for _, slot in ipairs(term.join.slots) do
    is_transverse[slot] = term.inputs[slot].current.leg and not event.gauge
  end
  return rules.VERTICES[vertex.structure] {
    open = term.join.open, values = values, is_transverse = is_transverse,
    left = vertex.left, right = vertex.right, pairing = term.pairing,
    momentum = function(slot) return event.momentum(term.inputs[slot].current.legs) end,
  }
end

---@param event gpusim.hep.SymbolicEvent
---@return fun(flow: gpusim.hep.GeneratedFlow, choice: gpusim.hep.Choice): gpusim.Complex
function currents.evaluator(event)
  local known, poles = {}, {}

  ---@param coloured gpusim.hep.ColouredCurrent
  ---@param choice gpusim.hep.Choice
  ---@return any
  local function value_of(coloured, choice)
    local current, key = coloured.current, 0
    if current.leg then return event.states[current.leg][choice[current.leg]] end
    for leg, place in ipairs(choice) do key = key << 2 | place * (current.legs >> leg - 1 & 1) end
    known[coloured] = known[coloured] or {}
    if known[coloured][key] then return known[coloured][key] end

    local kind, sum = rules.kind(current.particle), {}
    for _, term in ipairs(coloured.terms) do
      local values = {}
      for _, slot in ipairs(term.join.slots) do
        values[slot] = value_of(term.inputs[slot], choice)
      end
      local variable = term.join.vertex.variable
      local factor = term.factor
        * (variable and tapes.call(read_variable, variable, event.source) or 1)
      for i, part in ipairs(rules.parts(kind, vertex_value(event, term, values))) do
        sum[i] = part * factor + (sum[i] or 0.0)
      end
    end
    local value = rules.settled(kind, rules.from_parts(kind, sum))
    if not current.is_open then
      poles[current] = poles[current]
        or complex(table.unpack(event.pole(current.legs, current.particle)))
      value = rules.propagate(current.particle, value, event.momentum(current.legs), poles[current])
      value = rules.settled(kind, value)
    end
    known[coloured][key] = value
    return value
  end

  return function(flow, choice)
    local sum = complex(0.0)
    for _, product in ipairs(flow.products) do
      local factor = product.factor
      for _ = 1, event.is_running and orders.power(product.orders, orders.QCD) or 0 do
        factor = factor * tapes.member(event.source, "strong")
      end
      sum = sum + rules.contract(rules.kind(product.root.current.particle),
        value_of(product.root, choice), value_of(product.rest, choice)) * complex(factor)
    end
    return complex(tapes.settle(sum.re), tapes.settle(sum.im))
  end
end

return currents
