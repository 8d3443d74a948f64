-- What the primitives work on when Lua itself runs them.

---@class gpusim.Interpreter the `lua` back end, while it runs a launch
---@field positions table<string, integer>
---@field generator userdata
---@field bits integer
---@field reduce fun(channel: gpusim.Channel, batch: integer, cell: integer, ...: number)
---@field sample? gpusim.Sample

---@class gpusim.Running
---@field interpreter? gpusim.Interpreter
---@field read_param? fun(param: gpusim.Param): number set in kernels and in `drive`
local running = {}

return running
