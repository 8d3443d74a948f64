-- Refuses a cross-section that is infinite, because the cuts let a propagator reach its pole. No
-- run could tell: a logarithmic divergence gives a plausible number with a plausible error.
local check = require "gpusim.check"
local is_real_exchange = require "gpusim.hep.real_exchange"
local members = require("gpusim.hep.limits").members

local ROUNDING = 1e-9
-- The values of each quantity along the first beam.
local FORWARD = { eta = math.huge, rapidity = math.huge, cos_theta = 1 }

---@class gpusim.hep.Setting
---@field process gpusim.hep.GeneratedProcess
---@field limits gpusim.hep.Limits
---@field sqrts number
---@field has_partons boolean

---@param setting gpusim.hep.Setting
---@param set integer
---@return string
local function named(setting, set)
  local names = {}
  for k, i in ipairs(members(set)) do
    names[k] = ("%s (particle %d)"):format(setting.process.particles[i + 2].name, i + 2)
  end
  return table.concat(names, " and ")
end

---@param setting gpusim.hep.Setting
---@param set integer
---@param cause string follows the particles' names
---@param remedy string
local function fail(setting, set, cause, remedy)
  check.fail("the cross-section of %s diverges without cuts, where %s %s; %s", setting.process.name,
    named(setting, set), cause, remedy)
end

---@param set integer
---@return boolean
local function is_single(set) return set & set - 1 == 0 end

---Whether a cut rejects events in which no particle of the set has transverse momentum.
---@param limits gpusim.hep.Limits
---@param set integer
---@return boolean
local function has_pt(limits, set)
  for _, cut in ipairs(limits.cuts) do
    local is_inside = cut.set & ~set == 0 or limits.all & ~cut.set & ~set == 0
    if cut.quantity == "pt" and cut.min > 0 and is_inside then return true end
  end
  return false
end

---@param limits gpusim.hep.Limits
---@param set integer
---@param beam integer
---@return boolean
local function avoids_beam(limits, set, beam)
  for _, cut in ipairs(limits.cuts) do
    local edge, is_inside = FORWARD[cut.quantity], cut.set & ~set == 0
    -- Only a massless particle has an infinite rapidity along a beam.
    local is_angle = edge and (cut.quantity ~= "rapidity" or limits.least[cut.set] == 0)
    if is_angle and (is_inside or cut.set == limits.all ~ set and is_single(cut.set)) then
      local is_forward = (beam == 1) == is_inside
      if is_forward and cut.max < edge or not is_forward and cut.min > -edge then return true end
    end
  end
  return has_pt(limits, set)
end

---@param setting gpusim.hep.Setting
---@param set integer
---@return boolean
local function is_hard(setting, set)
  local limits = setting.limits
  if not setting.has_partons and is_single(limits.all ~ set) then return true end
  for _, cut in ipairs(limits.cuts) do
    local others = cut.set & ~set
    if cut.quantity == "energy" and others == 0 and cut.min > 0 then return true end
    if cut.quantity == "mass" and is_single(others) and cut.min > limits.least[others] then
      return true
    end
    if cut.quantity == "mass" and cut.set == limits.all ~ set and cut.max < setting.sqrts
      and not setting.has_partons then
      return true
    end
  end
  return has_pt(limits, set)
end

