---@meta gpusim.native.spool
-- The work on a checkpoint's file that Lua cannot do.
-- luacheck: no unused args

---@class gpusim.native.spool
local native_spool = {}

---Copies a file's first bytes, and leaves its position alone.
---@param from file*
---@param length integer
---@param to file*
---@return string? checksum of 16 bytes
---@return string? problem
function native_spool.copy_file(from, length, to) end

---Makes an empty file that others may read only if they may read the one at `path`. Its name is
---that path and the ending, with a number if that is taken.
---@param path string
---@param ending string
---@return string? path
---@return string? problem
function native_spool.create_beside(path, ending) end

---Replaces a file by the first bytes of another and their checksum, on a thread of its own.
---@param path string
---@param from file*
---@param length integer
---@param may_use_thread boolean
---@return userdata saving
function native_spool.start_saving(path, from, length, may_use_thread) end

---@param saving userdata
---@return string? problem
function native_spool.finish_saving(saving) end

return native_spool
