-- Warps claim the rows of a walk in lots, whose size follows the rate at which they get done.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

local ROWS = variants.size(nil, 20011, 5000011)

variants.test_blocks("each row runs once, as walks turn from short to long and back", function()
  local results = t.run {
    samples = ROWS,
    source = function(ctx)
      local is_long = ctx.index > ROWS // 2 and ctx.index <= ROWS // 4 * 3
      return { left = ctx.rng:integer(is_long and 2000 or 2) }
    end,
    step = function(s)
      s.left = s.left - 1
      return s.left > 0
    end,
    integrand = function(_, ctx) ctx.out.visits:add(ctx.index) end,
    reduce = { visits = gs.count { shape = { ROWS } } },
  }
  t.equal({ results.visits.value:min(), results.visits.value:max() }, { 1, 1 })
end)
