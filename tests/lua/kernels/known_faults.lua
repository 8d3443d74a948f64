-- Faults that users of other kernel languages report. Those about compiling are in compiler/code,
-- nvrtc/precision and cli/test_robustness.
local agree = require "agree"
local gs = require "gpusim"
local t = require "harness"

agree.test("floor division, an integer that turns float, and a return from a loop", {
  rows = agree.grid({ -7, 7 }, { -2, 2 }),
  function(a, b) return a // b, a % b, a / 1 // b, a / 1 % b end,
  function(a) local v = 1 if a > 0 then v = 1.5 end return v end,
  function(a) for i = 1, 1000 do if i > a then return i end end return -1 end,
})

t.test("a read or a draw behind `and` happens only when reached", function()
  local cells = gs.array { shape = { 3 }, fill = 1 }
  local function draws(integrand)
    local found = gs.array { shape = { 6, 2 } }
    return t.run { samples = 6, reduce = { found = found }, integrand = function(i, ctx)
      found:set(i, 1, integrand(i, ctx.rng))
      found:set(i, 2, ctx.rng:uniform())
    end }.found.value:tolist()
  end
  local plain = draws(function(_, rng) return rng:uniform() end)
  local guarded = draws(function(i, rng) return i <= 3 and cells:get(i) * rng:uniform() or 0 end)
  for i = 1, 6 do t.equal(guarded[i], i <= 3 and plain[i] or { 0, plain[i][1] }) end
end)

t.test("a draw whose value is unused still counts", function()
  local keys = { samples = 9, integrand = function(i, ctx)
    if i > 4 then ctx.rng:uniform() end
    return ctx.rng:uniform()
  end }
  local expected = t.run { samples = 9, integrand = function(i, ctx)
    local first, second = ctx.rng:uniform(), ctx.rng:uniform()
    return i > 4 and second or first
  end }
  t.close(t.run(keys).integral.value, expected.integral.value)
end)

t.test("an f32 uniform is never 0 or 1", function()
  -- With few bits, the extreme words come up at once.
  local results = t.run { samples = 5000, real = "f32", rng_bits = 6,
    reduce = { least = gs.min(), most = gs.max() },
    integrand = function(_, ctx)
      local u = ctx.rng:uniform()
      ctx.out.least:add(u)
      ctx.out.most:add(u)
    end }
  t.equal({ results.least.value, results.most.value }, { 0.5 / 64, 63.5 / 64 })
end)
