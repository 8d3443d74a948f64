-- The code that comes out: what unrolls, which checks stay, and how wide integers are.
local gs = require "gpusim"
local t = require "harness"

local PRIMES = { 2, 3, 5, 7, 11, 13, 17, 19 }

-- The sample's function, without comments.
local function code_of(integrand)
  local source = t.compile(gs.model { reduce = { out = gs.sum() }, nonfinite = "count",
    integrand = function(i, ctx) ctx.out.out:add(integrand(i, ctx.rng)) end }).source
  return source:gsub("//[^\n]*", ""):match("\nGS_FN gs_flow gs_sample%b()%s*(%b{})")
end

-- `counts` says how often each pattern occurs.
local function shaped(name, counts, integrand)
  t.test(name, function()
    local code, found = code_of(integrand), {}
    for pattern in pairs(counts) do found[pattern] = select(2, code:gsub(pattern, "")) end
    t.equal(found, counts, code)
  end)
end

local LOOP, DRAW, CHECK = "for %(;;%)", "gs_uniform", "return gs_fail"

local function summing(turns)
  return function(_, rng) local s = 0 for _ = 1, turns do s = s + rng:uniform() end return s end
end

shaped("a short loop unrolls", { [LOOP] = 0, [DRAW] = 6 }, summing(6))
shaped("a loop of 4,000 turns stays a loop", { [LOOP] = 1, [DRAW] = 1, i64 = 0 }, summing(4000))
shaped("short loops do not multiply", { [LOOP] = 1, [DRAW] = 16 }, function(i, rng)
  local s = 0
  for _ = 1, 16 do s = s + summing(16)(i, rng) end
  return s
end)
shaped("a test of |x| bounds x on both sides", { [CHECK] = 0 }, function(_, rng)
  local x = math.tan(3 * rng:uniform())
  return math.abs(x) < 4 and PRIMES[math.floor(x) + 5] or 0
end)
shaped("but not where it fails", { [CHECK] = 2 }, function(_, rng)
  local x = math.tan(3 * rng:uniform())
  return math.abs(x) < 4 and 0 or PRIMES[math.floor(x) + 5]
end)
shaped("a float that a loop only replaces keeps its bounds", { [CHECK] = 0 }, function(_, rng)
  local x, sum = 1.5, 0
  for _ = 1, 100 do
    sum = sum + PRIMES[math.floor(x)] * 0.5
    if rng:uniform() < 0.5 then x = 1.5 + 6 * rng:uniform() end
  end
  return sum
end)
shaped("gs.unroll unrolls", { [LOOP] = 0, [DRAW] = 40 }, function(_, rng)
  local s = 0
  for _ in gs.unroll(1, 40) do s = s + rng:uniform() end
  return s
end)
shaped("work on constants is done at once", { [LOOP] = 0, ["50005000"] = 1 }, function()
  local s = 0
  for k = 1, 10000 do s = s + k end
  return s
end)
shaped("a small list stays in registers", { [LOOP] = 0, lists = 0 }, function(_, rng)
  local x, s = {}, 0
  for k = 1, 30 do x[k] = rng:uniform() end
  for k = 1, 30 do s = s + x[k] * x[31 - k] end
  return s
end)
shaped("a loop fills a long list", { [LOOP] = 1, [DRAW] = 1, ["path_list%d%[4000%]"] = 1 },
  function(i, rng)
    local path = {}
    for _ = 1, 4000 do table.insert(path, rng:uniform()) end
    return path[i % 4000 + 1]
  end)
shaped("so does one that may return", { [LOOP] = 1, [DRAW] = 1, ["bool hits_list"] = 1 },
  function(i, rng)
    local hits = {}
    for k = 1, 300 do hits[k] = rng:uniform() < 0.01 if hits[k] and k > i then return 0 end end
    return hits[i % 300 + 1] and 1 or 2
  end)
