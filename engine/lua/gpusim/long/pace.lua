-- How many rows a slice of a launch gets, and how the ranks share them.
--
-- A kernel of unknown speed starts with a probe that just fills the device. After that, a launch
-- that will be short runs whole, and a long one in slices between which the host can act.
local Options = require "gpusim.options"
local Shares = require "gpusim.long.shares"

local SHORT_LAUNCH, SHORTEST_SLICE = 1.0, 0.25 -- seconds
local WATCHED_SLICE = 0.25 -- a display's watchdog allows 2 s or more, but the screen stands still
local OVERHEADS_A_SLICE, MOST_GROWTH, LEAST_WIDTHS = 200, 16, 4

---@class gpusim.Pace
---@field kernel gpusim.Kernel
---@field width integer the rows that fill all ranks' devices
---@field is_watched? boolean whether some rank's GPU ends a kernel that runs for seconds
---@field rate? number rows a second
---@field overhead number the shortest slice's seconds, which bound the cost of one more cut
---@field most_rows integer that a slice has had
---@field shares gpusim.Shares the ranks'
---@field counts table<gpusim.Param, number> each one's size in the last launch
local Pace = {}
Pace.__index = Pace

---@param kernel gpusim.Kernel
---@param width integer
---@param rank_count integer
---@param is_watched? boolean
---@return gpusim.Pace
function Pace.new(kernel, width, rank_count, is_watched)
  local weights = {}
  for i = 1, rank_count do weights[i] = 1 end
  return setmetatable({ kernel = kernel, width = width, overhead = math.huge, most_rows = width,
    shares = Shares.new(weights), counts = {}, is_watched = is_watched }, Pace)
end

---A model's param that is a whole number may count a loop's turns. So if it has grown since the
---last launch, this one is expected to take that much longer, and is sliced if that is long.
---@param job gpusim.Job
function Pace:allow_for_params(job)
  local compilation = self.kernel.compilation
  for _, param in ipairs(compilation and compilation.params or {}) do
    if Options.is_declared(param) then
      local value, before = job.read_param(param), self.counts[param]
      local count = math.max(math.abs(value + 0.0), 1)
      if self.rate and before and count > before and value % 1 == 0 then
        self.rate = self.rate * before / count
      end
      self.counts[param] = count
    end
  end
end

---Whether so little of a launch has run that it may still turn out to be short.
---@param done integer
---@param count integer
---@return boolean
function Pace:is_early(done, count) return done <= math.max(self.width, count // 64) end

---@param done integer
---@param count integer
---@param longest number the seconds until the host must act
---@return integer
function Pace:next_rows(done, count, longest)
  local left, unprobed, least = count - done, self.kernel.unprobed_widths, LEAST_WIDTHS
  if self.is_watched then
    longest, least = math.min(longest, WATCHED_SLICE), 1
    if unprobed < math.huge then unprobed = 1 end
  end
  if left / self.width <= unprobed and not self.rate then return left end
  if not self.rate then return self.width end
  local seconds = math.min(math.max(OVERHEADS_A_SLICE * self.overhead, SHORTEST_SLICE),
    self.kernel.longest_slice)
  local whole = math.max(1.25 * seconds, self:is_early(done, count) and SHORT_LAUNCH or 0)
  if left <= self.rate * math.min(whole, longest) then return left end
  local rows = math.min(self.rate * math.min(seconds, longest), 1.0 * MOST_GROWTH * self.most_rows)
  rows = math.max(rows, least * self.width)
  -- An even number keeps the pairs of a stratified tally together.
  return rows < left and math.floor(rows / 2) * 2 or left
end

---@param rows integer
---@param seconds number[] each rank's
---@return number seconds of the slowest
function Pace:learn(rows, seconds)
  local slowest = math.max(table.unpack(seconds))
  if rows == 0 then return slowest end
  local rate = rows / math.max(slowest, 1e-6)
  if slowest >= Shares.TRUSTED_SECONDS or rate > (self.rate or 0) then self.rate = rate end
  self.overhead, self.most_rows = math.min(self.overhead, slowest), math.max(self.most_rows, rows)
  self.shares:learn(seconds)
  return slowest
end

return Pace
