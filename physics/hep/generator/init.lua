-- hep.generate: a process, with all its diagrams, from a line such as "g g > t t~ g g".
local check = require "gpusim.check"
local conservation = require "gpusim.hep.generator.conservation"
local diagrams = require "gpusim.hep.generator.diagrams"
local flows = require "gpusim.hep.generator.flows"
local notation = require "gpusim.hep.generator.notation"
local orders = require "gpusim.hep.generator.orders"
local processes = require "gpusim.hep.process"
local standard_model = require "gpusim.hep.standard_model"
local theories = require "gpusim.hep.generator.theory"

local MOST_SUBPROCESSES = 2000

---@class gpusim.hep.GenerateOptions
---@field theory? gpusim.hep.Theory
---@field orders? string|table<string, integer>

---One way to run the recursion. All have the same flows, in the same order.
---@class gpusim.hep.Form
---@field flows gpusim.hep.GeneratedFlow[]
---@field scale number by which their amplitudes are to be multiplied
---@field root integer

---@class gpusim.hep.GeneratedProcess: gpusim.hep.Process
---@field theory gpusim.hep.Theory
---@field inward gpusim.hep.Particle[] the particles, all taken as incoming
---@field closures gpusim.hep.Closure[]
---@field flows gpusim.hep.GeneratedFlow[]
---@field form fun(is_rooted: boolean): gpusim.hep.Form
---@field diagram_count integer
---@field alpha_s_power? integer of |M|^2, if all diagrams have the same
---@field signature integer the same for processes with the same |M|^2 and colour flows
---@field topologies fun(): gpusim.hep.Propagator[][]

---@class gpusim.hep.Candidate
---@field particles gpusim.hep.Particle[]
---@field inward gpusim.hep.Particle[]
---@field closures gpusim.hep.Closure[]
---@field root integer of the closures
---@field find fun(is_rooted: boolean): gpusim.hep.Closure[], integer

---@param read gpusim.hep.Notation
---@param index gpusim.hep.TheoryIndex
---@return gpusim.hep.Candidate[]
local function candidates(read, index)
  local list, is_conserved, states = {}, conservation(index), notation.final_states(read)
  for _, first in ipairs(read.options[1]) do
    for _, second in ipairs(read.options[2]) do
      for _, state in ipairs(states) do
        local inward = { first, second }
        for i, particle in ipairs(state) do inward[i + 2] = particle.anti end
        if is_conserved(inward) then
          list[#list + 1] = { particles = { first, second, table.unpack(state) }, inward = inward }
        end
      end
    end
  end
  if #list > MOST_SUBPROCESSES then
    check.fail("'%s' is too large: it has %d subprocesses, and the limit is %d", read.name, #list,
      MOST_SUBPROCESSES)
  end
  for _, candidate in ipairs(list) do
    function candidate.find(is_rooted)
      return diagrams.find(index, candidate.inward, read.is_excluded, is_rooted)
    end
    candidate.closures, candidate.root = candidate.find(false)
  end
  return list
end

---Without limits, the diagrams of the least weighted order in any subprocess are kept.
---@param list gpusim.hep.Candidate[]
---@param limits gpusim.hep.OrderLimit[]
---@return gpusim.hep.Candidate[] that still have diagrams
---@return boolean whether any had diagrams before
local function within_orders(list, limits)
  local least, kept = math.huge, {}
  for _, candidate in ipairs(list) do
    for _, closure in ipairs(candidate.closures) do
      least = math.min(least, orders.weight(closure.orders))
    end
  end
  local function allowed(all, root)
    local closures = {}
    for _, closure in ipairs(all) do
      if orders.allow(limits, closure.orders)
        and (#limits > 0 or orders.weight(closure.orders) == least) then
        closures[#closures + 1] = closure
      end
    end
    return closures, root
  end
  for _, candidate in ipairs(list) do
    local find = candidate.find
    function candidate.find(is_rooted) return allowed(find(is_rooted)) end
    candidate.closures = allowed(candidate.closures)
    kept[#kept + 1] = candidate.closures[1] and candidate
  end
  return kept, least < math.huge
end

---@param candidate gpusim.hep.Candidate
---@param theory gpusim.hep.Theory
---@param name? string
---@return gpusim.hep.GeneratedProcess
local function new_process(candidate, theory, name)
  local closures, words = candidate.closures, {}
  for leg, particle in ipairs(candidate.particles) do
    words[leg] = (leg == 3 and "> " or "") .. particle.name:lower()
  end
  local process = processes.of(name or table.concat(words, " "), candidate.particles)
  ---@cast process gpusim.hep.GeneratedProcess
  process.theory, process.inward, process.closures = theory, candidate.inward, closures
  local forms = {}
  local function find(is_rooted)
    if is_rooted then return candidate.find(true) end
    return closures, candidate.root
  end
  function process.form(is_rooted)
    if not forms[is_rooted] then
      local own, root = find(is_rooted)
      local list, scale = flows.of(process.name, process.inward, own)
      forms[is_rooted] = { flows = list, scale = scale, root = root }
    end
    return forms[is_rooted]
  end
  process.flows = process.form(false).flows
  process.diagram_count = diagrams.count(closures)
  process.signature = diagrams.signature(closures, process.divisor)
  process.alpha_s_power = orders.power(closures[1].orders, orders.QCD)
  for _, closure in ipairs(closures) do
    if orders.power(closure.orders, orders.QCD) ~= process.alpha_s_power then
      process.alpha_s_power = nil
    end
  end
  function process.topologies() return diagrams.topologies(closures) end
  return process
end

---@param text string
---@param options? gpusim.hep.GenerateOptions
---@return gpusim.hep.GeneratedProcess|gpusim.hep.ProcessSum
return function(text, options)
  options = check.keys(options or {}, { "theory", "orders" }, "hep.generate")
  local theory = options.theory or standard_model()
  local index, limits = theories.index(theory), {}
  local read = notation.read(text, index)
  orders.read(limits, index.order_names, read.orders)
  orders.read(limits, index.order_names, options.orders or "")
  local list = candidates(read, index)
  local kept, has_others = within_orders(list, limits)
  if #kept == 0 then
    check.fail("'%s' has no diagrams%s", read.name,
      has_others and " within these coupling orders, though it has some at others"
      or #list == 0 and ", because it does not conserve charge, flavour or fermion number"
      or " at tree level")
  end
  local is_sum, parts = false, {}
  for _, meanings in ipairs(read.options) do is_sum = is_sum or #meanings > 1 end
  for i, candidate in ipairs(kept) do
    parts[i] = new_process(candidate, theory, not is_sum and read.name or nil)
  end
  local process = is_sum and processes.sum(read.name, parts) or parts[1]
  process.theory, process.labels = theory, read.labels
  return process
end
