-- The tuner's decisions, on launches whose times are made up.
local Trial = require "gpusim.tuning.trial"
local compile = require "gpusim.compile"
local gs = require "gpusim"
local search = require "gpusim.tuning.search"
local survey = require "gpusim.tuning.survey"
local t = require "harness"

local function never() return false end

local function surveyed()
  local model = gs.model { samples = 100, tuning = { simd = false },
    integrand = function(i) return i end }
  return survey(t.session, model, function() return gs.run(model) end, 1)[1]
end

local function searched(kernel, budget, seconds_for)
  local backend = t.session:backend()
  local submit = backend.submit
  local _ <close> = setmetatable({}, { __close = function() backend.submit = submit end })
  function backend.submit(plan, job)
    submit(plan, job)()
    return function() return seconds_for(plan.model.candidate, job.count) end
  end
  return select(2, search(kernel, budget, never))
end

t.test("a trial outweighs the cost of an empty launch, however slow the first one was", function()
  local kernel = surveyed()
  kernel.seconds, kernel.job.total_rows, kernel.planned_rows = 5, 1 << 40, 1 << 40
  local samples = searched(kernel, 1, function(_, rows) return 0.01 + 1e-6 * rows end).samples
  assert(samples >= 1e4 and samples <= 4e4, samples)
end)

t.test("unrolling goes on while it gains, and no further", function()
  local kernel = surveyed()
  kernel.compilation = compile.plan(t.session, kernel.plan, { arch = "sm_90" }, nil, true)
  local times = { [1] = 1e-4, [2] = 0.8e-4, [4] = 0.9e-4, [8] = 0.1e-4, [16] = 0.1e-4 }
  local account = searched(kernel, 1000, function(knobs) return times[knobs.unroll or 1] end)
  t.equal(account.winner, "{ unroll = 2, simd = false }")
  t.close(account.speed, 1.25)
  local tried = {}
  for _, row in ipairs(account.candidates) do
    tried[row.tuning:match("unroll = (%d+)") or "1"] = true
  end
  t.equal(tried, { ["1"] = true, ["2"] = true, ["4"] = true })
end)

t.test("the survey waits for the model's own kernel", function()
  local pilot = gs.model { name = "pilot", samples = 1, integrand = function() return 1 end }
  local model = gs.model { name = "own", samples = 1, integrand = function() return 2 end,
    drive = function(run) return run() end }
  local backend = t.session:backend()
  local submit = backend.submit
  local _ <close> = setmetatable({}, { __close = function() backend.submit = submit end })
  function backend.submit(...)
    local wait = submit(...)
    return function() return wait() + 100 end
  end
  local has_seen = {}
  survey(t.session, model, function(has_seen_enough)
    for i, each in ipairs { pilot, model } do
      gs.run(each)
      has_seen[i] = has_seen_enough()
    end
  end, 1000)
  t.equal(has_seen, { false, true })
end)

t.test("a small share of many segments keeps few of them", function()
  local offsets = gs.array { type = "i32", shape = { 200001 },
    fill = function(i) return 100 * (i - 1) end }
  local job = { offsets = offsets, segments = 200000, total_rows = 20000000 }
  local half, little = Trial.scaled(job, 0.5), Trial.scaled(job, 0.01)
  t.equal({ half.segments, half.count, little.segments }, { 100000, 10000000, 65536 })
  t.near(little.count, 200000, 1)
end)
