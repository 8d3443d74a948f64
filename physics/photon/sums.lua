-- Running sums of a walk. A compensated one carries what each addition rounds away into the next
-- (Kahan), so that its error does not grow with the number of terms. The terms may be vectors.
local sums = {}

---@class gpusim.photon.Sum
---@field value any
---@field residue? any only if it is compensated

---@param value any
---@param is_compensated boolean
---@return gpusim.photon.Sum
function sums.new(value, is_compensated)
  return { value = value, residue = is_compensated and value * 0.0 or nil }
end

---@param sum gpusim.photon.Sum
---@param term any
---@return gpusim.photon.Sum
function sums.plus(sum, term)
  if not sum.residue then return { value = sum.value + term } end
  term = term + sum.residue
  local value = sum.value + term
  return { value = value, residue = term - (value - sum.value) }
end

---@param sum gpusim.photon.Sum
---@param term any
---@return gpusim.photon.Sum
function sums.minus(sum, term) return sums.plus(sum, -term) end

return sums
