-- Runs the model in another file with `count` samples: timed, or taking turns on the GPU with other
-- processes. `turn` is a named pipe that holds one byte while the GPU is free.
local devices = require "gpusim.native.devices"
local gs = require "gpusim"

local SHORT_LAUNCH = 0.01

local model, count, turn = dofile(gs.const("model", "")), gs.const("count", 0), gs.const("turn", "")
if count > 0 then model.samples = count end

if gs.const("timed", false) then return require "timing"(model, function() return {} end) end
if turn ~= "" then
  local pipe, submit, wait = assert(io.open(turn, "r+b")), devices.submit, devices.wait
  pipe:setvbuf("no")
  local giving_back = { __close = function() pipe:write("x") end }
  function devices.submit(kernel, job) ---@diagnostic disable-line: duplicate-set-field
    pipe:read(1)
    local _ <close> = setmetatable({}, giving_back)
    local seconds = wait(submit(kernel, job))
    -- The first launch after another process's pays for the switch.
    return seconds < SHORT_LAUNCH and job.is_fresh and wait(submit(kernel, job)) or seconds
  end
  function devices.wait(seconds) return seconds end ---@diagnostic disable-line: duplicate-set-field
end
return model
