-- Counts past 32 bits.
local gs = require "gpusim"
local t = require "harness"

t.test("2^32 + 5 samples count exactly", function()
  local results = t.run { samples = (1 << 32) + 5, reduce = { all = gs.count() },
    integrand = function(_, ctx) ctx.out.all:add() end }
  t.equal(results.all.value, (1 << 32) + 5)
end)

local function extremes_of_uniforms(bits)
  local results = t.run { samples = 1e7, real = "f32", rng_bits = bits,
    reduce = { least = gs.min(), most = gs.max() },
    integrand = function(_, ctx)
      local a, b, c, d = ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform()
      ctx.out.least:add(math.min(a, b, c, d))
      ctx.out.most:add(math.max(a, b, c, d))
    end }
  return { results.least.value, results.most.value }
end

t.test("an f32 uniform stays inside (0, 1) at its extreme words", function()
  t.equal(extremes_of_uniforms(23), { 0x1p-24, 1 - 0x1p-24 })
  local least, most = table.unpack(extremes_of_uniforms(32))
  assert(least > 0 and least < 1e-6, least)
  t.equal(most, 1 - 0x1p-24)
end)
