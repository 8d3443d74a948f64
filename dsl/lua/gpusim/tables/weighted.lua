-- gs.discrete and gs.tabulated. Both invert one uniform number among cumulative weights, which are
-- integers, so a rare entry has its right chance in any precision.
local check = require "gpusim.check"
local data = require "gpusim.tables.data"
local guide = require "gpusim.tables.guide"
local standard = require "gpusim.draws.standard"

local weighted = {}

local WORDS, BUCKET_BITS = 1 << standard.WORD_BITS, 32
local STARTS = { type = "i64", columns = 1 }

---@class gpusim.Distribution
---@field _draw fun(rng: gpusim.Draws): any

---@param list number[]
---@return number
local function largest_of(list)
  local largest = 0
  for _, number in ipairs(list) do largest = math.max(largest, number) end
  return largest
end

---Shares the words out. The heaviest entry takes what rounding leaves over.
---@param weights number[] of at most about 1, so that their sum is finite
---@return {starts: integer[], guide: integer[]}
local function cumulate(weights)
  local total, lost, heaviest = 0.0, 0.0, 1
  for i, weight in ipairs(weights) do
    local sum = total + (weight - lost) -- Kahan's
    total, lost = sum, sum - total - (weight - lost)
    if weight > weights[heaviest] then heaviest = i end
  end
  local shares, left = {}, WORDS
  for i, weight in ipairs(weights) do
    shares[i] = math.floor(weight / total * WORDS + 0.5)
    left = left - shares[i]
  end
  shares[heaviest] = shares[heaviest] + left
  local starts, places, buckets = { 0 }, { 0 }, guide.buckets(#weights)
  for i, share in ipairs(shares) do
    starts[i + 1] = starts[i] + share
    places[i + 1] = starts[i + 1] / WORDS * buckets
  end
  local margin = buckets * 2.0 ^ (1 - BUCKET_BITS)
  return { starts = starts, guide = guide.build(places, buckets, margin, 1, #weights) }
end

---@param parts table<string, gpusim.Array>
---@param word integer
---@return integer the entry that has this word
local function entry_of(parts, word)
  local bucket = (word >> standard.WORD_BITS - BUCKET_BITS) * #parts.guide >> BUCKET_BITS
  return guide.search(parts.guide, bucket + 1, word,
    function(index) return data.get(parts.starts, index, 1) end)
end

---@type gpusim.TableKind
local DISCRETE = {
  parts = { starts = STARTS, guide = guide.PART },
  check = function(lists) data.check_weights(lists.weights, "the weights of gs.discrete") end,
  build = function(lists)
    local weights, largest = lists.weights, largest_of(lists.weights)
    for i, weight in ipairs(weights) do weights[i] = weight / largest end
    return cumulate(weights)
  end,
}

---@param weights number[]|gpusim.Array
---@return gpusim.Distribution of an index, from 1
function weighted.discrete(weights, ...)
  if ... ~= nil then check.fail("gs.discrete takes one list, as in gs.discrete{1, 2, 3}") end
  local own = data.new(DISCRETE, { weights = data.source(weights, "the weights of gs.discrete") })
  return { _draw = function(rng) return entry_of(data.parts(own), standard.word(rng)) end }
end

---Each of its `points` has x, and the share of the next interval's two densities that is its own.
---@type gpusim.TableKind
local TABULATED = {
  parts = { starts = STARTS, guide = guide.PART, points = { columns = 2 } },
  check = function(lists)
    data.check_same_length(lists, "density", "gs.tabulated")
    data.check_rising(lists.x, "`x` of gs.tabulated")
    data.check_weights(lists.density, "`density` of gs.tabulated")
  end,
  build = function(lists, real)
    if real == "f32" then data.check_f32_span(lists.x, "`x` of gs.tabulated") end
    local x, density, largest = lists.x, lists.density, largest_of(lists.density)
    local areas, points = {}, {}
    for i = 1, #x do
      local own, next_one = density[i] / largest, (density[i + 1] or 0) / largest
      points[2 * i - 1], points[2 * i] = x[i], own > 0 and own / (own + next_one) or 0
      areas[i] = x[i + 1] and (x[i + 1] - x[i]) / (x[#x] - x[1]) * (own + next_one)
    end
    local numbers = cumulate(areas) --[[@as table]]
    numbers.points = points
    return numbers
  end,
}

---It measures from the nearer end of the interval, so that both tails are precise.
---@param parts table<string, gpusim.Array>
---@param word integer
---@return number
local function tabulated_quantile(parts, word)
  local i = entry_of(parts, word)
  local below, above = word - data.get(parts.starts, i, 1), data.get(parts.starts, i + 1, 1) - word
  local left, right = data.get(parts.points, i, 1), data.get(parts.points, i + 1, 1)
  local is_upper, share = below >= above, data.get(parts.points, i, 2)
  local near = is_upper and 1 - share or share
  local mass = ((is_upper and above - 1 or below) + 0.5) / (below + above)
  local density = math.sqrt(near ^ 2 * (1 - mass) + (1 - near) ^ 2 * mass) -- at the draw
  local way = (right - left) * (mass / (near + density))
  return is_upper and right - way or left + way
end

---@class gpusim.TabulatedOptions
---@field x number[]|gpusim.Array
---@field density number[]|gpusim.Array at each x; it need not be normalised

---@param options gpusim.TabulatedOptions
---@return gpusim.Distribution with a piecewise linear density
function weighted.tabulated(options)
  check.keys(options, { "x", "density" }, "gs.tabulated")
  local own = data.new(TABULATED, { x = data.source(options.x, "`x` of gs.tabulated"),
    density = data.source(options.density, "`density` of gs.tabulated") })
  return { _draw = function(rng)
    return tabulated_quantile(data.parts(own), standard.word(rng))
  end }
end

return weighted
