---@meta gpusim.native.cells
-- Work on the cells of arrays that would be too slow in Lua.
-- luacheck: no unused args

---@class gpusim.native.cells
local native_cells = {}

---@param offsets gpusim.Array
---@return integer rows
---@return boolean has_single_row
---@return integer? first_empty segment
function native_cells.check_offsets(offsets) end

---A number that grows whenever the array may have changed.
---@param array gpusim.Array
---@return integer
function native_cells.count_writes(array) end

---Limits the cells of an i64 array, in place.
---@param cells gpusim.Array
---@param least integer
---@param greatest integer
function native_cells.clamp(cells, least, greatest) end

---Copies runs of `run` cells of one field, which start `stride` apart, from cell `first` (from 0).
---@param cells gpusim.Array
---@param field integer
---@param shape integer[]
---@param first? integer
---@param run? integer
---@param stride? integer
---@return gpusim.Array
function native_cells.slice(cells, field, shape, first, run, stride) end

---The bytes of one field of some cells, in NumPy's order whatever the layout.
---@param array gpusim.Array
---@param field integer
---@param first integer from 0
---@param count integer
---@return string
function native_cells.get_column(array, field, first, count) end

---@param array gpusim.Array
---@param field integer
---@param first integer from 0
---@param count integer
---@param bytes string
function native_cells.set_column(array, field, first, count, bytes) end

return native_cells
