-- Kernels that pass one of the compiler's budgets. -D case=NAME picks one.
local gs = require "gpusim"

---@type table<string, fun(x: number, turns: integer): number>
local cases = {}

function cases.steps(x)
  local sum = 0
  for k in gs.unroll(1, 1e9) do sum = sum + k % 7 end
  return sum + x
end

function cases.constants(x)
  local sum = 0
  for k in gs.unroll(1, 1e9) do sum = sum + math.sin(k) end
  return sum + x
end

function cases.operations(x)
  for k in gs.unroll(1, 1e9) do x = (x * x + k) * (k - x) end
  return x
end

function cases.tables(x)
  for k in gs.unroll(1, 1e9) do x = ({ { x, k } })[1][1] end
  return x
end

function cases.strings(x)
  local text = ""
  for _ in gs.unroll(1, 1e9) do text = text .. "x" end
  return x + #text
end

function cases.recursion(x)
  local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
  return x + fibonacci(60)
end

function cases.tree(x)
  local function search(lo, hi)
    if lo == hi then return math.sqrt(x + lo) end
    local middle = (lo + hi) // 2
    if x * 0x1p14 < middle then return search(lo, middle) end
    return search(middle + 1, hi)
  end
  return search(1, 1 << 14)
end

function cases.nested_loops(x, turns)
  local function nest(depth, y)
    if depth == 0 then return math.sin(y) end
    for _ = 1, turns do y = nest(depth - 1, y) + x end
    return y
  end
  return nest(30, x)
end

function cases.shared_tables(x)
  local point = { x, x }
  for k in gs.unroll(1, 1e9) do
    if point[1] > k then point = { point[2] * x, point[1] } end
  end
  return point[1]
end

local case = assert(cases[gs.const("case", "steps")], "there is no such case")

return gs.model {
  integrand = function(_, ctx) return case(ctx.rng:uniform(), ctx.rng:integer(3)) end,
}
