-- What NVRTC makes of the examples of gpusim.hep.
local t = require "harness"

-- Spilled values must stay within the first-level cache, which has under 1 KB for each thread. So
-- few values are live in ee_mumu that it is held to 64 registers, and spills some of its totals.
for name, most_stack_bytes in pairs { ee_mumu = 128, gg_tt = 256, gg_ttg = 512 } do
  t.test(name .. " keeps its values in or near the registers", function()
    local kernel = select(2, t.compile(t.example(name), true)).kernels[1]
    assert(kernel.stack_bytes <= most_stack_bytes, kernel.stack_bytes .. " bytes of stack")
    assert(name == "gg_ttg" or kernel.registers <= 128, kernel.registers .. " registers")
  end)
end
