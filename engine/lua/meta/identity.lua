---@meta gpusim.native.identity
-- What tells one build of gpusim from another, and one text of a model from another.
-- luacheck: no unused args

---@class gpusim.native.identity
local identity = {}

---The linker's hash of this program or library; nil if it has left none.
---@return string?
function identity.build() end

---The text that was last loaded under this name, without comments and with one space after each
---token; nil if there is none, or if it is gpusim's own.
---@param chunk_name string
---@return string?
function identity.tokens(chunk_name) end

return identity
