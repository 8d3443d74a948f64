-- Cubic Hermite interpolation as LHAPDF does it: a knot's slope is the mean of the secants on its
-- two sides. A repeated knot parts two blocks, and nothing is interpolated across it.
local gs = require "gpusim"

---The value is the sum over four knots of `weights` times the values at `places`.
---@class gpusim.hep.Stencil
---@field places integer[]
---@field weights number[]
---@field share number of the way from the second of those knots to the third
---@field is_straight boolean its block has only two knots

---@param knots number[] rising
---@return fun(at: number, is_straight: boolean?): gpusim.hep.Stencil
return function(knots)
  local starts, intervals = {}, {}
  for i = 1, #knots - 1 do
    local width = knots[i + 1] - knots[i]
    local before = i > 1 and knots[i] - knots[i - 1] or 0
    local after = i + 1 < #knots and knots[i + 2] - knots[i + 1] or 0
    if width > 0 then
      starts[#starts + 1] = knots[i]
      -- At a block's end, the interval's own secant stands in for the missing one.
      intervals[#starts] = { first = i, start = knots[i], width = width,
        previous = math.max(i - 1, 1), next = math.min(i + 2, #knots),
        before = before > 0 and width / before / 2 or 0.0, own_first = before > 0 and 0.5 or 1.0,
        after = after > 0 and width / after / 2 or 0.0, own_last = after > 0 and 0.5 or 1.0 }
    end
  end
  local sorted = gs.array { shape = { #starts }, fill = starts }
  return function(at, is_straight)
    local own = intervals[math.max(sorted:search(at), 1)]
    local t = (at - own.start) / own.width
    local first, last = t * (1 - t) ^ 2, t * t * (t - 1) -- the weights of the two slopes
    local rise = t * t * (3 - 2 * t) + first * own.own_first + last * own.own_last
    local before, after = first * own.before, last * own.after
    if is_straight then rise, before, after = t, 0.0, 0.0 end
    return { places = { own.previous, own.first, own.first + 1, own.next },
      weights = { -before, 1 - rise + before, rise - after, after }, share = t,
      is_straight = own.before == 0 and own.after == 0 }
  end
end
