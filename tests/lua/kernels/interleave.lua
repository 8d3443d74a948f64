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

t.test('"auto" fits the batches to the cache, unless the run must not depend on it', function()
  local backend = t.session:backend()
  local own = backend.cache_bytes
  local _ <close> = setmetatable({}, { __close = function() backend.cache_bytes = own end })
  local function error_with(cache_bytes, reproducible)
    backend.cache_bytes = cache_bytes
    return gs.run(new_model("auto"), { samples = 8, reproducible = reproducible }).index.stderr
  end
  local all_at_once = { error_from { { 1, 5 }, { 2, 6 }, { 3, 7 }, { 4, 8 } } }
  t.close(error_with(48), all_at_once)
  t.close(error_with(40), { error_from { { 1, 3 }, { 2, 4 }, { 5, 7 }, { 6, 8 } } })
  t.close(error_with(1), { error_from { { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 } } })
  t.close(error_with(1, true), all_at_once)
end)

t.test("`interleave` must divide the batches", function()
  t.fails(function() gs.run(new_model(3)) end, "must divide its 4 batches")
end)

t.test("`tile` and `spread` change no result", function()
  local shape = { 3, 5, 151 }
  local results = t.run {
    samples = 300,
    integrand = function(n, ctx)
      local i, j, k = ctx.rng:integer(3), ctx.rng:integer(5), ctx.rng:integer(151)
      ctx.out.plain:add(i, j, k, n)
      ctx.out.tiled:add(i, j, k, n)
      ctx.out.spread:add(i, j, k, n)
    end,
    reduce = { plain = gs.tally { shape = shape },
      tiled = gs.tally { shape = shape, tile = { 2, 3, 1 } },
      spread = gs.tally { shape = shape, spread = true,
        layout = gs.hot_spot { first = { 1, 2, 3 }, last = { 2, 3, 9 } } } },
  }
  for _, name in ipairs { "tiled", "spread" } do
    t.close(results[name].value, results.plain.value:tolist())
    t.close(results[name].stderr, results.plain.stderr:tolist())
  end
  t.fails(function() gs.tally { spread = true } end, "needs a `shape`")
  t.fails(function() gs.tally { shape = { 2 }, spread = true, tile = { 2 } } end, "neither `tile`")
  t.fails(function() gs.tally { shape = shape, tile = { 2 } } end, "an extent for each axis")
end)
