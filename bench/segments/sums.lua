-- Sums 2^28 f32 values by segment: unmasked with one lane, masked with more.
local gs = require "gpusim"

local lanes = gs.const("lanes", 1)
local offsets = gs.load(gs.const("offsets", ""))
local shape = { offsets:get(#offsets), lanes }
local data = gs.array { type = "f32", shape = shape }
local mask = lanes > 1 and gs.array { type = "u8", shape = shape } or nil

-- The values are multiples of 1/256, so that every order of summing gives the same total.
local made = gs.run(gs.model {
  samples = shape[1] * lanes,
  integrand = function(index, ctx)
    local row, lane = (index - 1) // lanes + 1, (index - 1) % lanes + 1
    local value = ((index - 1) * 2654435761 >> 7 & 255) / 256
    local is_set = not mask or ctx.rng:uniform() < 0.5
    data:set(row, lane, value)
    if mask then mask:set(row, lane, is_set and 1 or 0) end
    if is_set then ctx.out.total:add(value) end
  end,
  reduce = { data = data, mask = mask, total = gs.sum() },
})

local model = gs.model {
  name = "sums",
  real = "f32",
  samples = gs.segments { offsets = offsets, lanes = lanes },
  integrand = function(row, ctx)
    if not mask or mask:get(row, ctx.lane) ~= 0 then ctx.out.sums:add(data:get(row, ctx.lane)) end
  end,
  reduce = { sums = gs.sum { per = "segment" } },
}

return model, made.total
