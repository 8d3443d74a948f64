---@meta gpusim.file_hooks

---A hook named like one of the functions in `plain` is called first, with the same arguments. If
---it returns any values, they are the results, and the plain function is not called.
---@class gpusim.FileHooks
---@field path_to_read? fun(path: string): string for Lua source and for `bytes.read_text`
---@field [string] function

---@class gpusim.file_hooks
---io's open, lines, input, output and popen; os's remove, rename, execute, exit and getenv; an
---array's save
---@field plain table<string, function>
---@field active? gpusim.FileHooks
local file_hooks = {}

return file_hooks
