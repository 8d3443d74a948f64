-- What stops a run, and what it says: the file, the line and the first sample at fault.
local gs = require "gpusim"
local t = require "harness"

local PRIMES = { 2, 3, 5, 7 }
local GRID = gs.array { shape = { 4 } }
local chosen = gs.param("chosen", 0)

-- Each fails from sample 5 on. Lua has its own words for what is marked `compiled`.
local CASES = {
  { function(i) assert(i < 5) end, "assertion failed!" },
  { function(i) assert(i < 5, "too far") end, "too far" },
  { function(i) if i >= 5 then error("got " .. i .. ", " .. i / 2) end end, "got 5, 2.5" },
  { function(i) if i >= 5 then error(("row %d"):format(i)) end end, "row 5" },
  { function(i) if i >= 5 then error("100% \"%s\" */ \\ é") end end, "100% \"%s\" */ \\ é" },
  { function(i) return 7 // math.max(5 - i, 0) end, "attempt to perform 'n//0'" },
  { function(i) return 7 % math.max(5 - i, 0) end, "attempt to perform 'n%%0'" },
  { function(i) return GRID:get(i) end, "index 5 is out of range 1..4" },
  { function(i) return (i < 5 and 1.0 or 1.5) | 0 end, "has no integer representation" },
  { function(i) return 1 + gs.i32(i * 500000000) end, "2500000000, does not fit in i32" },
  { function(i) for _ = 1, 2, math.max(5 - i, 0) do i = 0 end return i end, "'for' step is zero" },
  { function(i) local v = i < 5 and i or nil return v + 1 end, "arithmetic on a nil value" },
  { function(i) if i >= 5 then return PRIMES.first.x end end, "attempt to index a nil value" },
  { function(i) return PRIMES[i] + 1 end, compiled = "index 5 is out of range 1..4" },
  { function(i) return math.floor(i < 5 and 1.5 or 1e300) & 1 end, "no integer representation" },
}

t.test("a failure names its line and the lowest sample", function()
  local model = gs.model { samples = 100000, integrand = function(i)
    for index in gs.unroll(1, #CASES) do
      if chosen() == index then return CASES[index][1](i) end
    end
  end }
  for index, case in ipairs(CASES) do
    t.fails(function() gs.run(model, { params = { chosen = index }, stream = 0 }) end,
      ("failures.lua:%d:"):format(debug.getinfo(case[1], "S").linedefined), "(sample 5)",
      case[2] or t.backend ~= "lua" and case.compiled or "nil value")
  end
end)

t.test("a type error under a run-time condition is also a warning", function()
  if t.backend == "lua" then return t.equal(t.notes, {}) end
  local notes = table.concat(t.notes, "\n")
  assert(notes:find("failures.lua:23:%d+: warning: a sample that gets here will fail"), notes)
end)

local function walk(max_steps)
  return t.run { samples = 40, max_steps = max_steps, reduce = { steps = gs.count() },
    source = function(ctx) return { left = ctx.index, path = { 0, 0 } } end,
    step = function(s, ctx)
      ctx.out.steps:add()
      s.left, s.path = s.left - 1, { s.path[2], s.path[1] + s.left }
      return s.left > 0
    end,
    integrand = function(s) return s.path[1] + s.path[2] end }
end

t.test("step runs while it returns true, up to max_steps", function()
  local results = walk(40)
  t.equal(results.steps.value, 40 * 41 // 2)
  t.close(results.integral.value, 41 * 42 / 6)
  t.fails(function() walk(30) end, "failures.lua:", "max_steps = 30", "(sample 31)")
end)

-- A GPU thread that fails leaves its warp and block, whose other threads must still come to an end.
t.test("scattered failures end every kind of kernel, and the next launch is whole", function()
  local first = gs.param("first", 0, "i64")
  local function is_sound(index) return index < first() or index * 7 % 11 > 3 end
  local function divisor(a, b)
    while b ~= 0 do a, b = b, a % b end
    return a
  end
  local function steps_on(s, ctx)
    s.left = s.left - 1
    assert(s.left ~= 1 or is_sound(ctx.index), "unsound")
    return s.left > 0
  end
  local rows = gs.segments { offsets = { 0, 10, 10, 2500, 6000 } }
  for _, kind in ipairs {
    { samples = 6000 }, { samples = 6000, tuning = { lockstep = true } },
    { samples = 6000, step = steps_on }, { samples = rows }, { samples = rows, step = steps_on },
  } do
    function kind.source(ctx) return { left = ctx.index % 5 + 2 } end
    function kind.integrand(_, ctx)
      assert(is_sound(ctx.index), "unsound")
      ctx.out.divisor:add(6 * ctx.index)
      ctx.out.rows:add(ctx.index % 3 + 1)
    end
    kind.reduce = { divisor = gs.reducer { identity = 0, combine = divisor },
      rows = gs.count { shape = { 3 }, layout = "shared" } }
    local model = gs.model(kind)
    t.fails(function() gs.run(model, { params = { first = 3301 }, stream = 0 }) end, "unsound",
      "(sample 3302)")
    local results = gs.run(model, { params = { first = 7000 } })
    t.equal({ results.divisor.value, results.rows.value }, { 6, { 2000, 2000, 2000 } })
  end
end)

t.test("--unchecked drops the checks of a kernel", function()
  local keys = { samples = 8, integrand = function(i) assert(i < 5, "too far") return i end }
  t.with({ unchecked = true }, function()
    t.equal(t.run(keys, { samples = 4 }).integral.value, 2.5)
    t.equal(t.compile(gs.model(keys)).source:find("return gs_fail(t", 1, true), nil)
  end)
  assert(t.compile(gs.model(keys)).source:find("return gs_fail(t", 1, true))
end)

t.test("--unchecked still reports a walk past max_steps, and a full stack", function()
  t.with({ unchecked = true }, function()
    t.equal(walk(40).steps.value, 40 * 41 // 2)
    t.fails(function() walk(30) end, "max_steps = 30", "(sample 31)")
    local pending = gs.stack { capacity = 4, fields = { { "k", "i32" } } }
    t.fails(function()
      t.run { samples = 9, integrand = function(i)
        for k = 1, i do pending:push { k = k } end
        return pending:pop().k
      end }
    end, "the stack is full", "(sample 5)")
  end)
end)
