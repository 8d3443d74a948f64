---@meta gpusim.json
-- luacheck: no unused args

---@class gpusim.json
---@field null userdata a list's null; an object's null members are left out
local json = {}

---@param text string
---@param name? string of the file, for messages
---@return any
function json.decode(text, name) end

return json
