-- Times the sums of segments/sums.lua.
local gs = require "gpusim"

local model, expected = dofile(gs.const("model", ""))

-- As with CUB, the launches follow each other, and the sums are copied to the host just once.
local backend, seconds = getmetatable(require "gpusim").session:backend(), {}
local submit = backend.submit
function backend.submit(plan, job)
  submit(plan, job)()
  for i = 1, 5 do seconds[i] = submit(plan, job)() end
  table.sort(seconds)
  return function() return seconds[3] end
end

return gs.model {
  name = "segments",
  drive = function()
    local results, facts = gs.run(model)
    return { seconds = facts.seconds, total = results.sums.value:sum(), expected = expected }
  end,
}
