-- Decides which sums of a generated process are loops. Unrolled code shares currents between
-- helicities and orderings and folds their zeros, but too much of it spills registers.
local check = require "gpusim.check"
local kernel = require "gpusim.hep.generator.kernel"

local plans = {}

local USUAL_SIZE = 8000 -- in instructions; more spills too much
local FERMION_SIZE = 30000 -- a loop over a fermion's states loses its zeros, which costs more
local MOST_SIZE = 150000

---The gluons that may be permuted, the outgoing ones first. A trace needs one that stays.
---@param task gpusim.hep.Task
---@return integer[]
local function permutable(task)
  local inward, legs, has_quarks = task.process.inward, {}, false
  for leg = #inward, 1, -1 do
    local particle = inward[leg]
    has_quarks = has_quarks or particle.colours == 3
    if particle.colours == 8 and particle.anti == particle
      and particle == inward[legs[1] or leg] then
      legs[#legs + 1] = leg
    end
  end
  if not has_quarks then legs[#legs] = nil end
  return legs
end

---@param legs integer[]
---@param count integer
---@return integer[] the first of them in ascending order, or none if they are too few to permute
local function first_of(legs, count)
  local list = table.move(legs, 1, count > 1 and count or 0, 1, {})
  table.sort(list)
  return list
end

---@param task gpusim.hep.Task
---@param plan gpusim.hep.Plan
---@return gpusim.hep.Code
local function required(task, plan)
  return kernel.record(task, plan, MOST_SIZE)
    or check.fail("%s is too large: its code would have over %d operations", task.process.name,
      MOST_SIZE)
end

---Loops over the states of the given legs, and over the orderings of the gluons among them if the
---code is otherwise too long.
---@param task gpusim.hep.Task
---@param is_looped boolean[]
---@return gpusim.hep.Code
function plans.with_loops(task, is_looped)
  local gluons = {}
  for _, leg in ipairs(permutable(task)) do gluons[#gluons + 1] = is_looped[leg] and leg or nil end
  return #gluons > 1 and kernel.record(task, { is_looped = is_looped, permuted = {} }, USUAL_SIZE)
    or required(task, { is_looped = is_looped, permuted = first_of(gluons, #gluons) })
end

---Starts with loops over everything, and unrolls what it can: the fermions, then the orderings, and
---then the bosons, beginning with the beams, whose polarisations are mostly zeros.
---@param task gpusim.hep.Task
---@return gpusim.hep.Code
function plans.best(task)
  local inward, gluons, is_looped = task.process.inward, permutable(task), {}
  for leg = 1, #inward do is_looped[leg] = true end
  local permuted, code = first_of(gluons, #gluons), nil
  local function try(unrolls, new_permuted, most_size)
    local plan = { is_looped = {}, permuted = new_permuted }
    for leg = 1, #inward do plan.is_looped[leg] = is_looped[leg] and not unrolls(leg) end
    local better = kernel.record(task, plan, most_size)
    if better then code, is_looped, permuted = better, plan.is_looped, new_permuted end
    return better
  end
  if not try(function(leg) return inward[leg].is_fermion end, permuted, FERMION_SIZE) then
    return required(task, { is_looped = is_looped, permuted = permuted })
  end
  if #permuted > 0 and not try(function() return false end, {}, USUAL_SIZE) then return code end
  for boson, particle in ipairs(inward) do
    if not particle.is_fermion and not particle.is_scalar
      and not try(function(leg) return leg == boson end, {}, USUAL_SIZE) then
      break
    end
  end
  return code
end

return plans
