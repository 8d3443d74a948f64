-- Makes the function that runs the recorded code of |M|^2 in its loops.
local gs = require "gpusim"
local replay = require "gpusim.hep.generator.replay"
local tapes = require "gpusim.hep.generator.tape"

local EVENT, STATES, ORDERING = replay.EVENT, replay.STATES, replay.ORDERING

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
---@return fun(sums: number[], values: any[], stored: number[])
local function with_orderings(task, code)
  local orderings, tape, program, part_count = assert(code.orderings), tapes.new(), code.program,
    code.parts
  local ordering_count, width, count = #orderings.images, #orderings.flows, #task.process.flows
  local colour_program = replay.program(tape, task.squares(function(f)
    return tapes.call(stored_amplitude, tape:argument(1), orderings.places[f])
  end), 1)
  return function(sums, outer, stored)
    for ordering = 1, ordering_count do
      local values = replay.stage(program, ORDERING, ordering, outer)
      for i in gs.unroll(0, part_count * width - 1) do
        stored[(ordering - 1) * width + (i // width * count + i % width + 1)] =
          replay.result(program, values, i + 1)
      end
    end
    for part = 0, part_count - 1 do
      local source = { stored = stored, start = part * count }
      add_results(sums, colour_program, replay.stage(colour_program, 1, source, {}))
    end
  end
end

---The function sums `count` turns of the loop over states, from `first` on.
---@param task gpusim.hep.Task
---@param code gpusim.hep.Code
---@return fun(p: gpusim.hep.Momentum[], first: integer, count: integer): number, number[]
return function(task, code)
  local flow_count, factor, program = #task.process.flows, code.factor, code.program
  local stored_count = code.orderings and code.parts * flow_count or 0
  local add_turn = code.orderings and with_orderings(task, code)
    or function(sums, values)
      add_results(sums, program, replay.stage(program, ORDERING, 1, values))
    end
  return function(p, first, count)
    local outer, sums, stored, by_flow = replay.stage(program, EVENT, p, {}), {}, {}, {}
    for i in gs.unroll(1, flow_count + 1) do sums[i] = 0.0 end
    for i = 1, stored_count do stored[i] = 0.0 end
    for turn = 0, count - 1 do
      add_turn(sums, replay.stage(program, STATES, first + turn, outer), stored)
    end
    for f in gs.unroll(1, flow_count) do by_flow[f] = sums[f + 1] end
    return sums[1] * factor, by_flow
  end
end
