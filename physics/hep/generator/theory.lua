-- Checks a theory's tables of particles and vertices, and indexes the vertices by their lines.
local check = require "gpusim.check"
local orders = require "gpusim.hep.generator.orders"
local particles = require "gpusim.hep.particles"
local permutations = require "gpusim.hep.generator.permutations"
local rules = require "gpusim.hep.generator.rules"

local theories = {}

local KINDS = { "barred", "spinor", "vector", "scalar" } -- in the order of their slots
local ROOT_HALF = math.sqrt(0.5)

---@class gpusim.hep.VertexEntry
---@field [integer] string the names of the particles, all taken as incoming
---@field coupling? number|fun(): number such as a gs.param
---@field left? number
---@field right? number
---@field orders? table<string, integer>

---@class gpusim.hep.Theory
---@field particles gpusim.hep.Particle[]
---@field vertices gpusim.hep.VertexEntry[]

---A term of a vertex's colour factor. With t = sqrt(2) T, it is a product of Kronecker deltas.
---@class gpusim.hep.ColourTerm
---@field factor number
---@field links integer[][] pairs of slots, in the order in which the matrices t are multiplied
---@field singlet? integer the slot of a gluon that is only the -1/3 term of the Fierz identity
---@field pairing? integer[] for the Lorentz structure

---@class gpusim.hep.Interaction
---@field particles gpusim.hep.Particle[] by slot
---@field structure string a key of rules.VERTICES
---@field coupling number
---@field variable? {read: (fun(): number), id: integer} a further factor, which kernels compute
---@field left number relative to the coupling
---@field right number
---@field orders gpusim.hep.Orders
---@field colour gpusim.hep.ColourTerm[]

---A way to use a vertex: the slots of the given lines, and the line that leaves by the open slot.
---@class gpusim.hep.Join
---@field vertex gpusim.hep.Interaction
---@field slots integer[]
---@field open integer
---@field particle gpusim.hep.Particle

---@class gpusim.hep.TheoryIndex
---@field by_name table<string, gpusim.hep.Particle> in lower case
---@field names string[]
---@field order_names string[]
---@field variables table<any, table> by their functions
---@field vertices gpusim.hep.Interaction[]
---@field joins table a tree: joins[a][b].list, and joins[a][b][c].list, for the lines' particles

---@type table<string, gpusim.hep.ColourTerm[]>
local COLOUR_FACTORS = {
  [""] = { { factor = 1, links = {} } },
  ["3 3"] = { { factor = 1, links = { { 1, 2 } } } },
  ["3 3 8"] = { { factor = ROOT_HALF, links = { { 1, 3 }, { 3, 2 } } },
    { factor = ROOT_HALF, links = { { 1, 2 } }, singlet = 3 } },
  ["8 8 8"] = { { factor = -ROOT_HALF, links = { { 1, 2 }, { 2, 3 }, { 3, 1 } } },
    { factor = ROOT_HALF, links = { { 1, 3 }, { 3, 2 }, { 2, 1 } } } },
  ["8 8 8 8"] = {},
}
for i, order in ipairs(permutations.of { 2, 3, 4 }) do
  local b, c, d = table.unpack(order)
  COLOUR_FACTORS["8 8 8 8"][i] = { factor = 0.5, pairing = { 1, c, b, d },
    links = { { 1, b }, { b, c }, { c, d }, { d, 1 } } }
end

---@param index gpusim.hep.TheoryIndex
---@param name any
---@param where string
---@return gpusim.hep.Particle
function theories.particle(index, name, where)
  local key = type(name) == "string" and name:lower() or name
  return index.by_name[key] or check.fail("unknown particle %s in %s%s", check.describe(name),
    where, check.suggestion(key, index.names))
end

