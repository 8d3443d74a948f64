-- Times each kind of draw, with run-time parameters. A sample is the sum of 16 draws.
local gs = require "gpusim"

local real, mode = gs.const("real", "f32"), gs.const("math", "exact")
local only = gs.const("only", "")
local samples = gs.const("samples", 5e7)
local a, b, DRAWS = gs.param("a", 1), gs.param("b", 1), 16

local weights = gs.array { shape = { 1e5 }, fill = function(i) return i end }
local discrete = gs.discrete(weights)

local draws = {
  uniform = function(rng) return rng:uniform(a(), b()) end,
  normal = function(rng) return rng:normal(a(), b()) end,
  lognormal = function(rng) return rng:lognormal(a(), b()) end,
  exponential = function(rng) return rng:exponential(a()) end,
  gamma = function(rng) return rng:gamma(a(), b()) end,
  beta = function(rng) return rng:beta(a(), b()) end,
  student_t = function(rng) return rng:student_t(a()) end,
  poisson = function(rng) return rng:poisson(a()) end,
  binomial = function(rng) return rng:binomial(a(), b()) end,
  bernoulli = function(rng) return rng:bernoulli(a()) and 1 or 0 end,
  discrete = function(rng) return rng:draw(discrete) end,
}

local models = { philox7 = {}, xoshiro = {} }
for generator, own in pairs(models) do
  for name, draw in pairs(draws) do
    own[name] = gs.model {
      name = name, real = real, math = mode, rng = generator, samples = samples,
      integrand = function(_, ctx)
        local sum = 0
        for _ = 1, DRAWS do sum = sum + draw(ctx.rng) end
        return sum / DRAWS
      end,
    }
  end
end

-- `only` is a list such as "gamma 2.5 1,poisson 4". Without it, the file is one kernel to inspect.
return only == "" and models.philox7[gs.const("draw", "gamma")] or gs.model {
  drive = function()
    local results = {}
    for case in only:gmatch("[^,]+") do
      local name, first, second = case:match("^(%S+) ?(%S*) ?(%S*)$")
      local options = { params = { a = tonumber(first), b = tonumber(second) } }
      results[case] = {}
      for generator, own in pairs(models) do
        local least = math.huge
        for _ = 1, 3 do
          local found, facts = gs.run(own[name], options)
          least, results[case].mean = math.min(least, facts.seconds), found.integral.value
        end
        results[case][generator] = DRAWS * samples / least
      end
    end
    return results
  end,
}
