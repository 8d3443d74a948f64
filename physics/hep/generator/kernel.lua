-- Records the code of |M|^2 for a plan of loops, and makes the function that runs it.
local currents = require "gpusim.hep.generator.currents"
local externals = require "gpusim.hep.generator.externals"
local gs = require "gpusim"
local new_orderings = require "gpusim.hep.generator.orderings"
local permutations = require "gpusim.hep.generator.permutations"
local processes = require "gpusim.hep.process"
local replay = require "gpusim.hep.generator.replay"
local rules = require "gpusim.hep.generator.rules"
local select_row = require "gpusim.hep.generator.select"
local tapes = require "gpusim.hep.generator.tape"

local kernel = {}

-- The stages of the code, of which each is a loop within the one before.
local EVENT, STATES, ORDERING = 1, 2, 3
local MOST_STORED = 16384 -- numbers in a local array

---What is to be summed.
---@class gpusim.hep.Task
---@field process gpusim.hep.GeneratedProcess
---@field basis gpusim.hep.Basis
---@field choices gpusim.hep.Choice[]
---@field factor number
---@field colour_sum fun(amplitudes: gpusim.hep.Real[]): gpusim.hep.Real

---@class gpusim.hep.Plan
---@field is_looped boolean[] for each leg, whether a loop runs over its states
---@field permuted integer[] the gluons, all looped, whose orderings a loop runs over

---@class gpusim.hep.Code
---@field plan gpusim.hep.Plan
---@field size integer about the number of instructions for the amplitudes
---@field turns integer of the loop over states
---@field tape gpusim.hep.Tape
---@field parts gpusim.hep.Real[][] real and imaginary, of the flows, for each unrolled choice
---@field orderings? gpusim.hep.Orderings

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
  return {
    states = ordered_states, momentum = currents.momenta(ordered_inward), gauge = task.basis.gauge,
    strong = task.basis.is_running and tapes.member(tape:argument(EVENT), "strong") or nil,
    pole = function(legs, particle)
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

---@param task gpusim.hep.Task
---@param plan gpusim.hep.Plan
---@param most_size number
---@return gpusim.hep.Code? code nil if it is too large
function kernel.record(task, plan, most_size)
  local tape, parts = tapes.new(), {}
  local turns = processes.project(task.choices, plan.is_looped, true)
  local orderings = #plan.permuted > 0 and new_orderings(task.process, plan.permuted) or nil
  local amplitude = currents.evaluator(symbolic_event(task, plan, tape, turns,
    orderings and orderings.images or { {} }))
  for _, choice in ipairs(processes.project(task.choices, plan.is_looped, false)) do
    local real, imaginary, has_real, has_imaginary = {}, {}, false, false
    for f, flow in ipairs((orderings or task.process).flows) do
      local z = amplitude(flow, choice)
      if tape.size > most_size then return nil end
      real[f], imaginary[f] = z.re, z.im
      has_real, has_imaginary = has_real or z.re ~= 0, has_imaginary or z.im ~= 0
    end
    parts[#parts + 1] = has_real and real or nil
    parts[#parts + 1] = has_imaginary and imaginary or nil
  end
  if orderings and #parts * #task.process.flows > MOST_STORED then return nil end
  return { plan = plan, size = tape.size, turns = #turns, tape = tape, parts = parts,
    orderings = orderings }
end

---@param task gpusim.hep.Task
---@param parts gpusim.hep.Real[][]
---@return gpusim.hep.Real[] sums over colours, and then of each leading flow alone
local function squares(task, parts)
  local sums = { 0.0 }
  for f = 1, #task.process.flows do sums[f + 1] = 0.0 end
  for _, part in ipairs(parts) do sums[1] = sums[1] + task.colour_sum(part) end
  for f, flow in ipairs(task.process.flows) do
    for _, part in ipairs(flow.is_leading and parts or {}) do
      sums[f + 1] = sums[f + 1] + part[f] * part[f]
    end
  end
  return sums
end

---@param sums number[]
---@param program gpusim.hep.Program
---@param values any[]
local function add_results(sums, program, values)
  for i in gs.unroll(1, #sums) do sums[i] = sums[i] + replay.result(program, values, i) end
end

---@param source {stored: number[], start: integer}
---@param place integer
---@return number
local function stored_amplitude(source, place) return source.stored[source.start + place] end

---One turn of the loop over states stores the amplitudes of all orderings, and then sums colours.
---@param task gpusim.hep.Task
---@param code gpusim.hep.Code
---@return gpusim.hep.Program
---@return fun(sums: number[], values: any[], stored: number[]) add_turn
local function with_orderings(task, code)
  local orderings, results, amplitudes = assert(code.orderings), {}, {}
  local part_count, width, count = #code.parts, #orderings.flows, #task.process.flows
  for _, part in ipairs(code.parts) do table.move(part, 1, width, #results + 1, results) end
  local program, tape = replay.program(code.tape, results, ORDERING), tapes.new()
  for f, place in ipairs(orderings.places) do
    amplitudes[f] = tapes.call(stored_amplitude, tape:argument(1), place)
  end
  local colour_program = replay.program(tape, squares(task, { amplitudes }), 1)
  local ordering_count = #orderings.images
  return program, function(sums, outer, stored)
    for ordering = 1, ordering_count do
      local values = replay.stage(program, ORDERING, ordering, outer)
      for i in gs.unroll(0, part_count * width - 1) do
        stored[(ordering - 1) * width + (i // width * count + i % width + 1)] =
          replay.result(program, values, i + 1)
      end
    end
    for part = 0, part_count - 1 do
      local source = { stored = stored, start = part * count }
      add_results(sums, colour_program, replay.stage(colour_program, 1, source))
    end
  end
end

---The function sums `count` turns of the loop over states, from `first` on.
---@param task gpusim.hep.Task
---@param code gpusim.hep.Code
---@return fun(p: gpusim.hep.Momentum[], first: integer, count: integer): number, number[]
function kernel.new(task, code)
  local flow_count, factor = #task.process.flows, task.factor
  local program, add_turn
  local stored_count = code.orderings and #code.parts * flow_count or 0
  if code.orderings then
    program, add_turn = with_orderings(task, code)
  else
    program = replay.program(code.tape, squares(task, code.parts), ORDERING)
    function add_turn(sums, values) add_results(sums, program, values) end
  end
  return function(p, first, count)
    local outer, sums, stored, by_flow = replay.stage(program, EVENT, p), {}, {}, {}
    for i in gs.unroll(1, flow_count + 1) do sums[i] = 0.0 end
    for i = 1, stored_count do stored[i] = 0.0 end
    for turn = 0, count - 1 do
      add_turn(sums, replay.stage(program, STATES, first + turn, outer), stored)
    end
    for f in gs.unroll(1, flow_count) do by_flow[f] = sums[f + 1] end
    return sums[1] * factor, by_flow
  end
end

return kernel
