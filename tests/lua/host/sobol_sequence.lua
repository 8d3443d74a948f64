-- Sobol's sequence against SciPy's (scipy.stats.qmc.Sobol, unscrambled), and its scrambling.
local gs = require "gpusim"
local t = require "harness"

t.test("points and direction numbers are SciPy's in all 1,024 dimensions", function()
  local points = gs.sobol_sequence(1024)
  for index, expected in pairs {
    [0] = { 0, 0, 0, 0, 0, 0 },
    [3] = { 0xc0000000, 0x40000000, 0x40000000, 0xc0000000, 0xc0000000, 0xc0000000 },
    [540] = { 0x38400000, 0x18c00000, 0x84c00000, 0x11c00000, 0x2fc00000, 0xb6c00000 },
    [2048] = { 0x00100000, 0xf0f00000, 0x55900000, 0x3f100000, 0xf6700000, 0x5ad00000 },
    [0xffffffff] = { 0xffffffff, 0x00000001, 0x4f00ffff, 0x812ad7a7, 0x9d426c3f, 0x596dacf7 },
  } do
    local words = points:words(index)
    t.equal({ words[1], words[2], words[3], words[10], words[100], words[1024] }, expected)
  end
  local checksum = 0
  for bit = 0, 31 do
    for _, word in ipairs(points:words(1 << bit)) do
      checksum = (checksum * 31 + word) % 0x7fffffff
    end
  end
  t.equal(checksum, 1202566163)
end)

t.test("scrambled points fill every box of a net", function()
  local points = gs.sobol_sequence(3)
  for _, cuts in ipairs { { 128, 1, 1 }, { 1, 128, 1 }, { 1, 1, 128 }, { 8, 4, 4 },
    { 2, 2, 32 } } do
    local counts = {}
    for index = 256, 511 do
      local u, v, w = table.unpack(points:point(index, 7))
      local box = (u * cuts[1] // 1 * cuts[2] + v * cuts[2] // 1) * cuts[3] + w * cuts[3] // 1
      counts[box] = (counts[box] or 0) + 1
    end
    for box = 0, 127 do t.equal(counts[box], 2) end
  end
end)

t.test("over the keys, one point is uniform", function()
  local points, sum = gs.sobol_sequence(3), 0
  for key = 1, 10000 do
    local u, v, w = table.unpack(points:point(5, key))
    sum = sum + u * v * w
  end
  t.consistent({ value = sum / 10000, stderr = math.sqrt((1 / 27 - 1 / 64) / 10000) }, 1 / 8)
end)

t.test("a kernel gets the same points, and an error far below plain sampling's", function()
  local points, samples = gs.sobol_sequence(2), 32 * 1024
  local results = t.run {
    samples = samples,
    reduce = { area = gs.tally { batches = 32 }, last = gs.max { type = "i64" } },
    integrand = function(_, ctx)
      local row = ctx.index - 1
      local x = points:point(row // 32, row % 32)
      ctx.out.area:add(x[1] * x[2])
      if ctx.index == samples then ctx.out.last:add(points:words(row, row)[2]) end
    end,
  }
  t.consistent(results.area, 1 / 4)
  assert(results.area.stderr < math.sqrt((1 / 9 - 1 / 16) / samples) / 30)
  t.equal(results.last.value, points:words(samples - 1, samples - 1)[2])
end)

t.test("refusals", function()
  t.fails(function() gs.sobol_sequence(1025) end, "from 1 to 1024, not 1025")
  t.fails(function() gs.sobol_sequence(1):point(1 << 32) end, "the index of a Sobol point")
  t.fails(function() gs.sobol_sequence(1):point(0, 0.5) end, "the key of a Sobol point")
end)
