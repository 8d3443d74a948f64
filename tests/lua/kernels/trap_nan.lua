-- --trap-nan names the first operation that makes a NaN, with its operands.
local gs = require "gpusim"
local t = require "harness"
local vec = require "gpusim.vec"

local chosen, huge = gs.param("chosen", 0), gs.param("huge", math.huge)

local function line_of(f) return debug.getinfo(f, "S").linedefined end

-- `x` is 4 - i, so each makes its first NaN in sample 4 or 5.
local CASES = {
  { function(x) return 2 * math.sqrt(x + 0.75) + 1 end, "sqrt(-0.25)", 5 },
  { function(x) return math.log(x + 0.5) * 2 end, "log(-0.5)", 5 },
  { function(x) return math.acos((x - 3) / 3) + 1 end, "acos(-1.3333333333333)", 5 },
  { function(x) return (x + 0.5) ^ 0.5 end, "(-0.5) ^ 0.5", 5 },
  { function(x) return (x * 8) ^ (x / 4) end, "(-8) ^ -0.25", 5 },
  { function(x) x = x / (x * 3) return x end, "0 / 0", 4 },
  { function(x) return x // x end, "0 // 0", 4 },
  { function(x) return 7 % x end, "7 % 0", 4 },
  { function(x) return math.fmod(2.5, x) end, "fmod(2.5, 0)", 4 },
  { function(x) return math.min(x * huge(), 1) end, "0 * inf", 4 },
  { function(x) return 0 * (1 / x) end, "0 * inf", 4 },
  { function(x) return math.exp(1 / x - huge()) end, "inf - inf", 4 },
  { function(x) return math.sin(1 / x) end, "sin(inf)", 4 },
  { function(x) if x < 0 then return math.sqrt(-2) end end, "sqrt(-2)", 5 },
  { function(x) return math.sqrt(x) > 1 and 1 or 0 end, "sqrt(-1)", 5 },
  { function(x) local _ = math.sqrt(x) + math.log(x) end, "sqrt(-1)", 5 },
  { function(x) return gs.log1p(x - 0.5) end, "log1p(-1.5)", 5 },
}

t.test("the error has the line, the operation and the lowest sample", function()
  local model = gs.model { samples = 1000, integrand = function(i)
    for index in gs.unroll(1, #CASES) do
      if chosen() == index then return CASES[index][1](4.0 - i) end
    end
  end }
  for index, case in ipairs(CASES) do
    t.fails(function()
      gs.run(model, { params = { chosen = index }, stream = 0, trap_nan = true })
    end, ("trap_nan.lua:%d:"):format(line_of(case[1])),
      ("a NaN is made by %s (sample %d)"):format(case[2], case[3]))
  end
  t.fails(function() gs.run(model, { params = { chosen = 1 } }) end, "which is not finite")
end)

t.test("in a library function, it has both lines", function()
  local function square(i) local v = vec(3.0 - i, 0, 0) return v:dot(vec(huge(), 1, 1)) + 1 end
  t.fails(function()
    t.run({ samples = 9, integrand = function(i) return math.min(square(i), 1) end },
      { trap_nan = true })
  end, ("trap_nan.lua:%d:"):format(line_of(square)), "0 * inf in gpusim/vec.lua:", "called from")
end)

t.test("it works in a walk in fast f32, and under --unchecked", function()
  local function step(s) s.x = math.sqrt(s.x) - 1.25 return s.x == s.x end
  t.with({ trap_nan = true, unchecked = true }, function()
    t.fails(function()
      t.run { samples = 100, real = "f32", math = "fast", step = step,
        source = function(ctx) return { x = ctx.index * 1.0 } end }
    end, ("trap_nan.lua:%d:"):format(line_of(step)), "a NaN is made by sqrt(-0.25) (sample 1)")
  end)
end)

t.test("a long kernel stops at its first NaN too", function()
  local function fault(x) return math.sqrt(x) + math.log(x + 0.0625) end
  local function long(x)
    local sum = x
    for _ in gs.unroll(1, 150) do sum = sum * x + x end
    return math.floor(fault(x) + sum)
  end
  for _, keys in ipairs {
    { integrand = function(i) return long(0.75 - i / 8) end },
    { real = "f32", source = function(ctx) return { x = 1 - ctx.index / 8, left = 2 } end,
      step = function(s)
        s.x, s.left = s.x - 0.125, s.left - 1
        return long(s.x) < 1000 and s.left > 0
      end },
  } do
    t.fails(function() t.run(keys, { samples = 1000, trap_nan = true }) end,
      ("trap_nan.lua:%d:"):format(line_of(fault)), "a NaN is made by sqrt(-0.125) (sample 7)")
  end
end)

t.test("infinities, and NaNs from outside, pass", function()
  local data = gs.array { shape = { 4 }, fill = { 1, 0 / 0, 0, 4 } }
  local keys = { samples = 4, nonfinite = "count", integrand = function(i)
    local x = select(2, 1, data:get(i)) * 2
    return x < 5 and 1 / math.sqrt(x * x) or math.sqrt(2 * x)
  end }
  local integral = t.run(keys, { trap_nan = true }).integral
  t.equal(integral.nonfinite, 2)
  t.equal(integral.value, t.run(keys).integral.value)
end)
