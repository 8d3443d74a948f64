-- Every kind of reducer, for each way to arrange the samples. The integral is 1/4 in each segment.
local gs = require "gpusim"

local case, rows = gs.const("case", "plain"), gs.const("rows", 3072)
local scale = gs.param("scale", 1)
local MARKED = 12

local marks = gs.array { fields = { { "x", "f32" }, { "visits", "u8" } }, shape = { MARKED },
  layout = "soa" }
local reduce = {
  calls = gs.count(), total = gs.sum(), least = gs.min(), greatest = gs.max { type = "i64" },
  tally = gs.tally(), spread = gs.histogram { bins = 2, lo = 0, hi = 1, batches = 8 },
  copies = gs.sum { shape = { 3 }, layout = gs.replicated(5) }, unused = gs.min(),
  best = gs.reducer { identity = { x = -1, index = 0 },
    combine = function(a, b) return b.x > a.x and b or a end },
}
if gs.const("records", true) then
  reduce.rare = gs.collect { fields = { { "index", "i64" }, { "x", "f64" } }, capacity = 400 }
  reduce.marks = marks
end
local samples = rows
if case == "segments" then
  samples = gs.segments { offsets = { 0, 2, 700, 703, rows }, lanes = gs.const("lanes", 1) }
  reduce.own_sum, reduce.own_tally = gs.sum { per = "segment" }, gs.tally { per = "segment" }
  reduce.own_mean = gs.mean { per = "segment" }
else
  reduce.mean, reduce.means = gs.mean(), gs.mean { shape = { 2 } }
end
if case == "plain" or case == "drive" then
  reduce.staged = gs.tally { shape = { 2 }, batches = 4, interleave = 2 }
end

local vegas = gs.vegas { bins = 8, training = 256, warmup = 3, iterations = 2 }
local samplers = { vegas = vegas, vegas_drive = vegas, sobol = gs.sobol() }

local drives = {}

-- Each launch depends on the one before.
function drives.drive(run)
  local first = run { samples = 700 }
  local params = { scale = 1 + first.rare.count % 2 }
  run { params = params }
  local results = run { params = params, accumulate = true }
  results.first = first.integral
  return results
end

function drives.vegas_drive(run)
  local first = run { params = { scale = 2 } }
  run()
  local results, facts = run { accumulate = true }
  results.first, results.added = first.integral, facts.samples
  return results
end

return gs.model {
  samples = samples,
  real = gs.const("real", "f64"),
  sampler = samplers[case],
  drive = drives[case],
  nonfinite = "count",
  source = gs.box { dim = 2 },
  integrand = function(x, ctx)
    local out, f = ctx.out, scale() * x[1] * x[2]
    out.calls:add()
    out.total:add(x[1] < 0.01 and 0 / 0 or f)
    out.least:add(f)
    out.greatest:add(ctx.index)
    out.tally:add(x[1])
    out.spread:add(x[1], f)
    out.copies:add(ctx.index % 3 + 1, f)
    out.best:add { x = x[1], index = ctx.index }
    if reduce.marks and ctx.index <= MARKED and ctx.lane == 1 then
      marks:set(ctx.index, { x = x[1], visits = marks:get(ctx.index).visits + 1 })
    end
    if reduce.rare and x[2] < 0.003 then out.rare:add { index = ctx.index, x = x[1] } end
    if reduce.staged then out.staged:add(x[1] < 0.5 and 1 or 2, f) end
    if reduce.mean then
      out.mean:add(f)
      out.means:add(x[1] < 0.5 and 1 or 2, f)
    elseif x[1] > 0.3 then
      out.own_sum:add(f)
      out.own_tally:add(f)
      out.own_mean:add(f)
    end
    return f
  end,
  reduce = reduce,
}
