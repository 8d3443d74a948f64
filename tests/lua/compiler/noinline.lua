-- gs.noinline changes what is compiled, and no result.
local gs = require "gpusim"
local t = require "harness"
local vec = require "gpusim.vec"

local function count_functions(keys)
  return select(2, t.compile(gs.model(keys)).source:gsub("\nGS_CALLED_FN [%w_]+_results ", ""))
end

local function assert_as_lua(keys, functions)
  keys.samples = keys.samples or 500
  local expected = t.with({ backend = "lua" }, function() return t.as_lists(t.run(keys)) end)
  t.close(t.as_lists(t.run(keys)), expected, 1e-9)
  t.equal(count_functions(keys), functions, "functions")
end

local series = gs.noinline(function(x, terms)
  local sum, power = 0.0, 1.0
  for k = 1, terms do sum, power = sum + power / k, power * x end
  return sum, power
end)

t.test("calls with numbers of the same types share a function", function()
  assert_as_lua({ integrand = function(i, ctx)
    local x = ctx.rng:uniform()
    local sum = series(-x, i % 5) + series(0.25, 3) + select(2, series(x * 0.5, i % 3 + 1))
    for k in gs.unroll(1, 40) do sum = sum + series(x / k, k) end
    if x > 0.5 then sum = sum - series(x, 2) end
    return sum
  end }, 1)
  assert_as_lua({ integrand = function(i) return series(i % 2, 3) + series(i / 999, 3) end }, 2)
end)

t.test("tables go in and out, and may be changed", function()
  local turn = gs.noinline(function(particle, axis)
    particle.velocity = particle.velocity:cross(axis) + axis * 0.5
    particle.energy = particle.energy * 0.5
    if particle.energy < 0.1 then return nil, "spent" end
    return { speed = particle.velocity:norm() }, "alive"
  end)
  assert_as_lua({ integrand = function(_, ctx)
    local x = ctx.rng:uniform()
    local p = { velocity = vec(x, 1.0, -x), energy = 1.0, turns = 3 }
    local q = { velocity = vec(0.5, x, x), energy = x, turns = 3 }
    turn(p, vec(0.0, 0.0, 1.0))
    local sum = 0
    for _ in gs.unroll(1, p.turns) do
      local found, state = turn(q, p.velocity)
      sum = sum + (found and found.speed or 7) + (state == "spent" and q.velocity.y or p.energy)
    end
    return sum
  end }, 1)
end)

t.test("a function may draw, reduce, use arrays and call another, also in a walk", function()
  local weights = gs.array { shape = { 3 }, fill = { 0.5, 2, 4 } }
  local ends, scale = gs.array { shape = { 500, 2 } }, gs.param("scale", 1.5)
  local kick = gs.noinline(function(x, ctx)
    ctx.out.kicks:add(ctx.rng:integer(3))
    ctx.out.sizes:add(x)
    return series(ctx.rng:uniform(), 4) * weights:get(ctx.rng:integer(3)) * scale() - x / 2
  end)
  local keep = gs.noinline(function(row, column, x) ends:set(row, column, x) end)
  local keys = {
    reduce = { kicks = gs.count { shape = { 3 } }, sizes = gs.sum(), ends = ends },
    source = function(ctx) return { x = kick(0.0, ctx) } end,
    step = function(s, ctx)
      s.x = kick(kick(s.x, ctx), ctx)
      return s.x > 1
    end,
    integrand = function(s, ctx)
      keep(ctx.index, 1, s.x)
      keep(ctx.index, 2, kick(s.x, ctx))
    end,
  }
  assert_as_lua(keys, 3)
  t.equal(t.compile(gs.model(keys)).shadow_count, 0)
end)

t.test("lists in local memory are the function's own, or shared with its caller", function()
  local shuffle = gs.noinline(function(k, x)
    local own = {}
    for j = 1, 20 do own[j] = x * j end
    own[k] = -1.0
    return own[k % 20 + 1] + own[21 - k]
  end)
  local bump = gs.noinline(function(list, k) list[k] = list[k] + list[k % 12 + 1] end)
  local pending = gs.stack { capacity = 40, fields = { { "k", "i32" } } }
  local push = gs.noinline(function(k) pending:push { k = k } end)
  assert_as_lua({ integrand = function(i, ctx)
    local a, b = {}, {}
    for j = 1, 12 do a[j], b[j] = i / j, j / i end
    a[i % 12 + 1], b[i % 11 + 1] = 0.0, 1.0
    for _ = 1, i % 4 + 1 do
      bump(a, ctx.rng:integer(12))
      bump(b, ctx.rng:integer(12))
      push(ctx.rng:integer(20))
    end
    return a[5] + b[i % 12 + 1] + shuffle(pending:pop().k, a[1]) + shuffle(i % 20 + 1, b[2])
  end }, 3)
end)

t.test("a closure of the kernel may change what it has captured", function()
  assert_as_lua({ integrand = function(i)
    local total = i * 0.5
    local add = gs.noinline(function(x) total = total * 0.5 + math.sin(x) end)
    add(i * 1.0)
    add(total)
    add(2.0)
    return total
  end }, 1)
end)

t.test("a failure inside names its line, and only callers that are sure", function()
  local function root(x) assert(x >= 0, "negative: " .. x) return math.sqrt(x - 1) end
  local outlined = gs.noinline(root)
  local place = ("noinline.lua:%d:"):format(debug.getinfo(root, "S").linedefined)
  local function twice(i) return outlined(100.0 + i) + outlined(8.0 - 2 * i) end
  local walk = { source = function(ctx) return ctx.index end,
    step = function(i) return twice(i) < 0 end, samples = 50 }
  for _, keys in ipairs { walk, { samples = 50, nonfinite = "count", integrand = twice } } do
    local message = t.fails(function() t.run(keys) end, place, "negative: -2 (sample 5)")
    assert(not message:find("called from"), message)
  end
  t.fails(function() t.run(walk, { trap_nan = true }) end, place, "sqrt(-1) (sample 4)")
  t.fails(function() gs.noinline(3) end, "takes a function, not a number")
end)

t.test("a model's own functions may be outlined, also with segments", function()
  local values = gs.array { shape = { 9 }, fill = { 1, 2, 3, 4, 5, 6, 7, 8, 9 } }
  local result = t.run {
    samples = gs.segments { offsets = { 0, 2, 2, 9 } },
    reduce = { total = gs.sum { per = "segment" } },
    integrand = gs.noinline(function(i, ctx) ctx.out.total:add(values:get(i)) end),
  }
  t.equal(t.as_lists(result).total.value, { 3, 0, 42 })
end)

-- A mean knows whether the sample has added to it before.
t.test("what a reducer knows of the sample makes two copies, however many calls there are",
  function()
    local add = gs.noinline(function(x, ctx) ctx.out.mean:add(math.sin(x)) end)
    assert_as_lua({ reduce = { mean = gs.mean() }, integrand = function(i, ctx)
      for k in gs.unroll(1, 30) do add(i / k, ctx) end
    end }, 2)
  end)

t.test("a recursion that waits for an argument is refused", function()
  local factorial
  factorial = gs.noinline(function(n) return n < 2 and 1 or n * factorial(n - 1) end)
  t.fails(function() t.run { samples = 1, integrand = function() return factorial(5) end } end,
    "noinline.lua:", "depends on run-time values")
end)
