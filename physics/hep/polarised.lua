-- hep.polarised: |M|^2 for one combination of helicities.
local amplitude = require "gpusim.hep.amplitude"
local check = require "gpusim.check"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"
local sums = require "gpusim.hep.generator.sums"

---@param process gpusim.hep.Process
---@return gpusim.hep.Sum
---@return gpusim.hep.Choice[]
local function from_diagrams(process)
  local choices = processes.choices(process)
  return function(p, _, index)
    local kinematics, states, by_flow = amplitude.kinematics(process, p), {}, {}
    for leg in gs.unroll(1, #p) do states[leg] = { kinematics.states[leg][choices[index][leg]] } end
    local value, flows = amplitude.evaluator(process, kinematics, states)(choices[1])
    for f in gs.unroll(1, #flows) do by_flow[f] = flows[f]:abs2() end
    return value, by_flow
  end, choices
end

---The function takes an event and a place in the list of helicities. Its values sum to those of
---hep.squared. It also returns the squared amplitude of each colour flow.
---@param options {process: gpusim.hep.Process, running?: boolean}
---@return fun(p: gpusim.hep.Momentum[], index: integer, strong?: number): number, number[]
---@return integer[][] helicities for each combination, -1, 0 or 1 for each particle
return function(options)
  check.keys(options, { "process", "running" }, "hep.polarised")
  local process, helicities = processes.check(options.process, "hep.polarised"), {}
  local is_running = processes.check_running(process, options.running)
  local evaluate, choices
  if process.graph then
    evaluate, choices = from_diagrams(process)
  else
    evaluate, choices = sums.polarised(process --[[@as gpusim.hep.GeneratedProcess]], is_running)
  end
  for i, choice in ipairs(choices) do
    helicities[i] = {}
    for leg, place in ipairs(choice) do
      helicities[i][leg] = process.particles[leg].helicities[place]
    end
  end
  local count = #choices
  return function(p, index, strong)
    processes.check_event(process, p, is_running, strong)
    if index < 1 or index > count then error("there is no helicity combination " .. index, 0) end
    return evaluate(p, is_running and strong or nil, index)
  end, helicities
end