shaped("a lattice is one array", { ["_list%d%[400%]"] = 1, [CHECK] = 0, ["goto"] = 0 },
  function(i, rng)
    local spins = {}
    for row = 1, 20 do spins[row] = {} for column = 1, 20 do spins[row][column] = 1 end end
    spins[rng:integer(20)][rng:integer(20)] = -1
    return spins[i % 20 + 1][rng:integer(20)]
  end)

shaped("rows of draws are filled by loops", { [DRAW] = 16, ["_list%d+%[256%];"] = 1 },
  function(i, rng)
    local cells = {}
    for row = 1, 16 do cells[row] = {} for k = 1, 16 do cells[row][k] = rng:uniform() end end
    return cells[i % 16 + 1][i % 15 + 1]
  end)

shaped("an index of unknown range is checked", { [CHECK] = 1 }, function(i) return PRIMES[i] end)
shaped("indices of known range are not", { [CHECK] = 0 }, function(i, rng)
  local s = PRIMES[i % 8 + 1] + PRIMES[rng:integer(8)] + PRIMES[math.min(i, #PRIMES)]
  if i <= 8 then s = s + PRIMES[i] end
  return s + PRIMES[math.floor(rng:uniform() * 7.5) + 1] + 100 // (i % 3 + 1)
end)
shaped("gs.i32 narrows", { [CHECK] = 1, gs_mul = 0, gs_floor_div = 0, ["i32 k_"] = 1 }, function(i)
  local k = gs.i32(i) // 1000
  return k * 3 + k
end)
shaped("vec leaves only arithmetic, under Lua's names", { ["double length_"] = 1, ["{"] = 1 },
  function(_, rng)
    local v = require "gpusim.vec" (rng:uniform(), rng:uniform(), 1)
    local length = v:cross(-v * 2 + 1):dot(v) + 1
    return length * length
  end)

t.test("50 values of a param share one kernel", function()
  local scale = gs.param("scale", 1)
  local model = gs.model { samples = 1, integrand = function() return scale() end }
  local loads = t.session.loads.cached + t.session.loads.compiled
  for k = 1, 50 do t.equal(gs.run(model, { params = { scale = k } }).integral.value, k) end
  t.equal(t.session.loads.cached + t.session.loads.compiled, loads + 1)
end)

t.test("a wide box is a loop, and gives the same numbers", function()
  local function model_keys(dim, real, sampler)
    local lo, hi = {}, {}
    for i = 1, dim do lo[i], hi[i] = (i % 5 - 3) / 2, (i % 5 - 1) / 2 end
    return { samples = 32, real = real, sampler = sampler, source = gs.box { lo = lo, hi = hi },
      integrand = function(x)
        local sum = 0
        for i = 1, #x do sum = sum + i * x[i] ^ 2 end
        return sum
      end }
  end
  local function draws_in_code(dim)
    return select(2, t.compile(gs.model(model_keys(dim))).source:gsub(DRAW, ""))
  end
  t.equal(draws_in_code(4096), draws_in_code(100))
  for _, keys in ipairs { model_keys(100), model_keys(100, "f32"),
    model_keys(100, "f64", gs.sobol { dim = 3 }) } do
    local expected = t.with({ backend = "lua" }, function() return t.run(keys) end)
    local tolerance = keys.real == "f32" and 1e-5 or 1e-12
    t.close(t.run(keys).integral.value, expected.integral.value, tolerance)
  end
end)

t.test("hundreds of draws are calls, and give the same numbers", function()
  local keys = { samples = 20, tuning = { simd = false }, integrand = function(_, ctx)
    local s = 0
    for k in gs.unroll(1, 70) do s = s + k * ctx.rng:normal() end
    return s
  end }
  assert(t.compile(gs.model(keys)).source:find("GS_CALLED_FN gs_words", 1, true))
  local expected = t.with({ backend = "lua" }, function() return t.run(keys) end)
  t.close(t.run(keys).integral.value, expected.integral.value, 1e-11)
end)
