-- Random functions as the steps of walks give what they give in stock Lua, whatever the lanes wait
-- for. GPUSIM_SEEDS=FIRST-LAST tries others.
local gs = require "gpusim"
local random_kernel = require "random_kernel"
local t = require "harness"

local SAMPLES = 300

local function endings(f, seed)
  local ended = gs.array { type = "i64", shape = { SAMPLES, 3 } }
  t.run {
    samples = seed % 2 == 0 and SAMPLES or gs.segments { offsets = { 0, 7, SAMPLES } },
    tuning = { refill = seed % 4 },
    source = function(ctx) return { a = ctx.index, b = 3, c = 1, before = 0 } end,
    step = function(s, ctx)
      s.before = s.a
      if ctx.rng:integer(3) == 1 then
        s.a, s.b = f(s.b, s.a, 0.5 * ctx.rng:integer(9), 2.0)
        if s.b % 5 == 0 then return false end
      else
        s.b, s.c = s.c + ctx.rng:integer(99), s.b
      end
      return ctx.rng:integer(6) > 1
    end,
    integrand = function(s, ctx)
      ended:set(ctx.index, 1, s.a)
      ended:set(ctx.index, 2, s.b ~ s.c)
      ended:set(ctx.index, 3, s.before + ctx.rng:integer(1000))
    end,
    reduce = { ended = ended },
  }
  return ended:tolist()
end

local first, last = random_kernel.seeds(t.backend == "cuda" and "1-24" or "1-6")

t.test("seeds " .. first .. " to " .. last, function()
  local compared = 0
  for seed = first, last do
    local found = random_kernel.compile(seed, function(f) return endings(f, seed) end)
    if found then
      compared = compared + 1
      t.equal(found, t.with({ backend = "lua" }, function()
        return endings(random_kernel.load(seed), seed)
      end), "seed " .. seed)
    end
  end
  random_kernel.check_compared(compared, first, last)
end)
