-- Every reducer under every layout, against totals made in plain Lua.
local gs = require "gpusim"
local t = require "harness"
local variants = require "variants"

-- The samples repeat, so that one period gives the expected values of any count. On a GPU every
-- thread gets several samples.
local PERIOD, REPEATS = 211, variants.size(2, 97, 20011)
local WEIGHT = 0.5

local function value_at(k) return k * 37 % 101 - 50 + 0.25 end
local function cell_at(k) return k % 7 < 4 and 2 or k % 3 + 1, k % 7 < 4 and 1 or k % 2 + 1 end

local function higher(a, b)
  if a.height > b.height or a.height == b.height and a.where < b.where then return a end
  return b
end

local function reducers(layout, shape)
  local function options(own)
    own.layout, own.shape = layout, shape
    return own
  end
  return {
    sum = gs.sum(options {}),
    whole = gs.sum(options { type = "i64" }),
    least = gs.min(options {}),
    most = gs.max(options { type = "i32" }),
    count = gs.count(options {}),
    mean = gs.mean(options {}),
    tally = gs.tally(options { batches = 7 }),
    bins = gs.histogram(options { bins = 4, lo = -40, hi = 40 }),
    bits = gs.reducer(options { identity = 0, combine = function(a, b) return a | b end }),
    top = gs.reducer(options { identity = { height = -math.huge, where = 0 }, combine = higher }),
  }
end

local function feed(out, k, ...)
  local value = value_at(k)
  local function add(reducer, item, ...)
    if select("#", ...) == 0 then return reducer:add(item) end
    local i, j = ...
    reducer:add(i, j, item)
  end
  add(out.sum, value, ...)
  add(out.whole, k << 20, ...)
  add(out.least, value, ...)
  add(out.most, k - 300, ...)
  add(out.mean, value, ...)
  add(out.tally, value, ...)
  add(out.bins, value, ...)
  add(out.bits, 1 << k % 61, ...)
  add(out.top, { height = value, where = k }, ...)
  out.count:add(...)
end

local function expected_cell(takes)
  local e = { sum = 0, whole = 0, least = math.huge, most = -1 << 31, count = 0, bits = 0,
    height = -math.huge, where = 0, bins = { 0, 0, 0, 0 }, under = 0, over = 0 }
  local squares, share = 0, WEIGHT / PERIOD
  for k = 0, PERIOD - 1 do
    if takes(k) then
      local value = value_at(k)
      e.sum, e.whole = e.sum + value * REPEATS, e.whole + (k << 20) * REPEATS
      e.count, squares = e.count + REPEATS, squares + value ^ 2 * REPEATS
      e.least, e.most = math.min(e.least, value), math.max(e.most, k - 300)
      e.bits = e.bits | 1 << k % 61
      if value > e.height then e.height, e.where = value, k end
      local bin = (value + 40) // 20 + 1
      if bin < 1 then e.under = e.under + share
      elseif bin > 4 then e.over = e.over + share
      else e.bins[bin] = e.bins[bin] + share end
    end
  end
  e.mean, e.tally = e.sum / e.count, e.sum * share / REPEATS
  e.stddev = math.sqrt((squares - e.sum * e.mean) / (e.count - 1))
  return e
end

local function check(results, shape)
  local function expected(key)
    return variants.tabulate(shape or {}, function(i, j)
      return expected_cell(function(k)
        local own_i, own_j = cell_at(k)
        return not shape or own_i == i and own_j == j
      end)[key]
    end)
  end
  for _, name in ipairs { "sum", "whole", "least", "most", "count", "bits" } do
    t.equal(results[name].value, expected(name), name)
  end
  for _, name in ipairs { "mean", "tally", "bins" } do
    t.close(results[name].value, expected(name), 1e-10, name)
  end
  t.equal(results.mean.count, expected "count", "the mean's count")
  t.close(results.mean.stddev, expected "stddev", 1e-10, "stddev")
  t.close(results.bins.under, expected "under", 1e-10, "under")
  t.close(results.bins.over, expected "over", 1e-10, "over")
  t.equal(results.top.value, { height = expected "height", where = expected "where" }, "top")
end

