-- Functions of `math`, written in Lua so that kernels can inline them.
local branch_cut = require "gpusim.branch_cut"
local primitives = require "gpusim.kernel.primitives"
local special = require "gpusim.native.math"
local standard = require "gpusim.standard"

local math, type = standard.math, standard.type
local fit, number = primitives.fit, primitives.number

---@type table<function, function>
local stand_ins = {}

stand_ins[math.log] = function(x, base)
  if base == nil then return special.log(x) end
  base = number(base, "argument 2 of 'log'")
  local is_fixed = not primitives.has_derivative(base)
  if is_fixed and primitives.detach(base) == 2 then return special.log2(x) end
  if is_fixed and primitives.detach(base) == 10 then return special.log10(x) end
  return special.log(x) / special.log(base)
end

stand_ins[math.atan] = function(y, x)
  if x == nil then return special.atan(y) end
  local angle = special.atan2(y, x)
  branch_cut.refuse_jump_of_angle(y, x)
  return angle
end

stand_ins[math.deg] = function(x) return number(x, "argument 1 of 'deg'") * (180 / math.pi) end
stand_ins[math.rad] = function(x) return number(x, "argument 1 of 'rad'") * (math.pi / 180) end

stand_ins[math.ult] = function(a, b)
  a, b = fit(a, "i64", "argument 1 of 'ult'"), fit(b, "i64", "argument 2 of 'ult'")
  return a ~ math.mininteger < b ~ math.mininteger
end

stand_ins[math.modf] = function(x)
  x = type(x) == "string" and number(x, "argument 1 of 'modf'") * 1.0
    or number(x, "argument 1 of 'modf'")
  local whole = primitives.trunc_to_integer(x)
  return whole, x == whole and 0.0 or x - whole
end

return stand_ins
