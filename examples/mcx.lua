-- Runs an input file of MCX (Monte Carlo eXtreme):
--   gpusim-run examples/mcx.lua -D input=FILE.json -o out
local gs = require "gpusim"
local photon = require "gpusim.photon"

local input = gs.const("input", "")
if input == "" then error("name an MCX input file, with -D input=FILE.json", 0) end

return photon.model(photon.read_mcx(input))
