---@meta gpusim.native.sobol
-- Sobol's direction vectors.
-- luacheck: no unused args

---@class gpusim.native.sobol
local native_sobol = {}

---For each axis, and each byte of a point's number, that byte's part of the bit-reversed point.
---@param dim integer
---@return gpusim.Array
function native_sobol.sobol_tables(dim) end

return native_sobol
