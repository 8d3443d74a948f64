-- Makes small launches behave like long ones, with slices and a clock that do not depend on timing.
local Pace = require "gpusim.long.pace"
local command = require "gpusim.command"
local system = require "gpusim.native.system"
local t = require "harness"

local slicing = {}

function slicing.model(case, defines)
  defines = defines or {}
  defines.case = case
  return t.with({ defines = defines }, function()
    return dofile(t.source_folder .. "/tests/lua/every_reducer.lua")
  end)
end

-- Reducers with wide states, and cells in another order.
function slicing.wide_model() return dofile(t.source_folder .. "/tests/lua/wide_reducers.lua") end

local now = system.clock()

-- Runs a model as a command would. With `slice`, that many rows are a slice and take a second.
-- The run is asked to stop after `stop_after` slices. Returns the run, and the rows launched.
function slicing.run(model, settings)
  local backend, outer = t.session:backend(), t.session.settings
  local submit, next_rows, clock, slices, rows = backend.submit, Pace.next_rows, system.clock, 0, 0
  local _ <close> = setmetatable({}, {
    __close = function()
      backend.submit, Pace.next_rows, system.clock = submit, next_rows, clock
      t.session.settings, t.session.stop_reason = outer, nil
    end,
  })
  function backend.submit(plan, job)
    submit(plan, job)()
    local seconds = job.count / (settings.slice or 1e9)
    slices, rows, now = slices + (job.count > 0 and 1 or 0), rows + job.count, now + seconds
    if settings.on_slice then settings.on_slice(slices) end
    return function() return seconds end
  end
  function system.clock()
    now = now + 1e-6
    return now
  end
  function Pace.next_rows(_, done, count) return math.min(count - done, settings.slice or count) end
  function settings.is_stopping() return slices >= (settings.stop_after or math.huge) end
  t.session:reset()
  local run = command.run_loaded(t.session, model, setmetatable(settings, { __index = outer }))
  return t.as_lists(run), rows
end

-- Samplers do the same on the slow `lua` back end.
slicing.SOBOL = t.backend ~= "lua" and "sobol" or nil
slicing.CASES = t.backend == "lua" and { "segments", "drive" }
  or { "segments", "drive", "vegas", "strata", slicing.SOBOL }

return slicing
