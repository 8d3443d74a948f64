-- Launches that several devices share. Device 0 is named three times, so any machine will do.
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local several = t.with({ devices = "0,0,0" }, function()
  return require "gpusim.backend.open" (t.session, t.backend)
end)

-- These launches are far too small to fill a GPU.
local prepare = several.prepare
function several.prepare(plan, job)
  local kernel = prepare(plan, job)
  kernel.lone_rows = 100
  return kernel
end

local rows_run, seconds_a_row = {}, nil
for i, member in ipairs(several.members) do
  local submit = member.submit
  function member.submit(plan, job)
    local wait = submit(plan, job)
    rows_run[i] = rows_run[i] + job.count
    return function()
      local seconds = wait()
      return seconds_a_row and seconds_a_row[i] * job.count or seconds
    end
  end
end

local function on_several(body, ...)
  local backends, one = t.session.backends, t.session:backend()
  local _ <close> = setmetatable({}, { __close = function() backends[t.backend] = one end })
  backends[t.backend], rows_run = several, { 0, 0, 0 }
  return body(...)
end

local function assert_all_have_run() assert(math.min(table.unpack(rows_run)) > 0) end

local function every(case) return slicing.model(case, { marks = "false" }) end

t.test("wide reducers are merged", function()
  local model = slicing.wide_model()
  t.close(on_several(slicing.run, model, {}).results, slicing.run(model, {}).results, 1e-9)
  assert_all_have_run()
  t.equal(on_several(slicing.run, model, { reproducible = true, slice = 778 }).results,
    slicing.run(model, { reproducible = true }).results)
end)

for _, case in ipairs { "segments", "drive", "vegas", "sobol" } do
  t.test("sharing changes nothing but rounding: " .. case, function()
    local model = every(case)
    local one = slicing.run(model, {})
    for _, settings in ipairs { {}, { slice = 334, progress = function() end } } do
      local run = on_several(slicing.run, model, settings)
      assert_all_have_run()
      t.equal(run.samples, one.samples)
      t.close(run.results, one.results, 1e-9)
    end
  end)

  t.test("a reproducible run has the same bits: " .. case, function()
    local model = every(case)
    t.equal(on_several(slicing.run, model, { reproducible = true, slice = 778 }).results,
      slicing.run(model, { reproducible = true }).results)
  end)
end

t.test("a checkpoint goes from several devices to one, and back", function()
  local model, path = every "segments", os.tmpname()
  local function run(stop_after)
    return slicing.run(model, { checkpoint = path, slice = 500, stop_after = stop_after })
  end
  os.remove(path)
  t.equal(on_several(run, 2).samples, 1000)
  t.equal(run(1).samples, 1500)
  local resumed, rows = on_several(run)
  os.remove(path)
  t.equal(rows, 1500)
  t.close(resumed.results, slicing.run(model, {}).results, 1e-9)
end)

t.test("all devices see what the host or a kernel has written to an array", function()
  local cells = gs.array { type = "i64", shape = { 900 }, fill = function(i) return i end }
  local reader = gs.model { samples = 900, reduce = { total = gs.sum { type = "i64" } },
    integrand = function(i, ctx) ctx.out.total:add(cells:get(i)) end }
  local doubler = gs.model { name = "doubler", samples = 900, reduce = { cells = cells },
    integrand = function(i) cells:set(i, 2 * cells:get(i)) end }
  local function total() return on_several(gs.run, reader).total.value end
  t.equal(total(), 405450)
  cells:set(900, 0)
  t.equal(total(), 404550)
  assert_all_have_run()
  on_several(gs.run, doubler)
  t.equal(rows_run, { 900, 0, 0 })
  assert(table.concat(t.notes):find("'doubler' runs on one device", 1, true))
  t.equal(total(), 809100)
end)

t.test("records keep their order as a collector grows and accumulates", function()
  local kept = gs.collect { fields = { { "i", "i64" } }, capacity = 64, overflow = "grow" }
  local model = gs.model { samples = 3000, reduce = { kept = kept },
    integrand = function(i, ctx) if i % 3 == 0 then ctx.out.kept:add { i = i } end end }
  on_several(gs.run, model)
  local expected = {}
  for i = 1, 2000 do expected[i] = 3 * ((i - 1) % 1000 + 1) end
  t.equal(on_several(gs.run, model, { accumulate = true }).kept.value.i, expected)
  assert_all_have_run()
end)

t.test("a collector's capacity is for all devices together", function()
  t.fails(function()
    on_several(t.run, { samples = 300,
      reduce = { kept = gs.collect { fields = { { "i", "i64" } }, capacity = 200 } },
      integrand = function(i, ctx) ctx.out.kept:add { i = i } end })
  end, "was given 300 records")
end)

t.test("the lowest sample's failure is raised, and leaves nothing behind", function()
  local first_bad = gs.param("first_bad", 0, "i64")
  local model = gs.model { samples = 3000, reduce = { calls = gs.count() },
    step = function() return false end,
    integrand = function(i, ctx)
      assert(i < first_bad(), "a bad sample")
      ctx.out.calls:add()
    end }
  local function run(sample, samples)
    return on_several(gs.run, model, { samples = samples, params = { first_bad = sample } })
  end
  for _, sample in ipairs { 7, 1500, 2999 } do
    t.fails(function() run(sample) end, "a bad sample", ("(sample %d"):format(sample))
    t.equal(run(5000, 50).calls.value, 50)
    t.equal(rows_run, { 50, 0, 0 })
  end
end)

t.test("shares follow the measured speeds", function()
  local _ <close> = setmetatable({}, { __close = function() seconds_a_row = nil end })
  seconds_a_row = { 1e-3, 2e-3, 4e-3 }
  local model = gs.model { integrand = function() return 1 end }
  on_several(slicing.run, model, { samples = 14000, slice = 700 })
  on_several(slicing.run, model, { samples = 700 })
  t.near(rows_run, { 400, 200, 100 }, 2)
end)
