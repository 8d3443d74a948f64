-- Berends-Giele recursion over flavours: a current is the sum of all the parts of diagrams that
-- join one set of legs into one particle. All particles and momenta are taken as incoming.
--
-- The legs have weights, and only sets with less than half of the total get currents. Each diagram
-- has one vertex at which three or four such sets meet. There the current that holds the root leg
-- is multiplied with an open current of all other legs, which has no propagator. If the root
-- outweighs all other legs, the recursion runs right up to it. That takes more arithmetic, but
-- keeps fewer values alive.
local diagrams = {}

---@class gpusim.hep.Current
---@field legs gpusim.hep.Legs
---@field particle gpusim.hep.Particle
---@field orders gpusim.hep.Orders
---@field leg? integer if it is external
---@field is_open? boolean
---@field terms {join: gpusim.hep.Join, inputs: gpusim.hep.Current[]}[] the inputs by slot

---The sum of all diagrams with the same root current.
---@class gpusim.hep.Closure
---@field root gpusim.hep.Current
---@field rest gpusim.hep.Current
---@field orders gpusim.hep.Orders

---Heavy quark legs keep the centre on the quark line, so that the currents of gluons stay real.
---@param inward gpusim.hep.Particle[]
---@param is_rooted boolean
---@return integer[] weights whose sum is odd
---@return integer root
local function weigh(inward, is_rooted)
  local weights, root, has_gluons = {}, nil, false
  for _, particle in ipairs(inward) do has_gluons = has_gluons or particle.colours == 8 end
  for leg, particle in ipairs(inward) do
    local is_heavy = has_gluons and particle.colours == 3
    weights[leg] = is_heavy and 2 * #inward or 2
    root = root or (is_heavy or not has_gluons and particle.is_fermion) and leg or nil
  end
  root = root or 1
  weights[root] = is_rooted and 2 * #inward * #inward + 1 or weights[root] - 1
  return weights, root
end

---Calls `visit` with each way to take a part, with the lowest leg in it, from a set.
---@param legs gpusim.hep.Legs
---@param visit fun(part: gpusim.hep.Legs, rest: gpusim.hep.Legs)
local function split(legs, visit)
  local others = legs & legs - 1
  local rest = others
  while rest ~= 0 do
    visit(legs - rest, rest)
    rest = rest - 1 & others
  end
end

