-- The checks for races and NaNs, `print` and gs.noinline compile in each kind of GPU kernel.
local gs = require "gpusim"
local t = require "harness"

t.test("kernels with shadows, logs and NaN traps compile", function()
  local cells = gs.array { fields = { { "n", "u8" }, { "x", "f32" } }, shape = { 9, 9 } }
  local data = gs.array { shape = { 100 } }
  local function guarded(x, ctx, length)
    for _ in gs.unroll(1, length) do x = x * x - x end
    local k = ctx.rng:integer(9)
    cells:set(k, 2, { n = 1, x = length > 1 and cells:get(2, k).x + x or x })
    print(k, x, x > 0)
    return x
  end
  local rows = gs.segments { offsets = { 0, 100 } }
  for _, keys in ipairs {
    { samples = 100, integrand = function(i, ctx) return guarded(data:get(i), ctx, 1) end },
    { samples = rows, integrand = function(i, ctx) return guarded(data:get(i), ctx, 1) end },
    { real = "f32", math = "fast", source = function(ctx) return { x = ctx.rng:uniform() } end,
      step = function(s, ctx) return guarded(s.x, ctx, 130) > ctx.rng:uniform() end },
  } do
    keys.reduce = { cells = cells }
    local compilation, built = t.with({ trap_nan = true }, function()
      return t.compile(gs.model(keys), true)
    end)
    t.equal(compilation.shadow_count, 2 * 9 * 9)
    t.equal(compilation.source:find("gs_note_nanf(t", 1, true) ~= nil, keys.step ~= nil)
    assert(built.kernels[1].registers > 0)
  end
end)

t.test("a function of gs.noinline is called, not copied", function()
  local scatter = gs.noinline(function(list, ctx)
    local k = ctx.rng:integer(#list)
    list[k] = math.exp(-list[k])
    ctx.out.total:add(list[k])
    assert(list[k] < 1)
    return list[k] > 0.5
  end)
  local _, built = t.compile(gs.model { reduce = { total = gs.sum() },
    source = function(ctx)
      local list = {}
      for k = 1, 12 do list[k] = ctx.index / k end
      list[ctx.index % 12 + 1] = 1.0
      return list
    end,
    step = function(list, ctx) return scatter(list, ctx) or scatter(list, ctx) end,
  }, true)
  t.equal(select(2, built.ptx:gsub("\n%.func [^;{]*scatter_function[^;{]*{", "")), 1)
  assert(built.ptx:find("call[^;]*scatter_function"))
end)
