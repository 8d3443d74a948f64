-- Discrete distributions, for parameters that have been checked. Each inverts one uniform number.
--
-- Poisson and binomial draws try a quick method in f32 first, with a bound on its error. If that
-- leaves any doubt about the count, they go on to slower ones in f64. The count is therefore exact,
-- and the same in either precision.
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.draws.standard"

local f32, f64 = primitives.f32, primitives.f64

local counts = {}

local WORDS, UNIT = 1 << standard.WORD_BITS, 2.0 ^ -standard.WORD_BITS
local LEAST_EXPANDED_MEAN = 16
local LONGEST_SEARCH = 64
local SEARCH_ROUNDING = 1.5e-6 -- of a sum, for each of its terms, even with fast math
local QUANTILE_ROUNDING = 2e-6 -- three times that of the normal quantile in f32
local LARGEST_F32_MEAN = 0x1p21 -- beyond it, that would too often leave a doubt
local NEGLIGIBLE = 0x1p-44

---A binomial distribution whose p is at most 1/2, or its limit at p = 0, which is Poisson's.
---@class gpusim.CountLaw
---@field mean number
---@field p number
---The ratio P(k + 1) / P(k), times k + 1, in the precision that `convert` gives.
---@field rise fun(k: number, convert: function): number
---@field surprise fun(): number -log P(0), in f32

---@param x number of at most 2^62 in size
---@return integer
local function whole(x)
  primitives.assume(x >= -0x1p62 and x <= 0x1p62)
  return primitives.trunc_to_integer(x)
end

---The digits of p are compared with random ones, for as long as they are the same.
---@param rng gpusim.Draws
---@param p number
---@return boolean
function counts.bernoulli(rng, p)
  local word, scaled = standard.word(rng), p * WORDS
  local digits = whole(scaled)
  if primitives.is_known(p) and scaled == digits then return word < digits end
  while word == digits and scaled > special.trunc(scaled) do
    word, scaled = standard.word(standard.PSEUDO_RANDOM), (scaled - special.trunc(scaled)) * WORDS
    digits = whole(scaled)
  end
  return word < digits
end

---Adds terms from 0 upwards. All are multiplied by k! / (16^k P(0)), which spares a division.
---@param law gpusim.CountLaw
---@param u number in f32
---@return integer count
---@return boolean is_sure
local function by_search(law, u)
  local goal, rounding = u * math.exp(law.surprise()), SEARCH_ROUNDING * (1 + f32(law.mean))
  local k, term, left, doubt = f32(0), f32(1), goal * (1 - rounding) - 1, 2 * rounding * goal
  while left > 0 and k < LONGEST_SEARCH do
    term, k = term * (law.rise(k, f32) / 16), k + 1
    left, doubt = left * (k / 16) - term, doubt * (k / 16)
  end
  return whole(k), left + doubt < 0
end

---The asymptotic expansion of the quantile (Giles; Giles and Beentjes).
---@param law gpusim.CountLaw
---@param real "f32"|"f64" in which it is computed
---@param tail number the distance of the uniform number from its nearer end, in that precision
---@param is_upper boolean whether that end is 1
---@return integer count
---@return boolean is_sure
local function by_expansion(law, real, tail, is_upper)
  local convert, base = primitives[real], special.floor(law.mean)
  local size = -special.normal_quantile(tail)
  local p, z, z2 = convert(law.p), is_upper and size or -size, size * size
  local pq, skew, variance = p * (1 - p), 1 - 2 * p, convert(law.mean) * (1 - p)
  local per_sd = special.rsqrt(variance)
  local sd, third = variance * per_sd, (1 + 2 * pq) * (1 / 72) * per_sd
  local fourth = skew * (2 + pq) * (1 / 1620) * per_sd ^ 2
  local x = convert(law.mean - base) + (1 + p) * (1 / 3) - 16 * fourth
    + z * (sd + (14 * pq - 2) * (1 / 72) * per_sd
      + z * (skew * (1 / 6) + 7 * fourth + z * (z * (3 * fourth) - third)))
  local doubt = per_sd ^ 3 * (1 / 40 + 1 / 160 * size * z2 * z2)
  if real == "f32" then doubt = doubt + QUANTILE_ROUNDING * sd * (size + 0.25) end
  local offset = special.floor(x + doubt)
  return whole(base) + whole(offset), offset <= x - doubt and doubt < 0.25
end

---Sums all terms that matter, outwards from the mode, and then the tail's own, inwards. It is slow,
---but precise in any tail.
---@param law gpusim.CountLaw
---@param tail number
---@param is_upper boolean
---@return integer
local function by_summation(law, tail, is_upper)
  if law.mean == 0 then return 0 end
  local function step(k, term, is_up)
    local rise = law.rise(is_up and k or k - 1, f64)
    return k + (is_up and 1 or -1), term * ((is_up and rise or k) / (is_up and k + 1 or rise))
  end
  local mode, least = special.floor(law.mean), tail * NEGLIGIBLE / (1 + math.sqrt(law.mean))
  local k, term, total, is_up = mode, f64(1), f64(1), not is_upper
  while true do
    local next_k, next_term = step(k, term, is_up)
    if term > least and next_term > 0 then
      k, term, total = next_k, next_term, total + next_term
    elseif is_up ~= is_upper then
      k, term, is_up = mode, f64(1), is_upper
    else
      break
    end
  end
  local sum = term
  while sum < tail * total do
    k, term = step(k, term, not is_upper)
    sum = sum + term
  end
  return whole(k)
end

---@param law gpusim.CountLaw
---@param word integer
---@return integer
local function quantile(law, word)
  local is_upper = word >= WORDS // 2
  local from_end = is_upper and WORDS - 1 - word or word
  local function tail(convert) return (convert(from_end) + 0.5) * UNIT end
  local count, is_sure = 0, false
  if law.mean < LEAST_EXPANDED_MEAN then
    count, is_sure = by_search(law, f32(word) * UNIT + 0.5 * UNIT)
  else
    if law.mean < LARGEST_F32_MEAN then
      count, is_sure = by_expansion(law, "f32", tail(f32), is_upper)
    end
    if not is_sure then count, is_sure = by_expansion(law, "f64", tail(f64), is_upper) end
  end
  return is_sure and count or by_summation(law, tail(f64), is_upper)
end

---@param rng gpusim.Draws
---@param mean number in f64
---@return integer
function counts.poisson(rng, mean)
  return quantile({
    mean = mean, p = f64(0),
    rise = function(_, convert) return convert(mean) end,
    surprise = function() return f32(mean) end,
  }, standard.word(rng))
end

---@param rng gpusim.Draws
---@param n integer
---@param chance number in f64
---@return integer
function counts.binomial(rng, n, chance)
  local is_mirrored, word = chance > 0.5, standard.word(rng)
  local p = is_mirrored and 1 - chance or chance
  local f32_odds = f32(p) / (1 - f32(p))
  local count = quantile({
    mean = f64(n) * p, p = p,
    rise = function(k, convert)
      return (convert(n) - k) * (convert == f32 and f32_odds or p / (1 - p))
    end,
    surprise = function() return -f32(n) * special.log1p(-f32(p)) end,
  }, is_mirrored and WORDS - 1 - word or word)
  return is_mirrored and n - count or count
end

return counts
