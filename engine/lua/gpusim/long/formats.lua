-- The frame of a checkpoint's values, and the steps from each format to the next.
--
-- The values are each launch's record with its totals, the summary, and the results if the run is
-- complete. A last string says where the summary starts.
local values = require "gpusim.long.values"

local formats = {}

---`steps[n]` changes a value of format n into one of format n + 1, in place. It is given each value
---with its kind, and with the record that it follows if it is "totals" or a run's "results".
---@type table<integer, fun(kind: string, value: table, record: gpusim.Record?)>
formats.steps = {}

formats.FIRST_WITH_NAMES = 3 -- format 2 can be read only beside its model: see format_2/

---@return integer
function formats.current()
  local format = formats.FIRST_WITH_NAMES
  while formats.steps[format] do format = format + 1 end
  return format
end

---@class gpusim.Summary
---@field version string of the gpusim that saved it
---@field options string
---@field default_rng string
---@field sources gpusim.Source.Entry[]

local FOLLOWERS = { whole = "totals", unfinished = "totals", results = "results",
  snapshot = "state" }
local POINTER, POINTER_BYTES = "<i8", 4 + 8

---Writes what follows the records.
---@param spool gpusim.Spool
---@param summary gpusim.Summary
---@param outcome table? the results and samples of a complete run
function formats.write_end(spool, summary, outcome)
  local start = spool:seek()
  values.write(summary, spool:sink())
  values.write(outcome, spool:sink())
  spool:write(POINTER:pack(start))
end

---Leaves the spool at the outcome.
---@param spool gpusim.Spool at its end
---@return gpusim.Summary
---@return integer stop where the records end
function formats.read_end(spool)
  spool:seek(spool:seek() - POINTER_BYTES)
  local stop = POINTER:unpack(spool:read())
  spool:seek(stop)
  return values.read(spool:source()), stop
end

---Copies a checkpoint into the current format, one value at a time.
---@param old gpusim.Spool at its end
---@param new gpusim.Spool
function formats.migrate(old, new)
  local function converted(kind, record)
    local value = values.read(old:source())
    for format = old.format, value and formats.current() - 1 or 0 do
      formats.steps[format](kind, value, record)
    end
    return value
  end
  local _, stop = formats.read_end(old)
  old:seek(old.START)
  while old:seek() < stop do
    local record = converted("record")
    local follower = FOLLOWERS[record.status]
    values.write(record, new:sink())
    if follower then values.write(converted(follower, record), new:sink()) end
  end
  local summary = converted("summary")
  formats.write_end(new, summary, converted("outcome"))
end

return formats
