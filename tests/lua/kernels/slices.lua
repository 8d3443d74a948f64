-- Launches that run in slices, are stopped, or end at a time.
local Pace = require "gpusim.long.pace"
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local function is_nan(x) return x ~= x end

for _, case in ipairs(slicing.CASES) do
  t.test("slices change nothing but rounding: " .. case, function()
    local whole = slicing.run(slicing.model(case), {})
    local sliced = slicing.run(slicing.model(case), { slice = 234 })
    t.equal({ sliced.samples, sliced.partial }, { whole.samples })
    t.close(sliced.results, whole.results, 1e-9)
  end)
end

for _, case in ipairs { "plain", slicing.SOBOL } do
  t.test("a stopped run is the run of its first samples: " .. case, function()
    local stopped = slicing.run(slicing.model(case), { slice = 500, stop_after = 3 })
    t.equal({ stopped.samples, stopped.partial }, { 1500, true })
    local short = slicing.run(slicing.model(case), { samples = 1500 })
    if case == "plain" then
      t.close(stopped.results.staged.value, short.results.staged.value)
      stopped.results.staged, short.results.staged = nil, nil -- the stages differ
    end
    t.close(stopped.results, short.results, 1e-9)
  end)
end

-- There are two slices for each of three trainings. Strata then have two for the pilot, and six for
-- each of two iterations, which count only when they are whole.
for case, stops in pairs {
  vegas = { [1] = 256, [6] = 256, [8] = 512, [14] = 2048 },
  strata = { [1] = 256, [7] = 256, [8] = 256, [10] = 256, [14] = 1500, [17] = 1500 },
} do
  t.test("VEGAS has an honest result wherever it is stopped: " .. case, function()
    for stop_after, samples in pairs(stops) do
      local run = slicing.run(slicing.model(case), { slice = 256, stop_after = stop_after })
      t.equal({ run.partial, run.samples, run.results.calls.value }, { true, samples, samples })
      t.consistent(run.results.integral, 0.25)
      t.consistent(run.results.tally, 0.5)
      local spread = run.results.spread
      t.consistent({ value = spread.value[4], stderr = spread.stderr[4] }, 7 / 64)
    end
  end)
end

t.test("segments that a stop has not reached have no estimate, nor have the strata", function()
  local whole = slicing.run(slicing.model("segments"), {}).results
  local run = slicing.run(slicing.model("segments"), { slice = 500, stop_after = 2 })
  local results = run.results
  t.equal({ run.samples, results.calls.value }, { 1000, 2000 })
  t.close({ table.unpack(results.own_mean.value, 1, 4) },
    { table.unpack(whole.own_mean.value, 1, 4) })
  t.consistent({ value = results.own_mean.value[5][1], stderr = results.own_mean.stderr[5][1] },
    0.91 / 4)
  assert(is_nan(results.own_mean.value[6][1]) and is_nan(results.own_bins.stderr[6][1][1]))
  assert(is_nan(results.integral.value) and is_nan(results.spread.value[1]))
end)

local function line(keys)
  keys.source, keys.samples = gs.box { dim = 1 }, keys.samples or 1000
  keys.integrand = function(x) return x[1] end
  return gs.model(keys)
end

t.test("rounds of segments keep the last whole one", function()
  local model = line { samples = gs.segments { offsets = { 0, 500, 1000 } } }
  local run = slicing.run(model, { slice = 250, stop_after = 9, rtol = 1e-6, samples = 1000000 })
  t.equal({ run.samples, run.partial, run.results.integral.converged }, { 2000, true, false })
  t.consistent(run.results.integral, 1)
end)

t.test("a drive hears of the stop, and is left if it goes on", function()
  local told = {}
  local run = slicing.run(line { drive = function(run)
    while true do table.insert(told, select(2, run { accumulate = true }).partial or false) end
  end }, { slice = 500, stop_after = 5 })
  t.equal({ told, run.samples, run.partial }, { { false, false, true }, 2500, true })
  t.consistent(run.results.integral, 0.5)
end)

t.test("a time takes the place of the model's samples, and -n caps it", function()
  local timed = slicing.run(slicing.model("plain"), { slice = 1000, time = 7.5 })
  t.equal({ timed.samples, timed.partial }, { 8000 })
  local counted = slicing.run(slicing.model("plain"), { samples = 8000 })
  t.close(timed.results.integral, counted.results.integral)
  t.close(timed.results.staged.value, counted.results.staged.value)
  t.equal(slicing.run(line {}, { slice = 1000, time = 7.5, samples = 2500 }).samples, 2500)
end)

t.test("the stages of an open-ended tally start over", function()
  local ones = gs.tally { shape = { 1 }, batches = 4, interleave = 1 }
  local model = gs.model { reduce = { ones = ones },
    integrand = function(_, ctx) ctx.out.ones:add(1, 1) end }
  local run = slicing.run(model, { slice = 9001, time = 4.5 })
  t.equal(run.samples, 45005)
  t.equal(run.results.ones, { value = { 1 }, stderr = { t.backend == "cuda" and 0 / 0 or 0 } })
end)

t.test("a tally that is stopped in its first stage says why it has no errors", function()
  local model = gs.model { samples = 4000,
    reduce = { ones = gs.tally { shape = { 1 }, batches = 4, interleave = 1 } },
    integrand = function(_, ctx) ctx.out.ones:add(1, 1) end }
  t.equal(slicing.run(model, { slice = 500, stop_after = 1 }).results.ones,
    { value = { 1 }, stderr = { 0 / 0 } })
  assert(table.concat(t.notes):find("'ones' has no errors yet", 1, true))
end)

