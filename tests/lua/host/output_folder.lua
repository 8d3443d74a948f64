local gs = require "gpusim"
local t = require "harness"

t.test("gs.output_folder is the folder of -o, or nil", function()
  t.equal(gs.output_folder(), nil)
  t.equal(t.with({ output_folder = "my results" }, gs.output_folder), "my results")
end)
