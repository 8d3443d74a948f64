---@meta gpusim.native.export
-- What an export needs from C.
-- luacheck: no unused args

---@class gpusim.native.export
local export = {}

---@param path string
---@return string
function export.template(path) end

---The definitions in a template and its includes that `user` needs, for the host, and then `user`.
---@param path string
---@param user string an `extern` function
---@return string
function export.host_excerpt(path, user) end

---@class gpusim.ProgramFacts
---@field samples_per_thread integer
---@field stream_rows integer
---@field shared_bytes integer
---@field combine_can_fail boolean
---@field is_fast boolean
---@field sites table[] as in gs_site_form; a site may come more than once
---@field param_words string[] the member of a gs_word that each param is in
---@field is_overwritten boolean[] for each channel

---@param program userdata
---@return gpusim.ProgramFacts
function export.describe_program(program) end

---@alias gpusim.Axis {extent: integer|string, tile: integer?, outer: integer|string,
---  inner: integer?}

---@class gpusim.ArrayFacts
---@field [integer] {name: string?, type: string, offset: integer, axes: gpusim.Axis[]} its fields
---@field bytes string
---@field order? gpusim.Order in a gs.layout, where the axes say nothing
---@field record_bytes integer from one of its places to the next
---@field used_bytes integer without the padding at the end

---@param array gpusim.Array
---@return gpusim.ArrayFacts
function export.describe_array(array) end

return export
