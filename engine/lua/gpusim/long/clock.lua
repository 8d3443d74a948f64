-- The clock that time limits go by. It starts with the first launch and stands still while kernels
-- compile. It is read only as a launch starts and ends, and those readings are the same on all
-- ranks and in a resumed run, so whatever is decided from them is too.
local system = require "gpusim.native.system"

---@class gpusim.Limit
---@field seconds number
---@field start? number when the first launch under it began
---@field is_filled boolean whether a run goes on past the model's `samples` to use the time
---@field is_used? boolean whether a `drive` has taken notice of it

---@class gpusim.Clock
---@field session gpusim.Session
---@field now number the latest reading that all ranks share
---@field origin? number
---@field unstarted gpusim.Limit[]
local Clock = {}
Clock.__index = Clock

---@param session gpusim.Session
---@return gpusim.Clock
function Clock.new(session)
  return setmetatable({ session = session, now = 0.0, unstarted = {} }, Clock)
end

---@return number
function Clock:own_time() return system.clock() - self.session.seconds.compile end

---This process's own reading.
---@return number
function Clock:read()
  self.origin = self.origin or self:own_time()
  return self:own_time() - self.origin
end

---Goes on from a reading in a checkpoint.
---@param reading number
function Clock:set(reading) self.origin, self.now = self:own_time() - reading, reading end

---@param reading number as a launch begins
function Clock:start_limits(reading)
  for _, limit in ipairs(self.unstarted) do limit.start = reading end
  self.unstarted = {}
end

---A time that counts from the next launch.
---@param seconds number
---@param is_filled boolean
---@return gpusim.Limit
function Clock:limit(seconds, is_filled)
  self.unstarted[#self.unstarted + 1] = { seconds = seconds, is_filled = is_filled }
  return self.unstarted[#self.unstarted]
end

---@param limit gpusim.Limit
---@return number seconds below 0 once it has passed
function Clock:left(limit) return limit.seconds - (limit.start and self.now - limit.start or 0) end

---The same limit, with the margin that is allowed for finishing what has been begun.
---@param limit gpusim.Limit
---@return gpusim.Limit
function Clock.with_grace(limit)
  return { start = limit.start, seconds = 1.1 * limit.seconds + 1, is_filled = false }
end

return Clock
