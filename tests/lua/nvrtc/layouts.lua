-- A gs.layout costs nothing against the same arithmetic written in the model.
local gs = require "gpusim"
local t = require "harness"

local EDGE = 64

local function place(_, i, j)
  i, j = i - 1, j - 1
  return ((i >> 2) * (EDGE // 4) + (j >> 2)) * 16 + (i & 3) * 4 + (j & 3 ~ i & 3) + 1
end

local function instructions(shape, layout, indices)
  local field = gs.array { shape = shape, type = "f32", layout = layout }
  local _, built = t.compile(gs.model {
    real = "f32",
    integrand = function(_, ctx)
      local i, j = ctx.rng:integer(EDGE), ctx.rng:integer(EDGE)
      if field:get(indices(i, j)) > 0 then ctx.out.visits:add(indices(j, i)) end
    end,
    reduce = { visits = gs.count { shape = shape, layout = layout } },
  }, true)
  local list = {}
  for instruction in built.ptx:gmatch("\n\t(%l[%w.]*)") do list[#list + 1] = instruction end
  return list
end

t.test("a layout gives the instructions of its arithmetic by hand", function()
  local layout = gs.layout { size = function() return EDGE * EDGE end, index = place }
  local by_hand = instructions({ EDGE * EDGE }, "auto", function(...) return place(nil, ...) end)
  assert(#by_hand > 50)
  t.equal(instructions({ EDGE, EDGE }, layout, function(...) return ... end), by_hand)
end)
