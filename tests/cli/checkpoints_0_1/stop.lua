-- For gpusim 0.1.0: runs the model $MODEL in slices of 512 rows, and stops after $SLICES of them.
local session = require "gpusim.session" --[[@as any]]

local backend, slices = session.backend(), 0
local launch = backend.launch

function backend.launch(plan, job)
  launch(plan, job)
  if job.kernel and job.count > 0 then slices = slices + 1 end
  return 0.1
end

rawset(require "gpusim.long.pace", "next_rows", function(_, done, count)
  return math.min(count - done, 512)
end)
function session.settings.is_stopping() return slices >= tonumber(os.getenv("SLICES")) end

return dofile(os.getenv("MODEL"))
