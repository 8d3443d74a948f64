---@meta gpusim.native.system
-- The clock, hashes and whole files.
-- luacheck: no unused args

---@class gpusim.native.system
---@field version string
local system = {}

---@return number seconds
function system.clock() end

---Replaces a file by these pieces, or else leaves it as it was.
---@param path string
---@param next_piece fun(): string?
---@return string? problem
function system.write_file(path, next_piece) end

---@param bytes string
---@return string digest of 16 bytes
function system.hash(bytes) end

return system
