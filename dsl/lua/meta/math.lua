---@meta gpusim.native.math
-- The float functions of the IR's operations, by their names.

---@type table<string, fun(a: number, b?: number): number>
local special = {}

return special
