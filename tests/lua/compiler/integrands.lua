-- The integrands of examples/integrands.lua against their exact values, and the samplers' errors.
local gs = require "gpusim"
local t = require "harness"

local D, pi = 3, math.pi

local function sobolprod()
  local k, product = 1, 1
  for i = 1, D do k, product = k * (1 + 1 / (3 * (i + 1) ^ 2)), product / (3 * (i + 1) ^ 2) end
  return product / (k - 1)
end

local A, mean_cosine = 2 * math.atan(0.5), (2 * math.sin(0.5)) ^ D * math.cos(D / 2)
local VARIANCES = {
  sum = 1, sqsum = 1, sumsqroot = 1, prodones = 1, prodcub = 1, prodx = 1, sumfifj = 1,
  sumfonefj = 1,
  prodexp = ((15 * math.exp(15) + 15) / (13 * math.exp(15) + 17)) ^ (-D / 2),
  hellekalek = 144.0 ^ -D,
  roosarnoldone = 1 / (3 * D),
  roosarnoldtwo = 1 / (4 ^ D - 3 ^ D),
  roosarnoldthree = (pi ^ 2 / 8 - 1) ^ D / ((pi ^ 2 / 8) ^ D - 1),
  rst = 1 / (13 ^ D - 12 ^ D),
  sobolprod = sobolprod(),
  oscill = 0.5 + 0.5 * math.sin(1) ^ D * math.cos(D) - mean_cosine ^ 2,
  prpeak = (0.4 + A / 2) ^ D - A ^ (2 * D),
}

local function stated_value(model)
  return model.drive(function() return {} end).exact
end

t.test("the 17 integrands, with their variances, and Genz's families", function()
  local names = { "genz_oscillatory", "genz_product_peak", "genz_corner_peak", "genz_gaussian",
    "genz_continuous", "genz_discontinuous" }
  for name in pairs(VARIANCES) do names[#names + 1] = name end
  t.equal(#names, 6 + 17)
  local models = {}
  for i, name in ipairs(names) do models[i] = t.example("integrands", { f = name, dim = D }) end
  local moments = t.run({
    samples = 4e5,
    source = gs.box { dim = D },
    integrand = function(x, ctx)
      for i in gs.unroll(1, #models) do
        local f = models[i].integrand(x)
        ctx.out.moments:add(i, 1, f)
        ctx.out.moments:add(i, 2, f ^ 2)
      end
    end,
    reduce = { moments = gs.tally { shape = { #models, 2 } } },
  }).moments
  local function moment(i, power)
    return { value = moments.value:get(i, power), stderr = moments.stderr:get(i, power) }
  end
  for i, name in ipairs(names) do
    t.consistent(moment(i, 1), VARIANCES[name] and 0 or stated_value(models[i]), name)
    if name == "prodones" then
      t.equal(moment(i, 2), { value = 1, stderr = 0 })
    elseif VARIANCES[name] then
      t.consistent(moment(i, 2), VARIANCES[name], name .. "'s variance")
    end
  end
end)

for name, exact in pairs { B1 = 1.286887990110988e13, B2 = 6.383802190004384e-10, B3 = 1,
  B4 = 1.973911293030030e-3 } do
  t.test(name .. " under VEGAS with its defaults", function()
    local model = t.example("integrands", { f = name, sampler = "vegas" })
    local results = gs.run(model, { samples = 4e5, stream = 0 })
    t.close(results.exact / exact, 1)
    t.consistent(results.integral, exact)
    assert(results.integral.stderr < 0.005 * exact)
  end)
end

-- Of 200 pulls, the mean is good to 0.07 and the spread to 0.05.
local function check_pulls(sampler)
  local model = gs.model {
    samples = 4096,
    sampler = sampler,
    source = gs.box { dim = 3 },
    integrand = function(x, ctx)
      local f = math.exp(-25 * ((x[1] - 0.5) ^ 2 + (x[2] - 0.5) ^ 2 + (x[3] - 0.5) ^ 2))
      ctx.out.halves:add(x[1], f)
      return f
    end,
    reduce = { halves = gs.histogram { bins = 2, lo = 0, hi = 1 } },
  }
  local exact, seeds = (math.sqrt(pi) * gs.erf(2.5) / 5) ^ 3, 200
  local means, squares = { 0, 0 }, { 0, 0 }
  for seed = 1, seeds do
    local results = t.with({ seed = seed }, function() return gs.run(model, { stream = 0 }) end)
    for i, pull in ipairs {
      (results.integral.value - exact) / results.integral.stderr,
      (results.halves.value:get(1) - exact / 2) / results.halves.stderr:get(1),
    } do
      means[i], squares[i] = means[i] + pull / seeds, squares[i] + pull ^ 2 / seeds
    end
  end
  t.near(means, { 0, 0 }, 0.25, "the pulls' mean")
  t.near({ math.sqrt(squares[1]), math.sqrt(squares[2]) }, { 1, 1 }, 0.2, "the pulls' spread")
end

t.test("plain errors are honest", function() check_pulls(nil) end)
t.test("VEGAS's errors are honest", function() check_pulls(gs.vegas { training = 2048,
  warmup = 5 }) end)
t.test("Sobol's errors are honest", function() check_pulls(gs.sobol()) end)
