-- `print`, as pieces of text that the engine puts together on the host.
local intrinsics = require "gpusim.kernel.stand_ins.intrinsics"
local primitives = require "gpusim.kernel.primitives"
local standard = require "gpusim.standard"

---@param value any
local function write_value(value) intrinsics.write(standard.tostring(value)) end

local function print_values(...)
  local values = { ... }
  for i in primitives.next_unrolled, standard.select("#", ...), 0 do
    if i > 1 then intrinsics.write("\t") end
    intrinsics.each_case(write_value, values[i])
  end
  intrinsics.write("\n")
end

return { [standard.print] = print_values, [standard.silent_print] = print_values }
