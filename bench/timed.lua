-- Times the model in another file: gpusim-run bench/timed.lua -D model=PATH.
local gs = require "gpusim"

return require "timing"(dofile(gs.const("model", "")))
