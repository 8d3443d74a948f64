-- VEGAS's training launches are queued, and a GPU moves the map between them.
local Queue = require "gpusim.long.queue"
local gs = require "gpusim"
local t = require "harness"

local limit = gs.param("limit", 1)

local function peaks(options)
  return gs.model {
    samples = 4096, sampler = gs.vegas(options), source = gs.box { dim = 3 },
    integrand = function(x)
      assert(x[3] < limit(), "too high")
      return math.exp(-400 * (x[1] - 0.3) ^ 2) / math.sqrt(x[2])
    end,
  }
end

local function count_queued(body)
  local take, queued = Queue.take, 0
  local _ <close> = setmetatable({}, { __close = function() Queue.take = take end })
  function Queue.take(queue, backend, plan, job)
    if job.kernel.pace then job.kernel.pace.rate = 1e12 end -- however busy this machine is
    local totals = take(queue, backend, plan, job)
    queued = queued + (totals and 1 or 0)
    return totals
  end
  body()
  return queued
end

for _, bins in ipairs { 50, 2500 } do
  t.test(("queued launches train the map of %d bins that waiting does"):format(bins), function()
    local path = os.tmpname()
    local model, maps = peaks { bins = bins, training = 10000, warmup = 6, save = path }, {}
    for i, reproducible in ipairs { true, false } do
      local queued = count_queued(function()
        gs.run(model, { stream = 1, reproducible = reproducible })
      end)
      t.equal(queued, reproducible and 0 or 5)
      maps[i] = gs.load(path)
    end
    os.remove(path)
    for axis = 1, 3 do
      for edge = 1, bins + 1, bins // 50 do
        t.near(maps[2]:get(axis, edge), maps[1]:get(axis, edge), 1e-3 * maps[1]:get(axis, edge))
      end
    end
  end)
end

t.test("training closes a strong pole, and refuses one that it cannot", function()
  local power = gs.param("power", 0)
  local model = gs.model { samples = 2 ^ 15, sampler = gs.vegas(), source = gs.box { dim = 1 },
    integrand = function(x) return (1 - power()) * x[1] ^ -power() end }
  for _, steepness in ipairs { 0.7, 0.9, 0.95 } do
    local integral = gs.run(model, { params = { power = steepness } }).integral
    t.consistent(integral, 1, "x^-" .. steepness)
    assert(integral.stderr < 1e-3)
  end
  t.fails(function() gs.run(model, { params = { power = 0.998 } }) end, "cannot resolve")
end)

t.test("a queued launch's failure is raised, and the next run is sound", function()
  local model = peaks { bins = 50, training = 2000 }
  count_queued(function()
    gs.run(model)
    local has_run, problem = pcall(gs.run, model, { params = { limit = 0.5 } })
    t.equal({ has_run, tostring(problem):find("too high") ~= nil }, { false, true })
    local integral = gs.run(model).integral
    t.near(integral.value, 2 * math.sqrt(math.pi / 400), 4 * integral.stderr)
  end)
end)
