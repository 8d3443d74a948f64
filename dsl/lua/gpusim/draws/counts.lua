-- Discrete distributions, for parameters that have been checked. Each inverts one uniform number.
-- Poisson and binomial draws do so in f64, whatever the model's precision.
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.draws.standard"

local f64 = primitives.f64

local counts = {}

local WORDS, UNIT = 1 << standard.WORD_BITS, 2.0 ^ -standard.WORD_BITS
local LEAST_EXPANDED_MEAN = 16
local FAR_TAIL = 0x1p-20 -- beyond it, 1 less the sum of the terms before has too few digits
local NEGLIGIBLE = 0x1p-44

---A binomial distribution whose p is at most 1/2, or its limit at p = 0, which is Poisson's.
---@class gpusim.CountLaw
---@field mean number
---@field p number
---@field rise fun(k: number): number P(k + 1) / P(k), times k + 1
---@field surprise fun(): number -log P(0)

---@param x number from 0 to 2^62
---@return integer
local function whole(x)
  primitives.assume(x >= 0 and x <= 0x1p62)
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

---Adds terms from 0 upwards. Both sides are multiplied by k! / P(0), which spares a division.
---@param law gpusim.CountLaw
---@param u number
---@return number
local function by_search(law, u)
  local k, term = f64(0), f64(1)
  local left = u * math.exp(law.surprise()) - 1
  while left > 0 do
    term, k = term * law.rise(k), k + 1
    left = left * k - term
  end
  return k
end

---The asymptotic expansion of the quantile (Giles; Giles and Beentjes), where the bound on its
---error leaves no doubt about the count.
---@param law gpusim.CountLaw
---@param z number the normal quantile
---@return number count
---@return boolean is_sure
local function by_expansion(law, z)
  local p, base, z2 = law.p, special.floor(law.mean), z * z
  local pq, skew, sd = p * (1 - p), 1 - 2 * p, math.sqrt(law.mean * (1 - p))
  local per_sd = 1 / sd
  local third = z * ((14 * pq - 2) / 72 - (1 + 2 * pq) / 72 * z2)
  local fourth = skew * (2 + pq) / 1620 * ((3 * z2 + 7) * z2 - 16)
  local x = law.mean - base + sd * z + ((1 + p) / 3 + skew / 6 * z2)
    + (third + fourth * per_sd) * per_sd
  local doubt = (1 / 40 + 1 / 160 * math.abs(z) * z2 * z2) * per_sd ^ 3
  local offset = special.floor(x + doubt)
  return base + offset, offset <= x - doubt and doubt < 0.25
end

---Sums all terms that matter, outwards from the mode, and then the tail's own, inwards. It is slow,
---but precise in any tail.
---@param law gpusim.CountLaw
---@param tail number the distance of the uniform number from its nearer end
---@param is_upper boolean whether that is 1
---@return number
local function by_summation(law, tail, is_upper)
  local function step(k, term, is_up)
    local rise = law.rise(is_up and k or k - 1)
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
  return k
end

---@param law gpusim.CountLaw
---@param word integer
---@return integer
local function quantile(law, word)
  local is_upper = word >= WORDS // 2
  local tail = (f64(is_upper and WORDS - 1 - word or word) + 0.5) * UNIT
  local count, is_sure = f64(0), false
  if law.mean >= LEAST_EXPANDED_MEAN then
    local z = special.normal_quantile(tail)
    count, is_sure = by_expansion(law, is_upper and -z or z)
  elseif not is_upper or tail > FAR_TAIL then
    count, is_sure = by_search(law, is_upper and 1 - tail or tail), true
  end
  return whole(is_sure and count or by_summation(law, tail, is_upper))
end

---@param rng gpusim.Draws
---@param mean number
---@return integer
function counts.poisson(rng, mean)
  mean = f64(mean)
  local function constant() return mean end
  return quantile({ mean = mean, p = f64(0), rise = constant, surprise = constant },
    standard.word(rng))
end

---@param rng gpusim.Draws
---@param trials integer
---@param chance number
---@return integer
function counts.binomial(rng, trials, chance)
  local is_mirrored, word = f64(chance) > 0.5, standard.word(rng)
  local n, p = f64(trials), is_mirrored and 1 - f64(chance) or f64(chance)
  local odds = p / (1 - p)
  local count = quantile({ mean = n * p, p = p, rise = function(k) return (n - k) * odds end,
    surprise = function() return -n * special.log1p(-p) end },
    is_mirrored and WORDS - 1 - word or word)
  return is_mirrored and trials - count or count
end

return counts
