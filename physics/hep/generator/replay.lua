-- Runs what a tape has recorded, in a kernel or on the host.
local gs = require "gpusim"
local tapes = require "gpusim.hep.generator.tape"

local replay = {}

-- The stages of the code of |M|^2, of which each is a loop within the one before.
replay.EVENT, replay.STATES, replay.ORDERING = 1, 2, 3

---@class gpusim.hep.Program
---@field stages gpusim.hep.TapeNode[][] the nodes that the results need
---@field imports integer[][] the earlier nodes that each stage, or a later one, needs
---@field results {factor: number, left?: integer}[]

---@param tape gpusim.hep.Tape
---@param results gpusim.hep.Real[]
---@param stage_count integer
---@return gpusim.hep.Program
function replay.program(tape, results, stage_count)
  local program, needed_until = { stages = {}, imports = {}, results = {} }, {}
  local function need(id, stage)
    if id then needed_until[id] = math.max(needed_until[id] or 0, stage) end
  end
  for i, result in ipairs(results) do
    result = tapes.settle(result)
    program.results[i] = type(result) == "number" and { factor = result + 0.0 }
      or { factor = result.scale, left = result.left }
    need(program.results[i].left, stage_count)
  end
  for id = #tape.nodes, 1, -1 do
    local node = tape.nodes[id]
    for _, input in ipairs(needed_until[id] and (node.terms or node.arguments) or {}) do
      need(input.left or input.id, node.stage)
      need(input.right, node.stage)
    end
  end
  for stage = 1, stage_count do program.stages[stage], program.imports[stage] = {}, {} end
  for id, node in ipairs(tape.nodes) do
    if needed_until[id] then table.insert(program.stages[node.stage], node) end
    for stage = node.stage + 1, needed_until[id] or 0 do
      table.insert(program.imports[stage], id)
    end
  end
  return program
end

---@param term {factor: number, left?: integer, right?: integer}
---@param values any[]
---@return number
local function value_of(term, values)
  if term.right then return values[term.left] * values[term.right] * term.factor end
  return term.left and values[term.left] * term.factor or term.factor
end

---@param program gpusim.hep.Program
---@param stage integer
---@param argument any
---@param outer any[] the values of the stage before
---@return any[] values by the ids of their nodes
function replay.stage(program, stage, argument, outer)
  local nodes, imports, values = program.stages[stage], program.imports[stage], {}
  for i in gs.unroll(1, #imports) do values[imports[i]] = outer[imports[i]] end
  for i in gs.unroll(1, #nodes) do
    local node = nodes[i]
    local terms, arguments = node.terms, node.arguments
    if terms then
      local sum = value_of(terms[1], values)
      for k in gs.unroll(2, #terms) do sum = sum + value_of(terms[k], values) end
      values[node.id] = sum
    elseif arguments then
      local given = {}
      for k in gs.unroll(1, #arguments) do
        given[k] = arguments[k].id and values[arguments[k].id] or arguments[k].constant
      end
      values[node.id] = node.call(table.unpack(given))
    else
      values[node.id] = argument
    end
  end
  return values
end

---@param program gpusim.hep.Program
---@param values any[] of its last stage
---@param index integer
---@return number
function replay.result(program, values, index) return value_of(program.results[index], values) end

return replay
