---@meta gpusim.native.compiler
-- From Lua to source text.
-- luacheck: no unused args

---@class gpusim.native.compiler
local compiler = {}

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
---@field open_names string of the inputs whose rows it may read as params
---@field row_limit integer the most rows that a launch may have
---@field params gpusim.Param[]
---@field arrays gpusim.Array[]
---@field array_names string[]
---@field nonzero_derivatives table<integer, boolean> by the tags of primitives.derivative
---@field pieces gpusim.Piece[]
---@field shadow_count integer
---@field watched {name: string, written_at: string, slot: integer, first_shadow: integer}[]
---@field watch? gpusim.Watch once it has been launched with shadows
---@field channels gpusim.Channel[]
---@field placements gpusim.Placement[]
---@field dependencies table
---@field warnings table<string, string>

---Makes the IR, and fills in what the kernel takes from the Lua state.
---@param request table
---@return gpusim.Compilation compilation nothing if the request's `stop_flag` has ended it
function compiler.evaluate(request) end

---Optimises and schedules the IR, and fills in the rest.
---@param compilation gpusim.Compilation
---@param options table
---@return boolean is_done false if the `stop_flag` of the options has ended it
function compiler.emit(compilation, options) end

---Whether all that a kernel took from the Lua state is still as it was.
---@param dependencies table
---@return boolean
---@return any owner of the first thing that is not
---@return any key
---@return any before
function compiler.dependencies_hold(dependencies) end

---@param program userdata
---@return string ir
function compiler.dump(program) end

---Part of what a kernel prints: plain text, or a directive of string.format for a number.
---@class gpusim.Piece
---@field text string
---@field type? "i64"|"f64"

---Uses up the program.
---@param program userdata
---@param slot integer
---@return boolean
function compiler.param_reaches_reducers(program, slot) end

return compiler
