-- |M|^2 of a generated process: summed over helicities, or for one of them.
local chirality = require "gpusim.hep.generator.chirality"
local new_colour_sum = require "gpusim.hep.generator.colour_sum"
local new_kernel = require "gpusim.hep.generator.kernel"
local plans = require "gpusim.hep.generator.plan"
local processes = require "gpusim.hep.process"

local sums = {}

---@param process gpusim.hep.GeneratedProcess
---@param basis gpusim.hep.Basis
---@param choices gpusim.hep.Choice[]
---@return gpusim.hep.Task
local function new_task(process, basis, choices)
  return { process = process, basis = basis, choices = choices,
    factor = 1 / process.divisor, squares = new_colour_sum(process) }
end

---Keeps one of two choices that differ in the spins of all fermions, if they are worth the same.
---@param task gpusim.hep.Task
local function use_mirror_symmetry(task)
  for leg, particle in ipairs(task.process.particles) do
    if particle.is_fermion then
      if not chirality.is_mirror_symmetric(task.process) then return end
      local half = {}
      for _, choice in ipairs(task.choices) do
        half[#half + 1] = choice[leg] == 1 and choice or nil
      end
      task.choices, task.factor = half, 2 * task.factor
      return
    end
  end
end

---@alias gpusim.hep.Sum fun(p: gpusim.hep.Momentum[], strong?: number, x: any): number, number[]

---@param p gpusim.hep.Momentum[]
---@param strong? number
---@return table
local function event_of(p, strong) return { strong = strong, table.unpack(p) } end

---With a uniform number, the function estimates the sum from one turn of its loop.
---@param process gpusim.hep.GeneratedProcess
---@param basis gpusim.hep.Basis
---@param filters boolean
---@param is_looped? boolean[]
---@return gpusim.hep.Sum
---@return integer kept
function sums.squared(process, basis, filters, is_looped)
  local choices = filters and chirality.contributing(process) or processes.choices(process)
  local task = new_task(process, basis, choices)
  if filters then use_mirror_symmetry(task) end
  local code = is_looped and plans.with_loops(task, is_looped) or plans.best(task)
  local sum, turns = new_kernel(task, code), code.turns
  return function(p, strong, u)
    local event = event_of(p, strong)
    if not u or turns == 1 then return sum(event, 1, turns) end
    local value, by_flow = sum(event, math.min(math.floor(u * turns), turns - 1) + 1, 1)
    return value * turns, by_flow
  end, #choices
end

---The function's last argument is a place among the choices.
---@param process gpusim.hep.GeneratedProcess
---@param is_running? boolean
---@return gpusim.hep.Sum
---@return gpusim.hep.Choice[]
function sums.polarised(process, is_running)
  local basis = { frame = { is_along_z = false }, has_helicities = true, is_running = is_running }
  local task, is_looped = new_task(process, basis, chirality.contributing(process)), {}
  for leg = 1, #process.particles do is_looped[leg] = true end
  local sum = new_kernel(task, plans.with_loops(task, is_looped))
  return function(p, strong, index) return sum(event_of(p, strong), index, 1) end, task.choices
end

return sums
