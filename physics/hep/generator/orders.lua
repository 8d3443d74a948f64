-- Coupling orders: the powers of the couplings in a diagram, and the limits that users put on them.
local check = require "gpusim.check"

local orders = {}

local BITS, MOST_NAMES, MOST_AT_A_VERTEX = 8, 7, 16

---A byte for each of the theory's names, so that orders add as integers.
---@alias gpusim.hep.Orders integer

---@class gpusim.hep.OrderLimit
---@field place integer among the theory's names
---@field least integer
---@field most integer

orders.QCD = 1

---@param packed gpusim.hep.Orders
---@param place integer
---@return integer
function orders.power(packed, place) return packed >> BITS * (place - 1) & (1 << BITS) - 1 end

---@param names string[]
---@param name string
---@return integer?
local function place_of(names, name)
  for place, known in ipairs(names) do
    if known == name:upper() then return place end
  end
end

---@param names string[] to which new ones are added
---@param powers any
---@param what string
---@return gpusim.hep.Orders
function orders.pack(names, powers, what)
  local packed = 0
  for name, power in pairs(type(powers) == "table" and powers or { powers }) do
    if type(name) ~= "string" or not name:find "^%a%w*$" then
      check.fail("`orders` of %s must be a table such as {QED = 1}", what)
    end
    local place = place_of(names, tostring(name)) or #names + 1
    if place > MOST_NAMES then check.fail("a theory can have %d coupling orders", MOST_NAMES) end
    names[place] = name:upper()
    power = check.integer(power, ("the order %s of %s"):format(name, what), 0, MOST_AT_A_VERTEX)
    packed = packed + (power << BITS * (place - 1))
  end
  return packed
end

---QCD + 2 QED. Any further coupling counts as QED does.
---@param packed gpusim.hep.Orders
---@return integer
function orders.weight(packed)
  local sum = orders.power(packed, orders.QCD)
  for place = 2, MOST_NAMES do sum = sum + 2 * orders.power(packed, place) end
  return sum
end

---Adds the limits of a table such as {QED = 2}, or of a text such as "QED=2 QCD==1", to a list.
---@param limits gpusim.hep.OrderLimit[]
---@param names string[]
---@param given any
function orders.read(limits, names, given)
  local function add(name, power, is_exact)
    local place = type(name) == "string" and place_of(names, name)
      or check.fail("unknown coupling order %s%s", check.describe(name),
        check.suggestion(name, names))
    local most = check.integer(power, "the order " .. name, 0)
    limits[#limits + 1] = { place = place, least = is_exact and most or 0, most = most }
  end
  if type(given) == "table" then
    for name, power in pairs(given) do add(name, power, false) end
    return
  elseif type(given) ~= "string" then
    check.fail("`orders` must be a text such as \"QED=2\" or a table, not %s",
      check.describe(given))
  end
  for word in given:gsub("%s*([<=]+)%s*", "%1"):gmatch "[^%s,]+" do
    local name, relation, power = word:match "^(%a%w*)([<=]?=)(%d+)$"
    if not name then
      check.fail("cannot read the coupling order '%s'; write QED=2 for at most that power in an "
        .. "amplitude, or QED==2 for exactly that", word)
    end
    add(name, tonumber(power), relation == "==")
  end
end

---@param limits gpusim.hep.OrderLimit[]
---@param packed gpusim.hep.Orders
---@return boolean
function orders.allow(limits, packed)
  for _, limit in ipairs(limits) do
    local power = orders.power(packed, limit.place)
    if power < limit.least or power > limit.most then return false end
  end
  return true
end

return orders
