---@meta gpusim.native.vegas
-- VEGAS's loops over bins and strata.
-- luacheck: no unused args

---@class gpusim.native.vegas
local native_vegas = {}

---Moves the bins of a VEGAS map. Without squares it only grades their widths.
---@param map gpusim.Array
---@param rests gpusim.Array
---@param squares gpusim.Array?
---@param how gpusim.Refinement
function native_vegas.refine_map(map, rests, squares, how) end

---Adds earlier squares on the same map to these, and judges the total.
---@param squares gpusim.Array
---@param earlier gpusim.Array?
---@return number support the power of the squares under which no few bins outweigh the others
---@return integer hits the most bins on an axis that hold anything
function native_vegas.pool_squares(squares, earlier) end

---The largest share of the integral of |f| that lies between two neighbouring floats on an axis.
---@param map gpusim.Array
---@param rests gpusim.Array
---@param squares gpusim.Array? measured on this map; without them all bins count alike
---@param axis integer
---@param spacing gpusim.Spacing
---@return number share
---@return number roots the sum of the squares' roots
function native_vegas.heaviest_float(map, rests, squares, axis, spacing) end

---The share of the rows that each cell should get. With `means`, cells beside jumps get more.
---@param spreads gpusim.Array
---@param beta number
---@param means gpusim.Array?
---@param extents integer[] the cells on each axis
---@return gpusim.Array
function native_vegas.strata_shares(spreads, beta, means, extents) end

---Offsets that give each cell two rows, and the rest by these shares or else evenly.
---@param cells integer
---@param rows integer at least `cells`
---@param shares? gpusim.Array
---@return gpusim.Array
function native_vegas.allot_rows(cells, rows, shares) end

return native_vegas
