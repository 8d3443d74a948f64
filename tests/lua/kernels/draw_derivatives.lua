-- The derivatives of each distribution's moments by its parameters, against their closed forms.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local a, b = gs.param("a", 0.7), gs.param("b", 2.5)
local line = gs.interp { x = { 0, 0.5, 4 }, y = { 0, 1, 1 }, outside = "clamp" }
local power = gs.interp { x = { 0.1, 10 }, y = { 0.01, 100 }, scale = "log" }

-- A draw's statistic, and the derivatives of its mean by a and b.
local CASES = {
  uniform = { function(rng) return rng:uniform(a(), b()) ^ 2 end, 3.9 / 3, 5.7 / 3 },
  normal = { function(rng) return rng:normal(a(), b()) ^ 2 end, 1.4, 5 },
  lognormal = { function(rng) return rng:lognormal(-b(), a()) end, 0.7 * math.exp(-2.255),
    -math.exp(-2.255) },
  gamma = { function(rng) return rng:gamma(a(), b()) ^ 2 end, 2.4 * 6.25, 1.19 * 5 },
  large_gamma = { function(rng) return math.log(rng:gamma(b() - 1.5, a())) end, 1 / 0.7,
    math.pi ^ 2 / 6 },
  beta = { function(rng) return rng:beta(a(), b()) end, 2.5 / 3.2 ^ 2, -0.7 / 3.2 ^ 2 },
  student_t = { function(rng) return a() * rng:student_t(4 * b()) ^ 2 end, 1.25, -0.7 / 8 },
  poisson = { function(rng) return rng:poisson(20 * a() * b()) - 35 end, 50, 14 },
  binomial = { function(rng) return b() * rng:binomial(4, a()) end, 10, 2.8 },
  bernoulli = { function(rng) return rng:bernoulli(a() / b()) and 1 or 0 end, 0.4, -0.112 },
  interp = { function(rng) return line(a() * rng:uniform()) + power(b() * rng:uniform(1, 2)) end,
    0.25 / 0.49, 35 / 3 },
}

for _, real in ipairs(t.backend == "cuda" and { "f64", "f32" } or { "f64" }) do
  t.test("each draw is differentiated without bias in " .. real, function()
    -- The cases share a kernel, but not a sample, whose score would add the others' noise.
    local names, which = {}, gs.param("which", 1, "i32")
    for name in pairs(CASES) do names[#names + 1] = name end
    local model = gs.model {
      samples = variants.size(400, 200000, 2e8), derivatives = { "a", "b" }, real = real,
      tuning = { simd = false },
      integrand = function(_, ctx) return CASES[names[which()]][1](ctx.rng) end,
    }
    for i, name in ipairs(names) do
      local found = gs.run(model, { params = { which = i }, stream = i }).integral.derivatives
      for k, param in ipairs { "a", "b" } do
        local exact, own = CASES[name][1 + k], found[param]
        t.near(own.value, exact, 4 * (own.raw_stderr or own.stderr) + 1e-6, name .. " by " .. param)
      end
    end
  end)
end

t.test("a score at the limit of a parameter's range is refused", function()
  local keys = { samples = 4, derivatives = { "a" },
    integrand = function(_, ctx) return ctx.rng:bernoulli(a()) and 1 or 0 end }
  t.fails(function() t.run(keys, { params = { a = 0 } }) end, "draw_derivatives.lua:50:",
    "has no derivative")
end)

t.test("a derived result's derivative includes the params that it reads", function()
  local samples = variants.size(1024, 65536, 1 << 22)
  local r = t.run {
    samples = samples, derivatives = { "a" }, reduce = { square = gs.tally() },
    integrand = function(_, ctx)
      local x = ctx.rng:normal(1, a())
      ctx.out.square:add(x * x)
      return x
    end,
    derived = { sd = function(r) return math.sqrt(r.square - r.integral ^ 2) end,
      unit = function(r) return r.sd / a() end,
      jump = function() return a() > 0.7 and 1 or 0 end,
      steep = function(r) return 1 / (r.sd / r.unit - 0.69999) end },
  }
  t.close({ r.sd.derivatives.a.value, r.unit.derivatives.a.value }, { r.unit.value, 0 }, 1e-9)
  t.near(r.sd.derivatives.a.stderr * math.sqrt(2 * samples), 1, 0.12)
  t.close(r.steep.derivatives.a.value, -1e10, 1e-6)
  t.equal({ r.jump.derivatives.a.value, r.jump.derivatives.a.stderr }, { 0 / 0, math.huge })
  t.near(r.unit.derivatives.a.stderr, 0, 1e-9)
end)