t.test("VEGAS, segments and a tolerance end on time", function()
  local cases = {
    { line { sampler = gs.vegas { training = 256, bins = 16, warmup = 2 } }, 0.5 },
    { line { sampler = gs.vegas { training = 4096, bins = 16 } }, 0.5 }, -- no time to train
    { line { samples = gs.segments { offsets = { 0, 100, 250 } } }, 1 },
    { line {}, 0.5, 1e-9 },
  }
  for _, case in ipairs(cases) do
    local run, rows = slicing.run(case[1], { slice = 500, time = 20, rtol = case[3] })
    t.near(rows, 10000, 500)
    assert(not run.partial and run.samples >= 4500)
    t.consistent(run.results.integral, case[2])
  end
  assert(slicing.run(line {}, { slice = 500, time = 20, rtol = 0.05 }).results.integral.converged)
end)

t.test("a drive can share its time, and one that does not is told", function()
  local function counts(time, samples)
    return slicing.run(line { samples = samples, drive = function(run, time_left)
      local each = time and time_left() / 2 - 0.1
      local function samples_run() return select(2, run { time = each }).samples end
      return { a = samples_run(), b = samples_run(), c = time and 0 or samples_run() }
    end }, { slice = 1000, time = 10 })
  end
  t.equal(counts(true).results, { a = 5000, b = 5000, c = 0 })
  t.equal(counts(nil, 500).results, { a = 10000, b = 500, c = 500 })
  assert(counts(nil, 1e6).partial)
  assert(table.concat(t.notes):find("the time ran out before the model's `drive`", 1, true))
end)

t.test("progress has the fraction, the time left and the estimate so far", function()
  local reports = {}
  local run = slicing.run(line { samples = 5000 }, { slice = 1000,
    progress = function(report) table.insert(reports, report or "end") end })
  local short = slicing.run(line { samples = 2000 }, {}).results.integral
  t.near(reports[1], { samples = 2000, fraction = 0.4, samples_a_second = 1000, seconds_left = 3,
    estimate_name = "integral", estimate = short.value, estimate_error = short.stderr }, 0.1)
  t.close({ reports[1].estimate, reports[1].estimate_error }, { short.value, short.stderr })
  t.equal(reports[#reports], "end")
  t.close(run.results, slicing.run(line { samples = 5000 }, {}).results)
end)

t.test("gs.progress makes one bar of a drive's runs", function()
  local reports = {}
  slicing.run(line { drive = function(run)
    for step = 0, 3 do
      gs.progress(step / 4, "level", { value = step, stderr = 0.5 })
      run { samples = 1000 }
    end
    gs.progress()
    return run { samples = 2000 }
  end }, { slice = 1000, progress = function(report) table.insert(reports, report) end })
  t.near(reports[3], { samples = 4000, fraction = 0.75, samples_a_second = 1000, seconds_left = 1.5,
    estimate_name = "level", estimate = 3, estimate_error = 0.5 }, 0.1)
  t.equal({ reports[4].fraction, reports[4].estimate_name }, { 0.5, "integral" })
  t.fails(function() gs.progress(50) end, "from 0 to 1, not 50")
  t.fails(function() gs.progress(0.5, "level", 3) end, "a table with the numbers")
end)

-- The slices of a launch on a device that runs `rate` rows a second and loses `tail` on each.
local function slices_of(pace, count, rate, tail)
  local done, times = 0, {}
  while done < count do
    local rows = pace:next_rows(done, count, math.huge)
    done, times[#times + 1] = done + rows, pace:learn(rows, { rows / rate + tail })
  end
  return times
end

t.test("short launches stay whole, and long ones lose little to their slices", function()
  local function pace() return Pace.new({ unprobed_widths = 64, longest_slice = 4 }, 200000, 1) end
  local cheap, walks = pace(), pace()
  t.equal(#slices_of(pace(), 4000000, 4e10, 2e-5), 1)
  t.equal(#slices_of(cheap, 2000000000, 1.8e11, 2e-5), 2)
  t.equal(#slices_of(cheap, 2000000000, 1.8e11, 2e-5), 1)
  t.equal(#slices_of(walks, 100000000, 5e8, 1e-3), 2)
  t.equal(#slices_of(walks, 100000000, 5e8, 1e-3), 1)
  for _, tail in ipairs { 2e-5, 1e-3, 2e-2 } do
    local times = slices_of(pace(), 50000000000, 5e8, tail)
    assert(#times * tail < 0.007 * 100 and math.max(table.unpack(times)) < math.max(1, 260 * tail))
  end
end)

t.test("a param that has grown cuts only a launch that it could make long", function()
  local params = { gs.param("turns", 0), { name = "a sampler's own" } }
  local pace = Pace.new({ unprobed_widths = 64, longest_slice = 4,
    compilation = { params = params } }, 200000, 1)
  local function slices(turns, own, rate)
    pace:allow_for_params { read_param = function(param) return param.default and turns or own end }
    return slices_of(pace, 100000000, rate, 2e-5)
  end
  slices(0, 1, 1e11)
  t.equal({ #slices(50, 1e9, 1e11), #slices(1e6 + 0.5, 1, 1e11), #slices(1, 1, 1e11) }, { 1, 1, 1 })
  assert(math.max(table.unpack(slices(10000, 1, 1e7))) < 1)
end)
