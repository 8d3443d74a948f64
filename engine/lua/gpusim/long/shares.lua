-- How the MPI ranks, or one process's devices, divide some rows by their measured speeds.

---@class gpusim.Shares
---@field [integer] number each one's fraction of the rows
local Shares = {
  TRUSTED_SECONDS = 0.01, -- a shorter time may be mostly overhead, and so understate the rate
}
Shares.__index = Shares

---@param weights number[] a first guess at the speeds
---@return gpusim.Shares
function Shares.new(weights)
  local shares, total = {}, 0
  for _, weight in ipairs(weights) do total = total + weight end
  for i, weight in ipairs(weights) do shares[i] = weight / total end
  return setmetatable(shares, Shares)
end

---@param rows integer
---@param count integer
---@return integer the rows of the first `count` together
function Shares:rows_of_first(rows, count)
  if count == #self then return rows end
  local fraction = 0.0
  for i = 1, count do fraction = fraction + self[i] end
  return math.min(math.floor(fraction * rows), rows)
end

---@param rows integer
---@param index integer from 1
---@return integer first
---@return integer count
function Shares:part(rows, index)
  local first = self:rows_of_first(rows, index - 1)
  return first, self:rows_of_first(rows, index) - first
end

---Moves towards the shares with which all would have finished together.
---@param seconds number[] that each has taken for its part
function Shares:learn(seconds)
  if math.max(table.unpack(seconds)) < 5 * self.TRUSTED_SECONDS then return end
  local rates, total = {}, 0.0
  for i, share in ipairs(self) do
    rates[i] = share / math.max(seconds[i], self.TRUSTED_SECONDS)
    total = total + rates[i]
  end
  for i, share in ipairs(self) do self[i] = 0.7 * share + 0.3 * rates[i] / total end
end

return Shares
