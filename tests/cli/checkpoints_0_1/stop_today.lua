-- For run_lua, in this folder: writes the stopped runs of every.lua in today's format.
local Pace = require "gpusim.long.pace"
local Session = require "gpusim.session"
local command = require "gpusim.command"
local formats = require "gpusim.long.formats"
local t = require "harness"

for case, most_slices in pairs { plain = 2, segments = 2, sobol = 2, vegas = 9, drive = 10 } do
  t.test(case, function()
    local session, slices = Session.new(), 0
    local path = ("%s_format_%d.ckpt"):format(case, formats.current())
    os.remove(path)
    function Pace.next_rows(_, done, count) return math.min(count - done, 512) end
    function Pace.learn()
      slices = slices + 1
      return 0.1
    end
    local run = command.run(session, "every.lua", { backend = "cpu", checkpoint = path,
      note = print, defines = { case = case ~= "plain" and case or nil },
      is_stopping = function() return slices + 1 >= most_slices end })
    assert(run and run.partial)
  end)
end
