-- Launches that are submitted before earlier ones have been waited for.
local gs = require "gpusim"
local plan_for = require "gpusim.plan"
local t = require "harness"

local bad = gs.param("bad", 0, "i64")
local function new_model(walks)
  return gs.model {
    reduce = { total = gs.sum { type = "i64" } },
    step = walks and function() return false end,
    integrand = function(i, ctx)
      if i == bad() then error "a bad sample" end
      ctx.out.total:add(i)
    end,
  }
end

-- The samples from `first` to `last`, which add to the earlier ones unless they start at 1.
local function submit(plan, first, last, bad_sample)
  return t.session:backend().submit(plan, {
    first = first - 1, count = last - first + 1, total_rows = 3000, rows_before = 0, seed = 0,
    stream = 0, is_fresh = first == 1, read_param = function() return bad_sample or 0 end,
  })
end

local function total_of(plan)
  return plan.outputs[1].result {
    read = function(channel) return t.session:backend().read(plan, channel) end, memory = {},
  }.value
end

for kind, walks in pairs { plain = false, walks = true } do
  local plan = plan_for(new_model(walks), 1)

  t.test("they add up in order, whichever is waited for first: " .. kind, function()
    local waits = { submit(plan, 1, 1000), submit(plan, 1001, 2000), submit(plan, 2001, 3000) }
    for i = #waits, 1, -1 do assert(waits[i]() > 0) end
    t.equal(total_of(plan), 3000 * 3001 // 2)
    t.fails(waits[1], "it has been waited for")
  end)

  t.test("each has its own failure, and an abandoned one leaves none: " .. kind, function()
    local waits = { submit(plan, 1, 1000, 7), submit(plan, 1001, 2000),
      submit(plan, 2001, 3000, 2500) }
    t.fails(waits[3], "a bad sample", "(sample 2500)")
    assert(waits[2]() > 0)
    t.fails(waits[1], "a bad sample", "(sample 7)")
    for _ = 1, 3 do submit(plan, 1, 1000, 9) end
    collectgarbage()
    submit(plan, 1, 100)()
    t.equal(total_of(plan), 5050)
  end)

  t.test("a failure is found in either of a launch's queued chunks: " .. kind, function()
    local edge = 3 << 30
    for _, sample in ipairs { edge - 5, edge + 7 } do
      t.fails(submit(plan, edge - 99, edge + 100, sample), ("(sample %d)"):format(sample))
    end
    submit(plan, 1, 1)()
    submit(plan, edge - 99, edge + 100)()
    t.equal(total_of(plan), 1 + 200 * edge + 100)
  end)
end
