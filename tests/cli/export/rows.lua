-- Sums by segment, which the GPU does by a scan.
local gs = require "gpusim"

local ROWS, offsets = 50000, { 0, 0, 1, 40, 40, 9000 }
for offset = 9003, ROWS - 1, 977 do table.insert(offsets, offset) end
table.insert(offsets, ROWS)
local values = gs.array { type = "u8", shape = { ROWS }, fill = function(i) return i % 13 end }

return gs.model {
  samples = gs.segments { offsets = offsets },
  integrand = function(_, ctx) ctx.out.sums:add(values:get(ctx.index)) end,
  reduce = { sums = gs.sum { per = "segment" } },
}
