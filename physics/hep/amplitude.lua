-- Evaluates a process's graph for one event.
local complex = require("gpusim.complex").limited_range
local gs = require "gpusim"
local lines = require "gpusim.hep.lines"
local lorentz = require "gpusim.hep.lorentz"
local wavefunctions = require "gpusim.hep.wavefunctions"

local amplitude = {}

---What all helicities share.
---@class gpusim.hep.Kinematics
---@field momentum fun(legs: gpusim.hep.Legs): gpusim.hep.Vector that flows in through these legs
---@field poles gpusim.ComplexOrReal[] 1 / (p^2 - m^2 + i m width) for each propagator
---@field states any[][] for each leg, a wavefunction for each of its helicities

---@param line {particle: gpusim.hep.Particle, kind: string, index: integer} an external one
---@param p gpusim.hep.Momentum
---@param helicity integer
---@return any
function amplitude.wavefunction(line, p, helicity)
  local particle = line.particle
  if line.kind == "vector" then
    return wavefunctions.polarisation(p, particle.mass, line.index <= 2 and helicity or -helicity)
  end
  local psi = (particle.is_anti and wavefunctions.v or wavefunctions.u)(p, particle.mass, helicity)
  return line.kind == "barred" and lorentz.bar(psi) or psi
end

---@param process gpusim.hep.Process
---@param p gpusim.hep.Momentum[]
---@param gauge_leg? integer a boson whose polarisation is replaced by its momentum over its energy
---@return gpusim.hep.Kinematics
function amplitude.kinematics(process, p, gauge_leg)
  local count, inward, states = #process.legs, {}, {}
  for leg in gs.unroll(1, count) do
    local line = process.legs[leg]
    local vector = lorentz.on_shell(p[leg], line.particle.mass)
    inward[leg], states[leg] = leg <= 2 and vector or -vector, {}
    for i in gs.unroll(1, #line.particle.helicities) do
      states[leg][i] = leg == gauge_leg and vector * complex(math.sqrt(0.5) / p[leg].e)
        or amplitude.wavefunction(line, p[leg], line.particle.helicities[i])
    end
  end

  -- The shorter of the two sums that give a line's momentum cancels less; the beams' is a constant.
  ---@param legs gpusim.hep.Legs
  ---@return gpusim.hep.Vector
  local function momentum(legs)
    local rest = (1 << count) - 1 - legs
    if lines.count(rest) < lines.count(legs) or rest == 3 then return -momentum(rest) end
    local sum ---@type any
    for leg in gs.unroll(1, count) do
      if legs >> leg - 1 & 1 == 1 then sum = sum and sum + inward[leg] or inward[leg] end
    end
    return sum
  end

  local poles = {}
  for i in gs.unroll(1, #process.graph.propagators) do
    local line = process.graph.propagators[i]
    local mass, width = line.particle.mass, line.particle.width
    local distance = lorentz.square(momentum(line.legs)) - mass * mass
    poles[i] = 1 / (mass * width == 0 and distance or complex(distance, mass * width))
  end
  return { momentum = momentum, poles = poles, states = states }
end

---A choice of helicities: for each leg, a place in its particle's list of them.
---@alias gpusim.hep.Choice integer[]

---Returns a function that gives, for a choice of helicities, the squared amplitude summed over
---colours, and the amplitude of each colour flow. It computes a node once for all choices that
---agree on that node's legs.
---@param process gpusim.hep.Process
---@param kinematics gpusim.hep.Kinematics
---@param states any[][] as in `kinematics`
---@return fun(choice: gpusim.hep.Choice): number, gpusim.Complex[]
function amplitude.evaluator(process, kinematics, states)
  local count, known = #process.legs, {}

  -- `code` has the two bits of a leg's choice at the leg's place and `count` places higher.
  local function value_of(node, choice, code)
    if node.leg then return states[node.leg][choice[node.leg]] end
    local key = node.id << 2 * count | code & (node.legs << count | node.legs)
    if not known[key] then
      local inputs = {}
      for i in gs.unroll(1, #node.inputs) do inputs[i] = value_of(node.inputs[i], choice, code) end
      known[key] = node.rule(kinematics, table.unpack(inputs))
    end
    return known[key]
  end

  return function(choice)
    local code, flows, total = 0, {}, 0.0
    for leg in gs.unroll(1, count) do
      code = code | (choice[leg] >> 1 << count | choice[leg] & 1) << leg - 1
    end
    for f in gs.unroll(1, #process.flows) do
      local terms, sum = process.flows[f].terms, complex(0.0, 0.0)
      for i in gs.unroll(1, #terms) do
        sum = sum + value_of(terms[i].node, choice, code) * terms[i].factor
      end
      flows[f] = sum
    end
    for k in gs.unroll(1, #process.squares) do
      local square, sum = process.squares[k], complex(0.0, 0.0)
      for f in gs.unroll(1, #flows) do
        if square.shares[f] ~= 0 then sum = sum + flows[f] * square.shares[f] end
      end
      total = total + square.weight / process.divisor * sum:abs2()
    end
    return total, flows
  end
end

return amplitude