---@param legs gpusim.hep.Legs
---@param by_legs gpusim.hep.Current[][] of the light sets
---@param joins table
---@param is_excluded table<gpusim.hep.Particle, boolean>
---@return gpusim.hep.Current[]
local function currents_of(legs, by_legs, joins, is_excluded)
  local currents, by_particle, none = {}, {}, {}
  local function add(branch, ...)
    for _, join in ipairs(branch and branch.list or none) do
      local inputs, orders, particle = {}, join.vertex.orders, join.particle
      for i, input in ipairs { ... } do
        inputs[join.slots[i]], orders = input, orders + input.orders
      end
      local by_orders = by_particle[particle] or {}
      if not by_orders[orders] then
        by_orders[orders] = { legs = legs, particle = particle, orders = orders, terms = {} }
        currents[#currents + 1] = not is_excluded[particle] and by_orders[orders] or nil
      end
      by_particle[particle] = by_orders
      table.insert(by_orders[orders].terms, { join = join, inputs = inputs })
    end
  end
  split(legs, function(first, rest)
    for _, a in ipairs(by_legs[first] or none) do
      local branch = joins[a.particle] or none
      for _, b in ipairs(by_legs[rest] or none) do add(branch[b.particle], a, b) end
      if not a.particle.is_fermion then
        split(rest, function(second, third)
          for _, b in ipairs(by_legs[second] or none) do
            for _, c in ipairs(branch[b.particle] and by_legs[third] or none) do
              add(branch[b.particle][c.particle], a, b, c)
            end
          end
        end)
      end
    end
  end)
  return currents
end

---All diagrams of a process, at any order.
---@param index gpusim.hep.TheoryIndex
---@param inward gpusim.hep.Particle[]
---@param is_excluded table<gpusim.hep.Particle, boolean> from propagators
---@param is_rooted boolean
---@return gpusim.hep.Closure[]
---@return integer root
function diagrams.find(index, inward, is_excluded, is_rooted)
  local weights, root = weigh(inward, is_rooted)
  local all, by_legs, heavy, closures = (1 << #inward) - 1, {}, {}, {}
  for leg, particle in ipairs(inward) do
    local legs = 1 << leg - 1
    by_legs[legs] = { { legs = legs, leg = leg, particle = particle, orders = 0, terms = {} } }
  end
  for legs = 1, all - 1 do
    local excess = 0
    for leg, weight in ipairs(weights) do
      excess = excess + (legs >> leg - 1 & 1 == 1 and weight or -weight)
    end
    if excess < 0 and legs ~= all - (1 << root - 1) then
      by_legs[legs] = by_legs[legs] or currents_of(legs, by_legs, index.joins, is_excluded)
    elseif legs >> root - 1 & 1 == 0 then
      heavy[#heavy + 1] = legs
    end
  end
  for _, legs in ipairs(heavy) do
    local roots = by_legs[all - legs]
    for _, rest in ipairs(roots[1] and currents_of(legs, by_legs, index.joins, {}) or roots) do
      rest.is_open = true
      for _, current in ipairs(roots) do
        if current.particle == rest.particle.anti then
          closures[#closures + 1] = { root = current, rest = rest,
            orders = current.orders + rest.orders }
        end
      end
    end
  end
  return closures, root
end

---Computes something for each current from the results for its terms' inputs, once each.
---@generic T
---@param rule fun(current: gpusim.hep.Current, of: fun(input: gpusim.hep.Current): T): T
---@return fun(current: gpusim.hep.Current): T
function diagrams.recursively(rule)
  local known = {}
  local function of(current)
    if known[current] == nil then known[current] = rule(current, of) end
    return known[current]
  end
  return of
end

---@param closures gpusim.hep.Closure[]
---@return integer
function diagrams.count(closures)
  local count_of = diagrams.recursively(function(current, of)
    local sum = current.leg and 1 or 0
    for _, term in ipairs(current.terms) do
      local product = 1
      for _, slot in ipairs(term.join.slots) do product = product * of(term.inputs[slot]) end
      sum = sum + product
    end
    return sum
  end)
  local total = 0
  for _, closure in ipairs(closures) do
    total = total + count_of(closure.root) * count_of(closure.rest)
  end
  return total
end

---@class gpusim.hep.Propagator
---@field legs gpusim.hep.Legs on the side without leg 1
---@field particle gpusim.hep.Particle that flows towards them

---Adds each list of `first` followed by each of `second` to `lists`.
---@param lists any[][]
---@param first any[][]
---@param second any[][]
---@return any[][] lists
local function add_products(lists, first, second)
  for _, a in ipairs(first) do
    for _, b in ipairs(second) do
      lists[#lists + 1] = table.move(b, 1, #b, #a + 1, { table.unpack(a) })
    end
  end
  return lists
end

---The propagators of each diagram.
---@param closures gpusim.hep.Closure[]
---@return gpusim.hep.Propagator[][]
function diagrams.topologies(closures)
  local all, topologies = closures[1].root.legs | closures[1].rest.legs, {}
  local parts_of = diagrams.recursively(function(current, of)
    local own = current.legs & 1 == 1 and { legs = all - current.legs, particle = current.particle }
      or { legs = current.legs, particle = current.particle.anti }
    local parts = { current.leg and {} }
    for _, term in ipairs(current.terms) do
      local product = { {} }
      for _, slot in ipairs(term.join.slots) do
        product = add_products({}, product, of(term.inputs[slot]))
      end
      add_products(parts, product, { { not current.is_open and own or nil } })
    end
    return parts
  end)
  for _, closure in ipairs(closures) do
    add_products(topologies, parts_of(closure.root), parts_of(closure.rest))
  end
  return topologies
end

---@param ... number
---@return integer
local function hash(...)
  local z = 0
  for _, x in ipairs { ... } do
    z = z + 0x9E3779B97F4A7C15 ~ (math.tointeger(x) or string.unpack("i8", ("d"):pack(x)))
    z = (z ~ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ~ z >> 27) * 0x94D049BB133111EB
    z = z ~ z >> 31
  end
  return z
end

---A hash of all that |M|^2 depends on, which leaves out the names of the particles.
---@param closures gpusim.hep.Closure[]
---@param divisor integer
---@return integer
function diagrams.signature(closures, divisor)
  local hash_of = diagrams.recursively(function(current, of)
    local particle = current.particle
    local sum = hash(current.legs, particle.mass, particle.width, particle.colours,
      #particle.helicities, particle.is_fermion and (particle.is_anti and 1 or 2) or 0)
    for _, term in ipairs(current.terms) do
      local vertex = term.join.vertex
      local own = hash(vertex.coupling, vertex.left, vertex.right, term.join.open,
        vertex.variable and vertex.variable.id or 0)
      for _, slot in ipairs(term.join.slots) do own = hash(own, slot, of(term.inputs[slot])) end
      sum = sum + own
    end
    return sum
  end)
  local total = divisor
  for _, closure in ipairs(closures) do
    total = total + hash(hash_of(closure.root), hash_of(closure.rest))
  end
  return total
end

return diagrams
