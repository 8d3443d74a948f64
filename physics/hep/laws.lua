-- The densities that channels draw from. Each maps a share of probability, from 0 to 1, to a value
-- in a range, and back.
local gs = require "gpusim"

local laws = {}

---The difference of a Breit-Wigner's arc tangents, which does not cancel far from the peak.
---@param law {pole: number, spread: number}
---@param lo number
---@param hi number
---@return number
local function angle(law, lo, hi)
  return math.atan(law.spread * (hi - lo), law.spread ^ 2 + (lo - law.pole) * (hi - law.pole))
end

---@param law {pole: number, spread: number} a Breit-Wigner peak, or 1 / (x - pole) without a spread
---@param lo number
---@param hi number
---@param share number
---@return number
function laws.value(law, lo, hi, share)
  local pole, spread = law.pole, law.spread
  local x
  if spread > 0 then
    local turned = share * angle(law, lo, hi)
    x = lo + (spread ^ 2 + (lo - pole) ^ 2) * math.sin(turned)
      / (spread * math.cos(turned) - (lo - pole) * math.sin(turned))
  else
    x = lo + (lo - pole) * gs.expm1(share * gs.log1p((hi - lo) / (lo - pole)))
  end
  return math.max(lo, math.min(x, hi))
end

---@param law {pole: number, spread: number}
---@param lo number
---@param hi number
---@param x number
---@return number share
---@return number density
function laws.share(law, lo, hi, x)
  local pole, spread = law.pole, law.spread
  if spread > 0 then
    local per_angle = 1 / angle(law, lo, hi)
    return angle(law, lo, x) * per_angle, spread / ((x - pole) ^ 2 + spread ^ 2) * per_angle
  end
  local per_gap = 1 / (lo - pole)
  local per_log = 1 / gs.log1p((hi - lo) * per_gap)
  return gs.log1p((x - lo) * per_gap) * per_log, per_log / (x - pole)
end

return laws
