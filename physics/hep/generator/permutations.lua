-- Orderings of lists, and sets of legs as bits.
local permutations = {}

---In lexicographic order of places.
---@generic T
---@param list T[]
---@return T[][]
function permutations.of(list)
  if #list <= 1 then return { { list[1] } } end
  local all = {}
  for place, first in ipairs(list) do
    local rest = { table.unpack(list) }
    table.remove(rest, place)
    for _, order in ipairs(permutations.of(rest)) do
      all[#all + 1] = { first, table.unpack(order) }
    end
  end
  return all
end

---@param legs gpusim.hep.Legs
---@param image integer[] the leg that each leg becomes, if another
---@return gpusim.hep.Legs
function permutations.of_legs(legs, image)
  local mapped, leg = 0, 1
  while legs >> leg - 1 ~= 0 do
    mapped, leg = mapped | (legs >> leg - 1 & 1) << (image[leg] or leg) - 1, leg + 1
  end
  return mapped
end

---The sign of sorting two sorted sets of legs, of which `first` stands first.
---@param first gpusim.hep.Legs
---@param second gpusim.hep.Legs
---@return integer
function permutations.merging_sign(first, second)
  local sign, passed = 1, 1
  while first ~= 0 do
    if first & 1 == 1 then sign = sign * passed end
    if second & 1 == 1 then passed = -passed end
    first, second = first >> 1, second >> 1
  end
  return sign
end

return permutations
