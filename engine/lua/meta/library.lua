---@meta gpusim.native.library
-- The Lua modules that are built in.
-- luacheck: no unused args

---@class gpusim.native.library
local library = {}

---@param name string
---@return function chunk nil if there is no such module
function library.load(name) end

---Whether a module is one of dsl/ or engine/.
---@param name string
---@return boolean
function library.is_core(name) end

return library
