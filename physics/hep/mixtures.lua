-- Discrete probabilities that adapt to an integrand: the weights of channels, and the bins of each
-- channel's own VEGAS grids. Both follow Kleiss and Pittau (1994): a probability is multiplied by
-- the root of the variance that its points have.
local gs = require "gpusim"

local FLOOR = 0.1 -- of the mean probability; it bounds the weights in rare corners

---@class gpusim.hep.Mixtures
---@field rows integer
---@field size integer of each
---@field is_ordered boolean neighbours are alike, as bins are
---@field sums gpusim.Array of the probabilities before each entry, and then 1
local Mixtures = {}
Mixtures.__index = Mixtures

---Makes all entries equally likely.
function Mixtures:reset()
  for row = 1, self.rows do
    for i = 0, self.size do self.sums:set(row, i + 1, i / self.size) end
  end
end

---@param row integer
---@param entry integer
---@return number
function Mixtures:probability(row, entry)
  return self.sums:get(row, entry + 1) - self.sums:get(row, entry)
end

---@param row integer
---@param u number uniform
---@return integer entry
---@return number rest what is left of u, again uniform
function Mixtures:draw(row, u)
  local entry = 1
  for level = math.ceil(math.log(self.size, 2)) - 1, 0, -1 do
    local later = entry + (1 << level)
    if later <= self.size and self.sums:get(row, later) <= u then entry = later end
  end
  return entry, (u - self.sums:get(row, entry)) / self:probability(row, entry)
end

---A reducer for each entry's part of the mean squared weight.
---@return gpusim.Reducer
function Mixtures:tally()
  return gs.tally { shape = { self.rows, self.size }, batches = 8, layout = "global" }
end

---@param self gpusim.hep.Mixtures
---@param row integer
---@param parts number[]
---@param errors number[]
local function adapt_row(self, row, parts, errors)
  local size, total, noise = self.size, 0.0, 0.0
  for i = 1, size do total, noise = total + parts[i], noise + errors[i] end
  if not (total > 0 and gs.isfinite(total + noise)) then return end
  noise = noise / total
  -- The noisier the tally, the less it moves the probabilities. Single hits have errors of 100%.
  local caution, wanted, sum = noise ^ 2 / math.max(1 - noise ^ 2, 0.01), {}, 0.0
  for i = 1, size do
    local part, probability = parts[i], self:probability(row, i)
    if self.is_ordered then
      part = (6 * part + (parts[i - 1] or part) + (parts[i + 1] or part)) / 8
    end
    wanted[i] = math.sqrt(probability * (part / total + caution * probability))
    sum = sum + wanted[i]
  end
  local floored = 0.0
  for i = 1, size do
    wanted[i] = math.max(wanted[i] / sum, FLOOR / size)
    floored = floored + wanted[i]
  end
  for i = 1, size - 1 do
    self.sums:set(row, i + 1, self.sums:get(row, i) + wanted[i] / floored)
  end
end

---@param result {value: gpusim.Array, stderr: gpusim.Array} of the tally
function Mixtures:adapt(result)
  local parts, errors = result.value:tolist(), result.stderr:tolist()
  for row = 1, self.rows do adapt_row(self, row, parts[row], errors[row]) end
end

---@param rows integer
---@param size integer
---@param is_ordered boolean
---@return gpusim.hep.Mixtures
return function(rows, size, is_ordered)
  local self = setmetatable({ rows = rows, size = size, is_ordered = is_ordered,
    sums = gs.array { shape = { rows, size + 1 } } }, Mixtures)
  self:reset()
  return self
end
