-- The exponential midpoint rule. A step guesses β halfway with the ASE of the step before, finds
-- the pumps and the ASE there, and with those goes the whole way. So it is of second order, and
-- solves for the ASE once.
local check = require "gpusim.check"
local gs = require "gpusim"

-- A step is halved if its guess is off by this share of β, beyond which the rule soon loses first
-- its order and then its stability.
local WORST_GUESS = 0.015
local MOST_ATTEMPTS = 10000 -- for one step
local THRESHOLD_RESOLUTION = 1e-3 -- of a step

---@class gpusim.ase.StepperLight
---@field load fun(beta: gpusim.Array): gpusim.ase.Loaded?
---@field deplete fun(beta: gpusim.Array, loaded: gpusim.ase.Loaded): gpusim.ase.Depletion?
---@field can_lase boolean

---@class gpusim.ase.Stepper
---@field advance fun(stage: gpusim.ase.Stage): number? as the rate equation's
---@field light? gpusim.ase.StepperLight
---@field pump_ends number[] in rising order
---@field beta gpusim.Array
---@field halfway gpusim.Array
---@field ahead gpusim.Array
---@field depletion? gpusim.ase.Depletion the latest
---@field longest number part of a step that is likely to succeed, in s
local Stepper = {}
Stepper.__index = Stepper

---@param beta gpusim.Array at the start, which this takes over
---@param beams gpusim.ase.Beam[]
---@param advance function
---@param light? gpusim.ase.StepperLight
---@return gpusim.ase.Stepper
function Stepper.new(beta, beams, advance, light)
  local pump_ends = {}
  for i, beam in ipairs(beams) do pump_ends[i] = beam.duration end
  table.sort(pump_ends)
  return setmetatable({
    advance = advance, light = light, pump_ends = pump_ends, longest = math.huge, beta = beta,
    halfway = gs.array { shape = beta.shape }, ahead = gs.array { shape = beta.shape },
  }, Stepper)
end

---@return table # all that changes from step to step
function Stepper:state()
  return { beta = self.beta, halfway = self.halfway, ahead = self.ahead,
    depletion = self.depletion, longest = self.longest }
end

---@param state table
function Stepper:restore(state)
  for key, value in pairs(state) do self[key] = value end
end

---@param time number
local function refuse_lasing(time)
  check.fail("the crystal lases at t = %.4g s, when a round trip between top and bottom gains, so "
    .. "its ASE has no finite value; lower the pump, the duration or the reflectivity", time)
end

---@param beta gpusim.Array
---@return gpusim.ase.Depletion? # nil after a stop, or if it lases
---@return boolean? lases
function Stepper:deplete(beta)
  local loaded = self.light.load(beta)
  if not loaded or loaded.round_trip.value > 1 then return nil, loaded ~= nil end
  if loaded.greatest.value > 0 then return self.light.deplete(beta, loaded) end
  return { sums = gs.array { shape = beta.shape }, factor = 0 }
end

---Takes one part of a step, unless it proves too long.
---@param time number
---@param span number
---@return number? miss of the guess; infinite if the crystal lases, and nil after a stop
function Stepper:attempt(time, span)
  local stage = { start = self.beta, held = self.beta, depletion = self.depletion,
    out = self.halfway, span = span / 2, time = time + span / 2 }
  if not self.advance(stage) then return nil end
  if self.light then
    local depletion, lases = self:deplete(self.halfway)
    if not depletion then return lases and math.huge or nil end
    if (depletion.overflows or 0) > 0 then return 1 end
    stage.depletion = depletion
  end
  stage.held, stage.out, stage.span = self.halfway, self.ahead, span
  local miss = self.advance(stage)
  if not miss or miss > WORST_GUESS then return miss end
  if self.light and self.light.can_lase then
    local loaded = self.light.load(self.ahead)
    if not loaded or loaded.round_trip.value > 1 then return loaded and math.huge end
  end
  self.beta, self.ahead, self.depletion = self.ahead, self.beta, stage.depletion
  return miss
end

---Goes through a time in which no pump ends.
---@param time number
---@param finish number
---@return boolean is_complete
function Stepper:cover(time, finish)
  local whole = finish - time
  for _ = 1, MOST_ATTEMPTS do
    local parts = math.max(1, math.ceil((finish - time) / self.longest - 1e-6))
    local span = (finish - time) / parts
    local miss = self:attempt(time, span)
    if not miss then return false end
    if miss == math.huge and span < THRESHOLD_RESOLUTION * whole then refuse_lasing(time) end
    if miss > WORST_GUESS then
      self.longest = span / 2
    else
      if miss < WORST_GUESS / 5 then self.longest = math.max(self.longest, 2 * span) end
      if parts == 1 then return true end
      time = time + span
    end
  end
  return check.fail("beta changes so fast at t = %.4g s that a step needs over %d parts; take more "
    .. "`steps`, or more `rays` if they are few", time, MOST_ATTEMPTS)
end

---@param time number
---@param finish number
---@return boolean is_complete false after a stop
function Stepper:step(time, finish)
  if self.light and not self.depletion then
    local depletion, lases = self:deplete(self.beta)
    if lases then refuse_lasing(time) end
    if not depletion then return false end
    if (depletion.overflows or 0) > 0 then
      check.fail("at the start, the crystal amplifies its light beyond the range of floats; check "
        .. "`beta`, and that lengths are in cm and cross sections in cm²")
    end
    self.depletion = depletion
  end
  local rounding = 1e-14 * finish
  for _, pump_end in ipairs(self.pump_ends) do
    if pump_end > time + rounding and pump_end < finish - rounding then
      if not self:cover(time, pump_end) then return false end
      time = pump_end
    end
  end
  return self:cover(time, finish)
end

return Stepper
