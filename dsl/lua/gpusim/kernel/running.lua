-- What the primitives work on when Lua itself runs them. They take no context, so whoever calls a
-- model's function sets these for the length of that call. Nothing stays here between calls.

---@class gpusim.Interpreter the `lua` back end, while it runs a launch
---@field positions table<string, integer>
---@field generator userdata
---@field bits integer
---@field reduce fun(channel: gpusim.Channel, batch: integer, cell: integer, ...: number)
---@field sample? gpusim.Sample

---@class gpusim.Running
---@field interpreter? gpusim.Interpreter
---@field read_param? fun(param: gpusim.Param, is_detached?: boolean): number in kernels and `drive`
---@field before_seeding? fun() set while a model's file runs, and called by math.randomseed
local running = {}

return running
