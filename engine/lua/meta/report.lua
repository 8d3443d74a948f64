---@meta gpusim.native.report
-- What the kernel report is made from.
-- luacheck: no unused args

---@class gpusim.native.report
local native_report = {}

---@param program userdata
---@param kernel string
---@param arch string
---@param stop_flag? lightuserdata makes a long compilation fail
---@return {ptx: string, cubin: string, kernels: table[]}
function native_report.build(program, kernel, arch, stop_flag) end

---@param program userdata
---@return gpusim.Survey
function native_report.survey(program) end

---The kinds of operations that a survey counts, in the order of the report's table.
---@return {key: string, heading: string}[]
function native_report.work_kinds() end

return native_report
