-- The error of the mean of |M|^2, when the checks change the bars that it comes from.
local t = require "harness"
local weighted_mean = require "gpusim.hep.weighted_mean"

local VALUES, WEIGHTS = { 3, 1, 4, 1, 5 }, { 2, 7, 1, 8, 2 }
local MEAN = 35 / 20

local function estimate(term)
  local count, mean, squares = #VALUES, 0, 0
  for i, value in ipairs(VALUES) do mean = mean + WEIGHTS[i] * term(value) / count end
  for i, value in ipairs(VALUES) do squares = squares + (WEIGHTS[i] * term(value) - mean) ^ 2 end
  return { value = mean, stderr = math.sqrt(squares / (count - 1) / count) }
end

-- `factors` widen the bars of the integral, the volume and their sum.
local function mean_with(factors)
  local parts = { estimate(function(x) return x end), estimate(function() return 1 end),
    estimate(function(x) return x + 1 end) }
  for i, factor in pairs(factors) do
    local part = parts[i]
    part.raw_stderr, part.stderr, part.note = part.stderr, factor * part.stderr, "note " .. i
  end
  return weighted_mean(table.unpack(parts)), parts
end

-- The textbook's error of a ratio: that of the residuals' integral, over the volume.
local STDERR = estimate(function(x) return x - MEAN end).stderr / 4

t.test("the error is that of a ratio, whatever happens to the bar of the sum", function()
  for _, factors in ipairs { {}, { [3] = 5 }, { [3] = math.huge } } do
    t.close((mean_with(factors)), { value = MEAN, stderr = STDERR })
  end
end)

t.test("a wider bar adds its excess variance, and leaves the correlation alone", function()
  local mean, parts = mean_with { 2 }
  t.close(mean, { value = MEAN, raw_stderr = STDERR, note = "note 1",
    stderr = math.sqrt(STDERR ^ 2 + 3 * (parts[1].raw_stderr / 4) ^ 2) })
end)

t.test("a withdrawn bar of the integral or the volume is passed on, with its note", function()
  for factors, note in next, { [{ math.huge }] = "note 1", [{ 2, math.huge }] = "note 2" } do
    t.close((mean_with(factors)),
      { value = MEAN, stderr = math.huge, raw_stderr = STDERR, note = note })
  end
  local none = { value = 0.0, stderr = math.huge, raw_stderr = 0.0, note = "all 0" }
  t.equal(weighted_mean(none, none, none),
    { value = 0 / 0, stderr = math.huge, raw_stderr = math.huge, note = "all 0" })
end)
