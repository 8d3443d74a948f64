-- gs.collect and gs.stack.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local N = variants.size(300, 5000, 400000)
local FIELDS = { { "id", "i64" }, { "turn", "u8" }, { "x", "f32" }, { "y", "f64" } }

-- Sample i adds i % 3 records.
local function collector(options, walks)
  options.fields = FIELDS
  local function add(s, ctx)
    if s.turn >= ctx.index % 3 then return false end
    s.turn = s.turn + 1
    ctx.out.found:add { id = ctx.index, turn = s.turn, x = ctx.index / 3, y = ctx.index / 3 }
    return true
  end
  return gs.model {
    samples = N,
    source = function() return { turn = 0 } end,
    step = walks and add,
    integrand = not walks and function(s, ctx) repeat until not add(s, ctx) end,
    reduce = { found = gs.collect(options) },
  }
end

local function expected_records(...)
  local e = { id = {}, turn = {}, x = {}, y = {} }
  for _, samples in ipairs { ... } do
    for i = 1, samples do
      for turn = 1, i % 3 do
        local at = #e.id + 1
        e.id[at], e.turn[at], e.x[at], e.y[at] = i, turn, gs.f32(i / 3), i / 3
      end
    end
  end
  return { value = e, count = #e.id }
end

t.test("records come in sample order, and a sample's in the order it added them", function()
  local expected = expected_records(N)
  for _, walks in ipairs { false, true } do
    local found = gs.run(collector({ capacity = expected.count }, walks)).found
    t.equal(found.count, expected.count)
    for name, column in pairs(expected.value) do
      local actual = found.value[name]:tolist()
      for i, value in ipairs(column) do assert(actual[i] == value, name) end
    end
    t.equal({ found.value.turn.type, found.value.x.type }, { "u8", "f32" })
  end
end)

t.test("accumulate appends, a plain launch starts anew, and overflow fails", function()
  local model = collector { capacity = 100 }
  t.equal(gs.run(model, { samples = 50 }).found, expected_records(50))
  t.equal(gs.run(model, { samples = 20, accumulate = true }).found, expected_records(50, 20))
  t.equal(gs.run(model, { samples = 4 }).found, expected_records(4))
  t.fails(function() gs.run(model, { samples = 100 }) gs.run(model, { samples = 102 }) end,
    "'found'", "102 records", "capacity is 100", "drop")
end)

t.test("dropping keeps whole records in order, and counts the rest", function()
  local found = gs.run(collector { capacity = 100, overflow = "drop" }, { samples = 300 }).found
  t.equal({ found.count, found.dropped, #found.value.id }, { 300, 200, 100 })
  for i = 1, 100 do
    t.equal(found.value.y:get(i), found.value.id:get(i) / 3)
    assert(i == 1 or found.value.id:get(i) >= found.value.id:get(i - 1))
  end
end)

t.test("a collector that grows keeps every record, from launch to launch", function()
  local model = collector({ capacity = 30, overflow = "grow" }, true)
  t.equal(gs.run(model, { samples = 900 }).found, expected_records(900))
  t.equal(gs.run(model, { samples = 2000, accumulate = true }).found, expected_records(900, 2000))
  t.equal(gs.run(model, { samples = 4 }).found, expected_records(4))
end)

t.test("a collector that grows keeps every record when its first samples mislead", function()
  local function ids() return gs.collect { fields = { { "id", "i32" } }, capacity = 1000,
    overflow = "grow" } end
  local model = gs.model {
    integrand = function(i, ctx)
      if i > 1000 then ctx.out.late:add { id = i } end
      for k = 1, i <= 1000 and 3 or 0 do ctx.out.early:add { id = 3 * (i - 1) + k } end
      ctx.out.total:add(i)
    end,
    reduce = { late = ids(), early = ids(), total = gs.sum() },
  }
  local late, early = {}, {}
  for launch = 1, 2 do
    local results = gs.run(model, { samples = 5000, accumulate = launch > 1 })
    for id = 1001, 5000 do late[#late + 1] = id end
    for id = 1, 3000 do early[#early + 1] = id end
    t.equal(results.late.value.id, late)
    t.equal(results.early.value.id, early)
    t.equal(results.total.value, launch * 5000 * 5001 / 2)
  end
end)

t.test("samples that write an array are never repeated for their records", function()
  if t.backend == "lua" then return end -- which has room for any number
  local visits = gs.array { shape = { 100 } }
  t.fails(function()
    t.run { samples = 100,
      integrand = function(i, ctx)
        visits:set(i, visits:get(i) + 1)
        for _ = 1, 3 do ctx.out.many:add { id = i } end
      end,
      reduce = { visits = visits,
        many = gs.collect { fields = { { "id", "i32" } }, capacity = 100, overflow = "grow" } } }
  end, "'many'", "300 records", "raise the capacity")
end)

t.test("lanes come in order, and a collector may stay empty", function()
  local function ids() return gs.collect { fields = { { "id", "i32" } }, capacity = 9 } end
  local results = t.run {
    samples = gs.segments { offsets = { 0, 1, 3 }, lanes = 3 },
    integrand = function(row, ctx)
      ctx.out.all:add { id = 10 * row + ctx.lane }
      if row > 5 then ctx.out.none:add { id = row } end
    end,
    reduce = { all = ids(), none = ids(), unused = ids() },
  }
  t.equal(results.all.value.id, { 11, 12, 13, 21, 22, 23, 31, 32, 33 })
  local empty = { value = { id = {} }, count = 0 }
  t.equal({ results.none, results.unused }, { empty, empty })
end)

-- A particle of energy e > 1 splits into e // 2 and the rest, so it ends as e particles of 1.
local PARTICLE = { fields = { { "energy", "i32" }, { "share", "f64" } }, capacity = 8 }

local function start(pending, ctx)
  assert(pending:empty() and pending:pop() == nil)
  pending:push { energy = ctx.index % 50 + 1, share = 1 }
  return pending
end

local function split(pending, ctx)
  local particle = pending:pop()
  if not particle then return false end
  local energy, half = particle.energy, particle.share / 2
  if energy == 1 then
    ctx.out.leaves:add()
    ctx.out.shares:add(particle.share)
  else
    pending:push { energy = energy // 2, share = half }
    pending:push { energy = energy - energy // 2, share = half }
    ctx.out.deepest:add(#pending)
  end
  return true
end

local captured = gs.stack(PARTICLE)
for name, keys in pairs {
  ["made in the integrand"] = { integrand = function(_, ctx)
    local pending = start(gs.stack(PARTICLE), ctx)
    while pending:size() > 0 do split(pending, ctx) end
  end },
  ["made in the source and used in step"] = {
    source = function(ctx) return { pending = start(gs.stack(PARTICLE), ctx) } end,
    step = function(s, ctx) return split(s.pending, ctx) end,
  },
  ["captured"] = {
    source = function(ctx) start(captured, ctx) end,
    step = function(_, ctx) return split(captured, ctx) end,
    integrand = function() captured:push { energy = 1, share = 0 } end,
  },
} do
  t.test("a stack " .. name, function()
    keys.samples = N
    keys.reduce = { leaves = gs.count(), shares = gs.sum(), deepest = gs.max() }
    t.equal(t.run(keys), { leaves = { value = N // 50 * 1275 }, shares = { value = N },
      deepest = { value = 7 } })
  end)
end

t.test("a stack copies, rounds to its types, and fails when it is full", function()
  local depth = gs.param("depth", 3, "i32")
  local model = gs.model {
    samples = 10,
    integrand = function(i, ctx)
      local pending, record = ctx.out.pending, { x = 0 }
      for k = 1, i == 7 and depth() or 3 do
        record.x = k / 10
        pending:push(record)
      end
      for k = 1, 3 do ctx.out.popped:add(k, pending:pop().x) end
    end,
    reduce = { popped = gs.max { shape = { 3 } },
      pending = gs.stack { fields = { { "x", "f32" } }, capacity = 3 } },
  }
  t.equal(gs.run(model), { popped = { value = { gs.f32(0.3), gs.f32(0.2), gs.f32(0.1) } } })
  t.fails(function() gs.run(model, { params = { depth = 4 } }) end, "collect_and_stack.lua:",
    "stack is full", "capacity of 3", "sample 7")
  t.fails(function() captured:push { energy = 1, share = 1 } end, "only inside a kernel")
end)
