-- Lesson 11: a particle filter. A hidden state drifts at random, and is observed with noise. At
-- each observation the particles move, are weighed by how well they explain it, and are drawn
-- again in proportion. This model is linear and Gaussian, so Kalman's filter has the exact answer.
--   ./dev run examples/11_particle_filter.lua -n 1e6
local gs = require "gpusim"

local steps = gs.const("steps", 50)
local MEMORY, DRIFT, NOISE = 0.9, 1.0, 0.5 -- x' = MEMORY x + DRIFT z, and y = x' + NOISE z'
local function observed(step) return 2 * math.sin(step / 3) + math.cos(2 * step) end

local observation = gs.param("observation", 0)
local function zeros(type, count) return gs.array { type = type, shape = { count } } end
local function column(name, type)
  return gs.input(name, { default = zeros(type, 0), resizable = true })
end
local before, after = column("before", "f32"), column("after", "f32")
local parents, weights = column("parents", "i32"), column("weights", "f32")

local function kalman()
  local mean, variance, log_likelihood = 0, 0, 0
  for step = 1, steps do
    mean, variance = MEMORY * mean, MEMORY ^ 2 * variance + DRIFT ^ 2
    local miss, spread = observed(step) - mean, variance + NOISE ^ 2
    log_likelihood = log_likelihood - (miss ^ 2 / spread + math.log(2 * math.pi * spread)) / 2
    mean, variance = mean + variance / spread * miss, variance * NOISE ^ 2 / spread
  end
  return mean, log_likelihood
end

return gs.model {
  name = "particle_filter",
  samples = 1e5,
  real = "f32",
  integrand = function(i, ctx)
    local x = MEMORY * before:get(parents:get(i)) + DRIFT * ctx.rng:normal()
    local weight = math.exp(-((observation() - x) / NOISE) ^ 2 / 2)
    after:set(i, x)
    weights:set(i, weight)
    ctx.out.weight:add(weight)
    ctx.out.moment:add(weight * x)
  end,
  reduce = { after = after, weights = weights, weight = gs.sum(), moment = gs.sum() },

  drive = function(run, _, count)
    count = count or 100000 -- there is none under --time
    -- All particles descend from one at 0. The arrays stay on the device from here to the end.
    local inputs = { before = zeros("f32", count), after = zeros("f32", count),
      weights = zeros("f32", count), parents = gs.resample({ 1 }, count) }
    local mean, log_likelihood = 0, 0
    for step = 1, steps do
      local results = run { samples = count, inputs = inputs,
        params = { observation = observed(step) } }
      inputs.parents = gs.resample(inputs.weights, count)
      inputs.before, inputs.after = inputs.after, inputs.before
      mean = results.moment.value / results.weight.value
      log_likelihood = log_likelihood
        + math.log(results.weight.value / count / (NOISE * math.sqrt(2 * math.pi)))
    end
    local exact_mean, exact_log_likelihood = kalman()
    return { mean = mean, mean_exact = exact_mean, log_likelihood = log_likelihood,
      log_likelihood_exact = exact_log_likelihood }
  end,
}
