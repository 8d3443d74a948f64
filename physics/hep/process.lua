-- What all processes share, and hep.process, which sorts hand-written diagrams into colour flows.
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
---@field subprocesses gpusim.hep.Process[] itself alone
---@field flows gpusim.hep.ColourFlow[]
---@field divisor integer for incoming spins and colours, and identical outgoing particles
---@field legs gpusim.hep.Line[] if it is written by hand, as are the next two
---@field graph gpusim.hep.Graph
---@field squares gpusim.hep.Square[]
local Process = {}

---What hep.generate makes of a text with labels such as `p`.
---@class gpusim.hep.ProcessSum
---@field name string
---@field subprocesses gpusim.hep.GeneratedProcess[]
---@field labels string[] one for each leg
---@field theory gpusim.hep.Theory
local Sum = {}

---@param name string
---@param subprocesses gpusim.hep.GeneratedProcess[]
---@return gpusim.hep.ProcessSum
function processes.sum(name, subprocesses)
  return setmetatable({ name = name, subprocesses = subprocesses }, Sum)
end

---The subprocesses of a sum, or a list of one process.
---@param value any
---@param what string
---@return gpusim.hep.Process[]
function processes.parts(value, what)
  if getmetatable(value) ~= Process and getmetatable(value) ~= Sum then
    check.fail("%s needs a `process` from hep.process or hep.generate, not %s", what,
      check.describe(value))
  end
  return value.subprocesses
end

---@param value any
---@param what string
---@return gpusim.hep.Process
function processes.check(value, what)
  if processes.parts(value, what)[1] ~= value then
    check.fail("%s needs a single process, but '%s' is a sum; give it one of its `subprocesses`, "
      .. "such as '%s'", what, value.name, value.subprocesses[1].name)
  end
  return value
end

---@param process gpusim.hep.Process
---@param running any the option of that name
---@return boolean
function processes.check_running(process, running)
  if check.choice(running or false, { true, false }, "`running`") and process.graph then
    check.fail("`running` needs a process from hep.generate, which knows its coupling orders")
  end
  return running or false
end

---@param process gpusim.hep.Process
---@param p gpusim.hep.Momentum[]
---@param is_running boolean
---@param strong any
function processes.check_event(process, p, is_running, strong)
  local count = #process.particles
  if #p ~= count then check.fail("%s needs %d momenta, not %d", process.name, count, #p) end
  if is_running and type(strong) ~= "number" then
    check.fail("with `running`, |M|^2 also needs the factor on the strong coupling")
  end
end

---@param process gpusim.hep.Process
---@return gpusim.hep.Choice[]
function processes.choices(process)
  local choices = { {} }
  for leg, particle in ipairs(process.particles) do
    local longer = {}
    for _, choice in ipairs(choices) do
      for place = 1, #particle.helicities do
        longer[#longer + 1] = { table.unpack(choice) }
        longer[#longer][leg] = place
      end
    end
    choices = longer
  end
  return choices
end

---The distinct choices that remain when the legs in the loop, or else the others, are set to 1.
---@param choices gpusim.hep.Choice[]
---@param is_looped boolean[]
---@param keeps_looped boolean
---@return gpusim.hep.Choice[]
function processes.project(choices, is_looped, keeps_looped)
  local distinct, seen = {}, {}
  for _, choice in ipairs(choices) do
    local part = {}
    for leg, place in ipairs(choice) do
      part[leg] = is_looped[leg] == keeps_looped and place or 1
    end
    local key = table.concat(part)
    if not seen[key] then distinct[#distinct + 1], seen[key] = part, true end
  end
  return distinct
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
      elseif particle.is_scalar then
        check.fail("hep.process has no vertices for a scalar such as %s; use hep.generate",
          particle.name)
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

---A process that still lacks its diagrams.
---@param name string
---@param list gpusim.hep.Particle[]
---@return gpusim.hep.Process
function processes.of(name, list)
  local process = setmetatable({ name = name, particles = list, divisor = divisor(list) }, Process)
  process.subprocesses = { process }
  return process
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
  local process = processes.of(options.name or table.concat(names, " "), list)
  process.legs, process.graph = legs, graph
  process.flows, process.squares = flows, colour.squares(links, is_gluon)
  return process
end

return processes
