---@meta gpusim.native.merge
-- The merging of what several ranks or devices have computed.
-- luacheck: no unused args

---@class gpusim.native.merge
local native_merge = {}

---Adds another process's shadows to these, from the one at `first` on.
---@param shadows gpusim.Array
---@param first integer
---@param bytes string
---@return integer? place of the first race
function native_merge.join_shadows(shadows, first, bytes) end

---Combines each of `other`'s first cells into that of `own`.
---@param own gpusim.Array
---@param other gpusim.Array
---@param count integer
---@param operator string "presence", or one of templates/, such as "moments" or "sum_f64"
function native_merge.merge_cells(own, other, count, operator) end

---The same for gs.top, whose batches are the places of its values.
---@param own gpusim.Array
---@param other gpusim.Array
---@param count integer
---@param places integer
function native_merge.merge_top(own, other, count, places) end

---Copies to `own` the numbers in which `other` differs from `original`.
---@param own gpusim.Array
---@param other gpusim.Array
---@param original gpusim.Array
function native_merge.merge_writes(own, other, original) end

return native_merge
