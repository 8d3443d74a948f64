-- What a model with `step` costs on a GPU.
local gs = require "gpusim"
local t = require "harness"

-- A walk whose state is `count` floats, all of which change in each step.
local function kernel_of(count, registers, block)
  return select(2, t.compile(gs.model {
    real = "f32", rng = "xoshiro", registers = registers, tuning = { block = block },
    source = function(ctx)
      local state = {}
      for i in gs.unroll(1, count) do state[i] = ctx.rng:uniform() end
      return state
    end,
    step = function(state, ctx)
      local kick = ctx.rng:uniform()
      for i in gs.unroll(1, count) do state[i] = state[i] * kick + i end
      return kick > 0.1
    end,
    integrand = function(state) return math.max(table.unpack(state)) end,
  }, true)).kernels[1]
end

t.test("each value of a walk takes one register, unless `registers` leaves it none", function()
  local free, capped = kernel_of(64), kernel_of(64, 40)
  assert(free.registers > 64 and free.registers < 2 * 64, free.registers .. " registers")
  t.equal(free.spill_bytes, 0)
  assert(capped.registers <= 40 and capped.spill_bytes > 0)
end)

t.test("the cap holds in narrow blocks too", function()
  for _, block in ipairs { 32, 96 } do
    local kernel = kernel_of(64, 32, block)
    t.equal({ kernel.block, kernel.registers }, { block, 32 })
  end
end)

t.test("an index that moves only after a test of its bounds needs no check", function()
  local source = t.compile(gs.model {
    source = function() return { at = 5 } end,
    step = function(walker, ctx)
      ctx.out.visits:add(walker.at)
      local to = walker.at + (ctx.rng:uniform() < 0.5 and 1 or -1)
      local is_inside = to >= 1 and to <= 20 and to ~= 13
      if is_inside then walker.at = to end
      return ctx.rng:uniform() < 0.9
    end,
    reduce = { visits = gs.count { shape = { 20 } } },
  }).source
  t.equal(source:match("gs_flow gs_step%(.*gs_flow gs_finish%("):find("gs_from_integer"), nil)
end)