-- With `walks`, samples add in their last step; with "after", in the integrand that follows.
local function model(layout, shape, walks)
  local function add(s, ctx)
    if shape then feed(ctx.out, s.k, cell_at(s.k)) else feed(ctx.out, s.k) end
  end
  return gs.model {
    samples = PERIOD * REPEATS,
    source = function(ctx) return { k = ctx.index % PERIOD, left = ctx.index % 5 }, WEIGHT end,
    step = walks and function(s, ctx)
      s.left = s.left - 1
      if s.left < 0 and walks ~= "after" then add(s, ctx) end
      return s.left >= 0
    end,
    integrand = (not walks or walks == "after") and add,
    reduce = reducers(layout, shape),
  }
end

local function test(register, layout, shape, walks)
  local name = ("%s, %s%s"):format(shape and "shaped" or "scalar", layout,
    walks and ", added " .. walks .. " the walk" or "")
  register(name, function() check(gs.run(model(layout, shape, walks)), shape) end)
end

-- Nothing is added to the fourth row of cells.
local SHAPE = { 4, 2 }
for _, layout in ipairs { "registers", "shared", "global", gs.replicated(70) } do
  test(t.test, layout, nil)
  test(t.test, layout, SHAPE)
end
test(variants.test_blocks, "auto", nil)
test(variants.test_blocks, "auto", SHAPE)
test(variants.test_blocks, "auto", nil, "after")
test(t.test, "auto", SHAPE, "during")
if t.backend == "cuda" then
  test(t.test, "auto", nil, "during")
  test(t.test, "registers", SHAPE, "during")
end

t.test("a count in shared memory is exact, on a GPU past 32 bits too", function()
  local turns = variants.size(3, 1000, (1 << 24) + 1)
  local counts = t.run {
    samples = 256,
    integrand = function(i, ctx)
      for _ = 1, turns do ctx.out.counts:add(i // 1000 + 2) end
      ctx.out.counts:add(i + 2)
    end,
    reduce = { counts = gs.count { shape = { 8192 }, layout = "shared" } },
  }.counts.value
  t.equal({ counts:get(1), counts:get(2), counts:get(258), counts:sum() },
    { 0, 256 * turns, 1, 256 * turns + 256 })
end)

t.test("accumulate adds to every reducer, and the next plain launch resets it", function()
  for _, layout in ipairs { "auto", gs.replicated(70) } do
    for _, shape in ipairs { false, SHAPE } do
      local halves = model(layout, shape or nil)
      gs.run(halves, { samples = 1000 })
      gs.run(halves, { samples = PERIOD })
      check(gs.run(halves, { samples = PERIOD * (REPEATS - 1), accumulate = true }), shape or nil)
    end
  end
end)

variants.test_blocks("grids too large for shared memory, with a hot cell", function()
  local cells, repeats = variants.size(50, 17011, 70001), variants.size(3, 5, 41)
  local results = t.run {
    samples = cells * repeats,
    integrand = function(i, ctx)
      local cell = i % cells + 1
      for _, name in ipairs { "auto", "shared", "replicated" } do
        ctx.out[name]:add(cell, cell)
        ctx.out[name]:add(7, 1)
        ctx.out[name]:add(cells, 1)
      end
    end,
    reduce = {
      auto = gs.tally { shape = { cells } },
      shared = gs.sum { shape = { cells }, layout = "shared" },
      replicated = gs.sum { shape = { cells }, layout = gs.replicated(4), type = "i64" },
    },
  }
  local function expected(scale)
    return variants.tabulate({ cells }, function(cell)
      return (cell + ((cell == 7 or cell == cells) and cells or 0)) * scale
    end)
  end
  t.close(results.auto.value, expected(1 / cells))
  t.equal(results.shared.value, expected(repeats))
  t.equal(results.replicated.value, expected(repeats))
end)

variants.test_blocks("counts around a warp and a block, with and without step", function()
  for _, walks in ipairs { false, true } do
    local counted = gs.model {
      source = function(ctx) return { i = ctx.index, left = ctx.index % 9 } end,
      step = walks and function(s)
        s.left = s.left - 1
        return s.left > 0
      end,
      integrand = function(s, ctx)
        ctx.out.indices:add(s.i)
        ctx.out.parity:add(s.i % 2 + 1)
      end,
      reduce = { indices = gs.sum { type = "i64" }, parity = gs.count { shape = { 2 } } },
    }
    for _, n in ipairs { 1, 2, 31, 32, 33, 255, 257, 1025, variants.size(1030, 70001, 30000001) } do
      local results = gs.run(counted, { samples = n })
      t.equal(results.indices.value, n * (n + 1) // 2, "the indices of " .. n)
      t.equal(results.parity.value, { n // 2, n - n // 2 })
    end
  end
end)
