---@meta gpusim.json
-- luacheck: no unused args

---@class gpusim.json
---@field null userdata what JSON's null becomes
local json = {}

---@param text string
---@param name? string of the file, for messages
---@param keeps_null? boolean whether an object's null members are kept, or else left out
---@return any
function json.decode(text, name, keeps_null) end

return json
