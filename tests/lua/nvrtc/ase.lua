-- The ray kernels of gpusim.ase compile for a GPU.
local ase = require "gpusim.ase"
local cases = require "ase_cases"
local t = require "harness"

for _, method in ipairs { "outward", "prisms" } do
  t.test(method .. " keeps its rays in registers, and takes an edge in one load", function()
    local crystal = cases.box {
      emission = { wavelengths = { 1000, 1030 }, values = { 0, 2.4e-20 } },
      top = { inside = 1.83, reflectivity = 0.1 },
      cladding = { triangles = function(x) return x > 0.5 end, absorption = 5 },
    }
    local _, binary = t.compile(ase.model { crystal = crystal, method = method }, true)
    t.equal({ binary.kernels[1].spill_bytes, binary.kernels[1].stack_bytes }, { 0, 0 })
    assert(binary.ptx:find("ld.global.v4", 1, true))
  end)
end
