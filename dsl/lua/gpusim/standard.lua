-- Lua's standard library as it is before any model loads. A model may replace or add functions, and
-- the compiler must not take those for the ones that it knows.
local running = require "gpusim.kernel.running"
local stable_sort = require "gpusim.kernel.stable_sort"

local randomseed, sort = math.randomseed, table.sort

-- Lua leaves the order of ties open. On the `lua` back end it has to be that of a compiled kernel.
rawset(table, "sort", function(list, is_before)
  if running.interpreter then return stable_sort(list, is_before) end
  return sort(list, is_before)
end)

rawset(math, "randomseed", function(...)
  if running.before_seeding then running.before_seeding() end
  return randomseed(...)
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

---What `print` is on MPI ranks other than 0. Kernels treat it like the real one, because all ranks
---must compile the same.
function standard.silent_print() end

return standard
