-- hep.process: particles and diagrams, sorted into colour flows.
local check = require "gpusim.check"
local colour = require "gpusim.hep.colour"
local lines = require "gpusim.hep.lines"
local particles = require "gpusim.hep.particles"

local processes = {}

local MOST_OUTGOING = 8

---@class gpusim.hep.ProcessOptions
---@field name? string
---@field incoming gpusim.hep.Particle[]
---@field outgoing gpusim.hep.Particle[]
---@field diagrams fun(...: gpusim.hep.Line): gpusim.hep.Line[]

---@class gpusim.hep.ColourFlow
---@field links table<integer, integer>
---@field terms {node: gpusim.hep.Node, factor: gpusim.Complex}[]

---@class gpusim.hep.Process
---@field name string
---@field particles gpusim.hep.Particle[] the two incoming ones first
---@field legs gpusim.hep.Line[]
---@field graph gpusim.hep.Graph
---@field flows gpusim.hep.ColourFlow[]
---@field squares gpusim.hep.Square[]
---@field divisor integer for incoming spins and colours, and identical outgoing particles
local Process = {}

---@param value any
---@param what string
---@return gpusim.hep.Process
function processes.check(value, what)
  if getmetatable(value) ~= Process then
    check.fail("%s needs a `process` from hep.process, not %s", what, check.describe(value))
  end
  return value
end

---@param options gpusim.hep.ProcessOptions
---@return gpusim.hep.Particle[]
local function external_particles(options)
  local all = {}
  for _, side in ipairs { { "incoming", 2, 2 }, { "outgoing", 2, MOST_OUTGOING } } do
    local list = options[side[1]]
    if not check.is_list(list) then check.fail("`%s` must be a list of particles", side[1]) end
    check.integer(#list, ("the number of %s particles"):format(side[1]), side[2], side[3])
    for i, particle in ipairs(list) do
      if not particles.is_particle(particle) then
        check.fail("entry %d of `%s` must be a particle, not %s", i, side[1],
          check.describe(particle))
      end
      all[#all + 1] = particle
    end
  end
  return all
end

---@param list gpusim.hep.Particle[]
---@return integer
local function divisor(list)
  local product = #list[1].helicities * list[1].colours * #list[2].helicities * list[2].colours
  local seen = {}
  for i = 3, #list do
    seen[list[i]] = (seen[list[i]] or 0) + 1
    product = product * seen[list[i]]
  end
  return product
end

---@param order integer[]
---@return integer
local function permutation_sign(order)
  local sign = 1
  for i = 1, #order do
    for j = 1, i - 1 do sign = order[j] > order[i] and -sign or sign end
  end
  return sign
end

---@param diagrams any
---@param list gpusim.hep.Particle[]
local function check_diagrams(diagrams, list)
  if not check.is_list(diagrams) or #diagrams == 0 then
    check.fail("`diagrams` must return a list of diagrams")
  end
  for i, diagram in ipairs(diagrams) do
    if not lines.is_line(diagram) or diagram.kind then
      check.fail("diagram %d must end in a vertex that is given lines only, and no particle", i)
    end
    for leg, particle in ipairs(list) do
      if diagram.legs >> leg - 1 & 1 == 0 then
        check.fail("diagram %d leaves out particle %d (%s)", i, leg, particle.name)
      end
    end
  end
end

---@param diagrams gpusim.hep.Line[]
---@return gpusim.hep.ColourFlow[]
local function colour_flows(diagrams)
  local flows, by_key = {}, {}
  for _, diagram in ipairs(diagrams) do
    local sign = permutation_sign(diagram.closed_fermions)
    for _, term in ipairs(diagram.terms) do
      for _, part in ipairs(term.colour) do
        local key = colour.key(part.links)
        if not by_key[key] then
          by_key[key] = { links = part.links, terms = {} }
          flows[#flows + 1] = by_key[key]
        end
        table.insert(by_key[key].terms,
          { node = term.node, factor = term.factor * (sign * part.factor) })
      end
    end
  end
  return flows
end

---@param options gpusim.hep.ProcessOptions
---@return gpusim.hep.Process
function processes.new(options)
  check.keys(options, { "name", "incoming", "outgoing", "diagrams" }, "hep.process")
  local list = external_particles(options)
  local graph = { count = #list, nodes = {}, propagators = {}, incoming = 3 }
  local legs, is_gluon, names = {}, {}, {}
  for leg, particle in ipairs(list) do
    legs[leg], is_gluon[leg] = lines.external(graph, leg, particle), particle.colours == 8
    names[leg] = (leg == 3 and "-> " or "") .. particle.name
  end
  local diagrams = check.callable(options.diagrams, "`diagrams`")(table.unpack(legs))
  check_diagrams(diagrams, list)
  local flows, links = colour_flows(diagrams), {}
  for i, flow in ipairs(flows) do links[i] = flow.links end
  return setmetatable({
    name = options.name or table.concat(names, " "), particles = list, legs = legs, graph = graph,
    flows = flows, squares = colour.squares(links, is_gluon), divisor = divisor(list),
  }, Process)
end

return processes
