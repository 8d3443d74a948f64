-- What NVRTC makes of the examples of gpusim.hep.
local t = require "harness"

-- Spilled values must stay within the first-level cache, which has under 1 KB for each thread.
for name, most_stack_bytes in pairs { ee_mumu = 0, gg_tt = 256, gg_ttg = 512 } do
  t.test(name .. " keeps its values in or near the registers", function()
    local model = t.example(name)
    -- By default this light kernel trades a few spills for twice the threads, at the same speed.
    if name == "ee_mumu" then model.tuning = { registers = 128 } end
    local kernel = select(2, t.compile(model, true)).kernels[1]
    assert(kernel.stack_bytes <= most_stack_bytes, kernel.stack_bytes .. " bytes of stack")
    assert(name == "gg_ttg" or kernel.registers <= 128, kernel.registers .. " registers")
  end)
end
