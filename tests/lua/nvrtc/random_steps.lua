-- CUDA C++ is stricter than C about jumps and scopes, and a `step` is split into three functions.
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local first, last = random_kernel.seeds "1-3"

for seed = first, last do
  t.test("seed " .. seed, function()
    local f = random_kernel.load(seed)
    local _, binary = t.compile(gs.model {
      source = function(ctx) return { a = ctx.index, b = f(ctx.index, 3, 0.5, 1.0) } end,
      step = function(s, ctx)
        s.a, s.b = f(s.a, s.b, ctx.rng:uniform(), 2.0)
        return s.a % 3 == 0
      end,
      integrand = function(s) return s.b end,
    }, true)
    assert(#binary.cubin > 0)
  end)
end
