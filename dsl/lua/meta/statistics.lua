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

---@class gpusim.Evidence
---@field samples number
---@field largest? number under strata, the most by which one row has moved the value
---@field stripes? gpusim.Array each one's least and greatest value
---@field axes? integer that have a profile, under quasi-random points
---@field read_profiles fun(): gpusim.Array
---@field repeats_stream? boolean

---@param estimate gpusim.Estimate
---@param evidence gpusim.Evidence
---@return number stderr
---@return string? reason if that is wider than the estimate's
---@return boolean was_examined false if it was turned down before its samples were looked at
---@return number range from the least to the greatest sample
function statistics.review(estimate, evidence) end

---@param estimate gpusim.Estimate
---@param raw_stderr number
---@param iterations {rows: integer, value: number}[] the pooled rows and value after each
---@return number stderr
---@return string? reason if that is wider than the estimate's
---@return number chi2_dof
---@return number q
function statistics.review_iterations(estimate, raw_stderr, iterations) end

---@param cells gpusim.Array? nil if nothing has used them
---@param is_exact boolean
---@param count integer of the reducer's own cells
---@param dim integer
---@param name string for messages
---@return gpusim.Array matrices
---@return gpusim.Array means
---@return gpusim.Array counts
---@return gpusim.Array effective_counts
function statistics.finish_covariances(cells, is_exact, count, dim, name) end

---@param weights gpusim.Array
---@param bounds gpusim.Array
---@param count integer of the reducer's own cells
---@param width integer how many bins each has
---@param levels gpusim.Array
---@param name string for messages
---@return gpusim.Array values
---@return gpusim.Array lowers
---@return gpusim.Array uppers
---@return gpusim.Array weights of the cells
---@return boolean is_crowded whether some quantile's bin has most of its cell's weight
function statistics.finish_quantiles(weights, bounds, count, width, levels, name) end

return statistics
