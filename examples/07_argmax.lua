-- Lesson 7: a reducer of your own. A random search finds the highest of many hills, and where it
-- stands: at (1, -2), with a height of 1.
local gs = require "gpusim"

---@param x number
---@param y number
---@return number
local function landscape(x, y)
  local r2 = (x - 1) ^ 2 + (y + 2) ^ 2
  return math.cos(3 * (x - 1)) * math.cos(3 * (y + 2)) / (1 + r2 / 10)
end

---@alias Summit {height: number, x: number, y: number}

---Samples are combined in any order, so a tie must not be settled by which comes first.
---@param a Summit
---@param b Summit
---@return Summit
local function higher(a, b)
  if a.height ~= b.height then return a.height > b.height and a or b end
  return (a.x < b.x or a.x == b.x and a.y < b.y) and a or b
end

return gs.model {
  name = "argmax",
  samples = 1e7,
  source = gs.box { dim = 2, lo = -5, hi = 5 },
  integrand = function(point, ctx)
    local x, y = point[1], point[2]
    ctx.out.summit:add { height = landscape(x, y), x = x, y = y }
  end,
  reduce = {
    -- The identity is the record that changes nothing when it is combined with another.
    summit = gs.reducer { identity = { height = -math.huge, x = 0, y = 0 }, combine = higher },
  },
}
