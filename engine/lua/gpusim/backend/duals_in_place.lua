-- Lets a model's own functions compute with dual numbers. A model may hold math.exp or `type` under
-- any name, so each is replaced wherever the sample's function can reach it, until the launch ends.
local duals = require "gpusim.backend.duals"

local getupvalue, setupvalue, metatable_of = debug.getupvalue, debug.setupvalue, debug.getmetatable

---A table and a key, or a function and the number of an upvalue.
---@alias gpusim.Holding {holder: table|function, key: any, original: function}

---@param root function
---@return gpusim.Holding[]
local function find_holdings(root)
  local holdings, pending, is_seen = {}, { root }, { [root] = true, [duals] = true }
  for _, own in next, duals do is_seen[own] = true end
  local function visit(value, holder, key)
    if holder and duals.stand_ins[value] then
      holdings[#holdings + 1] = { holder = holder, key = key, original = value }
    elseif (type(value) == "table" or type(value) == "function") and not is_seen[value] then
      pending[#pending + 1], is_seen[value] = value, true
    end
  end
  while pending[1] do
    local holder = table.remove(pending)
    if type(holder) == "table" then
      for key, value in next, holder do
        visit(key)
        visit(value, holder, key)
      end
      visit(metatable_of(holder))
    else
      for number = 1, debug.getinfo(holder, "u").nups do
        visit(select(2, getupvalue(holder, number)), holder, number)
      end
    end
  end
  return holdings
end

---@param holding gpusim.Holding
---@param f function
local function put(holding, f)
  local holder = holding.holder
  if type(holder) == "table" then rawset(holder, holding.key, f) else
    setupvalue(holder, holding.key, f)
  end
end

---@param root function
---@return table restorer when it is closed
return function(root)
  local holdings = find_holdings(root)
  for _, holding in ipairs(holdings) do put(holding, duals.stand_ins[holding.original]) end
  return setmetatable({}, {
    __close = function()
      for _, holding in ipairs(holdings) do put(holding, holding.original) end
    end,
  })
end
