-- Lua's standard library as it is before any model loads. A model may replace or add functions, and
-- the compiler must not take those for the ones that it knows.
require "gpusim.host_random"
local running = require "gpusim.kernel.running"
local stable_sort = require "gpusim.kernel.stable_sort"

local sort = table.sort

-- Lua leaves the order of ties open. On the `lua` back end it has to be that of a compiled kernel.
rawset(table, "sort", function(list, is_before)
  if running.interpreter then return stable_sort(list, is_before) end
  return sort(list, is_before)
end)

---@param library table
---@return table<string, any>
local function copy(library)
  local members = {}
  for name, member in next, library do members[name] = member end
  return members
end

local standard = copy(_G)
for _, name in ipairs { "coroutine", "io", "math", "os", "string", "table", "utf8" } do
  standard[name] = copy(_G[name])
end
standard.file_methods = copy(getmetatable(io.stdout).__index)

return standard
