-- Exact sums of products, on the host. An expansion is a list of floats that stands for their sum.
-- Its parts do not overlap, and the smallest comes first (Shewchuk, 1997).
local expansions = {}

---Two floats of 26 bits each, whose products are therefore exact. A compiler may fuse a
---multiplication with an addition, so only exact products are added here. That is why x, which may
---be a product itself, is doubled first.
---@param x number
---@return number high
---@return number low
function expansions.halves(x)
  local doubled = 2.0 * x
  local scaled = doubled * 0x1p27 + doubled
  local high = scaled - (scaled - doubled)
  return 0.5 * high, 0.5 * (doubled - high)
end

---@param sum number[] is changed
---@param x number
function expansions.add(sum, x)
  local count, kept = #sum, 0
  for i = 1, count do
    local part = sum[i]
    local total = x + part
    local taken = total - x
    local lost = (x - (total - taken)) + (part - taken)
    sum[i], x = nil, total
    if lost ~= 0 then kept, sum[kept + 1] = kept + 1, lost end
  end
  sum[kept + 1] = x
end

---@param sum number[] is changed
---@param terms number[] an expansion
---@param factor number
---@return number[] sum
function expansions.add_multiple(sum, terms, factor)
  for _, term in ipairs(terms) do
    for _, a in ipairs { expansions.halves(term) } do
      for _, b in ipairs { expansions.halves(factor) } do expansions.add(sum, a * b) end
    end
  end
  return sum
end

---@param sum number[]
---@return number
local function estimate(sum)
  local total = 0.0
  for _, part in ipairs(sum) do total = total + part end
  return total
end

---The correction makes it depend on the sum's value, and not on how that is split into parts.
---@param sum number[]
---@return number
function expansions.rounded(sum)
  local first, rest = estimate(sum), table.move(sum, 1, #sum, 1, {})
  expansions.add(rest, -first)
  return first + estimate(rest)
end

return expansions
