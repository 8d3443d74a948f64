-- The manual lists every public name, and nothing else.
local bytes = require "gpusim.bytes"
local complex = require "gpusim.complex"
local gs = require "gpusim"
local t = require "harness"
local vec = require "gpusim.vec"

local function read(path) return bytes.read_text(t.source_folder .. "/" .. path) end
local page = read "docs/library.md" .. read "docs/writing_a_library.md"

-- The names that follow one of the prefixes in the first column of a table.
local function listed(...)
  local names = {}
  for cell in page:gmatch "\n(|[^|]*)" do
    for _, prefix in ipairs { ... } do
      for name in cell:gmatch("`" .. prefix .. "[.:]([%w_]+)") do names[name] = true end
    end
  end
  return names
end

local function keys(...)
  local names = {}
  for _, members in ipairs { ... } do
    for name in pairs(members) do names[name] = not name:find "^_" or nil end
  end
  return names
end

-- For the objects that exist only inside a kernel, and keep their members to themselves.
local function found_in(module, pattern, within)
  local names, source = {}, read("dsl/lua/gpusim/" .. module .. ".lua")
  for name in source:match(within or ".*"):gmatch(pattern) do names[name] = true end
  return keys(names)
end

t.test("modules", function()
  t.equal(listed "gs", keys(gs))
  t.equal(listed("vec", "v"), keys(vec, getmetatable(vec(0, 0, 0))))
  t.equal(listed("complex", "z"), keys(complex, getmetatable(complex.i)))
  t.equal(listed "json", keys(require "gpusim.json"))
  t.equal(listed "check", keys(require "gpusim.check"))
  t.equal(listed "bytes", keys(bytes))
end)

t.test("arrays", function()
  t.equal(listed "a", keys(require("gpusim.native.arrays").methods,
    { shape = true, type = true, fields = true, layout = true }))
end)

t.test("what kernels are given", function()
  t.equal(listed "ctx", found_in("kernel/sample", '"(%w+)"', "CONTEXT_KEYS = (%b{})"))
  t.equal(listed "rng", found_in("kernel/rng", "function Rng:([%w_]+)"))
  t.equal(listed "s", found_in("stack", "function Stack:([%w_]+)"))
end)
