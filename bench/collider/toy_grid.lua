-- Writes the tests' made-up parton densities into the output folder.
local gs = require "gpusim"

local toy = dofile(gs.const("toy", "tests/lua/toy_proton.lua"))

return gs.model {
  drive = function()
    toy.write(gs.output_folder(), nil, toy.INFO)
    return {}
  end,
}
