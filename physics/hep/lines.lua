-- The lines of Feynman diagrams, external and internal, and the joining of lines at a vertex.
--
-- Diagrams are drawn once, while the model loads. Constant factors, colour and the signs of fermion
-- exchange are settled then. What depends on the event is left as a graph of nodes, for kernels.
local check = require "gpusim.check"
local colour = require "gpusim.hep.colour"
local complex = require("gpusim.complex").limited_range
local lorentz = require "gpusim.hep.lorentz"
local particles = require "gpusim.hep.particles"

local lines = {}

---A set of external legs has bit n - 1 for leg n.
---@alias gpusim.hep.Legs integer

---@class gpusim.hep.Node
---@field id integer
---@field legs gpusim.hep.Legs on whose helicities it depends
---@field leg? integer if it is an external wavefunction
---@field inputs gpusim.hep.Node[]
---@field rule? fun(kinematics: gpusim.hep.Kinematics, ...: any): any

---@class gpusim.hep.Term
---@field node gpusim.hep.Node
---@field factor gpusim.Complex
---@field colour gpusim.hep.Colour
---@field inputs? gpusim.hep.Node[] of the node that is to follow

---@class gpusim.hep.Graph
---@field count integer of the nodes and colour indices so far
---@field nodes table<string, gpusim.hep.Node> by what they compute, so that diagrams share them
---@field propagators {legs: gpusim.hep.Legs, particle: gpusim.hep.Particle}[]
---@field incoming gpusim.hep.Legs

---A part of a diagram with one open end, or a whole diagram, which has no `kind`.
---@class gpusim.hep.Line
---@field graph gpusim.hep.Graph
---@field kind? "spinor"|"barred"|"vector"
---@field particle gpusim.hep.Particle
---@field legs gpusim.hep.Legs
---@field index integer of its colour at the open end
---@field terms gpusim.hep.Term[] their sum
---@field open_fermion? integer the leg at which its fermion line starts
---@field closed_fermions integer[] the legs at the two ends of each finished fermion line
local Line = {}

---One product of a colour factor and a Lorentz structure in a Feynman rule. `open` is given the
---values of the lines but the one in `slot`, and returns what that one is to be multiplied with.
---@class gpusim.hep.Structure
---@field name string tells it from other structures
---@field factor gpusim.Complex
---@field colour gpusim.hep.Colour
---@field open fun(kinematics: gpusim.hep.Kinematics, ...: any): any

---@class gpusim.hep.End
---@field particle gpusim.hep.Particle
---@field index integer
---@field legs gpusim.hep.Legs

---@class gpusim.hep.Rule
---@field name string
---@field kinds string[] of the lines that it joins
---@field structures fun(ends: gpusim.hep.End[], slot: integer, graph: any): gpusim.hep.Structure[]

local DESCRIPTIONS = {
  barred = "an outgoing fermion or an incoming antifermion",
  spinor = "an incoming fermion or an outgoing antifermion",
  vector = "a vector boson",
}
local DUALS = { barred = "spinor", spinor = "barred", vector = "vector" }

---@param value any
---@return boolean
function lines.is_line(value) return getmetatable(value) == Line end

---@param legs gpusim.hep.Legs
---@return integer
function lines.count(legs) return legs == 0 and 0 or (legs & 1) + lines.count(legs >> 1) end

---@param graph gpusim.hep.Graph
---@return integer
function lines.new_index(graph)
  graph.count = graph.count + 1
  return graph.count
end

---@param graph gpusim.hep.Graph
---@param name string
---@param rule function
---@param inputs gpusim.hep.Node[]
---@return gpusim.hep.Node
local function node_for(graph, name, rule, inputs)
  local legs = 0
  for _, input in ipairs(inputs) do name, legs = name .. " " .. input.id, legs | input.legs end
  graph.nodes[name] = graph.nodes[name]
    or { id = lines.new_index(graph), legs = legs, inputs = inputs, rule = rule }
  return graph.nodes[name]
end

---@param graph gpusim.hep.Graph
---@param leg integer
---@param particle gpusim.hep.Particle
---@return gpusim.hep.Line
function lines.external(graph, leg, particle)
  local legs = 1 << leg - 1
  local is_incoming = graph.incoming & legs ~= 0
  local node = { id = leg, leg = leg, legs = legs, inputs = {} }
  return setmetatable({
    graph = graph, particle = particle, legs = legs, index = leg,
    kind = not particle.is_fermion and "vector"
      or is_incoming == particle.is_anti and "barred" or "spinor",
    terms = { { node = node, factor = complex(particle.is_fermion and 1 or math.sqrt(2)),
      colour = colour.ONE } },
    open_fermion = particle.is_fermion and leg or nil, closed_fermions = {},
  }, Line)
end