---@param index gpusim.hep.TheoryIndex
---@param particle any
---@param place integer
local function add_particle(index, particle, place)
  if not particles.is_particle(particle) then
    check.fail("entry %d of the theory's `particles` must be a particle, not %s", place,
      check.describe(particle))
  end
  for _, each in ipairs { particle, particle.anti ~= particle and particle.anti or nil } do
    local name = each.name:lower()
    if index.by_name[name] then check.fail("the theory has two particles named '%s'", name) end
    index.by_name[name], index.names[#index.names + 1] = each, name
  end
end

---The rules for colourless vectors change when two lines are exchanged, but for the first or the
---last two of four.
---@param lines gpusim.hep.Particle[]
---@return boolean
local function breaks_bose_symmetry(lines)
  if lines[1].is_fermion or lines[#lines].is_scalar or lines[1].colours > 1 then return false end
  for i = 1, #lines do
    for j = i + 1, #lines do
      if lines[i] == lines[j] and (#lines == 3 or i <= 2 and j > 2) then return true end
    end
  end
  return false
end

---@param index gpusim.hep.TheoryIndex
---@param vertex table
---@param options table
---@param what string
local function read_couplings(index, vertex, options, what)
  local function named(key) return ("`%s` of %s"):format(key, what) end
  local is_chiral, coupling = options.left or options.right, options.coupling
  local left = is_chiral and check.number(options.left, named "left") or 1
  local right = is_chiral and check.number(options.right, named "right") or 1
  if type(coupling) == "function" or type(coupling) == "table" then
    index.variables[coupling] = index.variables[coupling]
      or { read = check.callable(coupling, named "coupling"), id = #index.vertices + 1 }
    vertex.variable, coupling = index.variables[coupling], 1
  end
  local scale = left ~= 0 and left or right
  vertex.coupling = scale * check.number(coupling or is_chiral and 1, named "coupling")
  vertex.left, vertex.right = left / scale, right / scale
end

---@param index gpusim.hep.TheoryIndex
---@param entry any
---@param what string
---@return gpusim.hep.Interaction
local function read_vertex(index, entry, what)
  if type(entry) ~= "table" or #entry < 3 or #entry > 4 then
    check.fail("%s must be a table that starts with the names of 3 or 4 particles", what)
  end
  local options, given, lines, kinds, colours = {}, {}, {}, {}, {}
  for key, value in pairs(entry) do options[key] = value end
  for i, name in ipairs(entry) do
    given[i], options[i] = theories.particle(index, name, what), nil
  end
  what = ("%s (%s)"):format(what, table.concat(entry, " "))
  for _, kind in ipairs(KINDS) do
    for _, particle in ipairs(given) do
      if rules.kind(particle) == kind then
        lines[#lines + 1], kinds[#kinds + 1] = particle, kind
        colours[#colours + 1] = particle.colours > 1 and particle.colours or nil
      end
    end
  end
  local structure, colour = table.concat(kinds, " "), COLOUR_FACTORS[table.concat(colours, " ")]
  if not rules.VERTICES[structure] then
    check.fail("there is no Feynman rule for %s; a vertex joins an antifermion, a fermion and a "
      .. "boson, or 3 or 4 vectors, or 3 or 4 scalars, or 2 vectors and 1 or 2 scalars", what)
  end
  if not colour or colours[1] == 8 and #colours < #lines then
    check.fail("there is no colour factor for %s", what)
  end
  if breaks_bose_symmetry(lines) then
    check.fail("the rule of %s is not symmetric in its identical particles; they can only be the "
      .. "first two or the last two of four vectors", what)
  end
  check.keys(options, lines[1].is_fermion and { "coupling", "left", "right", "orders" }
    or { "coupling", "orders" }, what)
  local usual = { [colours[#colours] == 8 and "QCD" or "QED"] = #lines - 2 }
  local vertex = { particles = lines, structure = structure, colour = colour,
    orders = orders.pack(index.order_names, options.orders or usual, what) }
  read_couplings(index, vertex, options, what)
  return vertex
end

---A rule is symmetric in identical particles, so they take their slots in one way only.
---@param index gpusim.hep.TheoryIndex
---@param vertex gpusim.hep.Interaction
local function add_joins(index, vertex)
  local slots, seen = { 1, 2, 3, #vertex.particles == 4 and 4 or nil }, {}
  for _, order in ipairs(permutations.of(slots)) do
    local open, branch = table.remove(order), index.joins
    for _, slot in ipairs(order) do
      local particle = vertex.particles[slot]
      branch[particle] = branch[particle] or { list = {} }
      branch = branch[particle]
    end
    if not seen[branch] then
      seen[branch] = true
      table.insert(branch.list,
        { vertex = vertex, slots = order, open = open, particle = vertex.particles[open].anti })
    end
  end
end

---@param vertex gpusim.hep.Interaction
---@param conjugates boolean
---@return string
local function sorted_names(vertex, conjugates)
  local names = {}
  for i, particle in ipairs(vertex.particles) do
    names[i] = (conjugates and particle.anti or particle).name:lower()
  end
  table.sort(names)
  return table.concat(names, " ")
end

---A vertex without its Hermitian conjugate would lose diagrams in silence.
---@param vertices gpusim.hep.Interaction[]
local function check_conjugates(vertices)
  local exists = {}
  for _, vertex in ipairs(vertices) do exists[sorted_names(vertex, false)] = true end
  for _, vertex in ipairs(vertices) do
    if not exists[sorted_names(vertex, true)] then
      check.fail("the theory has a vertex for %s, but lacks its conjugate, for %s",
        sorted_names(vertex, false), sorted_names(vertex, true))
    end
  end
end

---@param theory gpusim.hep.Theory
---@return gpusim.hep.TheoryIndex
function theories.index(theory)
  if type(theory) ~= "table" or not check.is_list(theory.particles)
    or not check.is_list(theory.vertices) then
    check.fail("`theory` needs lists of `particles` and `vertices`, as in hep.standard_model()")
  end
  local index = { by_name = {}, names = {}, order_names = { "QCD", "QED" }, vertices = {},
    variables = {}, joins = {} }
  for place, particle in ipairs(theory.particles) do add_particle(index, particle, place) end
  for place, entry in ipairs(theory.vertices) do
    local vertex = read_vertex(index, entry, ("vertex %d of the theory"):format(place))
    if vertex.coupling ~= 0 then
      index.vertices[#index.vertices + 1] = vertex
      add_joins(index, vertex)
    end
  end
  check_conjugates(index.vertices)
  return index
end

return theories
