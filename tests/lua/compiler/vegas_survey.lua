-- What VEGAS's map leaves out must not give a confident wrong number. The integral is 1.
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local narrow, broad = gs.param("narrow", 1e-3), gs.param("broad", 0.03)
local share = gs.param("share", 0.5)

local function peak(x, centre, width)
  return math.exp(-((x[1] - centre) ^ 2 + (x[2] - centre) ^ 2) / (2 * width ^ 2))
    / (2 * math.pi * width ^ 2)
end

local model = gs.model {
  samples = 1e6,
  sampler = gs.vegas(),
  source = gs.box { dim = 2 },
  integrand = function(x, ctx)
    if x[1] < 0.1 then
      ctx.out.strip:add(1)
      ctx.out.height:add(x[2])
    end
    ctx.out.heights:add(x[2])
    if x[1] > 0.69 and x[1] < 0.71 and x[2] > 0.69 and x[2] < 0.71 then
      ctx.out.index:add(ctx.index / 1e6)
    end
    return share() * peak(x, 0.3, narrow()) + (1 - share()) * peak(x, 0.7, broad())
  end,
  reduce = { strip = gs.tally(), height = gs.mean(), index = gs.mean(),
    heights = gs.histogram { bins = 10, lo = 0, hi = 1 } },
}

local function run(seed, samples, params)
  return t.with({ seed = seed }, function()
    return gs.run(model, { samples = samples, params = params, stream = 0 })
  end)
end

local function assert_covered(value, stderr, right, what)
  assert(math.abs(value - right) <= 4 * stderr, ("%s is %g ± %g"):format(what, value, stderr))
end

t.test("a narrow peak that the first training loses beside a broad one is found", function()
  for seed = 1, 2 do t.consistent(run(seed, 1e6, { narrow = 1e-3 }).integral, 1) end
end)

t.test("with too few samples to train again, a lost peak takes the error bar", function()
  for seed = 1, 8 do
    local integral = run(seed, 1e5, { narrow = 1.5e-3, share = 0.02 }).integral
    assert_covered(integral.value, integral.stderr, 1, "the integral")
  end
end)

t.test("estimates that are fed far from the peak are within their errors", function()
  for seed = 1, 4 do
    local results = run(seed, 1e5, { share = 0, broad = 0.01 })
    t.consistent(results.integral, 1)
    assert_covered(results.strip.value, results.strip.stderr, 0.1, "a tally")
    assert_covered(results.height.value, results.height.stderr, 0.5, "a mean")
    for bin = 1, 10 do
      assert_covered(results.heights.value:get(bin), results.heights.stderr:get(bin), 0.1, "a bin")
    end
  end
end)

t.test("a sound estimate that depends on ctx.index keeps its error", function()
  local index = run(1, 1e6, { share = 0, broad = 0.01 }).index
  t.consistent(index, 0.5)
  assert(index.stderr < 0.01)
end)

t.test("a run that is stopped in its survey resumes", function()
  local path = os.tmpname()
  os.remove(path)
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  local whole = slicing.run(model, { samples = 2e5 })
  t.equal(slicing.run(model, { samples = 2e5, checkpoint = path, slice = 16384,
    stop_after = 11 }).partial, true)
  t.close(slicing.run(model, { samples = 2e5, checkpoint = path }).results, whole.results, 1e-6)
end)
