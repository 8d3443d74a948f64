-- Kernels of several shapes. -D shape=NAME picks one, and -D size=N gives it about N operations.
local complex = require("gpusim.complex").limited_range
local gs = require "gpusim"

local name, size = gs.const("shape", "straight"), gs.const("size", 10000)

---@type table<string, fun(x: number, k: integer): number>
local shapes = {}

function shapes.straight(x)
  local y = x
  for k in gs.unroll(1, size // 4) do y = (y * x + k) * (x - y) end
  return y
end

-- Like an amplitude: small tables, operators and calls, with many common subexpressions.
function shapes.amplitude(x)
  local waves = {}
  for k in gs.unroll(1, 16) do waves[k] = complex(math.cos(k * x), math.sin(k * x)) end
  local function vertex(a, b, c) return (a * b - b * c) * complex(0.5, x) + c end
  for k in gs.unroll(1, size // 22) do
    waves[k % 16 + 1] = vertex(waves[k * 3 % 16 + 1], waves[(k + 5) % 16 + 1], waves[k % 16 + 1])
  end
  local sum = 0
  for _, wave in ipairs(waves) do sum = sum + wave.re end
  return sum
end

function shapes.branches(x)
  local y = x
  for k in gs.unroll(1, size // 8) do
    if y > 1 / k then y = math.sin(y) else y = y / x + k end
  end
  return y
end

function shapes.returns(x)
  local y = x
  for k in gs.unroll(1, size // 5) do
    local next_y = y * x + 1 / k
    if next_y > k then return y end
    y = next_y
  end
  return y
end

function shapes.breaks(x)
  local y, z = x, 0
  for k in gs.unroll(1, size // 5) do
    y, z = y * x + 1 / k, y
    if y > k then break end
  end
  return y + z
end

function shapes.live_values(x)
  local values, sum = {}, 0
  for k in gs.unroll(1, size // 6) do values[#values + 1] = math.sin(k * x) end
  for k in gs.unroll(1, #values) do sum = sum + values[k] * x end
  for k in gs.unroll(1, #values) do sum = sum * values[#values + 1 - k] + x end
  return sum
end

-- One branch changes many variables, and many tables.
function shapes.wide_join(x)
  local records, sum = {}, 0
  for k in gs.unroll(1, size // 6) do records[k] = { value = k * x } end
  if x > 0.5 then
    for k in gs.unroll(1, #records) do records[k] = { value = math.sin(records[k].value) } end
  end
  for k in gs.unroll(1, #records) do sum = sum + records[k].value end
  return sum
end

function shapes.record(x)
  local record, sum = {}, 0
  for k in gs.unroll(1, size // 3) do record["field" .. k] = x / k end
  for _, value in pairs(record) do sum = sum + value end
  return sum
end

-- A loop that carries many values, each of which depends on the next.
function shapes.wide_loop(x, turns)
  local state, sum = {}, 0
  for k in gs.unroll(1, size // 6) do state[k] = k end
  for _ = 1, turns do
    for k in gs.unroll(2, #state) do state[k - 1] = state[k] end
    state[#state] = state[1] + turns
  end
  for k in gs.unroll(1, #state) do sum = sum * x + state[k] end
  return sum
end

local TABLE = {}
for k = 1, name == "big_table" and size // 4 or 0 do TABLE[k] = math.sin(k) end

-- A captured list that grows with the kernel, read in many places.
function shapes.big_table(x, first)
  local sum = 0
  for k in gs.unroll(1, size // 12) do sum = sum * x + TABLE[(first * k) % #TABLE + 1] end
  return sum
end

-- The same for a list in local memory, whose length has a limit.
function shapes.local_list(x, first)
  local list = {}
  for k = 1, math.min(size // 100, 4000) do list[k] = x * k end
  for k in gs.unroll(1, size // 20) do
    list[(first + k) % #list + 1] = list[(first * k) % #list + 1] * x
  end
  return list[first % #list + 1]
end

function shapes.deep_calls(x)
  local function descend(depth, y)
    if depth == 0 then return y end
    return descend(depth - 1, y * x) + math.floor(y)
  end
  local y = x
  for _ in gs.unroll(1, size // 2500) do y = descend(500, y) end
  return y
end

function shapes.many_loops(x, turns)
  local y = x
  for k in gs.unroll(1, size // 16) do
    for _ = 1, turns do y = y * x + k end
  end
  return y
end

function shapes.outlined(x)
  local step = gs.noinline(function(y, k) return math.sin(y * k + x) * (y - k) end)
  local y = x
  for k in gs.unroll(1, size // 10) do y = step(y, k / 7) end
  return y
end

local shape = assert(shapes[name], "there is no such shape")

return gs.model {
  samples = 1000,
  integrand = function(_, ctx) return shape(ctx.rng:uniform(), ctx.rng:integer(3)) end,
}
