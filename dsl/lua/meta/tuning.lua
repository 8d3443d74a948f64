---@meta gpusim.native.tuning
-- luacheck: no unused args

local tuning = {}

---Keeps a text in the disk cache.
---@param key string
---@param text string
---@return string? problem
function tuning.remember(key, text) end

---@param key string
---@return string?
function tuning.recall(key) end

---The widest gap between two arrays' cells, over the larger of `size` and the first's largest.
---Unequal integers give infinity.
---@param a gpusim.Array
---@param b gpusim.Array
---@param size number
---@return number
function tuning.difference(a, b, size) end

return tuning
