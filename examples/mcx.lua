-- Runs an input file of MCX (Monte Carlo eXtreme):
--   gpusim-run examples/mcx.lua -D input=FILE.json -o out
local gs = require "gpusim"
local photon = require "gpusim.photon"

local input = gs.const("input", "")
if input == "" then error("name an MCX input file, with -D input=FILE.json", 0) end

local options = photon.read_mcx(input)
options.fold = gs.const("fold", false) -- a faster kernel, for these values alone
return photon.model(options)
