-- hep.squared: |M|^2, summed over outgoing and averaged over incoming spins and colours.
local amplitude = require "gpusim.hep.amplitude"
local beams = require "gpusim.hep.beams"
local check = require "gpusim.check"
local filter = require "gpusim.hep.filter"
local gs = require "gpusim"
local processes = require "gpusim.hep.process"

local BEAM_TOLERANCE = 1e-6 -- relative; wide enough for momenta that were stored in f32
local MOST_UNROLLED_LEGS = 4

---@param process gpusim.hep.Process
---@return gpusim.hep.Choice[]
local function all_choices(process)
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

---The distinct choices that remain when the legs in the loop, or else the others, are set to 1.
---@param choices gpusim.hep.Choice[]
---@param is_looped boolean[]
---@param keeps_looped boolean
---@return gpusim.hep.Choice[]
local function project(choices, is_looped, keeps_looped)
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

---@class gpusim.hep.Loop
---@field is_looped boolean[] for each leg
---@field turns gpusim.hep.Choice[] for those legs
---@field unrolled gpusim.hep.Choice[] for the others, within each turn

---Unrolled helicities share their currents and fold their zeros, but a large process then keeps far
---more values alive than there are registers. So loops run over the outgoing particles, which have
---few zeros to lose, and the first unrolled particle gets a loop for each of its helicities.
---@param process gpusim.hep.Process
---@param choices gpusim.hep.Choice[]
---@param legs integer[]? to loop over
---@param has_fixed_beams boolean
---@return gpusim.hep.Loop[]
local function plan_loops(process, choices, legs, has_fixed_beams)
  local count, is_looped = #process.particles, {}
  if legs ~= nil and not check.is_list(legs) then
    check.fail("`loop` must be a list of particles' places, such as {3, 4}")
  end
  for leg = 1, count do
    is_looped[leg] = not legs and count > MOST_UNROLLED_LEGS and (leg > 2 or not has_fixed_beams)
  end
  for _, leg in ipairs(legs or {}) do
    is_looped[check.integer(leg, "a particle in `loop`", 1, count)] = true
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

---Replaces the incoming momenta by the constants that they must equal.
---@param p gpusim.hep.Momentum[]
---@param incoming gpusim.hep.Momentum[]
---@return gpusim.hep.Momentum[]
local function with_beams(p, incoming)
  local fixed = { incoming[1], incoming[2] }
  for leg in gs.unroll(1, 2) do
    local gap = p[leg] - incoming[leg]
    if gap.e ^ 2 + gap:dot3(gap) > (BEAM_TOLERANCE * incoming[leg].e) ^ 2 then
      error("the incoming momenta are not the beams that `sqrts` gives, along +z and -z; "
        .. "leave `sqrts` out to allow any", 0)
    end
  end
  for leg in gs.unroll(3, #p) do fixed[leg] = p[leg] end
  return fixed
end

---@class gpusim.hep.SquaredOptions
---@field process gpusim.hep.Process
---@field sqrts? number fixes the beams at compile time
---@field filter? boolean
---@field loop? integer[] the particles whose helicities a loop runs over; the rest are unrolled
---@field gauge? integer a boson whose polarisation is replaced by its momentum, as a test

---The function also returns the squared amplitude of each colour flow.
---@param options gpusim.hep.SquaredOptions
---@return fun(p: gpusim.hep.Momentum[]): number, number[]
---@return {kept: integer, total: integer} helicities
return function(options)
  check.keys(options, { "process", "sqrts", "filter", "loop", "gauge" }, "hep.squared")
  local process, gauge = processes.check(options.process, "hep.squared"), options.gauge
  local count = #process.particles
  if gauge and process.particles[check.integer(gauge, "`gauge`", 1, count)].is_fermion then
    check.fail("`gauge` must be the place of a vector boson, but particle %d is a fermion", gauge)
  end
  local incoming = options.sqrts and beams.momenta(process, options.sqrts)
  local all = all_choices(process)
  local filters = options.filter == nil or check.choice(options.filter, { true, false }, "`filter`")
  local kept = filters and not gauge and contributing(process, options.sqrts, all) or all
  local loops = plan_loops(process, kept, options.loop, incoming ~= nil)

  return function(p)
    if #p ~= count then check.fail("%s needs %d momenta, not %d", process.name, count, #p) end
    if incoming then p = with_beams(p, incoming) end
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
  end, { kept = #kept, total = #all }
end
