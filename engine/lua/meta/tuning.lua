---@meta gpusim.native.tuning
-- The tuner's entries in the cache, and the comparison of its trials.
-- luacheck: no unused args

---@class gpusim.native.tuning
local native_tuning = {}

---Keeps a text in the disk cache.
---@param key string
---@param text string
---@return string? problem
function native_tuning.remember(key, text) end

---@param key string
---@return string?
function native_tuning.recall(key) end

---The widest gap between two arrays' cells, over the larger of `size` and the first's largest.
---Unequal integers give infinity.
---@param a gpusim.Array
---@param b gpusim.Array
---@param size number
---@return number
function native_tuning.difference(a, b, size) end

return native_tuning
