-- Decides which sums of a generated process are loops. Unrolled code shares currents between
-- helicities and orderings and folds their zeros, but too much of it spills registers.
local check = require "gpusim.check"
local code_of = require "gpusim.hep.generator.code"

local plans = {}

-- In instructions. A loop over a fermion's states loses its zeros, so that may take longer code.
local SMALL_SIZE, USUAL_SIZE, FERMION_SIZE, MOST_SIZE = 2000, 5000, 30000, 150000
local SLIGHT_SLOWDOWN, MOST_UNROLLED_LEGS = 1.3, 4

---The looped gluons that may be permuted. A trace needs one that stays.
---@param task gpusim.hep.Task
---@param is_looped boolean[]
---@return integer[]
local function permutable(task, is_looped)
  local inward, legs, has_anchor = task.process.inward, {}, false
  for leg, particle in ipairs(inward) do
    if is_looped[leg] and particle.colours == 8 and particle.anti == particle
      and particle == inward[legs[1] or leg] then
      legs[#legs + 1] = leg
    else
      has_anchor = has_anchor or particle.colours > 1
    end
  end
  if not has_anchor then table.remove(legs, 1) end
  return #legs > 1 and legs or {}
end

---@param task gpusim.hep.Task
---@param is_looped fun(leg: integer, particle: gpusim.hep.Particle): boolean
---@return boolean[]
local function legs_where(task, is_looped)
  local list = {}
  for leg, particle in ipairs(task.process.inward) do list[leg] = is_looped(leg, particle) end
  return list
end

---Keeps the fastest code that it has been shown.
---@class gpusim.hep.Search
---@field task gpusim.hep.Task
---@field best? gpusim.hep.Code
local Search = {}
Search.__index = Search

---@param plan gpusim.hep.Plan
---@param most_size integer
---@return boolean whether it is the fastest so far
function Search:try(plan, most_size)
  local most_time = self.best and self.best.time or math.huge
  local code = code_of(self.task, plan, most_size, most_time)
  if code and code.time < most_time then self.best = code end
  return code ~= nil and self.best == code
end

---@return boolean
function Search:needs_fewer_values()
  return not self.best or self.best.slowdown > SLIGHT_SLOWDOWN
end

---Tries the ways to run given loops over states, from the least arithmetic to the fewest values.
---@param is_looped boolean[]
---@param most_size integer
function Search:try_loops(is_looped, most_size)
  local gluons = permutable(self.task, is_looped)
  local function try_forms(permuted, reverses, size)
    for _, is_rooted in ipairs { false, true } do
      if self:needs_fewer_values() then
        self:try({ is_looped = is_looped, is_rooted = is_rooted, permuted = permuted,
          reverses = reverses }, self.best and math.min(size, FERMION_SIZE) or size)
      end
    end
  end
  if #gluons < 4 then try_forms({}, false, #gluons > 0 and USUAL_SIZE or most_size) end
  if #gluons == 4 then try_forms({}, false, SMALL_SIZE) end
  if #gluons > 2 then try_forms(gluons, true, USUAL_SIZE) end
  if #gluons > 0 then try_forms(gluons, false, most_size) end
end

---Unrolls the states of one more boson for as long as that pays, beginning with the beams, whose
---polarisations are mostly zeros.
function Search:unroll_bosons()
  for boson, particle in ipairs(self.task.process.inward) do
    local plan = self.best.plan
    if plan.is_looped[boson] and not (particle.is_scalar or self.best.orderings) then
      local is_looped = table.move(plan.is_looped, 1, #plan.is_looped, 1, {})
      is_looped[boson] = false
      if not self:try({ is_looped = is_looped, is_rooted = plan.is_rooted, permuted = {} },
        USUAL_SIZE) then
        return
      end
    end
  end
end

---@param task gpusim.hep.Task
---@param is_looped boolean[]
---@return gpusim.hep.Code
function plans.with_loops(task, is_looped)
  local search = setmetatable({ task = task }, Search)
  search:try_loops(is_looped, MOST_SIZE)
  return search.best or check.fail("%s is too large: its code would have over %d operations",
    task.process.name, MOST_SIZE)
end

---@param task gpusim.hep.Task
---@return gpusim.hep.Code
function plans.best(task)
  local search, inward = setmetatable({ task = task }, Search), task.process.inward
  local bosons = legs_where(task, function(_, particle) return not particle.is_fermion end)
  if #inward <= MOST_UNROLLED_LEGS then
    search:try({ is_looped = legs_where(task, function() return false end), permuted = {} },
      SMALL_SIZE)
    if not search:needs_fewer_values() then return search.best end
  end
  search:try_loops(bosons, FERMION_SIZE)
  if not search.best then
    return plans.with_loops(task, legs_where(task, function() return true end))
  elseif not search:needs_fewer_values() then
    search:unroll_bosons()
    return search.best
  end
  -- Spills remain, so loops take over the massive fermions too, for as long as that pays.
  for first = #inward, 1, -1 do
    if inward[first].is_fermion and inward[first].mass > 0 then
      local before = search.best
      search:try_loops(legs_where(task, function(leg, particle)
        return bosons[leg] or leg >= first and particle.mass > 0
      end), USUAL_SIZE)
      if search.best == before then break end
    end
  end
  return search.best
end

return plans
