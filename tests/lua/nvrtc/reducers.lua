-- What wide reducers cost on a GPU.
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local function kernel_of(reducer, value_of)
  return select(2, t.compile(gs.model {
    integrand = function(_, ctx) ctx.out.r:add(value_of(ctx.rng)) end, reduce = { r = reducer },
  }, true)).kernels[1]
end

t.test("gs.top keeps its values out of the registers", function()
  local kernel = kernel_of(gs.top { k = 32 }, function(rng) return rng:uniform() end)
  assert(kernel.registers <= 32, kernel.registers .. " registers")
  t.equal({ kernel.spill_bytes, kernel.stack_bytes }, { 0, 0 })
end)

t.test("a state of some dozen numbers does not spill", function()
  t.equal(kernel_of(gs.covariance { dim = 3 }, function(rng)
    return { rng:uniform(), rng:uniform(), rng:uniform() }
  end).spill_bytes, 0)
end)

t.test("they compile with segments", function()
  assert(select(2, t.compile(slicing.wide_model(), true)).kernels[1].registers > 0)
end)
