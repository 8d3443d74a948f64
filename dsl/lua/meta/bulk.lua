---@meta gpusim.native.bulk
-- Operations on whole arrays. Each runs on the GPU that has its array, or else on the host. Lists
-- of numbers must have one axis, and lie side by side.
-- luacheck: no unused args

---@class gpusim.native.bulk
local bulk = {}

---A new array with the type, layout and later extents of `like`.
---@param like gpusim.Array
---@param sources gpusim.Array[] for each of its fields
---@param source_fields integer[] the same
---@param indices? gpusim.Array of the rows to take, which must be in range
---@return gpusim.Array
function bulk.gather(like, sources, source_fields, indices) end

---@param indices gpusim.Array
---@param most integer
---@return boolean
function bulk.are_within(indices, most) end

---@param values gpusim.Array
---@return gpusim.Array
function bulk.cumsum(values) end

---@param values gpusim.Array
---@param gives_indices boolean
---@return gpusim.Array
function bulk.sort(values, gives_indices) end

---@param weights gpusim.Array
---@param draws integer
---@param shift number
---@return gpusim.Array|number indices or the weights' total, if that is of no use
function bulk.resample(weights, draws, shift) end

---Sorts a collector's records after the first `settled` by their samples, in place, and gives a
---column of the first `count` for each field.
---@param words gpusim.Array
---@param settled integer
---@param count integer
---@param field_types string[] of the columns
---@return gpusim.Array[]
function bulk.sorted_columns(words, settled, count, field_types) end

---The values and errors of a tally, or nothing if they do not fit the type.
---@param sums gpusim.Array of all batches
---@param stride integer from one batch to the next
---@param rows gpusim.Array in each batch
---@param order integer[] as in gpusim.reducers.large_tally
---@param shape integer[]
---@param element_type string
---@return gpusim.Array? values
---@return gpusim.Array? errors
function bulk.finish_tally(sums, stride, rows, order, shape, element_type) end

return bulk
