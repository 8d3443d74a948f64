-- What the report finds in a program: its hot loop, its kinds of work, and what is live where.
local gs = require "gpusim"
local native_report = require "gpusim.native.report"
local t = require "harness"
local vec = require "gpusim.vec"

local function survey(options) return native_report.survey(t.compile(gs.model(options)).program) end

local function nonzero(counts)
  local found = {}
  for kind, count in pairs(counts) do found[kind] = count > 0 and count or nil end
  return found
end

local function line_with(lines, text)
  for _, line in ipairs(lines) do
    if line.source:find(text, 1, true) then return line end
  end
end

local function names(line)
  local found = {}
  for i, value in ipairs(line.values) do
    found[i] = value.holder and value.holder .. "." .. value.name or value.name or "?"
  end
  table.sort(found)
  return table.concat(found, " ")
end

t.test("operations are counted by kind", function()
  local data = gs.array { type = "f32", shape = { 8 } }
  local found = survey { real = "f32", integrand = function(_, ctx)
    local u, v = ctx.rng:uniform(), ctx.rng:uniform()
    return math.exp(u * v) / (u + data:get(1))
  end }
  t.equal(found.hot_loop.kind, "sample")
  -- The third f32 operation is the test that the result is finite. The checks on the error bar pick
  -- a stripe by the row.
  t.equal(nonzero(found.operations), { draws = 2, f32 = 3, f32_functions = 2, loads = 1, i64 = 1,
    checks = 1, wide_totals = 1, reducer_adds = 1 })
  t.equal(found.f64_lines, {})
end)

t.test("the hot loop is the one whose operations run most often", function()
  local function hot_loop(first, second)
    return survey { integrand = function(_, ctx)
      local sum = 0
      for _ = 1, first do sum = sum + ctx.rng:uniform() end
      for _ = 1, 100 do
        for _ = 1, second do sum = sum * math.sin(ctx.rng:uniform()) end
      end
      return sum
    end }.hot_loop
  end
  local inner = hot_loop(5000, 200)
  t.equal({ inner.kind, inner.turns, inner.operations.f64_functions }, { "loop", 200, 1 })
  t.equal(hot_loop(1000000, 200).turns, 1000000)
end)

t.test("a step is hot with the loops in it", function()
  local loop = survey { step = function(_, ctx)
    repeat until math.sin(ctx.rng:uniform()) < 0.5
    return ctx.rng:uniform() < 0.9
  end }.hot_loop
  t.equal({ loop.kind, loop.operations.draws }, { "step", 2 })
end)

t.test("a tally's wide sum in a loop is no stray f64, but the model's own is", function()
  local function lines(start)
    return survey { real = "f32", reduce = { hits = gs.tally() }, integrand = function(_, ctx)
      local own = start(ctx.rng:uniform())
      while ctx.rng:uniform() < 0.9 do
        ctx.out.hits:add(ctx.rng:uniform())
        own = own + ctx.rng:uniform()
      end
      return own
    end }.f64_lines
  end
  t.equal(lines(gs.f32), {})
  local worst = lines(gs.f64)[1]
  t.equal({ worst.source, worst.hot_operations }, { "own = own + ctx.rng:uniform()", 2 })
end)

t.test("f64 work within a vector or from an array goes to the model's line", function()
  local data = gs.array { type = "f64", shape = { 8 } }
  local lines = survey { real = "f32", integrand = function(_, ctx)
    local scale = data:get(ctx.rng:integer(8))
    local v = vec(gs.f64(ctx.rng:uniform()), 0, 0)
    return (v + v):norm() * scale
  end }.f64_lines
  assert(line_with(lines, "data:get") and line_with(lines, ":norm()"))
  for _, line in ipairs(lines) do assert(line.file:find("survey.lua$"), line.file) end
end)

t.test("what only one branch reads is not live in the other", function()
  local lines = survey { reduce = { seen = gs.sum() }, integrand = function(_, ctx)
    local a, b = ctx.rng:uniform(), ctx.rng:uniform()
    if ctx.rng:uniform() < 0.5 then
      local c, d, e, f = ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform()
      ctx.out.seen:add(c * d * e * f)
    else
      ctx.out.seen:add(a * b)
    end
  end }.live_lines
  t.equal({ lines[1].registers, names(lines[1]) }, { 8, "c d e f" })
end)

t.test("what a later turn reads is live all through a loop", function()
  local lines = survey { real = "f32", integrand = function(_, ctx)
    local p = { x = ctx.rng:uniform(), y = ctx.rng:uniform() }
    local sum = 0
    while ctx.rng:uniform() < p.x * sum + p.y do
      local u, v, w = ctx.rng:uniform(), ctx.rng:uniform(), ctx.rng:uniform()
      sum = sum + u * v * w
    end
    return sum
  end }.live_lines
  t.equal(names(line_with(lines, "local u, v, w")), "p.x p.y sum u v w")
end)
