-- What cannot be differentiated is refused with its line, and what only looks so is not.
local complex = require "gpusim.complex"
local gs = require "gpusim"
local t = require "harness"

t.session.settings.backend = "lua" -- the compiler decides for it too

local p = gs.param("p", 0.5)
local PRELUDE = "local gs, p, cells, complex = ...\n"
  .. "return function(i, ctx) local x = p() * ctx.rng:uniform()\n"

local function run(body, keys)
  local cells = gs.array { shape = { 4 } }
  keys = keys or {}
  keys.integrand = assert(load(PRELUDE .. body .. "\nend", "@model.lua"))(gs, p, cells, complex)
  keys.samples, keys.derivatives = 4, { "p" }
  keys.reduce = { bins = gs.histogram { bins = 2, lo = 0, hi = 1 }, count = gs.count(),
    total = gs.tally(), cells = cells, mean = gs.mean() }
  return t.run(keys)
end

-- A "!" in the one-line body marks the column that the message must point at.
local function refused(marked, ...)
  local parts = { ... }
  t.test(marked, function()
    local column, body = marked:find("!", 1, true), marked:gsub("!", "", 1)
    t.fails(function() run(body) end, ("model.lua:3:%d: "):format(column), table.unpack(parts))
  end)
end

local function jump(marked, what)
  refused(marked, "the param 'p' reaches " .. (what or "a comparison"), "gs.detach", "ctx:score")
end

jump("return x !> 0.2 and 1 or 0")
jump("if x !== 0.2 then return 1 end return x")
jump("if ctx.rng:uniform() !< p() then ctx.out.total:add(1) end")
jump("if x !< 0.2 then ctx.out.bins:add(0.5) end")
jump("local n = 0 while x !< 1 do x, n = x + 0.1, n + 1 end return n")
jump("local u repeat u = ctx.rng:uniform() until u !< p() return u")
jump("for k = 1, i do ctx.out.total:add(1) if x !> 0.2 then break end end")
jump("for k = 1, i do if k > 2 then return 1 end if x !> 0.2 then break end end")
jump("local l = {0,0,0,0,0,0,0,0,0} if x !> 0.2 then l[i] = 1 end return l[ctx.rng:integer(9)]")
jump("return gs.noinline(function(y) return y !< 0.1 end)(x) and 2 or 1")
jump("if x !< 0.1 then cells:set(i, 1) end")
jump("ctx:score(x !< 0.1 and p() or -p()) return 1")
jump("return gs.!isfinite(math.log(x - 0.1)) and 1 or 0")
jump("return gs.!isnan(math.sqrt(x - 0.1)) and 1 or 0")
jump("return math.!floor(x)", "a `floor`")
jump("return x !// 0.1", "a `floor`")
jump("return x !% 0.1", "a remainder")
jump("return gs.!copysign(1, x - 0.1)", "the sign of `copysign`")
jump("x = x - 0.1 return x !/ math.abs(x)", "a sign")
jump("return gs.!i32(p() * 2) + i", "a conversion to an integer")
jump("ctx.out.bins:!add(x)", "a histogram's bin")
refused("cells:!set(i, x)", "the array 'cells' cannot keep its derivative", "gs.detach")
refused("ctx:score(x) cells:set(i, cells:!get(i) + 1)", "carries state from launch to launch")
refused("ctx.out.bins:add(0.5) ctx:!score(x)", "comes too late for the add at model.lua:3:14")

local function passes(body, slope)
  t.test(body, function() t.close(run(body).integral.derivatives.p.value, slope) end)
end

passes("assert(p() > 0 and x < 1, 'range') return 3 * p()", 3)
passes("if p() < 0 or x > 1 then print(x) error('range ' .. x) end return 3 * p()", 3)
passes("if p() > 0 and x < 1 then return 3 * p() else error('range') end", 3)
passes("assert(gs.isfinite(x) and not gs.isnan(x)) if x < math.huge then return p() end", 1)
passes("if x < 0.2 then ctx.out.count:add() end ctx.out.mean:add(x) return p()", 1)
passes("return math.min(p(), 1) + math.max(p(), 1) + 4 * math.abs(-p())", 5)
passes("cells:set(i, gs.detach(x)) return p() * gs.detach(p)", 0.5)
passes("return gs.detach(p() > 0) and p() * gs.detach { { p() } }[1][1] or 0", 0.5)
passes("ctx.out.total:add(2) ctx:score(3 * p()) return 2", 6)
passes("for _ = 1, 2 do ctx:score(p()) ctx.out.bins:add(0.5) end return 1", 2)
passes("return type(p()) == 'number' and math.type(p()) == 'float' and tonumber(p())", 1)

passes("return math.atan(p() - 0.5, 2) + math.atan(-1, -p())", 0.5 - 1 / 1.25)
passes("return complex(-p(), 0):sqrt().im + complex(-1, 2 * p()):log().im", 0.5 ^ 0.5 - 1)

t.test("a single cell takes the score that comes after its add", function()
  t.close(run("ctx.out.total:add(2) ctx:score(3 * p())").total.derivatives.p.value, 6)
end)

t.test("what is not finite fails the run", function()
  t.fails(function() run("return math.sqrt(p() - 0.5)") end,
    "the derivative of 'integral' by 'p' is inf", "sample 1")
  t.fails(function() run("return 1 / (1 + 1 / (p() - 0.5))") end, "which is not finite")
  t.fails(function() run("return math.log(-x)", { nonfinite = "count" }) end,
    "it cannot be left out")
end)

t.test("the functions that dual numbers replace come back, also after a failure", function()
  local before = { type, math.exp, gs.erf }
  t.fails(function() run("assert(i < 2, 'stop') return x") end, "stop")
  t.equal({ type, math.exp, gs.erf }, before)
end)

t.test("only float params can be named", function()
  local whole, fixed = gs.param("whole", 1, "i32"), gs.const("fixed", 1.0)
  local function named(names)
    local function integrand() return whole() * fixed end
    return function() gs.model { derivatives = names, integrand = integrand } end
  end
  t.fails(named { "q" }, "no such gs.param", "derivatives.lua:")
  t.fails(named { "whole" }, "an integer (i32)")
  t.fails(named { "fixed" }, "is a gs.const")
  t.fails(named "p", "must be a list of names")
  t.fails(named { p }, "takes the names of params")
  t.fails(function()
    t.run { derivatives = { "p" }, source = function(ctx) ctx.out.sum:add(p()) end,
      reduce = { sum = gs.sum() } }
  end, "no result", "only `integral`, tallies")
end)
