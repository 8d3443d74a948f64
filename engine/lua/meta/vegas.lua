---@meta gpusim.native.vegas
-- VEGAS's loops over bins and strata.
-- luacheck: no unused args

---@class gpusim.native.vegas
local native_vegas = {}

---@param device userdata a GPU
---@return userdata kernels for `train`
---@return boolean is_cached
function native_vegas.load_kernels(device) end

---Takes in an iteration, and moves the map. With `kernels` that is queued on their GPU.
---@param trainer gpusim.VegasTrainer
---@param squares gpusim.Array for each axis and bin, the sum of (J f)^2
---@param kernels userdata?
function native_vegas.train(trainer, squares, kernels) end

---Fills the trainer's notes as if all bins held the same share of the integral.
---@param trainer gpusim.VegasTrainer
function native_vegas.take_notes(trainer) end

---Bounds the ratio of neighbouring widths.
---@param map gpusim.Array
---@param rests gpusim.Array
---@param narrowest number
function native_vegas.grade_map(map, rests, narrowest) end

---@param device userdata a GPU
---@param to gpusim.Array
---@param from gpusim.Array of the same form
function native_vegas.copy_on(device, to, from) end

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

---The rows of an iteration's next launch.
---@param left integer of the iteration
---@param own integer its rows
---@param rows integer of the run so far
---@return integer
function native_vegas.next_part(left, own, rows) end

return native_vegas
