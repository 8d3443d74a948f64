-- Samples that meet in a cell of an array: the `lua` back end's value, or an error.
local gs = require "gpusim"
local t = require "harness"

local ROWS = 5000

local function run(array, integrand, samples)
  return t.run { samples = samples or ROWS, integrand = integrand, reduce = { a = array } }
end

local function line_of(f) return debug.getinfo(f, "S").linedefined end

t.test("a race is an error that names the line and points to a reducer", function()
  local a = gs.array { shape = { ROWS + 1 } }
  local grid = gs.array { type = "u8", shape = { ROWS, 2, 3 }, layout = "soa" }
  local places = gs.array { type = "i32", shape = { ROWS }, fill = function(i) return i end }
  places:set(ROWS, 7) -- the only two samples that meet lie far apart
  local stride = gs.param("stride", 0, "i32")
  for _, case in ipairs {
    { a, function(_, ctx) local k = ctx.rng:integer(4) a:set(k, a:get(k) + 1) end },
    { a, function(i) a:set(places:get(i), i) end, "cell 7 of 'a'" },
    { a, function(i) a:set(1, i) end, "cell 1 of 'a'" },
    { a, function(i) a:set(i + 1, a:get(i) + 1) end },
    { a, function(i) a:set(i, a:get(ROWS + 1 - i) + 1) end },
    { a, function(i) a:set(i // 2 + 1, i) end },
    { a, function(i) a:set(i % 4999 + 1, i) end, "cell 2 of 'a'" },
    { a, function(i) a:set(i * stride() + 1, i) end },
    { a, function(i) for k = 0, 1 do a:set(i + k, k) end end },
    { a, function(i) if i <= 40 then for k = 0, 100 do a:set(100 * i + k, k) end end end },
    { a, function(i) a:set(1, i) a:set(1, 0) end },
    { a, function(i) if i == 9 then a:set(2, -1) end return a:get(2) end, "cell 2 of 'a'" },
    { a, function(i) a:set(3, i == 4000 and -0.0 or 0.0) end, "cell 3 of 'a'" },
    { grid, function(i) grid:set(i // 4 + 1, 2, i % 3 + 1, i % 256) end, ", 2, ...} of 'a'" },
  } do
    if t.backend == "lua" then
      run(case[1], case[2])
    else
      t.fails(function() run(case[1], case[2]) end, ("races.lua:%d:"):format(line_of(case[2])),
        "would depend on their order", "reducer", case[3])
    end
  end
end)

t.test("the lua back end takes the samples in order", function()
  local a = gs.array { shape = { 4 } }
  t.with({ backend = "lua" }, function()
    run(a, function(_, ctx) local k = ctx.rng:integer(4) a:set(k, a:get(k) + 1) end)
  end)
  t.equal(a:sum(), ROWS)
end)

t.test("lanes of one row, and steps of a walk, can race too", function()
  if t.backend == "lua" then return end
  local a = gs.array { shape = { 50 } }
  t.fails(function()
    run(a, function(row, ctx) a:set(row, ctx.lane) end,
      gs.segments { offsets = { 0, 20, 50 }, lanes = 2 })
  end, "several samples use cell")
  t.fails(function()
    t.run { samples = 50, reduce = { a = a }, source = function() return { left = 5 } end,
      step = function(s, ctx)
        a:set(ctx.rng:integer(50), ctx.index)
        s.left = s.left - 1
        return s.left > 0
      end }
  end, "several samples use cell")
end)

t.test("a scatter through a permutation works, launch after launch", function()
  local a, shift = gs.array { type = "i64", shape = { ROWS } }, gs.param("shift", 0, "i32")
  local model = gs.model { samples = ROWS, reduce = { a = a }, integrand = function(i)
    local k = (7 * i + shift()) % ROWS + 1
    a:set(k, a:get(k) + k)
    a:set(k, a:get(k) + 1)
  end }
  for by = 1, 3 do gs.run(model, { params = { shift = by } }) end
  for k = 1, ROWS do t.equal(a:get(k), 3 * (k + 1)) end
end)

t.test("many samples may write one value to a cell", function()
  local flags = gs.array { type = "u8", shape = { 4 } }
  run(flags, function(_, ctx) flags:set(ctx.rng:integer(3), 1) end)
  t.equal(flags, { 1, 1, 1, 0 })
  local halves = gs.array { type = "f32", shape = { 4 } }
  run(halves, function(_, ctx)
    local k = ctx.rng:integer(3)
    halves:set(k, k / 2)
  end)
  t.equal(halves, { 0.5, 1, 1.5, 0 })
end)

t.test("many samples may read what none changes", function()
  local spins = gs.array { type = "i32", shape = { 2 * ROWS + 1 }, fill = function(i) return i end }
  run(spins, function(i) spins:set(2 * i, spins:get(2 * i - 1) * spins:get(2 * i + 1)) end)
  t.equal({ spins:get(2), spins:get(3), spins:get(2 * ROWS) }, { 3, 3, 4 * ROWS * ROWS - 1 })

  local bodies = gs.array { fields = { { "mass", "u8" }, { "pull", "f64" } }, shape = { ROWS },
    fill = function(i) return { mass = i % 7, pull = 0 } end }
  run(bodies, function(i)
    bodies:set(i, { mass = bodies:get(i).mass, pull = bodies:get(i % ROWS + 1).mass })
  end)
  for i = 1, ROWS do t.equal(bodies:get(i).pull, (i % ROWS + 1) % 7) end
end)

t.test("a sample's own cells cost no check", function()
  local a, grid = gs.array { shape = { 1 << 20 } }, gs.array { shape = { 1000, 1000 } }
  local offset, width = gs.param("offset", 0, "i32"), gs.param("width", 10, "i32")
  local function shadows(integrand, keys)
    keys = keys or {}
    keys.integrand, keys.reduce = integrand, { a = a, grid = grid }
    return t.compile(gs.model(keys)).shadow_count
  end
  for _, integrand in ipairs {
    function(i) a:set(i, a:get(i) + 1) end,
    function(i) a:set(offset() + 1000 - i, i) end,
    function(i) for k = 0, 2 do a:set(3 * i - k, a:get(3 * i) + k) end end,
    function(i) for k = 1, 100 do a:set((i - 1) * 100 + k, k) end end,
    function(i, ctx) grid:set(ctx.rng:integer(1000), i, grid:get(1, i)) end,
    function(i) grid:set((i - 1) // 1000 + 1, (i - 1) % 1000 + 1, i) end,
    function(i) grid:set(i % 64 + 1, i // 64 + 1, i) end,
    function(i) grid:set(i // width() + 1, i % width() + 1, i) end,
    function(i) grid:set(i // 10 // 7 + 1, i % 10 * 7 + i // 10 % 7 + 1, i) end,
    function(i) if i % 3 == 0 then a:set(2 * i, 1) else a:set(2 * i + 1, 2) end end,
    function(_, ctx) a:set(ctx.rng:integer(10), offset()) end,
    function(i) return a:get(i % 3 + 1) end,
  } do
    t.equal(shadows(integrand), 0, "line " .. line_of(integrand))
  end
  local rows = gs.segments { offsets = { 0, 10 }, lanes = 4 }
  t.equal(shadows(function(i, ctx) grid:set(i, ctx.lane, i) end, { samples = rows }), 0)
  t.equal(shadows(function(i, ctx) a:set(4 * i + ctx.lane, i) end, { samples = rows }), 0)
  t.equal(shadows(function(i, ctx) a:set(3 * i + ctx.lane, i) end, { samples = rows }), #a)
end)
