---@meta gpusim.native
-- luacheck: no unused args

---@class gpusim.native
---@field version string
---@field math table<string, fun(a: number, b?: number): number> by the name of the IR's operation
local native = {}

---@return number seconds
function native.clock() end

---Raises an error if the file cannot be read or parsed.
---@param path string
---@return function
function native.load_file(path) end

---Replaces a file by these pieces, or else leaves it as it was.
---@param path string
---@param next_piece fun(): string?
---@return string? problem
function native.write_file(path, next_piece) end

---A message handler that points an error at the user's code.
---@param problem any
---@return any
function native.locate(problem) end

---@param x number
---@return number
function native.f32(x) end

---Gives the bytes of math.random's state, and replaces them if `state` is given.
---@param random function math.random
---@param state? string
---@return string
function native.random_state(random, state) end

-- Compiling

---Where a channel's cells live. Its list part has the type of each field.
---@class gpusim.Placement
---@field layout string
---@field copies integer 0 for one a block

---@class gpusim.Compilation
---@field program userdata
---@field identity string a hash of what it computes: names, the target and tuning do not count
---@field knobs table<string, any> the tuning knobs that are set
---@field source string
---@field kernel string its name
---@field block integer
---@field skeleton string
---@field has_walk boolean
---@field target gpusim.Target
---@field copying_seconds number that making `relaid` took
---@field tuning_key string names the kernel and the knobs that its model sets
---@field relaid table<gpusim.Array, gpusim.Array> copies that the kernel reads instead
---@field row_limit integer the most rows that a launch may have
---@field params gpusim.Param[]
---@field arrays gpusim.Array[]
---@field array_names string[]
---@field pieces gpusim.Piece[]
---@field shadow_count integer
---@field watched {name: string, written_at: string, first_shadow: integer}[] for races
---@field watch? gpusim.Watch once it has been launched with shadows
---@field channels gpusim.Channel[]
---@field placements gpusim.Placement[]
---@field dependencies table
---@field warnings table<string, string>
---@field loaded? userdata
---@field prepared? gpusim.Kernel
---@field blocks integer

---Makes the IR, and fills in what the kernel takes from the Lua state.
---@param request table
---@return gpusim.Compilation
function native.evaluate(request) end

---Optimises and schedules the IR, and fills in the rest.
---@param compilation gpusim.Compilation
---@param options table
function native.emit(compilation, options) end

---Whether all that a kernel took from the Lua state is still as it was.
---@param dependencies table
---@return boolean
function native.dependencies_hold(dependencies) end

---@param program userdata
---@return string ir
function native.dump(program) end

---@param program userdata
---@param kernel string
---@param arch string
---@return {ptx: string, cubin: string, kernels: table[]}
function native.build(program, kernel, arch) end

---@param program userdata
---@return gpusim.Survey
function native.survey(program) end

-- Running

---@class gpusim.GpuLimits
---@field shared_bytes integer for one block
---@field threads integer on one multiprocessor
---@field has_watchdog boolean whether the system ends a kernel that runs for seconds

---@param kind "cuda"|"cpu"
---@param number? integer of CPU threads, or which of the GPUs, from 0
---@return userdata? device
---@return string name or else the problem
---@return string? arch
---@return integer processors
---@return gpusim.GpuLimits?
function native.open_device(kind, number) end

---@param device userdata
---@return string?
function native.take_warning(device) end

---@param device userdata
---@param program userdata
---@param kernel string
---@return userdata loaded
---@return integer blocks the most that a launch has
---@return boolean is_cached
function native.load(device, program, kernel) end

---Raises the failure of the lowest sample that failed.
---@param loaded userdata
---@param job table
---@return number seconds
function native.launch(loaded, job) end

---Part of what a kernel prints: plain text, or a directive of string.format for a number.
---@class gpusim.Piece
---@field text string
---@field type? "i64"|"f64"

---While it is on, Lua code that makes a NaN from numbers that are none raises an error.
---@param is_on boolean?
function native.trap_nan(is_on) end

---Adds another process's shadows to these, from the one at `first` on.
---@param shadows gpusim.Array
---@param first integer
---@param bytes string
---@return integer? place of the first race
function native.join_shadows(shadows, first, bytes) end

-- Random numbers

---@param name string
---@param seed integer
---@param stream integer
---@return userdata
function native.new_generator(name, seed, stream) end

