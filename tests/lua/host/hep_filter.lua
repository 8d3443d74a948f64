-- hep.filter, four-vectors and cuts, in plain Lua.
local gs = require "gpusim"
local hep = require "gpusim.hep"
local scattering = require "scattering"
local t = require "harness"

local function uniform(ctx) return ctx.rng:uniform() end

local function kept(values, source)
  return (hep.filter { terms = { "a", "b", "c" }, source = source or uniform, values = values })
end

t.test("tiny and negative terms survive, and zeros and rounding noise do not", function()
  t.equal(kept(function() return { 1, 1e-20, 0 } end), { "a", "b" })
  t.equal(kept(function() return { 0, 1, -0.5 } end), { "b", "c" })
  t.equal(kept(function() return { 1, -1, 0 } end), { "a", "b" })
  t.equal(kept(function(x) return { 1e-60 * x, 0, 1e-70 } end), { "a", "c" })
  t.equal(kept(function(x) return { x, (math.sqrt(x) ^ 2 - x) ^ 2, 0 } end), { "a" })
  t.equal(kept(function(x) return { 1, 0, x > 0.9 and 1 or 0 } end), { "a", "c" })
end)

t.test("a source may be a box, and may add to reducers", function()
  local box = gs.box { lo = { 2, -1 }, hi = { 3, 1 } }
  local function values(x) return { x[2], x[1] < 2 and 1 or 0, 1e-20 * x[1] } end
  t.equal(kept(values, box), { "a", "c" })
  t.equal(kept(values, function(ctx)
    ctx.out.drawn:add(ctx.weight)
    return (box(ctx))
  end), { "a", "c" })
end)

t.test("trial events that can tell nothing are refused", function()
  local function values(c) return { (1 + c[1]) ^ 2, (1 - c[1]) ^ 2, 0 } end
  t.fails(function() kept(values, function() return { 1 } end) end, "they are all the same")
  t.fails(function() kept(function() return { 0, 0, 0 } end) end, "every term is 0")
  t.fails(function() kept(function() return { 1, 0 / 0, 0 } end) end, "term 2 of trial event 1")
  t.fails(function() kept(function() return { 1 } end) end, "each of the 3 terms")
end)

t.test("trial events honour the parameters of draws, and name the draws that they lack", function()
  local function kept_from(source)
    return (hep.filter { terms = { "inside", "outside" }, source = source,
      values = function(x) return { 1, (x < 5 or x > 6) and 1 or 0 } end })
  end
  t.equal(kept_from(function(ctx) return ctx.rng:uniform(5, 6) end), { "inside" })
  t.equal(kept_from(function(ctx) return ctx.rng:normal(5.5, 0.01) end), { "inside" })
  t.equal(kept_from(function(ctx) return 5 + ctx.rng:exponential(0.01) end), { "inside" })
  t.fails(function() kept_from(function(ctx) return ctx.rng:gamma(2) end) end, "rng:gamma")
end)

local function helicities(name, defines, sqrts)
  return select(2, hep.squared { process = scattering.process(name, defines), sqrts = sqrts }).kept
end

t.test("each process keeps the helicities that it needs, and says so", function()
  t.equal(helicities("ee_mumu", {}, 1500), 4)
  t.equal(helicities("gg_tt", { top_width = 0 }, 1500), 12)
  assert(table.concat(t.notes):find("kept 12 of 16 helicity combinations", 1, true))
  t.equal(helicities("gg_tt", {}, 1500), 16)
  t.equal(helicities("gg_ttg", {}, 1500), 32)
end)

t.test("a list found for fixed beams is never used in another frame", function()
  local process = scattering.process("gg_tt", { top_width = 0 })
  local moved = scattering.boosted(scattering.two_body(1500, 0.6, 0.8, 173), 1, 0, 2)
  t.equal(helicities("gg_tt", { top_width = 0 }), 16)
  t.close(hep.squared { process = process } (moved), scattering.gg_tt(0.6, 1500))
  t.fails(function() hep.squared { process = process, sqrts = 1500 } (moved) end, "not the beams")
end)

t.test("loops over any of the helicities give the same sum", function()
  local process = scattering.process("gg_tt", { top_width = 0 })
  for _, loop in ipairs { { 1 }, { 3, 4 }, { 1, 2, 3, 4 } } do
    local squared = hep.squared { process = process, sqrts = 1500, loop = loop }
    t.close(squared(scattering.two_body(1500, 0.6, 0.8, 173)), scattering.gg_tt(0.6, 1500))
  end
end)

local p, q = hep.momentum(13, 3, 0, 4), hep.momentum(5, 0, 5, 0)

t.test("four-vectors", function()
  t.close({ p:mass(), p:length(), p:pt(), p:cos_theta(), p:eta(), p:rapidity(), q:phi(), p:dot(q) },
    { 12, 5, 3, 0.8, math.log(3), math.log(17 / 9) / 2, math.pi / 2, 65 })
  t.close(p:delta_r(q), math.sqrt(math.log(3) ^ 2 + (math.pi / 2) ^ 2))
  t.close(2 * p - q * 2 + -p, hep.momentum(3, 3, -10, 4))
  t.close(hep.momentum(12, 0, 0, 0):boost(p), p)
  t.close(q:boost(p):boost(p:reversed()), q)
  t.close(hep.momentum(1, 1e-9, 0, -1):eta(), -math.log(2e9))
end)

t.test("cuts", function()
  local function passes(...) return hep.cuts { ... } { p, q } end
  assert(passes() and passes({ "pt", of = 1, min = 2.9 }, { "energy", of = 2, max = 5.1 }))
  assert(not passes({ "pt", of = 1, min = 2.9 }, { "energy", of = 2, max = 4.9 }))
  assert(passes { "mass", of = { 1, 2 }, min = math.sqrt(273), max = math.sqrt(275) })
  assert(passes { "delta_r", of = { 2, 1 }, min = 1.9 })
  assert(not passes { "delta_r", of = { 2, 1 }, min = 2 })
  t.fails(function() passes { "rapidty", of = 1, min = 0 } end, "did you mean 'rapidity'")
  t.fails(function() passes { "pt", of = 3, min = 0 } end, "particle 3, but the event has 2")
  t.fails(function() passes { "pt", min = 0 } end, "`of` in cut 1")
  t.fails(function() passes { "pt", of = 1 } end, "needs a `min` or a `max`")
  t.fails(function() passes { "delta_r", of = 1, min = 1 } end, "two particles")
end)
