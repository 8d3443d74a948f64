local gs = require "gpusim"
local t = require "harness"

local function new_model(interleave)
  return gs.model {
    integrand = function(i, ctx) ctx.out.index:add(1, i) end,
    reduce = { index = gs.tally { shape = { 1 }, batches = 4, interleave = interleave } },
  }
end

-- The standard error of the mean from batches of unequal size.
local function error_from(batches)
  local total, count, deviations = 0, 0, 0
  for _, batch in ipairs(batches) do
    batch.sum = 0
    for _, value in ipairs(batch) do batch.sum = batch.sum + value end
    total, count = total + batch.sum, count + #batch
  end
  for _, batch in ipairs(batches) do
    deviations = deviations + #batch * (batch.sum / #batch - total / count) ^ 2
  end
  return math.sqrt(deviations / (#batches - 1) / count)
end

t.test("`interleave` fills a few batches at a time", function()
  local model = new_model(2)
  local index = gs.run(model, { samples = 11 }).index
  t.close(index.value, { 6 })
  t.close(index.stderr, { error_from { { 1, 3, 5 }, { 2, 4, 6 }, { 7, 9, 11 }, { 8, 10 } } })
  index = gs.run(model, { samples = 3, accumulate = true }).index
  t.close(index.value, { 72 / 14 })
  t.close(index.stderr,
    { error_from { { 1, 3, 5, 1 }, { 2, 4, 6, 2 }, { 7, 9, 11, 3 }, { 8, 10 } } })
end)

t.test("`interleave` must divide the batches", function()
  t.fails(function() gs.run(new_model(3)) end, "must divide its 4 batches")
end)

t.test("`tile` changes no result", function()
  local shape = { 3, 5, 2 }
  local results = t.run {
    samples = 300,
    integrand = function(n, ctx)
      local i, j, k = ctx.rng:integer(3), ctx.rng:integer(5), ctx.rng:integer(2)
      ctx.out.plain:add(i, j, k, n)
      ctx.out.tiled:add(i, j, k, n)
    end,
    reduce = { plain = gs.tally { shape = shape },
      tiled = gs.tally { shape = shape, tile = { 2, 3, 1 } } },
  }
  t.close(results.tiled.value, results.plain.value:tolist())
  t.close(results.tiled.stderr, results.plain.stderr:tolist())
  t.fails(function() gs.tally { shape = shape, tile = { 2 } } end, "an extent for each axis")
end)
