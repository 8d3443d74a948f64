-- The memory of collectors that grow. A kernel cannot allocate, so a launch begins with a part that
-- is sure to fit, and the rate of records seen there tells how much room the rest needs.
local arrays = require "gpusim.array"
local check = require "gpusim.check"
local native_cells = require "gpusim.native.cells"

local growing = {}

local MARGIN_SIGMAS, GROWTH = 8, 1.5
local WORDS_A_PIECE = 1 << 16

---@class (partial) gpusim.Channel
---@field first_capacity? integer nil unless it is a collector that grows

---Reading the count fetches all records from a GPU, so it is read only when room may run out.
---@class gpusim.RecordRate
---@field before integer the records that earlier launches left
---@field rows integer that have run in this launch
---@field count integer at the last reading
---@field rows_read integer at the last reading

---@param count number
---@return number what a Poisson count of about that size stays below
local function upper_bound(count) return (math.sqrt(count + 1) + MARGIN_SIGMAS / 2) ^ 2 end

---The records so far. It fails if some did not fit.
---@param channel gpusim.Channel
---@param storage gpusim.Storage
---@return integer
function growing.count(channel, storage)
  local count = storage.cells:get(1)
  if count > storage.size then
    check.fail("the reducer '%s' was given %d records, more than the %d that its first samples "
      .. "foretold; raise its capacity", channel.name, count, storage.size)
  end
  return count --[[@as integer]]
end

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
  local words = cells and 1 + count * width or 0
  for first = 0, words - 1, WORDS_A_PIECE do
    local length = math.min(WORDS_A_PIECE, words - first)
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
  local a_row = upper_bound(rate.count - rate.before) / math.max(rate.rows_read, 1)
  return rate.count + math.ceil(upper_bound(a_row * (rate.rows - rate.rows_read + rows)))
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
  local rate = job.is_later_slice and not job.is_fresh and storage.rate
  if not rate then
    local count = job.is_fresh and 0 or growing.count(channel, storage)
    rate = { before = count, rows = 0, count = count, rows_read = 0 }
  end
  local rows, needed = job.count, 0
  if rate.rows < first_rows then
    rows, needed = math.min(rows, first_rows - rate.rows), rate.before + first_rows
  elseif rows > 0 and foretell(rate, rows) > storage.size then
    rate.count, rate.rows_read = growing.count(channel, storage), rate.rows
    needed = foretell(rate, rows)
  end
  if needed > storage.size then
    storage = new_storage(channel, math.max(needed, math.ceil(GROWTH * storage.size)),
      growing.count(channel, storage), storage.cells)
  end
  storage.rate = rate
  return storage, rows
end

---Submits a job in as many parts as its collectors need. Each part waits for the one before.
---@param channels gpusim.Channel[]
---@param state {storage: table<gpusim.Channel, gpusim.Storage>} a launch may replace that table
---@param job gpusim.Job
---@param submit fun(part: gpusim.Job): gpusim.Wait
---@return gpusim.Wait
function growing.submit(channels, state, job, submit)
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
    part.first, part.is_fresh, part.is_later_slice = part.first + part.count, false, true
    if part.first == last then return function() return seconds + wait() end end
    seconds = seconds + wait()
  end
end

return growing
