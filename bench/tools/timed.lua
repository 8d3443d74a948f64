-- Times one problem's model on the host's clock, as timed.py and timed.cu do for the other tools.
local clock = require("gpusim.native.system").clock
local gs = require "gpusim"

local model = dofile(gs.const("model", ""))
local first_samples, samples = gs.const("first_samples", 1e6), gs.const("samples", 1e6)

return gs.model {
  drive = function()
    gs.run(model, { samples = first_samples })
    local first_result, runs = clock(), {}
    for i = 1, 3 do
      local start = clock()
      local results, facts = gs.run(model, { samples = samples })
      results.seconds, results.kernel_seconds = clock() - start, facts.seconds
      results.first_result = first_result
      runs[i] = results
    end
    table.sort(runs, function(a, b) return a.seconds < b.seconds end)
    return runs[2]
  end,
}
