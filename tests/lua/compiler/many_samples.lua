-- Counts past 32 bits.
local gs = require "gpusim"
local t = require "harness"

t.test("2^32 + 5 samples count exactly", function()
  local results = t.run { samples = (1 << 32) + 5, reduce = { all = gs.count() },
    integrand = function(_, ctx) ctx.out.all:add() end }
  t.equal(results.all.value, (1 << 32) + 5)
end)

t.test("an f32 uniform stays inside (0, 1) at its extreme words", function()
  local results = t.run { samples = 1e7, real = "f32",
    reduce = { least = gs.min(), most = gs.max() },
    integrand = function(_, ctx)
      local a, b, c, d = ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform()
      ctx.out.least:add(math.min(a, b, c, d))
      ctx.out.most:add(math.max(a, b, c, d))
    end }
  t.equal({ results.least.value, results.most.value }, { 0x1p-24, 1 - 0x1p-24 })
end)
