-- The helicity filter of generated processes. It follows the chiralities of massless fermions
-- through the currents, so it needs no trial events and cannot drop a term that contributes.
local check = require "gpusim.check"
local diagrams = require "gpusim.hep.generator.diagrams"
local processes = require "gpusim.hep.process"

local chirality = {}

-- The halves of a spinor, as bits. A boson's current has both or neither.
local UPPER, LOWER, BOTH = 1, 2, 3

---@param halves integer
---@return integer
local function swapped(halves) return halves >> 1 | halves << 1 & LOWER end

---@param term table of a current
---@param halves_of fun(current: gpusim.hep.Current): integer
---@return integer
local function halves_after(term, halves_of)
  local vertex, open, given = term.join.vertex, term.join.open, {}
  for _, slot in ipairs(term.join.slots) do
    given[slot] = halves_of(term.inputs[slot])
    if given[slot] == 0 then return 0 end
  end
  if not vertex.particles[1].is_fermion then return BOTH end
  local flips = not vertex.particles[3].is_scalar
  local halves = (vertex.left ~= 0 and UPPER or 0) | (vertex.right ~= 0 and LOWER or 0)
  if given[1] then halves = halves & (flips and swapped(given[1]) or given[1]) end
  halves = halves & (given[2] or BOTH)
  if open == 3 then return halves ~= 0 and BOTH or 0 end
  return open == 1 and flips and swapped(halves) or halves
end

---@param process gpusim.hep.GeneratedProcess
---@param choice gpusim.hep.Choice
---@return boolean
local function contributes(process, choice)
  local halves_of = diagrams.recursively(function(current, of)
    local particle, leg, halves = current.particle, current.leg, 0
    if leg then
      if not particle.is_fermion or particle.mass > 0 then return BOTH end
      return (choice[leg] == 1) == (leg <= 2) and UPPER or LOWER
    end
    for _, term in ipairs(current.terms) do halves = halves | halves_after(term, of) end
    if current.is_open then return halves end
    return swapped(halves) | (particle.mass > 0 and halves or 0)
  end)
  for _, closure in ipairs(process.closures) do
    if halves_of(closure.root) & halves_of(closure.rest) ~= 0 then return true end
  end
  return false
end

---@param process gpusim.hep.GeneratedProcess
---@return gpusim.hep.Choice[]
function chirality.contributing(process)
  local kept, known = {}, {}
  for _, choice in ipairs(processes.choices(process)) do
    local key = 0
    for leg, particle in ipairs(process.particles) do
      key = key << 1 | (particle.is_fermion and particle.mass == 0 and choice[leg] - 1 or 0)
    end
    if known[key] == nil then known[key] = contributes(process, choice) end
    if known[key] then kept[#kept + 1] = choice end
  end
  if #kept == 0 then
    check.fail("the diagrams of %s vanish for all helicities of its fermions", process.name)
  end
  return kept
end

---Whether flipping the spins of all fermions leaves |M|^2 as it is, for real polarisations. The
---amplitude then becomes its conjugate, unless a coupling is chiral or a propagator has a width.
---@param process gpusim.hep.GeneratedProcess
---@return boolean
function chirality.is_mirror_symmetric(process)
  local is_symmetric = diagrams.recursively(function(current, of)
    local has_width = current.particle.mass * current.particle.width > 0
    if has_width and not (current.leg or current.is_open) then return false end
    for _, term in ipairs(current.terms) do
      if term.join.vertex.left ~= term.join.vertex.right then return false end
      for _, slot in ipairs(term.join.slots) do
        if not of(term.inputs[slot]) then return false end
      end
    end
    return true
  end)
  for _, closure in ipairs(process.closures) do
    if not (is_symmetric(closure.root) and is_symmetric(closure.rest)) then return false end
  end
  return true
end

return chirality
