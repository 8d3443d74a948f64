-- Runs the integrands under one sampler, for many seeds and sizes, and gives every estimate.
local gs = require "gpusim"
local settings = getmetatable(require "gpusim").session.settings

local integrands = dofile(gs.const("integrands", ""))
local samplers = { vegas = gs.vegas, sobol = gs.sobol,
  strata = function() return gs.vegas { points = "strata" } end }
local sampler = samplers[gs.const("sampler", "plain")]
local seeds, sizes, only = gs.const("seeds", 40), gs.const("sizes", ""), gs.const("only", "")

---@param integrand bench.Integrand
---@return table[] # for each size
local function run_all(integrand)
  local model = gs.model { name = "coverage", sampler = sampler and sampler(),
    source = gs.box { dim = integrand.dim }, integrand = integrand.f }
  local runs = {}
  for size in sizes:gmatch("%d+") do
    local misses, errors = {}, {}
    for seed = 1, seeds do
      settings.seed = seed
      local estimate = gs.run(model, { samples = tonumber(size), stream = 0 }).integral
      misses[seed], errors[seed] = estimate.value - integrand.exact, estimate.stderr
    end
    table.insert(runs, { samples = tonumber(size), misses = misses, errors = errors })
  end
  return runs
end

return gs.model {
  name = "coverage",
  drive = function()
    local results = {}
    for _, integrand in ipairs(integrands) do
      if integrand.name:find(only, 1, true) or integrand.family == only then
        results[integrand.name] = { family = integrand.family, runs = run_all(integrand) }
      end
    end
    return results
  end,
}
