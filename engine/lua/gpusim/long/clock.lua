-- The clock that time limits go by. It starts with the first launch and stands still while kernels
-- compile. It is read only as a launch starts and ends, and those readings are the same on all
-- ranks and in a resumed run, so whatever is decided from them is too.
local session = require "gpusim.session"
local system = require "gpusim.native.system"

local clock = { now = 0.0 }

---@class gpusim.Limit
---@field seconds number
---@field start? number when the first launch under it began
---@field is_filled boolean whether a run goes on past the model's `samples` to use the time
---@field is_used? boolean whether a `drive` has taken notice of it

local origin, unstarted = nil, {}

---@return number
local function own_time() return system.clock() - session.seconds.compile end

function clock.reset() origin, unstarted, clock.now = nil, {}, 0.0 end

---This process's own reading.
---@return number
function clock.read()
  origin = origin or own_time()
  return own_time() - origin
end

---Goes on from a reading in a checkpoint.
---@param reading number
function clock.set(reading) origin, clock.now = own_time() - reading, reading end

---@param reading number as a launch begins
function clock.start_limits(reading)
  for i = #unstarted, 1, -1 do unstarted[i].start, unstarted[i] = reading, nil end
end

---A time that counts from the next launch.
---@param seconds number
---@param is_filled boolean
---@return gpusim.Limit
function clock.limit(seconds, is_filled)
  unstarted[#unstarted + 1] = { seconds = seconds, is_filled = is_filled }
  return unstarted[#unstarted]
end

---@param limit gpusim.Limit
---@return number seconds below 0 once it has passed
function clock.left(limit) return limit.seconds - (limit.start and clock.now - limit.start or 0) end

---The same limit, with the margin that is allowed for finishing what has been begun.
---@param limit gpusim.Limit
---@return gpusim.Limit
function clock.with_grace(limit)
  return { start = limit.start, seconds = 1.1 * limit.seconds + 1, is_filled = false }
end

return clock
