---@meta gpusim.bytes
-- luacheck: no unused args

local bytes = {}

---@param text string white space is skipped
---@return string? bytes
---@return string? problem
function bytes.from_base64(text) end

---@param packed string a zlib or gzip stream
---@param size integer of what it holds
---@return string? bytes
---@return string? problem
function bytes.inflate(packed, size) end

return bytes
