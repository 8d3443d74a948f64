-- A run-time choice among lists of symbolic numbers, which keeps what they have in common.
local gs = require "gpusim"
local tapes = require "gpusim.hep.generator.tape"

local call = tapes.call

---@param ... number
---@return number[]
local function new_list(...) return { ... } end

---@param list any[]
---@param index integer
---@param offset integer
---@return any
local function element(list, index, offset) return list[index + offset] end

---@param x gpusim.hep.Real settled
---@param sign number
---@return string
local function name_of(x, sign)
  if type(x) == "number" then return ("%.14g"):format(x * sign + 0.0) end
  return ("%.14g#%d"):format(x.scale * sign, x.left)
end

---@param rows gpusim.hep.Real[][]
---@return gpusim.hep.Real[][] distinct in an order that depends only on which they are
---@return integer[] places of the given rows among those
local function distinct_rows(rows)
  local names, sorted, by_name = {}, {}, {}
  for r, row in ipairs(rows) do
    local settled, words = {}, {}
    for c, x in ipairs(row) do
      settled[c] = tapes.settle(x)
      words[c] = name_of(settled[c], 1)
    end
    names[r] = table.concat(words, " ")
    if not by_name[names[r]] then sorted[#sorted + 1], by_name[names[r]] = names[r], settled end
  end
  table.sort(sorted)
  local distinct, place_of, places = {}, {}, {}
  for i, name in ipairs(sorted) do distinct[i], place_of[name] = by_name[name], i end
  for r, name in ipairs(names) do places[r] = place_of[name] end
  return distinct, places
end

---Returns rows[index]. A column that is the same in all rows needs no choice, and columns that
---differ by a sign share one, so that a real vector is still known to be real.
---@param index gpusim.hep.Real
---@param rows gpusim.hep.Real[][]
---@return gpusim.hep.Real[]
return function(index, rows)
  local distinct, places = distinct_rows(rows)
  local chosen, stored, starts, start_of = {}, {}, {}, {}
  for c, first in ipairs(distinct[1]) do
    local sign, words, varies = nil, {}, false
    for r, row in ipairs(distinct) do
      local x = row[c]
      if x ~= 0 then sign = sign or gs.copysign(1.0, type(x) == "number" and x or x.scale) end
      words[r] = name_of(x, sign or 1)
      varies = varies or words[r] ~= words[1]
    end
    local name = table.concat(words, " ")
    if varies and not start_of[name] then
      start_of[name] = #stored
      for _, row in ipairs(distinct) do stored[#stored + 1] = row[c] * sign end
    end
    chosen[c], starts[c] = varies and sign or first, varies and start_of[name]
  end
  if #stored == 0 then return chosen end
  local list, place = call(new_list, table.unpack(stored)), tapes.member(places, index)
  for c, sign in ipairs(chosen) do
    if starts[c] then chosen[c] = call(element, list, place, starts[c]) * sign end
  end
  return chosen
end