---@param generator userdata
---@param row integer
function native.start_row(generator, row) end

---@param generator userdata
---@param bits integer
---@return number
function native.uniform(generator, bits) end

---@param generator userdata
---@param bits integer
---@param is_signed? boolean as for primitives.signed_uniform
---@return number
function native.uniform_f32(generator, bits, is_signed) end

---@param generator userdata
---@param count integer
---@return integer
function native.random_integer(generator, count) end

-- Statistics. `size` is the number of cells in one batch.

---@param offsets gpusim.Array
---@return integer rows
---@return boolean has_single_row
---@return integer? first_empty segment
function native.check_offsets(offsets) end

---A number that grows whenever the array may have changed.
---@param array gpusim.Array
---@return integer
function native.count_writes(array) end

---Adds a range of rows to `counts`, whose shape is {segments or 1, batches}.
---@param counts gpusim.Array
---@param first integer
---@param count integer
---@param offsets? gpusim.Array|false
function native.count_rows(counts, first, count, offsets) end

---Makes the estimates NaN of those segments that should have had rows, but have had none.
---@param counts gpusim.Array
---@param offsets gpusim.Array
function native.mark_unreached(counts, offsets) end

---From moments. Rows that added nothing count as zeros.
---@param cells gpusim.Array
---@param size integer
---@param rows gpusim.Array of each segment
---@return gpusim.Array means
---@return gpusim.Array errors
function native.finish_tallies(cells, size, rows) end

---From moments, whose adds count as independent.
---@param cells gpusim.Array
---@param size integer
---@param counts gpusim.Array of the adds, in i64
---@return gpusim.Array means
---@return gpusim.Array errors
---@return gpusim.Array spreads
function native.finish_means(cells, size, counts) end

---@param adds gpusim.Array moments of all adds
---@param clusters gpusim.Array moments of the samples' own means, by their squared weights
---@param size integer
---@return gpusim.Array errors
---@return gpusim.Array samples how many of equal weight would be as good
function native.finish_clusters(adds, clusters, size) end

---@param sums gpusim.Array
---@param weights gpusim.Array
---@param size integer
---@param batches integer
---@return gpusim.Array errors of the ratios
function native.finish_ratios(sums, weights, size, batches) end

---@param cells gpusim.Array of strata
---@param size integer
---@param rows? gpusim.Array of each, unless all have added
---@return gpusim.Array totals
function native.sum_strata(cells, size, rows) end

---@param totals gpusim.Array of strata
---@return number value
---@return number error
---@return number largest the most by which one row has moved the value
function native.finish_strata(totals) end

---Fills `target` with the ordinary operator's cells.
---@param cells gpusim.Array
---@param target gpusim.Array
---@param operator string an exact one
function native.round_exact(cells, target, operator) end

---Uses up the program.
---@param program userdata
---@param slot integer
---@return boolean
function native.param_reaches_reducers(program, slot) end

---@param cells gpusim.Array
---@param size integer
---@param counts gpusim.Array
---@return gpusim.Array means
---@return gpusim.Array errors
function native.finish_batches(cells, size, counts) end

---@param cells gpusim.Array
---@param size integer
---@param pairs_count integer
---@param rows integer
---@return gpusim.Array means
---@return gpusim.Array errors
function native.finish_contrasts(cells, size, pairs_count, rows) end

---Limits the cells of an i64 array, in place.
---@param cells gpusim.Array
---@param least integer
---@param greatest integer
function native.clamp(cells, least, greatest) end

---Copies runs of `run` cells of one field, which start `stride` apart, from cell `first` (from 0).
---@param cells gpusim.Array
---@param field integer
---@param shape integer[]
---@param first? integer
---@param run? integer
---@param stride? integer
---@return gpusim.Array
function native.slice(cells, field, shape, first, run, stride) end

---Sorts a collector's records `from` (from 0) up to `to` by sample, and returns a column of all up
---to `to` for each field.
---@param words gpusim.Array
---@param from integer
---@param to integer
---@param field_types string[]
---@return gpusim.Array[]
function native.sorted_records(words, from, to, field_types) end

-- Saving and merging

---@param bytes string
---@return string digest of 16 bytes
function native.hash(bytes) end

