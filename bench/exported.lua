-- Times a model's kernel without its drive: -D model=PATH -D samples=N.
local gs = require "gpusim"

local model = dofile(gs.const("model", ""))
model.drive, model.samples = nil, gs.const("samples", 1)
return require "timing"(model, function() return {} end)