---Multiplies each term by each of another line's, gathering their nodes as inputs.
---@param terms table[]
---@param line gpusim.hep.Line
---@return table[]
local function expand(terms, line)
  local products = {}
  for _, a in ipairs(terms) do
    for _, b in ipairs(line.terms) do
      local inputs = { table.unpack(a.inputs) }
      inputs[#inputs + 1] = b.node
      products[#products + 1] = { structure = a.structure, inputs = inputs,
        factor = a.factor * b.factor, colour = colour.product(a.colour, b.colour) }
    end
  end
  return products
end

---i (p-slash + m) / (p^2 - m^2 + i m width), or -i (g - p p / m^2) over the same, without the i.
---@param line gpusim.hep.Line
---@return fun(kinematics: gpusim.hep.Kinematics, value: any): any
local function propagator(line)
  local kind, legs, mass, list = line.kind, line.legs, line.particle.mass, line.graph.propagators
  local place = #list + 1
  list[place] = { legs = legs, particle = line.particle }
  return function(kinematics, value)
    local p, pole = kinematics.momentum(legs), kinematics.poles[place]
    if kind == "vector" then
      if mass > 0 then value = value - p * (lorentz.twice_dot(p, value) / (2 * mass * mass)) end
      return -value * pole
    end
    local slashed = kind == "spinor" and lorentz.slash(p, value) or lorentz.slash_barred(value, -p)
    if mass > 0 then slashed = lorentz.add_scaled(slashed, value, mass) end
    return lorentz.chiral(slashed, pole, pole)
  end
end

---Carries the open end of a vertex along a new line.
---@param line gpusim.hep.Line
---@param start integer the colour index at the vertex
local function propagate(line, start)
  local particle, index = line.particle, line.index
  local link = particle.colours == 8 and colour.fierz(start, index)
    or particle.colours == 1 and colour.ONE
    or line.kind == "spinor" and colour.chain(index, {}, start) or colour.chain(start, {}, index)
  local name = ("%s propagator %a %a"):format(line.kind, particle.mass, particle.width)
  local rule = propagator(line)
  for _, term in ipairs(line.terms) do
    term.node = node_for(line.graph, name, rule, { term.node })
    term.factor, term.colour = term.factor * complex(0, 1), colour.product(term.colour, link)
  end
end

local CONTRACTIONS = {
  vector = function(_, open, value) return lorentz.twice_dot(open, value) end,
  spinor = function(_, open, value) return lorentz.product(open, value) end,
  barred = function(_, open, value) return lorentz.product(value, open) end,
}

---Multiplies the open end of a vertex with its last line.
---@param diagram gpusim.hep.Line
---@param last gpusim.hep.Line
local function close(diagram, last)
  for _, term in ipairs(diagram.terms) do term.inputs = { term.node } end
  diagram.terms = expand(diagram.terms, last)
  for _, term in ipairs(diagram.terms) do
    term.node = node_for(diagram.graph, last.kind, CONTRACTIONS[last.kind], term.inputs)
    term.factor = term.factor * (last.kind == "vector" and 0.5 or 1)
  end
end

---Checks a vertex's arguments, and starts the line or diagram that it makes.
---@param rule gpusim.hep.Rule
---@param given any[]
---@return gpusim.hep.Line
---@return integer? slot of the particle among the arguments
local function start_line(rule, given)
  if #given ~= #rule.kinds then
    check.fail("%s joins %d lines, not %d", rule.name, #rule.kinds, #given)
  end
  local line, slot, fermions = setmetatable({ legs = 0, closed_fermions = {} }, Line), nil, {}
  for i, kind in ipairs(rule.kinds) do
    local other = given[i]
    if particles.is_particle(other) and other.is_fermion == (kind ~= "vector")
      and not other.is_scalar then
      if slot then
        check.fail("only one line of %s can be new; give lines for the rest", rule.name)
      end
      slot, line.kind, line.particle = i, DUALS[kind], other
    elseif not (lines.is_line(other) and other.kind == kind) then
      check.fail("line %d of %s must be %s, or the particle of a new line", i, rule.name,
        DESCRIPTIONS[kind])
    elseif line.legs & other.legs ~= 0 then
      check.fail("two lines of %s lead to the same external particle", rule.name)
    else
      line.graph, line.legs = other.graph, line.legs | other.legs
      fermions[#fermions + 1] = other.open_fermion
      table.move(other.closed_fermions, 1, #other.closed_fermions, #line.closed_fermions + 1,
        line.closed_fermions)
    end
  end
  if #fermions == 1 then line.open_fermion = fermions[1] end
  if #fermions == 2 then
    table.move(fermions, 1, 2, #line.closed_fermions + 1, line.closed_fermions)
  end
  return line, slot
end

---The line that depends on the most helicities comes last, so that the rest is shared the most.
---Among equals, those with a beam come early, while their zeros save the most.
---@param given gpusim.hep.Line[]
---@return integer
local function last_slot(given)
  local best, most = 1, 0
  for slot, line in ipairs(given) do
    local score = 3 * lines.count(line.legs) - lines.count(line.legs & line.graph.incoming)
    if score >= most then best, most = slot, score end
  end
  return best
end

---Joins lines at a vertex. If one of them is a particle instead, the result is a new line of that
---particle, with its propagator; else it is a whole diagram.
---@param rule gpusim.hep.Rule
---@param given (gpusim.hep.Line|gpusim.hep.Particle)[]
---@return gpusim.hep.Line
function lines.join(rule, given)
  local line, new_slot = start_line(rule, given)
  local graph, slot = line.graph, new_slot or last_slot(given)
  local ends = table.move(given, 1, #given, 1, {})
  if new_slot then
    ends[slot] = { particle = line.particle, index = lines.new_index(graph), legs = 0 }
    line.index = lines.new_index(graph)
  end
  local terms = {}
  for i, structure in ipairs(rule.structures(ends, slot, graph)) do
    terms[i] = { structure = structure, factor = structure.factor, colour = structure.colour,
      inputs = {} }
  end
  for i, other in ipairs(given) do
    if i ~= slot then terms = expand(terms, other --[[@as gpusim.hep.Line]]) end
  end
  for _, term in ipairs(terms) do
    term.node = node_for(graph, term.structure.name, term.structure.open, term.inputs)
  end
  line.terms = terms
  if new_slot then
    propagate(line, ends[slot].index)
  else
    close(line, given[slot] --[[@as gpusim.hep.Line]])
  end
  return line
end

return lines