---Copies a file's first bytes, and leaves its position alone.
---@param from file*
---@param length integer
---@param to file*
---@return string? checksum of 16 bytes
---@return string? problem
function native.copy_file(from, length, to) end

---Replaces a file by the first bytes of another and their checksum, on a thread of its own.
---@param path string
---@param from file*
---@param length integer
---@param may_use_thread boolean
---@return userdata saving
function native.start_saving(path, from, length, may_use_thread) end

---@param saving userdata
---@return string? problem
function native.finish_saving(saving) end

---The bytes of one field of some cells, in NumPy's order whatever the layout.
---@param array gpusim.Array
---@param field integer
---@param first integer from 0
---@param count integer
---@return string
function native.get_column(array, field, first, count) end

---@param array gpusim.Array
---@param field integer
---@param first integer from 0
---@param count integer
---@param bytes string
function native.set_column(array, field, first, count, bytes) end

---Combines each of `other`'s cells into that of `own`.
---@param own gpusim.Array
---@param other gpusim.Array
---@param operator string "presence", or one of templates/, such as "moments" or "sum_f64"
function native.merge_cells(own, other, operator) end

---Copies to `own` the numbers in which `other` differs from `original`.
---@param own gpusim.Array
---@param other gpusim.Array
---@param original gpusim.Array
function native.merge_writes(own, other, original) end

-- MPI. A build without it lacks these.

---@return userdata ranks
---@return integer rank from 0
---@return integer count
---@return integer rank_on_node
---@return integer cores this rank's share of those that it may use
---@return boolean has_started_mpi
---@return boolean forbids_threads
function native.join_ranks() end

---@param ranks userdata
---@param ends_mpi boolean when the process exits
function native.leave_ranks(ranks, ends_mpi) end

---@param ranks userdata
function native.abort_ranks(ranks) end

---@param ranks userdata
---@param text string of the same length on all ranks
---@return string all one after another
function native.gather(ranks, text) end

---@param ranks userdata
---@param root integer
---@param text string? given on the root alone
---@return string
function native.broadcast(ranks, root, text) end

---@param ranks userdata
---@param receiver integer
---@param text string
function native.send(ranks, receiver, text) end

---@param ranks userdata
---@param sender integer
---@return string
function native.receive(ranks, sender) end

-- Tuning

---Keeps a text in the disk cache.
---@param key string
---@param text string
---@return string? problem
function native.remember(key, text) end

---@param key string
---@return string?
function native.recall(key) end

---The widest gap between two arrays' cells, over the larger of `size` and the first's largest.
---Unequal integers give infinity.
---@param a gpusim.Array
---@param b gpusim.Array
---@param size number
---@return number
function native.difference(a, b, size) end

-- Samplers

---Moves the bins of a VEGAS map. Without squares it only grades their widths.
---@param map gpusim.Array
---@param rests gpusim.Array
---@param squares gpusim.Array?
---@param how gpusim.Refinement
function native.refine_map(map, rests, squares, how) end

---Adds earlier squares on the same map to these, and judges the total.
---@param squares gpusim.Array
---@param earlier gpusim.Array?
---@return number support the power of the squares under which no few bins outweigh the others
---@return integer hits the most bins on an axis that hold anything
function native.pool_squares(squares, earlier) end

---The largest share of the integral of |f| that lies between two neighbouring floats on an axis.
---@param map gpusim.Array
---@param rests gpusim.Array
---@param squares gpusim.Array? measured on this map; without them all bins count alike
---@param axis integer
---@param spacing gpusim.Spacing
---@return number share
---@return number roots the sum of the squares' roots
function native.heaviest_float(map, rests, squares, axis, spacing) end

---The share of the rows that each cell should get. With `means`, cells beside jumps get more.
---@param spreads gpusim.Array
---@param beta number
---@param means gpusim.Array?
---@param extents integer[] the cells on each axis
---@return gpusim.Array
function native.strata_shares(spreads, beta, means, extents) end

---Offsets that give each cell two rows, and the rest by these shares or else evenly.
---@param cells integer
---@param rows integer at least `cells`
---@param shares? gpusim.Array
---@return gpusim.Array
function native.allot_rows(cells, rows, shares) end

---For each axis, and each byte of a point's number, that byte's part of the bit-reversed point.
---@param dim integer
---@return gpusim.Array
function native.sobol_tables(dim) end

return native
