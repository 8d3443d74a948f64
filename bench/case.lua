-- Runs the model in another file with `count` samples: timed, or taking turns on the GPU with other
-- processes. `turn` is a named pipe that holds one byte while the GPU is free.
local gs = require "gpusim"
local native = require "gpusim.native"

local model, count, turn = dofile(gs.const("model", "")), gs.const("count", 0), gs.const("turn", "")
if count > 0 then model.samples = count end

if gs.const("timed", false) then return require "timing"(model, function() return {} end) end
if turn ~= "" then
  local pipe, launch = assert(io.open(turn, "r+b")), native.launch
  pipe:setvbuf("no")
  local giving_back = { __close = function() pipe:write("x") end }
  function native.launch(...) ---@diagnostic disable-line: duplicate-set-field
    pipe:read(1)
    local _ <close> = setmetatable({}, giving_back)
    return launch(...)
  end
end
return model