---A diagram's lines, the external ones too, by the mask of the legs on either side.
---@param process gpusim.hep.Process
---@param propagators gpusim.hep.Propagator[]
---@return table<integer, gpusim.hep.Particle>
local function lines_by_side(process, propagators)
  local lines, everything = {}, (1 << #process.particles) - 1
  local function add(legs, particle) lines[legs], lines[everything ~ legs] = particle, particle end
  for leg, particle in ipairs(process.particles) do add(1 << leg - 1, particle) end
  for _, propagator in ipairs(propagators) do add(propagator.legs, propagator.particle) end
  return lines
end

---@param lines table<integer, gpusim.hep.Particle>
---@param side integer
---@return boolean
local function is_massless_branch(lines, side)
  for legs, particle in pairs(lines) do
    if legs & ~side == 0 and particle.mass > 0 then return false end
  end
  return true
end

---@param setting gpusim.hep.Setting
---@param lines table<integer, gpusim.hep.Particle>
---@param side integer of outgoing legs alone
local function check_outgoing(setting, lines, side)
  local limits, line, set = setting.limits, lines[side], side >> 2
  local is_fixed = set == limits.all and not setting.has_partons
  if line.mass > 0 and line.width == 0 and not is_single(set) then
    local most = limits:most(set, setting.sqrts)
    if is_fixed and line.mass == setting.sqrts
      or not is_fixed and limits.least[set] < line.mass * (1 - ROUNDING) and line.mass < most then
      fail(setting, set, ("come from a real %s, which has no width"):format(line.name),
        "give it a width, or cut on their mass")
    end
  end
  if is_fixed or not is_massless_branch(lines, side) then return end
  if set == limits.all then
    if limits.least[set] == 0 then
      fail(setting, set, "have no energy", "cut on their pt (min_pt) or their mass")
    end
    return
  end
  if not line.is_fermion and not is_hard(setting, set) then
    for leg, emitter in ipairs(setting.process.particles) do
      local parent = side >> leg - 1 & 1 == 0 and lines[side | 1 << leg - 1]
      if parent and parent.mass == emitter.mass then
        fail(setting, set, is_single(set) and "is soft" or "are soft", "cut on pt (min_pt)")
      end
    end
  end
  if #members(set) == 2 and limits.least[set] == 0 and limits:range("delta_r", set) <= 0 then
    fail(setting, set, "are collinear", "cut on their delta_r (min_delta_r) or their mass")
  end
end

---Whether a set of outgoing particles can have the mass of a beam, without any of them being soft.
---@param setting gpusim.hep.Setting
---@param beam integer
---@param set integer
---@return boolean
local function keeps_mass(setting, beam, set)
  local limits, mass = setting.limits, setting.process.particles[beam].mass
  if is_single(set) then return limits.least[set] == mass end
  return limits.least[set] < mass * (1 - ROUNDING) and mass < limits:most(set, setting.sqrts)
end

---@param setting gpusim.hep.Setting
---@param lines table<integer, gpusim.hep.Particle>
---@param side integer of one beam and some outgoing legs
local function check_exchange(setting, lines, side)
  local limits, beam, set = setting.limits, side & 3, side >> 2
  local is_elastic = lines[side].mass == 0 and keeps_mass(setting, beam, set)
    and keeps_mass(setting, 3 - beam, limits.all ~ set)
  local reaches_pole = is_elastic or is_massless_branch(lines, side) and limits.least[set] == 0
  if reaches_pole and not avoids_beam(limits, set, beam) then
    fail(setting, set, (is_single(set) and "goes" or "go") .. " along a beam",
      "cut on pt (min_pt) or eta (max_eta)")
  end
  -- Partons can meet with ever less momentum, and then t vanishes at every angle.
  if is_elastic and setting.has_partons and limits.count == 2 and not is_hard(setting, set)
    and not is_hard(setting, limits.all ~ set) then
    fail(setting, limits.all, "have no energy of motion", "cut on their pt (min_pt) or their mass")
  end
end

---@param setting gpusim.hep.Setting
---@param line gpusim.hep.Particle
---@param side integer of one beam and some outgoing legs
local function check_beam_decay(setting, line, side)
  local beam, set = side & 3, side >> 2
  if line.width == 0 and is_real_exchange(setting, beam, set, line) then
    fail(setting, set, ("%s from a decay of the beam %s, and the other beam absorbs a real %s")
      :format(is_single(set) and "comes" or "come", setting.process.particles[beam].name,
        (beam == 1 and line or line.anti).name), "cut on pt (min_pt) to leave that region out")
  end
end

---@param setting gpusim.hep.Setting
return function(setting)
  local is_tried = {}
  for _, propagators in ipairs(setting.process.topologies()) do
    local lines = lines_by_side(setting.process, propagators)
    for side in pairs(lines) do
      local beams, set = side & 3, side >> 2
      if beams == 0 then
        check_outgoing(setting, lines, side)
      elseif beams ~= 3 and set ~= 0 and set ~= setting.limits.all then
        check_exchange(setting, lines, side)
        local key = side .. " " .. lines[side].name
        if not is_tried[key] then check_beam_decay(setting, lines[side], side) end
        is_tried[key] = true
      end
    end
  end
end
