-- `reproducible` gives the same bits however the samples are shared out.
local gs = require "gpusim"
local slicing = require "slicing"
local t = require "harness"

local SHAPES = t.backend == "cuda" and { { block = 32 }, { block = 1024, slice = 700 } }
  or { { threads = 1 }, { threads = 3, slice = 700 } }

local function results_of(model, settings)
  local copy = { reproducible = true }
  for key, value in pairs(settings) do copy[key] = value end
  return slicing.run(model, copy).results
end

for _, case in ipairs { "plain", "segments", "vegas", "strata" } do
  t.test("every reducer repeats its bits: " .. case, function()
    local function results(settings)
      return results_of(slicing.model(case, { rows = "20000" }), settings)
    end
    local expected = results {}
    for _, settings in ipairs(SHAPES) do t.equal(results(settings), expected) end
  end)
end

t.test("terms that an ordinary sum would lose are kept", function()
  local results = results_of(gs.model { samples = 3e5, reduce = { total = gs.sum() },
    integrand = function(i, ctx)
      ctx.out.total:add(i % 3 == 0 and 1 or i % 3 == 1 and 1e17 or -1e17)
    end }, {})
  t.equal(results.total.value, 1e5)
end)

t.test("and in a large grid, over slices and launches", function()
  local cells = 1 << 21
  local grid = gs.sum { shape = { cells }, layout = gs.replicated(1) }
  local total = results_of(gs.model { samples = 3000, reduce = { total = grid },
    integrand = function(i, ctx)
      ctx.out.total:add(i % 2 * (cells - 1) + 1, i % 3 == 0 and 1 or i % 3 == 1 and 1e17 or -1e17)
    end,
    drive = function(run)
      run()
      return run { accumulate = true }
    end }, { slice = 700 }).total.value
  t.equal({ total[1], total[2], total[cells] }, { 1000, 0, 1000 })
end)

t.test("a walk with single tallies repeats its bits by default", function()
  local function results(settings)
    return slicing.run(gs.model { samples = 5e4, reduce = { length = gs.tally() },
      source = function() return { x = 0.0 } end,
      step = function(state, ctx)
        state.x = state.x + ctx.rng:exponential()
        return ctx.rng:uniform() < 0.8
      end,
      integrand = function(state, ctx) ctx.out.length:add(state.x) end }, settings).results
  end
  local expected = results {}
  t.consistent(expected.length, 5)
  for _, settings in ipairs(SHAPES) do t.equal(results(settings), expected) end
end)
