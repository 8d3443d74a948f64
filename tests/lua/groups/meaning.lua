-- Samples that run side by side do what they do in the Lua interpreter.
local compile = require "gpusim.compile"
local gs = require "gpusim"
local t = require "harness"

local function grouped(keys)
  local model = gs.model(keys)
  assert(compile.model(t.session, model).source:find("// SIMD: yes", 1, true),
    "it does not run in groups")
  return model
end

local function agree(model, options)
  local actual = t.as_lists(gs.run(model, options))
  t.close(actual, t.as_lists(t.with({ backend = "lua" }, function()
    return gs.run(model, options)
  end)), 1e-11)
end

local WEIGHTS = { 0.5, 2, 3.25, 7, 11 }

-- Lanes part and meet again, and have drawn different amounts when they do.
local function wandering(_, ctx)
  local rng, sum = ctx.rng, 0.0
  local u = rng:uniform()
  if u < 0.1 then return -1 end
  if u < 0.4 then
    sum = rng:normal()
  elseif u < 0.6 then
    sum = WEIGHTS[rng:integer(#WEIGHTS)] + rng:exponential() + rng:uniform()
  end
  for turn = 1, 20 do
    local tries, v = 0, rng:uniform()
    while v > 0.6 do tries, v = tries + 1, rng:uniform() end
    if tries == 1 then goto continue end
    if tries > 3 then return sum + 100 * turn end
    sum = sum + v * tries
    if sum > 3 then break end
    ::continue::
  end
  return sum + rng:uniform()
end

local GENERATORS = { { rng = "philox", rng_bits = 32 }, { rng = "philox7" }, { rng = "xoshiro" } }

for _, keys in ipairs(GENERATORS) do
  t.test(("each lane draws its own numbers from %s, %d bits"):format(keys.rng, keys.rng_bits or 52),
    function()
      local out = gs.array { type = "f64", shape = { 9001 } }
      keys.samples, keys.reduce, keys.seed = 9001, { out = out }, 0x123456789a
      keys.integrand = function(i, ctx) out:set(i, wandering(i, ctx)) end
      agree(grouped(keys), { stream = 3 })
    end)
end

local function all_reducers(per)
  return {
    count = gs.count { per = per }, sum = gs.sum { per = per }, whole = gs.sum { per = per },
    least = gs.min { per = per }, last = gs.max { per = per }, mean = gs.mean { per = per },
    tally = gs.tally { per = per }, few = gs.sum { shape = { 3 } },
    bins = gs.histogram { bins = 7, lo = -1, hi = 1, per = per },
    best = gs.reducer { per = per, identity = { x = -math.huge, i = 0 },
      combine = function(a, b) return a.x > b.x and a or b end },
  }
end

local function feed_all(i, ctx)
  local x, out = ctx.rng:normal() + ctx.lane, ctx.out
  if x > 2 then return 0 end
  out.count:add()
  out.sum:add(x)
  out.whole:add(i * i + ctx.segment)
  out.least:add(x)
  out.last:add(-i)
  out.mean:add(x + 1000)
  out.tally:add(x)
  out.few:add(i // 32 % 3 + 1, i % 32)
  out.bins:add(x)
  out.best:add { x = x, i = i }
  return x + ((i - 1) >> 5) + (i - 1) // 64 + ((i - 1) >> 4)
end

t.test("reducers take just the active lanes, for any count", function()
  local model = grouped { integrand = feed_all, reduce = all_reducers() }
  for _, samples in ipairs { 1, 2, 31, 32, 33, 255, 1000, 8191, 8225 } do
    agree(model, { samples = samples, stream = 0 })
  end
end)

t.test("groups keep within their segments", function()
  local offsets = { 0 }
  for i, length in ipairs { 0, 1, 7, 8, 31, 32, 33, 0, 40, 9000, 3, 64 } do
    offsets[i + 1] = offsets[i] + length
  end
  agree(grouped { samples = gs.segments { offsets = offsets, lanes = 2 },
    integrand = function(i, ctx) feed_all(i, ctx) end, reduce = all_reducers("segment") },
    { stream = 0 })
  agree(grouped { samples = gs.segments { offsets = { 0, 2, 9, 40, 72, 9000 } },
    integrand = feed_all, reduce = all_reducers() }, { stream = 0 })
end)

t.test("idle lanes neither load, divide, convert nor store", function()
  local data = gs.array { type = "i64", shape = { 5 }, fill = function(i) return i - 3 end }
  local out = gs.array { type = "f64", shape = { 200 }, fill = -1 }
  agree(grouped { samples = 200, reduce = { out = out }, integrand = function(i, ctx)
    local far, list = i % 3 == 0 and 1 << 40 or 1, { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
    local place = (i % 5 + 1) * far
    if place > 5 then return end
    local divisor = data:get(place)
    if divisor == 0 then return end
    for k = 1, 20 do
      if ctx.rng:uniform() < 0.5 then list[k % 12 + 1] = list[(k + i) % 12 + 1] + k end
    end
    out:set(i, math.mininteger // divisor % 7 + math.floor(10 / divisor) + WEIGHTS[place]
      + list[place])
  end }, { stream = 0 })
end)

t.test("the lowest sample's first failure is reported", function()
  local early, late = gs.param("early", 0, "i64"), gs.param("late", 0, "i64")
  local nan = gs.param("nan", 0, "i64")
  local model = grouped { samples = 20000, integrand = function(i, ctx)
    assert(i ~= early(), "early")
    for turn = 1, 20 do
      if i % 20 == turn - 1 and i == late() then error("late in turn " .. turn) end
    end
    return i == nan() and math.sqrt(-ctx.rng:uniform()) or 1
  end }
  for _, case in ipairs { { 70, 69, 68, "(sample 68" }, { 70, 66, 80, "turn 7 (sample 66" },
    { 65, 66, 67, "early (sample 65" }, { 96, 96, 96, "early (sample 96" },
    { 0, 0, 20000, "(sample 20000" }, { 19000, 5000, 0, "turn 1 (sample 5000" } } do
    local params = { early = case[1], late = case[2], nan = case[3] }
    t.fails(function() gs.run(model, { params = params }) end, case[4])
  end
end)

t.test("random integers have any size", function()
  local counts = { 1, 6, (1 << 32) - 1, 1 << 32, (1 << 32) + 1, math.maxinteger }
  local out = gs.array { type = "i64", shape = { 200 } }
  local model = grouped { samples = 200, reduce = { out = out },
    integrand = function(i, ctx) out:set(i, ctx.rng:integer(counts[i % #counts + 1])) end }
  local function drawn() return gs.run(model, { stream = 0 }).out.value:tolist() end
  t.equal(drawn(), t.with({ backend = "lua" }, drawn))
end)

t.test("division by a constant floors at any size", function()
  local numbers = { 0, 1, -1, 17, -18, -19, (1 << 31) - 1, -(1 << 31), 1 << 31, -(1 << 31) - 1,
    (1 << 32) + 5, -(1 << 32) + 5, math.maxinteger, math.mininteger }
  local given = gs.array { type = "i64", shape = { #numbers }, fill = numbers }
  local out = gs.array { type = "i64", shape = { #numbers, 4 } }
  local function quotients(x) return { x // 18, x % 18, x // 0x7fffffff, x % 0x7fffffff } end
  gs.run(grouped { samples = #numbers, reduce = { out = out }, integrand = function(i)
    for k, value in ipairs(quotients(given:get(i))) do out:set(i, k, value) end
  end })
  for i, row in ipairs(out:tolist()) do t.equal(row, quotients(numbers[i])) end
end)
