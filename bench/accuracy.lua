-- Runs a model from examples/integrands.lua under many seeds, and gives its true error and the
-- median time of a whole run on the host's clock: training, refining and reading results included.
local clock = require("gpusim.native.system").clock
local gs = require "gpusim"
local session = getmetatable(require "gpusim").session

local model = dofile(gs.const("model", ""))
local samples, seeds = gs.const("samples", 1e8), gs.const("seeds", 20)

return gs.model {
  name = model.name,
  drive = function()
    gs.run(model, { samples = samples }) -- compiles, and warms the device up
    local times, squares, pulls, results, facts = {}, 0, 0, nil, nil
    for seed = 1, seeds do
      session.settings.seed = seed
      local start = clock()
      results, facts = gs.run(model, { samples = samples })
      times[seed] = clock() - start
      local miss = results.integral.value - results.exact
      squares = squares + (miss / results.exact) ^ 2
      pulls = pulls + (miss / results.integral.stderr) ^ 2
    end
    table.sort(times)
    return {
      error = math.sqrt(squares / seeds),
      pull = math.sqrt(pulls / seeds),
      seconds = times[(seeds + 1) // 2],
      kernel_seconds = facts.seconds,
      evaluations = results.integral.evaluations or samples,
    }
  end,
}
