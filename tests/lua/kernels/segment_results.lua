-- What segments mean: per-segment results, strata, lanes and offsets.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local NAN = 0 / 0

t.test("every reducer for each segment", function()
  local function each(options)
    options.per = "segment"
    return options
  end
  local results = t.run {
    samples = gs.segments { offsets = { 0, 3, 3, 4, 6 } },
    source = function(ctx) return ctx.index, 2 end,
    integrand = function(row, ctx)
      ctx.out.segments:set(row, ctx.segment)
      if row == 6 then return end
      for _, name in ipairs { "tally", "mean", "least", "bins", "product", "shared", "copies" } do
        ctx.out[name]:add(row)
      end
      ctx.out.count:add()
      ctx.out.parity:add(row % 2 + 1, row)
    end,
    reduce = {
      tally = gs.tally(each {}), mean = gs.mean(each {}), least = gs.min(each { type = "u8" }),
      count = gs.count(each {}), parity = gs.sum(each { shape = { 2 } }), unused = gs.sum(each {}),
      bins = gs.histogram(each { bins = 2, lo = 2, hi = 5 }),
      shared = gs.sum(each { layout = "shared" }),
      copies = gs.mean(each { layout = gs.replicated(3) }),
      product = gs.reducer(each { identity = 1, combine = function(a, b) return a * b end }),
      segments = gs.array { type = "i32", shape = { 6 } },
    },
  }
  local present = { 1, 0, 1, 1 }
  t.equal(results.segments.value, { 1, 1, 1, 3, 4, 4 })
  t.close(results.tally, { value = { 4, 0, 8, 5 }, stderr = { 2 / math.sqrt(3), 0, NAN, 5 },
    present = present })
  t.close(results.mean, { value = { 2, NAN, 4, 5 }, stddev = { 1, NAN, NAN, NAN },
    stderr = { 1 / math.sqrt(3), NAN, NAN, NAN }, count = { 3, 0, 1, 1 }, present = present })
  t.close(results.copies.value, { 2, NAN, 4, 5 })
  t.equal(results.least, { value = { 1, 255, 4, 5 }, present = present })
  t.equal(results.count, { value = { 3, 0, 1, 1 }, present = present })
  t.equal(results.product, { value = { 6, 1, 4, 5 }, present = present })
  t.equal(results.shared, { value = { 6, 0, 4, 5 }, present = present })
  t.equal(results.unused, { value = { 0, 0, 0, 0 }, present = { 0, 0, 0, 0 } })
  t.equal(results.parity, { value = { { 2, 4 }, { 0, 0 }, { 4, 0 }, { 0, 5 } },
    present = { { 1, 1 }, { 0, 0 }, { 1, 0 }, { 0, 1 } } })
  t.close(results.bins.value, { { 4 / 3, 0 }, { 0, 0 }, { 0, 2 }, { 0, 0 } })
  t.close({ results.bins.under, results.bins.over }, { { 2 / 3, 0, 0, 0 }, { 0, 0, 0, 1 } })
end)

t.test("a stratum of one row leaves no error, and one without rows is refused", function()
  local function run(offsets, reducer)
    return t.run { samples = gs.segments { offsets = offsets }, reduce = { own = reducer },
      integrand = function(row, ctx) ctx.out.own:add(row) end }.own
  end
  t.close(run({ 0, 3, 4, 6 }, gs.tally()), { value = 2 + 4 + 5.5, stderr = NAN })
  for _, reducer in ipairs { gs.tally(), gs.histogram { bins = 2, lo = 0, hi = 9 } } do
    t.fails(function() run({ 0, 3, 3, 6 }, reducer) end, "segment 2 has no rows", "'own'")
  end
  t.equal(run({ 0, 3, 3, 6 }, gs.sum()).value, 21)
end)

