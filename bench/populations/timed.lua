-- Times the generations of the lessons on populations, and the operations on whole arrays. Each
-- result is a line of JSON on stderr, so that a failure leaves the others.
local gs = require "gpusim"
local clock = require("gpusim.native.system").clock

local session = getmetatable(gs).session
local examples, count = gs.const("examples", ""), gs.const("count", 10000000)
local REPEATS = 20
-- The lessons load during the run, which is too late to declare an option.
gs.const("steps", 0)
gs.const("generations", 0)

---@param name string
---@param figures table<string, number>
local function report(name, figures)
  local members = { ('"name": "%s"'):format(name) }
  for key, value in pairs(figures) do table.insert(members, ('"%s": %.9g'):format(key, value)) end
  io.stderr:write("{", table.concat(members, ", "), "}\n")
end

---@return {wall: number, kernel: number, loads: integer}
local function reading()
  return { wall = clock(), kernel = session.seconds.kernel,
    loads = session.loads.cached + session.loads.compiled }
end

---The first half of the generations is left out of the times, as it fills the pool of buffers.
---The first two are left out of the compilations: those of the model and of gs.resample.
---@param name string
---@param result string
local function time_lesson(name, result)
  local model, readings, start = dofile(("%s/%s.lua"):format(examples, name)), {}, clock()
  local drive = model.drive
  function model.drive(run, ...)
    return drive(function(options)
      local results, facts = run(options)
      table.insert(readings, reading())
      return results, facts
    end, ...)
  end
  local answer = gs.run(model, { samples = count })[result]
  local first, last = readings[#readings // 2], readings[#readings]
  local generations = #readings - #readings // 2
  report(name, { seconds = (last.wall - first.wall) / generations, whole = clock() - start,
    kernel_seconds = (last.kernel - first.kernel) / generations, generations = #readings,
    compilations = (last.loads - readings[2].loads) / (#readings - 2),
    answer = type(answer) == "table" and answer.value or answer })
end

local function time_operations()
  local values = gs.array { type = "f32", shape = { count } }
  gs.run(gs.model { samples = count, real = "f32", reduce = { values = values },
    integrand = function(i, ctx) values:set(i, ctx.rng:uniform()) end })
  local order = values:argsort()
  for name, operation in pairs {
    cumsum = values.cumsum, argsort = values.argsort, resample = gs.resample,
    take = function() return values:take(order) end,
  } do
    local least = math.huge
    for _ = 1, REPEATS do
      collectgarbage()
      local start = clock()
      operation(values):get(1) -- which waits for it
      least = math.min(least, clock() - start)
    end
    report(name, { seconds = least })
  end
end

return gs.model {
  drive = function()
    for _, case in ipairs {
      { time_lesson, "11_particle_filter", "log_likelihood" },
      { time_lesson, "10_criticality", "k" },
      { time_lesson, "12_american_put", "price" },
      { time_operations },
    } do
      collectgarbage() -- so that no case pays for freeing the arrays of the one before
      local has_run, problem = pcall(table.unpack(case))
      if not has_run then print(type(problem) == "table" and problem.message or problem) end
    end
    return {}
  end,
}
