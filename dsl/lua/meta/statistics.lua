---@meta gpusim.native.statistics
-- From reducers' cells to values and errors. `size` is the number of cells in one batch.
-- luacheck: no unused args

---@class gpusim.native.statistics
local statistics = {}

---Adds a range of rows to `counts`, whose shape is {segments or 1, batches}.
---@param counts gpusim.Array
---@param first integer
---@param count integer
---@param offsets? gpusim.Array|false
function statistics.count_rows(counts, first, count, offsets) end

---Makes the estimates NaN of those segments that should have had rows, but have had none.
---@param counts gpusim.Array
---@param offsets gpusim.Array
function statistics.mark_unreached(counts, offsets) end

---From moments. Rows that added nothing count as zeros.
---@param cells gpusim.Array
---@param size integer
---@param rows gpusim.Array of each segment
---@return gpusim.Array means
---@return gpusim.Array errors
function statistics.finish_tallies(cells, size, rows) end

---From moments, whose adds count as independent.
---@param cells gpusim.Array
---@param size integer
---@param counts gpusim.Array of the adds, in i64
---@return gpusim.Array means
---@return gpusim.Array errors
---@return gpusim.Array spreads
function statistics.finish_means(cells, size, counts) end

---@param adds gpusim.Array moments of all adds
---@param clusters gpusim.Array moments of the samples' own means, by their squared weights
---@param size integer
---@return gpusim.Array errors
---@return gpusim.Array samples how many of equal weight would be as good
function statistics.finish_clusters(adds, clusters, size) end

---@param sums gpusim.Array
---@param weights gpusim.Array
---@param size integer
---@param batches integer
---@return gpusim.Array errors of the ratios
function statistics.finish_ratios(sums, weights, size, batches) end

---@param cells gpusim.Array of strata
---@param size integer
---@param rows? gpusim.Array of each, unless all have added
---@return gpusim.Array totals
function statistics.sum_strata(cells, size, rows) end

---@param totals gpusim.Array of strata
---@return number value
---@return number error
---@return number largest the most by which one row has moved the value
function statistics.finish_strata(totals) end

---Fills `target` with the ordinary operator's cells.
---@param cells gpusim.Array
---@param target gpusim.Array
---@param operator string an exact one
function statistics.round_exact(cells, target, operator) end

---@param cells gpusim.Array
---@param size integer
---@param counts gpusim.Array
---@return gpusim.Array means
---@return gpusim.Array errors
function statistics.finish_batches(cells, size, counts) end

---@param cells gpusim.Array
---@param size integer
---@param pairs_count integer
---@param rows integer
---@return gpusim.Array means
---@return gpusim.Array errors
function statistics.finish_contrasts(cells, size, pairs_count, rows) end

---The largest step that stands out from the slope around it. Infinite values are left out.
---@param profiles gpusim.Array one after the other
---@param length integer of each
---@return number
function statistics.largest_jump(profiles, length) end

---@param extremes gpusim.Array each stripe's least and greatest value
---@return number lowest
---@return number highest
function statistics.range_of_stripes(extremes) end

---@class gpusim.Tail
---@field largest number
---@field root number of the sum of all squares
---@field count integer of the values in the tail
---@field slope number Hill's estimate from those
---@field tip_slope number from the 16 largest, which is flatter if the values are bounded
---@field tip_height number from the 32nd largest to the first

---Of the deviations `sign * (x - mean)`, of the stripes' finite extremes x on that side.
---@param extremes gpusim.Array
---@param mean number
---@param sign number
---@param offset number is added to them for the slopes
---@param most integer in the tail
---@return gpusim.Tail? nil if none is above 0
function statistics.measure_tail(extremes, mean, sign, offset, most) end

---Of the same deviations.
---@param extremes gpusim.Array
---@param mean number
---@param sign number
---@param root number of the sum of all samples' squared deviations
---@param ordinary number the share of that sum which one sample may have
---@return number
function statistics.variance_of_variance(extremes, mean, sign, root, ordinary) end

return statistics