t.test("strata add their means and their variances, from launch to launch too", function()
  local offsets = { 0, 2, 5 }
  local model = gs.model {
    samples = gs.segments { offsets = offsets },
    integrand = function(row, ctx)
      ctx.out.cells:add(2, row)
      ctx.out.rows:add()
      return row
    end,
    reduce = { cells = gs.tally { shape = { 2 } }, rows = gs.count { per = "segment" } },
  }
  local results = gs.run(model)
  t.close(results.integral, { value = 1.5 + 4, stderr = math.sqrt(0.5 / 2 + 1 / 3) })
  t.close(results.cells.value, { 0, 5.5 })
  results = gs.run(model, { accumulate = true })
  t.close(results.integral, { value = 5.5, stderr = math.sqrt(1 / 3 / 4 + 0.8 / 6) })
  t.close(results.cells.value, { 0, 5.5 })

  offsets[2] = 1
  t.equal(gs.run(model, { accumulate = true }).rows, { value = { 5, 10 }, present = { 1, 1 } })
  t.equal(gs.run(model).rows, { value = { 1, 4 }, present = { 1, 1 } })
  offsets[4] = 9
  t.fails(function() gs.run(model, { accumulate = true }) end, "same number of segments")
  offsets[2] = 7
  t.fails(function() gs.run(model) end, "must not decrease", "offset 3 is 5 after 7")

  results = gs.run(model, { samples = gs.segments { offsets = { 0 } } })
  t.equal({ results.cells.value, results.rows.value }, { { 0, 0 }, {} })
end)

variants.test_blocks("a row's lanes see the numbers that it would see without segments", function()
  local rows, lanes = variants.size(50, 1000, 50000), 5
  local function walker(samples, shape)
    return t.run {
      samples = samples,
      source = function() return { sum = 0 } end,
      step = function(s, ctx)
        s.sum = s.sum + ctx.rng:uniform()
        return s.sum < 2
      end,
      integrand = function(s, ctx) ctx.out.ends:set(ctx.index, ctx.lane, s.sum) end,
      reduce = { ends = gs.array { shape = shape } },
    }.ends.value
  end
  local plain = walker(rows, { rows, 1 })
  local laned = walker(gs.segments { offsets = { 0, 1, 1, 9, rows }, lanes = lanes },
    { rows, lanes })
  for row = 1, rows do
    for lane = 1, lanes do assert(laned:get(row, lane) == plain:get(row, 1)) end
  end
  assert(plain:min() >= 2 and plain:max() < 3)
end)

t.test("a failure inside segments names the lowest row", function()
  local rows = variants.size(500, 50000, 3000000)
  local zeros = gs.array { type = "u8", shape = { rows } }
  for _, lanes in ipairs { 1, 3 } do
    t.fails(function()
      t.run {
        samples = gs.segments { offsets = { 0, 10, 10, rows }, lanes = lanes },
        integrand = function(row, ctx)
          assert(row % 333 ~= zeros:get(row), "a multiple")
          ctx.out.rows:add()
        end,
        reduce = { rows = gs.count { per = "segment" } },
      }
    end, "a multiple", "(sample 333)")
  end
end)

t.test("more rows than 32 bits can count", function()
  local rows = variants.size(100, 100000, (1 << 32) + 5)
  local offsets = { 0, 3, rows // 4 - 1, rows // 4 - 1, rows - 2, rows }
  local results = t.run {
    samples = gs.segments { offsets = offsets },
    integrand = function(row, ctx)
      ctx.out.rows:add()
      ctx.out.last:add(row)
    end,
    reduce = { rows = gs.count { per = "segment" }, last = gs.max { per = "segment" } },
  }
  t.equal(results.rows.value, { 3, rows // 4 - 4, 0, rows - 1 - rows // 4, 2 })
  t.equal(results.last.value, { 3, rows // 4 - 1, -math.huge, rows - 2, rows })
end)

t.test("a tally that is given `batches` deals a segment's rows to them in turn", function()
  local offsets = { 0, 7, 19 }
  local results = t.run {
    samples = gs.segments { offsets = offsets },
    integrand = function(row, ctx) ctx.out.place:add((row - 1 - offsets[ctx.segment]) % 3) end,
    reduce = { place = gs.tally { per = "segment", batches = 3 } },
  }
  -- The batches' means are 0, 1 and 2.
  t.close({ results.place.value:get(2), results.place.stderr:get(2) }, { 1, math.sqrt(1 / 3) })
end)
