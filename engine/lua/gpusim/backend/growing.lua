-- The memory of collectors that grow. A kernel cannot allocate, so the rate of records in a
-- launch's first part tells how much room the rest needs. A part that overflows all the same runs
-- again, for its records alone.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native_cells = require "gpusim.native.cells"

local growing = {}

local MARGIN_SIGMAS, GROWTH = 8, 1.5
local WORDS_A_PIECE = 1 << 16

---@class (partial) gpusim.Channel
---@field first_capacity? integer nil unless it is a collector that grows

---@class gpusim.RecordRate
---@field before integer the records that earlier launches left
---@field rows integer that have run in this launch
---@field count integer the records before the latest part

---@class gpusim.PlanState
---@field storage table<gpusim.Channel, gpusim.Storage> a launch may replace this table

---@param count number
---@return number what a Poisson count of about that size stays below
local function upper_bound(count) return (math.sqrt(count + 1) + MARGIN_SIGMAS / 2) ^ 2 end

---Storage with room for `size` records, which has the `count` records of `cells`.
---@param channel gpusim.Channel
---@param size integer
---@param count integer
---@param cells gpusim.Array?
---@return gpusim.Storage
local function new_storage(channel, size, count, cells)
  local width = 1 + #channel.fields
  local fits, larger = pcall(arrays.array, { type = "i64", shape = { 1 + size * width } })
  if not fits or size > channel.cells then
    check.fail("the reducer '%s' needs room for %d records, but %s", channel.name, size,
      fits and "it can hold at most 2^32" or larger)
  end
  larger:set(1, count)
  for first = 1, count * width, WORDS_A_PIECE do
    local length = math.min(WORDS_A_PIECE, 1 + count * width - first)
    native_cells.set_column(larger, 1, first, length,
      native_cells.get_column(assert(cells), 1, first, length))
  end
  return { cells = larger, size = size, copies = 1, identity = ("i8"):pack(0), signature = "i64" }
end

---@param channel gpusim.Channel
---@param cells gpusim.Array as a checkpoint or the other ranks give them
---@return gpusim.Storage
function growing.restored(channel, cells)
  local count = cells:get(1) --[[@as integer]]
  return new_storage(channel, math.max(count, assert(channel.first_capacity)), count, cells)
end

---@param rate gpusim.RecordRate
---@param rows integer still to run
---@return integer the records that there may be after those
local function foretell(rate, rows)
  local a_row = upper_bound(rate.count - rate.before) / rate.rows
  return rate.count + math.ceil(upper_bound(a_row * rows))
end

---Makes room for the next rows of a job.
---@param channel gpusim.Channel
---@param storage gpusim.Storage?
---@param job gpusim.Job
---@return gpusim.Storage
---@return integer rows that may run now
local function make_room(channel, storage, job)
  local first_rows = assert(channel.first_capacity)
  storage = storage or new_storage(channel, first_rows, 0)
  local count = job.is_fresh and 0 or storage.cells:get(1) --[[@as integer]]
  local rate = job.is_later_slice and not job.is_fresh and storage.rate
    or { before = count, rows = 0, count = count }
  rate.count = count
  local rows, needed = job.count, 0
  if rate.rows < first_rows then
    rows, needed = math.min(rows, first_rows - rate.rows), rate.before + first_rows
  elseif rows > 0 then
    needed = foretell(rate, rows)
  end
  if needed > storage.size then
    storage = new_storage(channel, math.max(needed, math.ceil(GROWTH * storage.size)), count,
      storage.cells)
  end
  storage.rate = rate
  return storage, rows
end

---Larger storage for each collector that the latest part has overflowed, with the records from
---before that part.
---@param plan gpusim.Plan
---@param storage table<gpusim.Channel, gpusim.Storage>
---@return table<gpusim.Channel, gpusim.Storage>
local function enlarge_overflowed(plan, storage)
  local enlarged = {}
  for channel, own in next, storage do
    local count = own.rate and own.cells:get(1) or 0 --[[@as integer]]
    if own.rate and count > own.size then
      if plan.writes_arrays then
        check.fail("the reducer '%s' was given %d records but had room for %d, and a model that "
          .. "writes arrays cannot repeat its samples; raise the capacity", channel.name, count,
          own.size)
      end
      enlarged[channel] = new_storage(channel, count, own.rate.count, own.cells)
      enlarged[channel].rate = own.rate
    end
  end
  return enlarged
end

---Repeats a part if it has lost records. The other reducers get storage that is thrown away.
---@param plan gpusim.Plan
---@param state gpusim.PlanState
---@param part gpusim.Job
---@param submit fun(part: gpusim.Job): gpusim.Wait
---@return number seconds
local function recover(plan, state, part, submit)
  local storage = state.storage
  local enlarged = enlarge_overflowed(plan, storage)
  if not next(enlarged) then return 0 end
  state.storage = {}
  for channel, own in next, storage do
    state.storage[channel] = enlarged[channel] or own.rate and new_storage(channel, 1, 0)
    storage[channel] = enlarged[channel] or own
  end
  local again = setmetatable({ is_fresh = false, is_continued = true }, { __index = part })
  local seconds = submit(again --[[@as gpusim.Job]])()
  state.storage = storage
  return seconds
end

---Submits a job in as many parts as its collectors need. Each part waits for the one before.
---@param plan gpusim.Plan
---@param channels gpusim.Channel[]
---@param state gpusim.PlanState
---@param job gpusim.Job
---@param submit fun(part: gpusim.Job): gpusim.Wait
---@return gpusim.Wait
function growing.submit(plan, channels, state, job, submit)
  local part = setmetatable({}, { __index = job }) --[[@as gpusim.Job]]
  local seconds, last = 0, job.first + job.count
  while true do
    local storage, used = state.storage, {}
    part.count = last - part.first
    for _, channel in ipairs(channels) do
      if channel.first_capacity then
        storage[channel], part.count = make_room(channel, storage[channel], part)
        table.insert(used, storage[channel].rate)
      end
    end
    part.is_continued = job.is_continued or part.first + part.count < last
    local wait = submit(part)
    for _, rate in ipairs(used) do rate.rows = rate.rows + part.count end
    local function finish() return seconds + wait() + recover(plan, state, part, submit) end
    if part.first + part.count == last then return finish end
    seconds = finish()
    part.first, part.is_fresh, part.is_later_slice = part.first + part.count, false, true
  end
end

return growing
