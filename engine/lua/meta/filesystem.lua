---@meta gpusim.filesystem
-- luacheck: no unused args

---What `io` and `os` lack. A failure gives nil and its cause.
local filesystem = {}

---All but `is_link` describe what a link points to.
---@class gpusim.FileFacts
---@field kind "file"|"folder"|"other" a link to nothing is "other"
---@field is_link boolean
---@field is_own boolean whether it belongs to this user
---@field device integer
---@field inode integer
---@field size integer
---@field time integer of its last change, in nanoseconds

---@param path string
---@return gpusim.FileFacts?
function filesystem.facts(path) end

---Absolute, and without links.
---@param path string
---@return string?
function filesystem.real_path(path) end

---Empty if the folder cannot be read.
---@param folder string
---@return string[] names
function filesystem.list(folder) end

---Makes a new folder that only this user can enter, and whose path begins with `prefix`.
---@param prefix string
---@return string? path
---@return string? problem
function filesystem.make_private_folder(prefix) end

---Opens a new file without a name, in the place of one whose path begins with `prefix`.
---@param prefix string
---@return file*?
---@return string? problem
function filesystem.open_nameless(prefix) end

---XXH3-128, in hexadecimal.
---@param path string
---@return string?
---@return string? problem
function filesystem.checksum(path) end

---Writes `to` whole or not at all, also through a link.
---@param from string
---@param to string
---@return true?
---@return string? problem
function filesystem.copy(from, to) end

---Waits until a file is on the disk, and gives it the permissions of the one that it will replace.
---@param path string
---@param earlier string which need not exist
---@return true?
---@return string? problem
function filesystem.prepare_to_replace(path, earlier) end

---A result's or a field's name as it appears in the names of files.
---@param name string
---@return string
function filesystem.stem_of(name) end

---Makes and locks a file, waiting a few seconds for its holder. Closing the lock removes the file.
---@param path string
---@return any lock nil after a failure
---@return boolean|string outcome whether the file system has locks, or else the problem
---@return boolean? is_taken
function filesystem.lock(path) end

return filesystem
