-- Changes a field until a block ends: local _ <close> = override(owner, key, value).

local Restorer = { __close = function(self) self[1][self[2]] = self[3] end }

---@param owner table
---@param key any
---@param value any
---@return table restorer
return function(owner, key, value)
  local restorer = setmetatable({ owner, key, owner[key] }, Restorer)
  owner[key] = value
  return restorer
end
