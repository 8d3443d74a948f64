-- The time gates. Times are the distance that light covers in vacuum, in voxel edges.
local arguments = require "gpusim.photon.arguments"
local check = require "gpusim.check"
local live = require "gpusim.photon.live"

local LIGHT_SPEED = 299.792458e9 -- mm/s

---@class gpusim.photon.Clock
---@field tick number the seconds in one of those
---@field gates integer
---@field starts_late boolean whether there is time before the first gate
---@field start number
---@field stop? number
---@field gate_width? number
---@field gate_seconds? number
---@field exact {start: number, gate_width: number, gate_rate: number} in f64
---@field update fun()

---@param time any the option
---@param unit number
---@param is_folded boolean
---@return gpusim.photon.Clock
return function(time, unit, is_folded)
  local tick = unit / LIGHT_SPEED
  local clock = { tick = tick, gates = 1, starts_late = false, update = function() end }
  if time == nil then
    clock.start = 0
    return clock --[[@as gpusim.photon.Clock]]
  end
  check.keys(time, { "start", "stop", "gates" }, "`time`")
  local numbers, set = live.numbers("time", is_folded)
  local exact, set_exact = live.numbers("exact_time", is_folded, "f64")
  clock.gates, clock.exact = check.integer(time.gates or 1, "time.gates", 1, 1 << 20), exact

  function clock.update()
    local start = arguments.within(live.value(time.start or 0), "time.start", 0)
    local stop = check.number(live.value(time.stop), "time.stop")
    if stop <= start then
      check.fail("time.stop, %s, must come after time.start, %s", stop, start)
    end
    local width = (stop - start) / tick / clock.gates
    clock.starts_late, clock.gate_seconds = start > 0, (stop - start) / clock.gates
    set { start = start / tick, stop = stop / tick, gate_width = width }
    set_exact { start = start / tick, gate_width = width, gate_rate = 1 / width }
  end

  clock.update()
  return setmetatable(clock, { __index = numbers }) --[[@as gpusim.photon.Clock]]
end
