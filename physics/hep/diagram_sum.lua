-- The sum over the helicities of a process whose diagrams are written by hand.
local amplitude = require "gpusim.hep.amplitude"
local beams = require "gpusim.hep.beams"
local filter = require "gpusim.hep.filter"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"

local project = processes.project

local MOST_UNROLLED_LEGS = 4

---The filter is given events of exactly the kind that the result accepts.
---@param process gpusim.hep.Process
---@param sqrts number?
---@param choices gpusim.hep.Choice[]
---@return gpusim.hep.Choice[]
local function contributing(process, sqrts, choices)
  return (filter {
    name = "helicity combinations of " .. process.name,
    terms = choices,
    source = sqrts and beams.collisions { process = process, sqrts = sqrts }
      or beams.anywhere(process),
    values = function(p)
      local kinematics = amplitude.kinematics(process, p)
      local evaluate, values = amplitude.evaluator(process, kinematics, kinematics.states), {}
      for i, choice in ipairs(choices) do values[i] = evaluate(choice) end
      return values
    end,
  })
end

---@class gpusim.hep.Loop
---@field is_looped boolean[] for each leg
---@field turns gpusim.hep.Choice[] for those legs
---@field unrolled gpusim.hep.Choice[] for the others, within each turn

---Unrolled helicities share their currents and fold their zeros, but a large process then keeps far
---more values alive than there are registers. So loops run over the outgoing particles, which have
---few zeros to lose, and the first unrolled particle gets a loop for each of its helicities.
---@param process gpusim.hep.Process
---@param choices gpusim.hep.Choice[]
---@param is_looped boolean[]?
---@param has_fixed_beams boolean
---@return gpusim.hep.Loop[]
local function plan_loops(process, choices, is_looped, has_fixed_beams)
  local count = #process.particles
  if not is_looped then
    is_looped = {}
    for leg = 1, count do
      is_looped[leg] = count > MOST_UNROLLED_LEGS and (leg > 2 or not has_fixed_beams)
    end
  end
  local divider, groups, loops = nil, {}, {}
  if #project(choices, is_looped, true) > 1 then
    for leg = count, 1, -1 do
      if not is_looped[leg] then divider = leg end
    end
  end
  for _, choice in ipairs(choices) do
    local place = divider and choice[divider] or 1
    groups[place] = groups[place] or {}
    table.insert(groups[place], choice)
  end
  for _, group in pairs(groups) do
    loops[#loops + 1] = { is_looped = is_looped, turns = project(group, is_looped, true),
      unrolled = project(group, is_looped, false) }
  end
  return loops
end

---@param process gpusim.hep.Process
---@param options gpusim.hep.SquaredOptions
---@param filters boolean
---@param is_looped boolean[]?
---@return fun(p: gpusim.hep.Momentum[]): number, number[]
---@return integer kept
return function(process, options, filters, is_looped)
  local count, gauge, all = #process.particles, options.gauge, processes.choices(process)
  local kept = filters and not gauge and contributing(process, options.sqrts, all) or all
  local loops = plan_loops(process, kept, is_looped, options.sqrts ~= nil)

  return function(p)
    local kinematics = amplitude.kinematics(process, p, gauge)
    local total, by_flow = 0.0, {}
    for f in gs.unroll(1, #process.flows) do by_flow[f] = 0.0 end

    for l in gs.unroll(1, #loops) do
      local loop = loops[l]
      for turn = 1, #loop.turns do
        local states = {}
        for leg in gs.unroll(1, count) do
          local own = kinematics.states[leg]
          states[leg] = loop.is_looped[leg] and { own[loop.turns[turn][leg]] } or own
        end
        local evaluate = amplitude.evaluator(process, kinematics, states)
        for i in gs.unroll(1, #loop.unrolled) do
          local value, flows = evaluate(loop.unrolled[i])
          total = total + value
          for f in gs.unroll(1, #flows) do by_flow[f] = by_flow[f] + flows[f]:abs2() end
        end
      end
    end
    return total, by_flow
  end, #kept
end
