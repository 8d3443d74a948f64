-- The sizes and launch shapes that a test takes on each back end.
local t = require "harness"

local variants = {}

-- The count for this back end.
function variants.size(lua, cpu, cuda) return ({ lua = lua, cpu = cpu, cuda = cuda })[t.backend] end

-- Runs a test with the default block size and, on a GPU, with the least, an odd and the greatest.
function variants.test_blocks(name, body)
  t.test(name, body)
  for _, block in ipairs(t.backend == "cuda" and { 32, 96, 1024 } or {}) do
    t.test(("%s, block %d"):format(name, block), function() t.with({ block = block }, body) end)
  end
end

-- Nested lists of f(i, j, ...).
function variants.tabulate(shape, f, ...)
  local axis = select("#", ...) + 1
  if axis > #shape then return f(...) end
  local list, indices = {}, { ... }
  for i = 1, shape[axis] do
    indices[axis] = i
    list[i] = variants.tabulate(shape, f, table.unpack(indices))
  end
  return list
end

return variants
