-- Records the code of |M|^2 for one plan of loops.
local currents = require "gpusim.hep.generator.currents"
local externals = require "gpusim.hep.generator.externals"
local new_orderings = require "gpusim.hep.generator.orderings"
local permutations = require "gpusim.hep.generator.permutations"
local processes = require "gpusim.hep.process"
local replay = require "gpusim.hep.generator.replay"
local rules = require "gpusim.hep.generator.rules"
local select_row = require "gpusim.hep.generator.select"
local tapes = require "gpusim.hep.generator.tape"
local time_of = require "gpusim.hep.generator.cost"

local EVENT, STATES, ORDERING = replay.EVENT, replay.STATES, replay.ORDERING
local MOST_STORED = 16384 -- numbers in a local array
local MOST_TABULATED = 4 -- permuted gluons; a table of the poles of more overflows the cache

---What is to be summed.
---@class gpusim.hep.Task
---@field process gpusim.hep.GeneratedProcess
---@field basis gpusim.hep.Basis
---@field choices gpusim.hep.Choice[]
---@field factor number
---@field squares gpusim.hep.ColourSum

---@class gpusim.hep.Plan
---@field is_looped boolean[] for each leg, whether a loop runs over its states
---@field permuted integer[] the gluons, all looped, whose orderings a loop runs over
---@field reverses? boolean whether a turn of that loop also takes the reverse ordering
---@field is_rooted? boolean as for diagrams.find

---Without orderings, the program's results are the sum over colours and then the square of each
---flow. With them, they are the parts of the amplitudes of one ordering.
---@class gpusim.hep.Code
---@field plan gpusim.hep.Plan
---@field program gpusim.hep.Program
---@field factor number on the squares
---@field turns integer of the loop over states
---@field parts integer the real and imaginary ones of all unrolled choices, where they are not 0
---@field orderings? gpusim.hep.Orderings
---@field time number as estimated
---@field slowdown number by spills

---@param kind gpusim.hep.Kind
---@param index gpusim.hep.Symbol
---@param cases any[]
---@param value_in fun(case: any): any
---@return any value_in(cases[index])
local function select_value(kind, index, cases, value_in)
  local rows = {}
  for i, case in ipairs(cases) do rows[i] = rules.parts(kind, value_in(case)) end
  return rules.from_parts(kind, select_row(index, rows))
end

---@param task gpusim.hep.Task
---@param plan gpusim.hep.Plan
---@param tape gpusim.hep.Tape
---@param turns gpusim.hep.Choice[]
---@param images integer[][]
---@return gpusim.hep.SymbolicEvent
local function symbolic_event(task, plan, tape, turns, images)
  local inward, states = externals.of(task.process, tape:argument(EVENT), task.basis)
  for leg, particle in ipairs(task.process.inward) do
    if plan.is_looped[leg] then
      local own = states[leg]
      states[leg] = { select_value(rules.kind(particle), tape:argument(STATES), turns,
        function(turn) return own[turn[leg]] end) }
    end
  end
  local momentum, ordering = currents.momenta(inward), tape:argument(ORDERING)
  local ordered_inward, ordered_states = { table.unpack(inward) }, { table.unpack(states) }
  for _, leg in ipairs(plan.permuted) do
    ordered_inward[leg] = select_value("vector", ordering, images,
      function(image) return inward[image[leg]] end)
    ordered_states[leg] = { select_value("vector", ordering, images,
      function(image) return states[image[leg]][1] end) }
  end
  local ordered_momentum = currents.momenta(ordered_inward)
  return {
    states = ordered_states, momentum = ordered_momentum, gauge = task.basis.gauge,
    source = tape:argument(EVENT), is_running = task.basis.is_running,
    pole = function(legs, particle)
      if #plan.permuted > MOST_TABULATED then
        return currents.pole(ordered_momentum(legs), particle)
      end
      local rows, known = {}, {}
      for i, image in ipairs(images) do
        local mapped = permutations.of_legs(legs, image)
        known[mapped] = known[mapped] or currents.pole(momentum(mapped), particle)
        rows[i] = known[mapped]
      end
      return select_row(ordering, rows)
    end,
  }
end

---The states of the root leg change fastest, since the currents of all the others do not need them.
---@param task gpusim.hep.Task
---@param plan gpusim.hep.Plan
---@param root integer
---@return gpusim.hep.Choice[]
local function unrolled_choices(task, plan, root)
  local choices, key_of = processes.project(task.choices, plan.is_looped, false), {}
  for _, choice in ipairs(choices) do
    key_of[choice] = table.concat(choice, "", 1, root - 1) .. table.concat(choice, "", root + 1)
      .. choice[root]
  end
  table.sort(choices, function(a, b) return key_of[a] < key_of[b] end)
  return choices
end

---@param code table
---@param program gpusim.hep.Program of what every caller needs
local function estimate(code, program)
  local turns = { 1, code.turns, code.turns * (code.orderings and #code.orderings.images or 1) }
  local plain = 0
  code.time = 0
  for stage, nodes in ipairs(program.stages) do
    local time, slowdown = time_of(nodes)
    code.time, plain = code.time + time * turns[stage], plain + time / slowdown * turns[stage]
  end
  code.slowdown = code.time / math.max(plain, 1)
end

---@param task gpusim.hep.Task
---@param plan gpusim.hep.Plan
---@param most_size integer
---@param most_time number
---@return gpusim.hep.Code? code nil if it is too large or too slow
return function(task, plan, most_size, most_time)
  local tape, form = tapes.new(), task.process.form(plan.is_rooted or false)
  local turns = processes.project(task.choices, plan.is_looped, true)
  local orderings = #plan.permuted > 0 and new_orderings(task.process, form.flows, plan) or nil
  local images = orderings and orderings.images or { {} }
  local amplitude = currents.evaluator(symbolic_event(task, plan, tape, turns, images))
  -- Part of the size is outside the loops, or is never needed.
  local size_limit = math.min(most_size, tape.size + 1.25 * most_time / (#turns * #images))
  local code = { plan = plan, factor = task.factor * form.scale ^ 2, turns = #turns, parts = 0,
    orderings = orderings }
  local results = {}
  local function add(part)
    code.parts = code.parts + 1
    if orderings then
      table.move(part, 1, #part, #results + 1, results)
      return
    end
    for i, square in ipairs(task.squares(function(f) return part[f] end)) do
      results[i] = tapes.settle(square + (results[i] or 0.0))
    end
  end
  for _, choice in ipairs(unrolled_choices(task, plan, form.root)) do
    local real, imaginary, has_real, has_imaginary = {}, {}, false, false
    for f, flow in ipairs((orderings or form).flows) do
      local z = amplitude(flow, choice)
      if tape.size > size_limit then return nil end
      real[f], imaginary[f] = z.re, z.im
      has_real, has_imaginary = has_real or z.re ~= 0, has_imaginary or z.im ~= 0
    end
    if has_real or code.parts == 0 and not has_imaginary then add(real) end
    if has_imaginary then add(imaginary) end
  end
  if orderings and code.parts * #form.flows > MOST_STORED then return nil end
  code.program = replay.program(tape, results, ORDERING)
  estimate(code, orderings and code.program or replay.program(tape, { results[1] }, ORDERING))
  return code
end
