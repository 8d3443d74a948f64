-- gs.solve and gs.series.
local gs = require "gpusim"
local t = require "harness"

t.test("systems with known solutions, as lists and as arrays", function()
  local matrix = { { 0, 1, -1 }, { -3, -1, 2 }, { -2, 1, 2 } }
  t.close(gs.solve(matrix, { 4, -11, -3 }), { 2, 3, -1 })
  t.equal(matrix[1], { 0, 1, -1 })
  local x = gs.solve(gs.array { type = "i32", shape = { 3, 3 }, fill = matrix },
    gs.array { shape = { 3 }, fill = { 4, -11, -3 } })
  t.close(x:tolist(), { 2, 3, -1 })
  t.close(gs.solve({ { 1, 2 }, { 3, 4 } }, { { 1, 0 }, { 0, 1 } }), { { -2, 1 }, { 1.5, -0.5 } })
  t.close(gs.solve({ { 1e-30, 2 }, { 3e-10, 4e20 } }, { 5, 11e20 }), { 1e30, 2 })
end)

t.test("bad systems are refused", function()
  t.fails(function() gs.solve({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, { 1, 1, 1 }) end,
    "singular")
  t.fails(function() gs.solve({ { 0 } }, { 1 }) end, "singular")
  t.fails(function() gs.solve({ { 1, 2 } }, { 1 }) end, "row 1 of the square matrix")
  t.fails(function() gs.solve({ { 1 } }, { 1, 2 }) end, "must have 1 numbers, not 2")
  t.fails(function() gs.solve({ { 0 / 0 } }, { 1 }) end, "finite")
  t.fails(function() gs.solve(1, { 1 }) end, "an array or a list")
end)

-- Its values have a variance of 1, and count as (1 - memory) / (1 + memory) each.
local function autoregressive(count, memory)
  local series, x = gs.series(), gs.normal_quantile(math.random())
  for _ = 1, count do
    x = memory * x + math.sqrt(1 - memory ^ 2) * gs.normal_quantile(math.random())
    series:add(1e6 + x)
  end
  return series:result()
end

t.test("a series' error allows for its autocorrelation", function()
  math.randomseed(4)
  for _, memory in ipairs { 0, 0.8 } do
    local squares, covered, count = 0, 0, 500
    for _ = 1, 200 do
      local result = autoregressive(count, memory)
      squares = squares + result.stderr ^ 2 / 200
      covered = covered + (math.abs(result.value - 1e6) < 1.96 * result.stderr and 1 or 0)
    end
    t.near(squares * count * (1 - memory) / (1 + memory), 1, 0.15)
    assert(covered >= 180, covered)
  end
  t.near(autoregressive(50000, 0.9).effective_count / (50000 / 19), 1, 0.25)
end)

t.test("a series that supports no error bar gives none", function()
  local function of(values)
    local series = gs.series()
    for _, x in ipairs(values) do series:add(x) end
    return series:result()
  end
  local trend = {}
  for i = 1, 100 do trend[i] = i end
  t.equal({ of(trend).value, of(trend).stderr }, { 50.5, math.huge })
  t.equal({ of { 3 }.stderr, of { 0, 0, 0, 0, 0 }.stderr }, { math.huge, math.huge })
  t.equal(of { 2, 2, 2, 2, 2 }, { value = 2, stderr = 0, effective_count = 5 })
  t.fails(function() of {} end, "no values")
  t.fails(function() of { 0 / 0 } end, "finite number")
end)
