-- A model with every kind of reducer, for runs that are cut up, resumed or shared among ranks.
-- -D case=plain|vegas|strata|sobol|segments|drive. The integral is 1/4, times the segments and
-- lanes.
local gs = require "gpusim"

local case, rows = gs.const("case", "plain"), gs.const("rows", 3000)
local scale = gs.param("scale", 1)
local MARKED, has_marks = 2000, gs.const("marks", true)

local marks = gs.array { fields = { { "x", "f32" }, { "visits", "u8" } }, shape = { MARKED },
  layout = "soa" }
local line = gs.interp { x = { 0, 0.25, 1 }, y = { 0, 0.25, 1 } }
local fields = { { "index", "i64" }, { "x", "f64" } }
local reduce = {
  calls = gs.count(), total = gs.sum(), least = gs.min(), greatest = gs.max { type = "i64" },
  mean = gs.mean(), tally = gs.tally(), spread = gs.histogram { bins = 4, lo = 0, hi = 1 },
  copies = gs.sum { shape = { 3 }, layout = gs.replicated(5) }, unused = gs.min(),
  best = gs.reducer { identity = { x = -1, index = 0 },
    combine = function(a, b) return b.x > a.x and b or a end },
  rare = gs.collect { fields = fields, capacity = 4000 }, marks = has_marks and marks or nil,
}
local samples = rows
if case == "segments" then
  samples = gs.segments { offsets = { 0, 2, 700, 703, 705, rows - 4, rows - 2, rows }, lanes = 2 }
  reduce.own_sum, reduce.own_mean = gs.sum { per = "segment" }, gs.tally { per = "segment" }
  reduce.own_bins = gs.histogram { bins = 2, lo = 0, hi = 1, per = "segment" }
elseif case == "plain" or case == "drive" then
  reduce.staged = gs.tally { shape = { 2 }, batches = 4, interleave = 2 }
end

local function vegas(points)
  return gs.vegas { bins = 16, training = 512, warmup = 3, iterations = 2, points = points }
end
local samplers = { vegas = vegas(), strata = vegas "strata", sobol = gs.sobol() }

return gs.model {
  name = "every",
  samples = samples,
  sampler = samplers[case],
  nonfinite = "count",
  source = gs.box { dim = 2 },
  integrand = function(x, ctx)
    local out, f = ctx.out, scale() * x[1] * x[2]
    out.calls:add()
    out.total:add(x[1] < 0.01 and 0 / 0 or f)
    out.least:add(f)
    out.greatest:add(ctx.index)
    out.mean:add(f)
    out.tally:add(line(x[1]))
    out.spread:add(x[1], f)
    out.copies:add(ctx.index % 3 + 1, f)
    out.best:add { x = x[1], index = ctx.index }
    if has_marks and ctx.index <= MARKED and ctx.lane == 1 then
      marks:set(ctx.index, { x = x[1], visits = marks:get(ctx.index).visits + 1 })
    end
    if x[2] < 0.05 and ctx.index <= 4000 then out.rare:add { index = ctx.index, x = x[1] } end
    if reduce.staged then out.staged:add(x[1] < 0.5 and 1 or 2, f) end
    if reduce.own_sum and x[1] > 0.3 then
      out.own_sum:add(f)
      out.own_mean:add(f)
      out.own_bins:add(x[2])
    end
    return f
  end,
  reduce = reduce,
  derived = { quotient = function(r) return r.tally / r.integral end },
  -- Each launch depends on the one before.
  drive = case == "drive" and function(run)
    local first = run { samples = 700 }
    local params = { scale = 1 + first.rare.count % 2 }
    run { params = params }
    local results = run { params = params, accumulate = true }
    results.first = first.integral
    return results
  end,
}
