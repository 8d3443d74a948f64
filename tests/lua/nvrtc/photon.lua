-- What gpusim.photon costs in registers, and that unused features leave no trace.
local photon = require "gpusim.photon"
local t = require "harness"
local tools = require "photon_tools"

for name, most in pairs { cube60 = 48, cube60b = 48, cube60slit = 48, spherebox = 64,
  skinvessel = 64 } do
  t.test(("%s has at most %d registers and no spills"):format(name, most), function()
    local kernel = select(2, t.compile(photon.model(tools.benchmark(name)), true)).kernels[1]
    assert(kernel.registers > 0 and kernel.registers <= most, kernel.registers .. " registers")
    t.equal({ kernel.spill_bytes, kernel.stack_bytes }, { 0, 0 })
  end)
end

t.test("reproducible sums make cube60 spill nothing", function()
  local model = photon.model(tools.benchmark("cube60"))
  local _, built = t.with({ reproducible = true }, function() return t.compile(model, true) end)
  t.equal(built.kernels[1].spill_bytes, 0)
end)

local function walk_of(model)
  local code = t.compile(model).source:match("gs_flow gs_begin%(.*gs_flow gs_finish%(")
  return (code:gsub("//[^\n]*", ""))
end

t.test("each width of a slit costs one normal number, and none if it is 0", function()
  local function normals(across, along)
    local code = walk_of(t.example("slit", { across = across, along = along }))
    return select(2, code:gsub("gs_normal_quantile", ""))
  end
  t.equal({ normals(0.3, 0.1), normals(0.3, 0), normals(0, 0.1), normals(0, 0) }, { 2, 1, 1, 0 })
end)

t.test("a volume of one medium is never read, and its indices need no check", function()
  local model = photon.model(tools.benchmark("cube60"))
  t.equal(#t.compile(model).arrays, 0)
  t.equal(walk_of(model):find("gs_from_integer"), nil)
end)

t.test("only a kernel with a large tally asks the cache to keep its cells", function()
  local function has_hint(edge)
    local model = photon.model { photons = 1, size = { edge, edge, edge }, media = { { mus = 1 } },
      source = photon.pencil { position = { 1, 1, 0 } } }
    return select(2, t.compile(model, true)).ptx:find("evict_last") ~= nil
  end
  t.equal({ has_hint(10), has_hint(100) }, { false, true })
end)
