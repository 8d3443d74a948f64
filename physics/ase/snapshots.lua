-- Keeps an evolution's checkpoint near the size of its results. The launches of a step leave forty
-- times as much as its row, so now and then the evolution's state takes their place.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"

local SNAPSHOTS = 16 -- each writes all results, so more would cost time and save little room
local KEY = "%d steps in %s s, with pumps until {%s} s, rtol %s and %d rays at most"

---@class gpusim.ase.Evolution
---@field stepper gpusim.ase.Stepper
---@field history gpusim.ase.History
---@field light gpusim.Array[]
---@field unconverged table<integer, boolean>

---The function is called after each step. It gives the last step that is done, which is a later one
---if the run resumes from a snapshot.
---@param evolution gpusim.ase.Evolution
---@param duration number
---@param steps integer
---@param goal gpusim.ase.Goal
---@return fun(step: integer): integer
return function(evolution, duration, steps, goal)
  local stepper, history = evolution.stepper, evolution.history
  local interval, take = math.ceil(steps / SNAPSHOTS), nil

  -- The first step's launches stay in the checkpoint, and identify the crystal and the pumps. The
  -- key has what they cannot show.
  local function begin()
    local stored
    take, stored = gs.snapshots(KEY:format(steps, duration, table.concat(stepper.pump_ends, ", "),
      goal.rtol, goal.max_rays))
    if not stored then return 1 end
    stepper:restore(stored.stepper)
    history.restore(stored.history, stored.step + 1)
    fields.restore(evolution.light, stored.light)
    for step in pairs(stored.unconverged) do evolution.unconverged[step] = true end
    return stored.step
  end

  return function(step)
    if step == 1 then return begin() end
    if take and (steps - step) % interval == 0 then
      take { step = step, stepper = stepper:state(), history = history.arrays,
        light = evolution.light, unconverged = evolution.unconverged }
    end
    return step
  end
end
